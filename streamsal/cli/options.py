"""Options that several commands share."""

from typing import Annotated

import typer

ModelOption = Annotated[str, typer.Option(help="A shipped model's name, a model file, or models:/NAME@ALIAS.")]
WorkersOption = Annotated[int | None, typer.Option(min=1, help="Ray workers. By default, one for each core.")]
AddressOption = Annotated[str | None, typer.Option(help="Join this Ray cluster in place of starting one.")]


MapsOption = Annotated[
    str | None, typer.Option(metavar="DIR", help="Use the maps of this finished `streamsal run` in place of a model.")
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist, but never an input.")]
ResumeOption = Annotated[bool, typer.Option("--resume", help="Leave out the videos whose outputs exist.")]
CodecOption = Annotated[str, typer.Option(help="h264 or hevc.")]
PresetOption = Annotated[str, typer.Option(help="The encoder's preset, from ultrafast to veryslow.")]
