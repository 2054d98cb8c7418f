"""An evaluation as tables for a terminal."""

import math
from typing import TYPE_CHECKING

from streamsal.evaluation.metrics import METRICS

if TYPE_CHECKING:
    from streamsal.evaluation.scores import Evaluation, Scores

_MAX_LISTED_STIMULI = 30


def as_text(evaluation: "Evaluation") -> str:
    count = len(evaluation.centre.by_stimulus)
    listed = count <= _MAX_LISTED_STIMULI
    blocks = [_by_stimulus(scores) for scores in evaluation.models if listed and count > 1]
    rows = []
    for scores in evaluation.rows:
        rows += [scores, scores.unseen()] if 0 < len(scores.seen) < count else [scores]
    lines = [[f"{evaluation.dataset}, {count} stimul{'us' if count == 1 else 'i'}", *METRICS.values()]]
    for scores in [*rows, *evaluation.differences]:
        if scores.by_stimulus:
            lines.append([_marked(scores.name, bool(scores.seen)), *map(_number, scores.means.values())])
        if len(scores.by_stimulus) > 1:
            lines.append(["", *(_number(margin, "±") for margin in scores.margins.values())])
    notes = ["± is a 95% interval over stimuli. Lower KL is better. IG is in bits per fixation over the centre prior."]
    if count == 1:
        notes.append("Intervals and sAUC need more than one stimulus.")
    if evaluation.observers.by_stimulus:
        notes.append("observers: one half of them predicts the other.")
    notes += [
        f"* {scores.name} has learnt from {len(scores.seen)} of these stimuli, which flatters it."
        for scores in evaluation.models
        if scores.seen
    ]
    if evaluation.unscored:
        notes.append(f"No fixation falls on a scored frame of: {', '.join(evaluation.unscored)}")
    if not listed:
        notes.append("--csv and --json give the scores of each stimulus.")
    return "\n\n".join([*blocks, _aligned(lines), "\n".join(notes)])


def _by_stimulus(scores: "Scores") -> str:
    rows = [[_marked(name, name in scores.seen), *map(_number, row)] for name, row in scores.by_stimulus.items()]
    return _aligned([[scores.name, *METRICS.values()], *rows])


def _marked(name: str, seen: bool) -> str:
    return f"{name} *" if seen else name


def _number(value: float, prefix: str = "") -> str:
    return "-" if math.isnan(value) else f"{prefix}{value:z.3f}"


def _aligned(lines: list[list[str]]) -> str:
    width = max(len(line[0]) for line in lines)
    return "\n".join(line[0].ljust(width) + "".join(cell.rjust(9) for cell in line[1:]) for line in lines)
