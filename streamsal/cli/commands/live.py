import signal
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from streamsal.cli.options import ModelOption
from streamsal.errors import StreamsalError
from streamsal.storage import printable

if TYPE_CHECKING:
    from streamsal.cluster.live.status import CameraStatus
    from streamsal.video.camera.source import Camera

_STATUS_INTERVAL_S = 60


def live(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="A webcam's number or name, an RTSP or MJPEG address, or a video. NAME=SOURCE names it.",
        ),
    ],
    model: ModelOption = "default",
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Record the maps in Parquet; may be s3://.")] = None,
    serve: Annotated[
        int | None,
        typer.Option(metavar="PORT", min=0, max=65535, help="The viewer and WebSocket, on 127.0.0.1; 0 for any port."),
    ] = None,
    seconds: Annotated[float | None, typer.Option(metavar="N", help="Stop after this long.")] = None,
    learn: Annotated[bool, typer.Option("--learn", help="Learn from the gaze that comes over the WebSocket.")] = False,
    checkpoint: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Where the learnt model is kept. By default, DIR/learnt.npz.")
    ] = None,
    mask: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]X,Y,W,H", help="Ignore a region, in shares of the picture. May be repeated."),
    ] = None,
    password_file: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]FILE", help="For rtsp://USER@HOST; or set STREAMSAL_CAMERA_PASSWORD."),
    ] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Play videos again and again.")] = False,
) -> None:
    """Make maps of cameras as their frames arrive."""
    from streamsal.api.live import live as open_session

    cameras = _cameras(sources, mask or [], password_file or [], loop)
    session = open_session(cameras, model, out, seconds, learn=learn, checkpoint=checkpoint)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if serve is not None:
            from streamsal.viewer.server import serve as serve_viewer

            link = stack.enter_context(serve_viewer(session, serve))
        stack.enter_context(session)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: session.stop())
        if serve is not None:
            typer.echo(f"Viewer: {link}")
        elif learn:
            typer.echo("streamsal: no gaze can come in without --serve", err=True)
        while not session.wait(_STATUS_INTERVAL_S):
            for status in session.status():
                typer.echo(f"streamsal: {_summary(status)}; {status.state}, {status.rate_fps:.1f} frames/s", err=True)
    for status in session.status():
        typer.echo(_summary(status))
    if session.out and session.status():
        typer.echo(printable(f"Maps: {session.out}/frames"))
    if session.checkpoint:
        typer.echo(printable(f"Learnt model: {session.checkpoint}"))


def _cameras(sources: list[str], masks: list[str], password_files: list[str], loop: bool) -> list["Camera"]:
    from streamsal.video.camera.source import as_camera

    cameras = [as_camera(source) for source in sources]
    names = {camera.name for camera in cameras}

    def meant_for(camera: "Camera", values: list[str]) -> list[str]:
        """Those for every camera, and then its own."""
        pairs = [value.partition("=")[::2] for value in values]
        general = [value for value, (name, _) in zip(values, pairs, strict=True) if name not in names]
        return general + [rest for name, rest in pairs if name == camera.name]

    if any("=" in mask and mask.partition("=")[0] not in names for mask in masks):
        raise StreamsalError("--mask NAME=X,Y,W,H needs a source that is given as NAME=SOURCE")
    logins = [camera for camera in cameras if "@" in str(camera.source)] or cameras
    own_files = [value for value in password_files if value.partition("=")[0] in names]
    return [
        replace(
            camera,
            masks=[text.split(",") for text in meant_for(camera, masks)],
            password_file=next(reversed(meant_for(camera, password_files if camera in logins else own_files)), None),
            loop=loop,
        )
        for camera in cameras
    ]


def _summary(status: "CameraStatus") -> str:
    counts = f"{status.frames:,} frames, {status.dropped:,} dropped, {status.reconnects:,} reconnects"
    return printable(f"{status.source}: {counts}")
