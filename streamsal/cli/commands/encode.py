from typing import Annotated

import typer

import streamsal
from streamsal.cli.options import CodecOption, MapsOption, ModelOption, OverwriteOption, PresetOption, ResumeOption


def encode(
    video: Annotated[str, typer.Argument(help="A video, or a folder of them.")],
    out: Annotated[str | None, typer.Option(help="An MP4 file, or a folder.  [default: NAME.encoded.mp4]")] = None,
    strength: Annotated[
        float, typer.Option(help="How closely quality follows attention, from 0 (not at all) to 3.")
    ] = 1.0,
    codec: CodecOption = "h264",
    crf: Annotated[float | None, typer.Option(help="Lower is better and larger.  [default: 23; 28 for hevc]")] = None,
    preset: PresetOption = "medium",
    model: ModelOption = "default",
    maps: MapsOption = None,
    overwrite: OverwriteOption = False,
    resume: ResumeOption = False,
) -> None:
    """Make a smaller file by spending bits where people look."""
    for file in streamsal.encode(
        video,
        out,
        strength=strength,
        codec=codec,
        crf=crf,
        preset=preset,
        model=model,
        maps=maps,
        overwrite=overwrite,
        resume=resume,
    ):
        typer.echo(file)
