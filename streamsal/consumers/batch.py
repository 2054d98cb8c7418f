"""One video or a folder of them: which files a job reads, what it calls its outputs, and how it meets a bad one."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from streamsal import storage
from streamsal.errors import OutputError, StreamsalError, VideoError
from streamsal.threads import one_blas_thread
from streamsal.video.container import reading
from streamsal.video.inputs import PathName, find_files
from streamsal.video.reader import is_photo

Done = TypeVar("Done")

_log = logging.getLogger(__name__)


class Batch:
    def __init__(self, location: PathName, photos: bool = False) -> None:
        self._root = Path(storage.absolute(location))
        with reading(os.fspath(location)):
            self.is_folder = self._root.is_dir()
        self._unlisted: list[StreamsalError] = []
        files = find_files(location, lambda folder, cause: self._unlisted.append(VideoError(f"{folder}: {cause}")))
        earlier_outputs = re.compile(rf"{re.escape(str(self._root / self._root.name))}\.(\d+x\d+|crop|encoded|report)/")
        found = (file.location for file in files if not earlier_outputs.match(file.location))  # of a job on "."
        self.sources = [source for source in found if photos or not is_photo(source)]
        if self._unlisted and not self.sources:
            raise self._unlisted[0]
        if not self.sources:
            raise VideoError(
                f"{location}: {'the folder holds no videos' if self.is_folder else 'a photo, not a video'}"
            )
        self._stems = Counter(str(Path(source).with_suffix("")).casefold() for source in self.sources)

    def default_place(self, tag: str, suffix: str) -> Path:
        """In the current folder: `clip.TAG.mp4` for a file, and `videos.TAG/` for a folder."""
        return Path(f"{self._root.name}.{tag}" if self.is_folder else f"{self._root.stem}.{tag}{suffix}")

    def places(self, place: PathName, suffix: str) -> dict[str, Path]:
        """Each source's file. For a folder of sources, `place` is a folder that takes the same layout."""
        if storage.is_remote(place):
            raise OutputError(f"{place}: must be a local path")
        into_folder, place = os.fspath(place).endswith(("/", os.sep)), Path(place)
        with storage.writing(place):
            into_folder |= place.is_dir()
        if not (self.is_folder or into_folder):
            if place.suffix.lower() != suffix:
                raise OutputError(f"{place}: the name must end in {suffix}, or in / for a folder")
            return {self.sources[0]: place}
        if place.is_file():
            raise OutputError(f"{place}: a file, where a folder is needed")
        root = self._root if self.is_folder else self._root.parent
        places = {}
        for source in self.sources:
            path = Path(source)
            shares_stem = self._stems[str(path.with_suffix("")).casefold()] > 1
            places[source] = (
                place / path.parent.relative_to(root) / ((path.name if shares_stem else path.stem) + suffix)
            )
        return places

    def claim(
        self, outputs: Sequence[Mapping[str, Path]], other_inputs: Iterable[PathName], overwrite: bool, resume: bool
    ) -> None:
        """Call before any work. An input is never replaced, whatever name leads to it.

        To `resume` is to leave out the sources whose outputs all exist, as each of those appeared whole.
        """
        if overwrite and resume:
            raise StreamsalError("give --overwrite or --resume, not both")
        if resume:  # where the outputs lie inside the inputs' folder, they were found as sources
            made = {storage.absolute(path): source for places in outputs for source, path in places.items()}
            self.sources = [source for source in self.sources if made.get(source, source) == source]
        read = {_identity(name) for name in (*self.sources, *other_inputs) if os.path.exists(name)}  # noqa: PTH110
        written, undone = set(), []
        for source in self.sources:
            paths = [places[source] for places in outputs if places]
            with storage.writing(paths[0]):
                existing = [path for path in paths if path.exists()]
            is_done = resume and existing == paths
            undone += [] if is_done else [source]
            for path in paths:
                if path.resolve() in written:
                    raise OutputError(f"{path}: named for two outputs")
                written.add(path.resolve())
                if path in existing and _identity(path) in read:
                    raise OutputError(f"{path}: is an input, and is never replaced; choose another name")
                if os.path.lexists(path) and not (overwrite or is_done):
                    ways = "--resume or --overwrite" if self.is_folder and not resume else "--overwrite"
                    raise OutputError(f"{path}: exists already; choose another name, or pass {ways}")
        self.sources = undone

    @one_blas_thread
    def each(self, job: Callable[[str], Done]) -> list[Done]:
        """A bad file does not stop the others. The error comes at the end."""
        done, failures = [], list(self._unlisted)
        for error in failures:
            _log.warning("%s", error)
        for source in self.sources:
            try:
                done.append(job(source))
            except StreamsalError as error:
                if not self.is_folder:
                    raise
                _log.warning("%s", error)
                failures.append(error)
        if failures:
            count = f"{len(failures)} of {len(done) + len(failures)}"
            raise StreamsalError(f"{self._root}: {count} files failed. The first: {failures[0]}") from failures[0]
        return done


def _identity(name: PathName) -> tuple[int, int]:
    status = Path(name).stat()
    return status.st_dev, status.st_ino
