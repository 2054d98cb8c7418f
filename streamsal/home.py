"""Where the product keeps its own files."""

import os
from pathlib import Path


def home() -> Path:
    """The folder of the default MLflow store and the backbone's cache."""
    return Path(os.environ.get("STREAMSAL_HOME") or "~/.streamsal").expanduser().absolute()
