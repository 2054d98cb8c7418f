"""Where a job gets its maps: from a model, or from a finished run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from streamsal import storage
from streamsal.arrays import Floats
from streamsal.consumers.progress import counted
from streamsal.consumers.survey import Survey, survey
from streamsal.errors import StreamsalError
from streamsal.model.base import Model
from streamsal.video.container import reading
from streamsal.video.frame import Frame
from streamsal.video.skim import skim_frames

_TIME_TOLERANCE_S = 0.002

OnSpan = Callable[[Frame], None]


@dataclass(frozen=True)
class ModelMaps:
    model: Model

    @property
    def description(self) -> str:
        return f"the model {self.model.name}"

    def survey(self, source: str, span_s: float, every_frame: bool = False, on_span: OnSpan | None = None) -> Survey:
        return survey(_watched(source), self.model.predictor, span_s, every_frame, on_span)


@dataclass(frozen=True)
class RunMaps:
    out: storage.Location
    stamps: dict[str, tuple[int, int]]
    """Each source's size and time of change when it was run. A new edit often has the old one's name and length."""
    description = "the maps of an earlier run"

    def survey(self, source: str, span_s: float, every_frame: bool = False, on_span: OnSpan | None = None) -> Survey:
        from streamsal.consumers.store import read_results  # PyArrow is slow to load, and a model needs none of it

        results, last = read_results(self.out, source), -1
        misfit = StreamsalError(f"{self.out}: the run is unfinished, or {source} has changed since; run it again")
        with reading(source):
            stamp = storage.info(source)[1:]
        if self.stamps.get(source, stamp) != stamp:
            raise misfit

        def stored_map(frame: Frame) -> Floats:
            nonlocal last
            for result in results:
                last = result.frame
                if last == frame.index and abs(result.time_s - frame.time_s) < _TIME_TOLERANCE_S:
                    return result.map
            raise misfit

        seen = survey(_watched(source), lambda: stored_map, span_s, every_frame, on_span)
        if max((result.frame for result in results), default=last) != len(seen.times_s) - 1:
            raise misfit
        return seen


MapSource = ModelMaps | RunMaps


def _watched(source: str) -> Iterable[Frame]:
    return counted(skim_frames(source), "watching", source)
