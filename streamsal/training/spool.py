"""Views on a worker's disk: features are computed once, and memory does not grow with the data."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from streamsal import storage
from streamsal.training.views import View


class Spool:
    """Feature maps are kept in 256 steps between each channel's least and greatest value."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def count(self, key: str) -> int | None:
        """How many views are stored under this key; None until all are."""
        marker = self._folder / key / "count"
        return int(marker.read_text()) if marker.exists() else None

    def write(self, key: str, views: Iterable[View]) -> int:
        count = 0
        for view in views:
            with storage.written_atomically(self._folder / key / str(count), synced=False) as draft:
                draft.write_bytes(save(_packed(view)))
            count += 1
        storage.write_bytes(self._folder / key / "count", str(count).encode())
        return count

    def read(self, key: str, number: int) -> View:
        arrays = load_file(self._folder / key / str(number))
        levels = [arrays[f"level{index}"].astype(np.float32) for index in range(3)]
        for index, level in enumerate(levels):
            level *= arrays[f"step{index}"]
            level += arrays[f"least{index}"]
        shot_age_s, left, top, right, bottom = arrays["about"].tolist()
        return View(
            levels, arrays["motion"].astype(np.float32), shot_age_s, arrays["counts"], (left, top, right, bottom)
        )


def _packed(view: View) -> dict[str, np.ndarray]:
    about = np.array([view.shot_age_s, *view.window])
    arrays = {"about": about, "counts": view.counts, "motion": view.motion.astype(np.float16)}
    for index, level in enumerate(view.levels):
        least = level.min(axis=(0, 1))
        step = np.maximum(level.max(axis=(0, 1)) - least, np.float32(1e-12)) / np.float32(255)
        steps = ((level - least) / step + np.float32(0.5)).astype(np.uint8)
        arrays |= {f"level{index}": steps, f"least{index}": least, f"step{index}": step}
    return {name: np.ascontiguousarray(values) for name, values in arrays.items()}
