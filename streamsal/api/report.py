"""Reporting where attention goes."""

import json
from pathlib import Path
from typing import Any

from streamsal.api.maps import map_source
from streamsal.api.models import ModelName
from streamsal.consumers.batch import Batch
from streamsal.consumers.report.error import stated_error
from streamsal.consumers.report.figures import COLUMNS, SPAN_S, Version, figures_of, labels_of
from streamsal.consumers.report.page import write_page
from streamsal.consumers.report.recorded import RecordedGaze
from streamsal.consumers.report.regions import RegionTable
from streamsal.errors import StreamsalError, VideoError
from streamsal.storage import write_bytes
from streamsal.tables.writing import write_table
from streamsal.video.extent import read_extent
from streamsal.video.inputs import PathName

FORMAT_VERSION = 1
_MAX_HOURS = 4
_TABLE_SUFFIXES = {"regions": ".csv", "shots": ".shots.csv", "timeline": ".timeline.csv"}


def report(
    video: PathName,
    out: PathName | None = None,
    *,
    regions: PathName | None = None,
    compare: PathName | None = None,
    gaze: PathName | None = None,
    model: ModelName = "default",
    maps: PathName | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> dict[Path, dict[str, Any]]:
    """Write a page for a video or a photo, or for each one in a folder, with its figures beside it as CSV and JSON.

    `regions` is a table of named boxes, `compare` a second version to show alongside, and `gaze` a data set that
    holds recordings of them. `maps` is a finished run, to use in place of `model`. Returns each page's figures.
    """
    batch = Batch(video, photos=True)
    others = [] if compare is None else _other_version(batch, compare)
    pages = batch.places(batch.default_place("report", ".html") if out is None else out, ".html")
    suffixes = (".json", *_TABLE_SUFFIXES.values())
    beside = [{source: page.with_suffix(suffix) for source, page in pages.items()} for suffix in suffixes]
    table = None if regions is None else RegionTable(Path(regions))
    if table:
        table.check_videos(batch.sources + others)
    recorded = None if gaze is None else RecordedGaze(Path(gaze), batch.sources + others)
    inputs = [*others, *([regions] if regions else []), *(recorded.files if recorded else [])]
    batch.claim([pages, *beside], inputs, overwrite, resume)
    attention = map_source(model, maps)

    def report_one(first: str) -> tuple[Path, dict[str, Any]]:
        sources = [first, *others]
        extents = [read_extent(source) for source in sources]
        sizes = [(extent.width, extent.height) for extent in extents]
        for source, extent in zip(sources, extents, strict=True):
            if not extent.is_photo and extent.duration_s > _MAX_HOURS * 3600:
                raise VideoError(f"{source}: longer than a report's limit of {_MAX_HOURS} hours")
        if table and not batch.is_folder:  # in a folder, a shared region may come after a short video's end
            table.check_times(sources, max(extent.duration_s for extent in extents))
        named = [table.regions(s, size, sizes[0]) if table else [] for s, size in zip(sources, sizes, strict=True)]
        versions = [
            Version(
                source,
                label,
                attention.survey(source, SPAN_S, every_frame=True),
                extent.is_photo,
                own,
                recorded.of(source) if recorded else None,
            )
            for source, label, extent, own in zip(sources, labels_of(sources), extents, named, strict=True)
        ]
        figures: dict[str, Any] = {"format_version": FORMAT_VERSION, "maps_from": attention.description}
        figures |= {"error": stated_error()} | figures_of(versions)
        _write(pages[first], versions, figures)
        return pages[first], figures

    return dict(batch.each(report_one))


def _other_version(batch: Batch, compare: PathName) -> list[str]:
    other = Batch(compare, photos=True)
    if batch.is_folder or other.is_folder:
        raise StreamsalError("a comparison takes two files, not folders")
    if other.sources == batch.sources:
        raise StreamsalError(f"{compare}: cannot be compared with itself")
    return other.sources


def _write(page: Path, versions: list[Version], figures: dict[str, Any]) -> None:
    write_page(page, versions, figures)
    for name, suffix in _TABLE_SUFFIXES.items():
        write_table(page.with_suffix(suffix), COLUMNS[name], (row.values() for row in figures[name]))
    write_bytes(page.with_suffix(".json"), json.dumps(figures, allow_nan=False).encode())
