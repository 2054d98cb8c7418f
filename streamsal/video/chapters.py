"""A source's chapters in the form that an MP4 can hold: each has a title, and they run on from 0 without a gap."""

from fractions import Fraction
from typing import Any

from av.container import InputContainer

from streamsal.video.clock import as_fraction

_MAX_LENGTH_MS = 2 * 3600 * 1000  # a longer one overflows its 32 bits, and is split
_MAX_HOURS = 240


def mp4_chapters(source: InputContainer, origin_s: float) -> list[Any]:
    titles, last_ms = {0: "Start"}, 0
    for number, chapter in enumerate(source.chapters(), 1):
        tick_s = float(as_fraction(chapter["time_base"]))
        start_ms, end_ms = (max(round(1000 * (at * tick_s - origin_s)), 0) for at in (chapter["start"], chapter["end"]))
        if start_ms < _MAX_HOURS * 3600 * 1000:
            titles[start_ms] = chapter["metadata"].get("title") or f"Chapter {number}"
            last_ms = max(last_ms, start_ms + 1, min(end_ms, start_ms + _MAX_LENGTH_MS))
    starts_ms = sorted(titles)
    pieces = [
        {"start": at_ms, "end": min(at_ms + _MAX_LENGTH_MS, end_ms), "metadata": {"title": titles[start_ms]}}
        for start_ms, end_ms in zip(starts_ms, [*starts_ms[1:], last_ms], strict=True)
        for at_ms in range(start_ms, end_ms, _MAX_LENGTH_MS)
    ]
    return [{"id": number, "time_base": Fraction(1, 1000), **piece} for number, piece in enumerate(pieces)]
