from typing import Annotated

import typer

import streamsal
from streamsal.cli.options import MapsOption, ModelOption, OverwriteOption, ResumeOption


def report(
    video: Annotated[str, typer.Argument(help="A video or a photo, or a folder of them.")],
    out: Annotated[str | None, typer.Option(help="An HTML file, or a folder.  [default: NAME.report.html]")] = None,
    regions: Annotated[
        str | None, typer.Option(metavar="CSV", help="Named boxes: name,x,y,width,height,start_s,end_s.")
    ] = None,
    compare: Annotated[str | None, typer.Option(metavar="VIDEO", help="A second version to show alongside.")] = None,
    gaze: Annotated[
        str | None, typer.Option(metavar="DATASET", help="Show the gaze recorded in this data set.")
    ] = None,
    model: ModelOption = "default",
    maps: MapsOption = None,
    overwrite: OverwriteOption = False,
    resume: ResumeOption = False,
) -> None:
    """Write a page that shows where attention goes.

    Its figures go beside it as CSV and JSON.
    """
    for page in streamsal.report(
        video,
        out,
        regions=regions,
        compare=compare,
        gaze=gaze,
        model=model,
        maps=maps,
        overwrite=overwrite,
        resume=resume,
    ):
        typer.echo(page)
