from typing import Annotated

import typer

import streamsal
from streamsal.cli.options import CodecOption, MapsOption, ModelOption, OverwriteOption, PresetOption, ResumeOption


def reframe(
    video: Annotated[str, typer.Argument(help="A video, or a folder of them. For a folder, outputs are folders too.")],
    aspect: Annotated[str | None, typer.Option(metavar="W:H", help="The crop's shape.  [default: 9:16]")] = None,
    out: Annotated[str | None, typer.Option(metavar="MP4", help="Write the cropped video here.")] = None,
    path: Annotated[str | None, typer.Option(metavar="CSV", help="Write each frame's crop here.")] = None,
    preview: Annotated[
        str | None, typer.Option(metavar="MP4", help="Write the crop drawn on the original here.")
    ] = None,
    from_path: Annotated[str | None, typer.Option(metavar="CSV", help="Render this edited path.")] = None,
    model: ModelOption = "default",
    maps: MapsOption = None,
    codec: CodecOption = "h264",
    crf: Annotated[float, typer.Option(help="Lower is better and larger.")] = 20,
    preset: PresetOption = "medium",
    overwrite: OverwriteOption = False,
    resume: ResumeOption = False,
) -> None:
    """Crop a video to another aspect, following attention.

    With none of --out, --path and --preview, the video goes to the current folder.
    """
    for done in streamsal.reframe(
        video,
        aspect,
        out=out,
        path=path,
        preview=preview,
        from_path=from_path,
        model=model,
        maps=maps,
        codec=codec,
        crf=crf,
        preset=preset,
        overwrite=overwrite,
        resume=resume,
    ):
        for file in done.files:
            typer.echo(file)
