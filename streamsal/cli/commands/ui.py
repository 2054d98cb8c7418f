import sys
import webbrowser
from contextlib import suppress
from typing import Annotated

import typer


def ui(
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. With 0, any free one.")] = 5050,
    browser: Annotated[bool, typer.Option(help="Open it in a browser, when run from a terminal.")] = True,
) -> None:
    """Compare runs and models in the MLflow UI."""
    from streamsal.api.ui import serve_ui

    def ready(address: str) -> None:
        print(f"The MLflow UI is at {address}", flush=True)
        if browser and sys.stdout.isatty():
            webbrowser.open(address)

    with suppress(KeyboardInterrupt):
        serve_ui(port, ready)
