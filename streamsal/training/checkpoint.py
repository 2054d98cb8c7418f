"""A training's checkpoint, and the folder that holds it until the model is written."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from streamsal import storage
from streamsal.errors import OutputError
from streamsal.model.archive import DAMAGE, Arrays, packed, unpacked

FORMAT_VERSION = 1
_INTERVAL_S = 3.0


class Checkpoint:
    """One file, replaced atomically. It names its training, so that no other goes on from it."""

    def __init__(self, out: storage.Location, training_key: str) -> None:
        self.folder = f"{storage.absolute(out)}.training"
        self._location, self._key = f"{self.folder}/checkpoint.npz", training_key
        self._next_save_s = time.monotonic() + _INTERVAL_S

    def load(self) -> tuple[str, int, Arrays]:
        """The stage, how many of its steps are done, and its arrays. The stage is empty before the first save."""
        try:
            if not storage.exists(self._location):
                if storage.exists(self.folder) and any(storage.list_folder(self.folder)[1]):
                    raise OutputError(f"{self.folder}: training needs this name for its checkpoints")
                self.save("", 0, {})
            about, arrays = unpacked(storage.read_bytes(self._location))
        except (OSError, *DAMAGE) as error:
            raise OutputError(f"{self._location}: the checkpoint cannot be read; delete it to start afresh") from error
        if about["format_version"] > FORMAT_VERSION:
            raise OutputError(f"{self._location}: a newer streamsal wrote this checkpoint; upgrade streamsal")
        if about["training"] == self._key:
            return about["stage"], about["done"], arrays
        if about["stage"]:
            raise OutputError(
                f"{self.folder}: holds an unfinished training with other data or settings; run that command again,"
                " name another --out, or delete this folder"
            )
        return "", 0, {}

    def save(self, stage: str, done: int, arrays: Arrays) -> None:
        about = {"format_version": FORMAT_VERSION, "training": self._key, "stage": stage, "done": done}
        storage.write_bytes(self._location, packed(about, arrays, compressed=False))
        self._next_save_s = time.monotonic() + _INTERVAL_S

    def save_if_due(self, stage: str, done: int, arrays: Callable[[], Arrays]) -> None:
        if time.monotonic() >= self._next_save_s:
            self.save(stage, done, arrays())

    @property
    def features_folder(self) -> Path | None:
        return None if storage.is_remote(self.folder) else Path(self.folder, "features")

    def remove(self) -> None:
        """Whatever else is in the folder stays."""
        if self.features_folder:
            shutil.rmtree(self.features_folder, ignore_errors=True)
        storage.delete(self._location)
        if self.features_folder and not any(self.features_folder.parent.iterdir()):
            self.features_folder.parent.rmdir()
