"""Reading a data set back in order, with only a few row groups in memory."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from streamsal import storage
from streamsal.consumers.store.codec import decode_map
from streamsal.consumers.store.parts import MANIFEST, frames_folder, list_parts, open_part, rows_of
from streamsal.errors import StreamsalError
from streamsal.result import Result

_CACHED_GROUPS = 32  # small sources share parts, and come out of them in turn


@dataclass(frozen=True, eq=False)
class StoredResult(Result):
    extra: Mapping[str, Any] = field(default_factory=dict)
    """The part's other columns. Each is an attribute too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["extra"][name]
        except KeyError:
            raise AttributeError(name) from None


class _Stretch(NamedTuple):
    """Neighbouring rows of one source. Stretches sort into the order of results."""

    source: str
    recording: Any
    first_frame: int
    part: str
    group: int
    rows: range


def read_results(out: storage.Location, source: str | None = None) -> Iterator[StoredResult]:
    """The results under `out`, or those of one source, ordered by source, recording and frame."""
    try:
        if not storage.exists(frames_folder(out)):
            raise StreamsalError(f"{out}: not the output of a run, as it has no frames folder")
        parts = list_parts(out)
    except OSError as error:
        raise StreamsalError(f"{out}: cannot be read: {storage.reason(error)}") from error
    names = {source, storage.absolute(source) if source and "://" not in source else source}
    stretches = [each for part in parts for each in _stretches(part) if source is None or each.source in names]
    if source is not None and not stretches:
        raise StreamsalError(f"{out}: the run has no maps of {'that address' if '@' in source else source}")
    return _results(sorted(stretches, key=lambda stretch: stretch[:5]), _model_version(out))


def _model_version(out: storage.Location) -> str | None:
    """A job has one model. A camera's rows each name their own."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads(storage.read_bytes(f"{storage.absolute(out)}/{MANIFEST}"))["model_version"]
    return None


def _stretches(location: str) -> Iterator[_Stretch]:
    with open_part(location) as (part, _):
        columns = [name for name in ("source", "recording", "frame") if name in part.schema_arrow.names]
        for group in range(part.num_row_groups):
            rows, start = rows_of(part, group, columns), 0
            recordings = [(name,) for name in rows["recording"]] if "recording" in rows else [()] * len(rows["frame"])
            for (source, recording), alike in groupby(zip(rows["source"], recordings, strict=True)):
                end = start + len(list(alike))
                yield _Stretch(source, recording, rows["frame"][start], location, group, range(start, end))
                start = end


def _results(stretches: list[_Stretch], model_version: str | None) -> Iterator[StoredResult]:
    @lru_cache(_CACHED_GROUPS)
    def load(location: str, group: int) -> dict[str, list[Any]]:
        with open_part(location) as (part, _):
            return rows_of(part, group)

    for stretch in stretches:
        columns = load(stretch.part, stretch.group)
        for index in stretch.rows:
            row = {name: values[index] for name, values in columns.items()}
            yield StoredResult(
                *(row.pop("source"), row.pop("frame"), row.pop("time_s"), decode_map(row.pop("map")), row),
                model_version=row.pop("model_version", model_version),
                capture_time_s=row.pop("capture_time_s", None),
                recording=row.pop("recording", None),
            )
