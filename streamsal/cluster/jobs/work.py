"""What a worker does with a task. The same code runs in a Ray actor and in a plain process."""

import math
import secrets
import socket
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from streamsal import storage
from streamsal.arrays import Floats, Pixels
from streamsal.cluster.jobs import layout
from streamsal.cluster.jobs.messages import (
    Batch,
    Join,
    Lost,
    Message,
    Outcome,
    Progress,
    ReadSpan,
    Record,
    Scan,
    Settings,
    Task,
    files_of,
)
from streamsal.consumers.heat import draw_heat
from streamsal.consumers.overlay import write_overlay
from streamsal.consumers.store import PartWriter, write_part
from streamsal.errors import DamagedVideoError, ModelError, OutputError, StreamsalError
from streamsal.model.base import Model, with_maps
from streamsal.result import Result
from streamsal.storage import FileInfo
from streamsal.video.frame import Frame, shrunk_size
from streamsal.video.reader import read_frames
from streamsal.video.spans import SpanError, read_span, scan
from streamsal.video.writer import EncodingError, join_videos

SPAN_S = 180.0  # of video: the most that a kill can lose, and long beside a warm-up
_BATCH_S = 20.0  # of work, after which a batch hands back its other files
_PICTURE_SIDE = 480
_PICTURE_AT_S = 1.0


def shortest_span_s(warm_up_s: float) -> float:
    return max(3 * warm_up_s, 5.0)


class _WorthSplitting(Exception):
    pass


@dataclass
class _Reading:
    """How far a file, or a span of it, has got."""

    file: FileInfo
    first_frame: int = 0
    bytes_per_frame: float = 0.0
    bytes_per_s: float = 0.0
    frames: int = 0
    damage: str | None = None


