"""The `streamsal` command."""

import logging
import signal
import sys
from typing import Annotated

import typer

from streamsal.cli.commands.demo import demo
from streamsal.cli.commands.encode import encode
from streamsal.cli.commands.evaluate import evaluate
from streamsal.cli.commands.import_gaze import import_gaze
from streamsal.cli.commands.live import live
from streamsal.cli.commands.preview_gaze import preview_gaze
from streamsal.cli.commands.reframe import reframe
from streamsal.cli.commands.report import report
from streamsal.cli.commands.run import run
from streamsal.cli.commands.train import train
from streamsal.cli.commands.ui import ui
from streamsal.errors import StreamsalError

app = typer.Typer(
    help="Predict where people will look in video.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # its tracebacks show local variables, which can hold passwords
)


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False) -> None:
    if version:
        from importlib import metadata

        typer.echo(metadata.version("streamsal"))
        raise typer.Exit


for command in (demo, run, reframe, report, encode, live, import_gaze, preview_gaze, evaluate, train, ui):
    app.command()(command)


def main() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("streamsal: %(message)s"))
    logging.getLogger("streamsal").addHandler(handler)
    logging.getLogger("streamsal").setLevel(logging.INFO)
    for number in signal.Signals:  # these end a command as Ctrl-C does, which leaves no draft or process behind
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        app(prog_name="streamsal")
    except StreamsalError as error:
        sys.exit(f"streamsal: {error}")
