"""The container of models and checkpoints: a NumPy archive of plain arrays with one JSON entry, never a pickle."""

import io
import json
import zipfile
import zlib
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]

MAX_BYTES = 256 * 2**20  # packed or unpacked; the largest shipped model takes about 2 MB
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError)
"""What reading a foreign or damaged file raises."""


def packed(about: dict[str, Any], arrays: Arrays, compressed: bool) -> bytes:
    archive, save = io.BytesIO(), np.savez_compressed if compressed else np.savez
    save(archive, about=np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays)  # type: ignore[arg-type]
    return archive.getvalue()


def unpacked(content: bytes) -> tuple[dict[str, Any], Arrays]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise ValueError("too large")
        arrays = {entry.removesuffix(".npy"): np.load(archive.open(entry)) for entry in archive.namelist()}
    return json.loads(arrays.pop("about").tobytes()), arrays