class Worker:
    def __init__(self, settings: Settings, model: Model) -> None:
        self.progress_interval_s = 0.25
        self._settings, self._model = settings, model
        self._done = Progress(0, 0)
        self._next_report_s = 0.0
        self._wants_picture = False
        self._sample: tuple[Frame, Floats] | None = None

    def do(self, task: Task, wants_picture: bool = False) -> Iterator[Message]:
        """Yield Progress while the work goes on, and then one Outcome or Lost."""
        self._done, self._wants_picture, self._sample = Progress(0, 0), wants_picture, None
        try:
            match task:
                case Batch():
                    outcome = yield from self._batch(task)
                case ReadSpan():
                    outcome = yield from self._span(task)
                case Scan():
                    outcome = self._scan(task)
                case Join():
                    outcome = self._join(task)
            outcome.picture = self._picture()
        except SpanError:
            outcome = Outcome(must_run_whole=True)
        except Exception as error:
            if not _ends_the_job(error):
                yield Lost(_explain(files_of(task)[0], error))
                return
            assert isinstance(error, StreamsalError)
            outcome = Outcome(fatal=error)
        yield outcome

    def _batch(self, task: Batch) -> Generator[Progress, None, Outcome]:
        outcome, deadline_s = Outcome(self._new_part()), time.monotonic() + _BATCH_S
        with write_part(str(outcome.part)) as part:
            for position, file in enumerate(task.files):
                try:
                    yield from self._whole(file, task.split_over_s, part, outcome)
                except _WorthSplitting:
                    outcome.long_file = file
                if outcome.long_file or time.monotonic() > deadline_s:
                    outcome.left_over = task.files[position + 1 :]
                    break
            part.notes["records"] = outcome.records
        return outcome

    def _whole(self, file: FileInfo, split_over_s: float, part: PartWriter, outcome: Outcome) -> Iterator[Progress]:
        reading, fault = _Reading(file), None

        def opened(duration_s: float) -> None:
            if duration_s > split_over_s:
                raise _WorthSplitting
            reading.bytes_per_s = file.size_bytes / duration_s if duration_s > 0 else 0

        overlay = layout.overlay_of(self._settings.out, file.location)
        try:
            yield from self._predict(reading, read_frames(file.location, opened), part, overlay, None)
        except Exception as error:
            if isinstance(error, _WorthSplitting) or _ends_the_job(error):
                raise
            fault = _explain(file, error)
        if reading.frames:
            error_text = fault or reading.damage
            outcome.records.append(Record(*file, 0, reading.frames, reading.frames, 0.0, error_text, fault is None))
        else:
            outcome.failures[file.location] = str(fault or reading.damage)
        self._done = Progress(self._done.frames + reading.frames, self._done.input_bytes + max(file.size_bytes, 0))

    def _span(self, task: ReadSpan) -> Generator[Progress, None, Outcome]:
        file, span, outcome = task.file, task.span, Outcome(self._new_part())
        reading = _Reading(file, span.frames.start, file.size_bytes / span.total_frames)
        piece = layout.piece_of(self._settings.out, file.location, span.frames.start)
        with write_part(str(outcome.part)) as part:
            yield from self._predict(reading, read_span(file.location, span), part, piece, span.start_s)
            part.notes["records"] = outcome.records = [
                Record(*file, span.frames.start, reading.frames, span.total_frames, span.start_s, reading.damage, True)
            ]
        return outcome

    def _predict(
        self, reading: _Reading, frames: Iterable[Frame], part: PartWriter, overlay: str, piece_start_s: float | None
    ) -> Iterator[Progress]:
        source, draw = reading.file.location, None
        with ExitStack() as stack:
            try:
                for frame, density in with_maps(self._model, frames):
                    if frame.index >= reading.first_frame:
                        part.add(Result(source, frame.index, frame.time_s, density))
                        reading.frames += 1
                        if self._settings.overlay:
                            draw = draw or stack.enter_context(write_overlay(overlay, source, piece_start_s))
                            draw(frame, density)
                        if self._wants_picture:
                            self._sample = frame, density
                            self._wants_picture = not frame.is_photo and frame.time_s < _PICTURE_AT_S
                    if time.monotonic() >= self._next_report_s:
                        yield self._progress(reading, frame.time_s)
            except DamagedVideoError as error:  # the overlay of what could be read is kept
                reading.damage = str(error)

    def _progress(self, reading: _Reading, time_s: float) -> Progress:
        self._next_report_s = time.monotonic() + self.progress_interval_s
        read_bytes = reading.frames * reading.bytes_per_frame + time_s * reading.bytes_per_s
        return Progress(
            self._done.frames + reading.frames, self._done.input_bytes + min(read_bytes, reading.file.size_bytes)
        )

    def _scan(self, task: Scan) -> Outcome:
        timeline, warm_up_s = scan(task.file.location), self._model.warm_up_s
        if timeline is None:
            return Outcome(must_run_whole=True)
        kept, total = sorted(task.kept, key=lambda frames: frames.start), len(timeline.times_s)
        gaps = map(range, [0, *(frames.stop for frames in kept)], [*(frames.start for frames in kept), total])
        outcome = Outcome()
        for gap in filter(None, gaps):
            length_s = timeline.times_s[gap[-1]] - timeline.times_s[gap[0]]
            workers = math.ceil(task.workers * len(gap) / (total - sum(map(len, kept))))
            count = min(math.ceil(length_s / SPAN_S / workers) * workers, int(length_s / shortest_span_s(warm_up_s)))
            outcome.spans += timeline.split(gap, max(count, 1), warm_up_s)
        outcome.must_run_whole = not kept and len(outcome.spans) < 2
        return outcome

    def _join(self, task: Join) -> Outcome:
        out, source = self._settings.out, task.file.location
        pieces = [(layout.piece_of(out, source, frame), start_s) for frame, start_s in task.starts]
        join_videos(layout.overlay_of(out, source), source, pieces)
        for piece, _ in pieces:
            storage.delete(piece)
        return Outcome()

    def _new_part(self) -> str:
        return f"{self._settings.drafts}/{secrets.token_hex(8)}.part"

    def _picture(self) -> Pixels | None:
        if self._sample is None:
            return None
        (frame, density), self._sample = self._sample, None
        return draw_heat(frame.picture.rgb(*shrunk_size(frame.picture.size, _PICTURE_SIDE)), density)


def _ends_the_job(error: Exception) -> bool:
    return isinstance(error, OutputError | ModelError) and not isinstance(error, EncodingError)


def _explain(file: FileInfo, error: Exception) -> str:
    if isinstance(error.__cause__, FileNotFoundError) and file.size_bytes >= 0:
        return (
            f"{file.location}: the driver listed it, but the worker on {socket.gethostname()} cannot see it; "
            "on a cluster, use s3:// or a path that every node mounts"
        )
    text = str(error) if isinstance(error, StreamsalError) else f"{type(error).__name__}: {error}"
    return text if text.startswith(file.location) else f"{file.location}: {text}"
