"""The frames on which a model did best and worst, each from another stimulus."""

from dataclasses import dataclass, replace

from streamsal.arrays import Floats
from streamsal.gaze.dataset import Fixations
from streamsal.video.frame import ArrayPicture, Frame, fitted_size

_KEPT = 3
_LONGEST_SIDE_PX = 640


@dataclass(frozen=True, eq=False)
class Moment:
    stimulus: str
    frame: Frame
    map: Floats
    gaze: Fixations
    nss: float


class Examples:
    def __init__(self) -> None:
        self.best: list[Moment] = []
        self.worst: list[Moment] = []
        self._extremes: list[Moment] = []

    def offer(self, moment: Moment) -> None:
        ranked = sorted([*self._extremes, moment], key=lambda each: each.nss)
        self._extremes = [ranked[0], ranked[-1]]

    def end_stimulus(self) -> None:
        if self._extremes:
            self.worst = _shrunk(sorted([*self.worst, self._extremes[0]], key=lambda each: each.nss)[:_KEPT])
            self.best = _shrunk(sorted([*self.best, self._extremes[1]], key=lambda each: -each.nss)[:_KEPT])
            self._extremes = []


def _shrunk(moments: list[Moment]) -> list[Moment]:
    """With small pictures, so that no decoder or large photo is kept alive."""
    small = []
    for moment in moments:
        picture = moment.frame.picture
        size = fitted_size(picture.size, _LONGEST_SIDE_PX)
        if size != picture.size or not isinstance(picture, ArrayPicture):
            moment = replace(moment, frame=replace(moment.frame, picture=ArrayPicture(picture.rgb(*size))))
        small.append(moment)
    return small
