"""From eye trackers' exports to a data set, and previews of one."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from streamsal.errors import GazeError, OutputError
from streamsal.gaze.align import ORIGINS, Setup, align, parse_onset, parse_placement, parse_screen
from streamsal.gaze.assign import Assigner
from streamsal.gaze.dataset import Dataset, Fixations, Stimulus, joined
from streamsal.gaze.exports import EXPORT_SUFFIXES, read_export
from streamsal.gaze.exports.plain import ROLES
from streamsal.gaze.exports.trial import Reading
from streamsal.gaze.folder import load_dataset
from streamsal.gaze.preview import preview_path, write_preview
from streamsal.gaze.saving import check_free, is_saved_table, save_dataset
from streamsal.gaze.stimuli import Stimuli
from streamsal.gaze.trim import in_words, trim
from streamsal.video.inputs import PathName

_PREVIEW_COUNT, _PREVIEW_S = 6, 20.0  # enough to see a misalignment, and quick
_HINT = "check --screen, --placement and --onset"


@dataclass(frozen=True)
class FileSummary:
    path: Path
    kind: str
    fixations: int
    dropped: dict[str, int]
    """What the tracker marks as unusable, and trials of other stimuli."""
    trimmed: dict[str, int]
    """Fixations that miss the stimulus."""

    def __str__(self) -> str:
        parts = [f"{self.path}: {self.kind}, {self.fixations} fixations kept"]
        parts += [f"{verb} {in_words(counts)}" for verb in ("dropped", "trimmed") if (counts := getattr(self, verb))]
        return "; ".join(parts)


@dataclass(frozen=True)
class Imported:
    dataset: Dataset
    files: list[FileSummary]
    previews: list[Path]


def import_gaze(
    exports: PathName | Iterable[PathName],
    stimuli: PathName,
    out: PathName,
    *,
    screen: str | tuple[int, int] | None = None,
    placement: str | tuple[float, float, float, float] | None = None,
    onset: str | float | None = None,
    delay_ms: float = 0.0,
    stimulus: str | None = None,
    stimulus_column: str | None = None,
    observer: str | None = None,
    names: str | None = None,
    trials: PathName | None = None,
    eye: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: str = "pixels",
    origin: str = "top-left",
    dispersion: float = Setup.dispersion,
    min_fixation_ms: float = Setup.min_fixation_ms,
    previews: int = _PREVIEW_COUNT,
) -> Imported:
    """Make the data set `out` from export files, or folders of them, and the stimuli that were shown.

    The options are those of `streamsal import-gaze`, which docs/your-own-gaze.md describes.
    Nothing is written on an error.
    """
    for option, value, allowed in (
        ("--eye", eye or "left", ("left", "right")),
        ("--units", units, ("pixels", "shares")),
        ("--origin", origin, ORIGINS),
        *(("--column", role, ROLES) for role in columns or {}),
    ):
        if value not in allowed:
            raise GazeError(f"{option} {value}: must be one of {', '.join(allowed)}")
    setup = Setup(
        parse_screen(_spelt(screen)) if screen else None,
        parse_placement(_spelt(placement)) if placement else None,
        None if onset is None else parse_onset(str(onset)),
        delay_ms,
        dispersion,
        min_fixation_ms,
    )
    onset_text = setup.onset if isinstance(setup.onset, str) and setup.onset != "start" else None
    reading = Reading(stimulus_column, onset_text, eye, columns or {}, units, origin)
    shown, folder, trials_path = Stimuli(Path(stimuli)), Path(out), Path(trials) if trials else None
    check_free(folder, shown)
    files = _export_files(exports, trials_path)
    assigner = Assigner(files, shown, stimulus, observer, names, trials_path, isinstance(setup.onset, float))
    gaze: dict[str, list[Fixations]] = defaultdict(list)
    summaries = [_import_file(path, reading, setup, assigner, shown, gaze) for path in files]
    assigner.check_all_listed_were_found()
    save_dataset(folder, shown, {name: joined(parts) for name, parts in sorted(gaze.items())})
    dataset = load_dataset(folder)
    spread = dataset.stimuli[:: max(1, len(dataset.stimuli) // max(previews, 1))][:previews]
    fresh = [each for each in spread if not os.path.lexists(preview_path(each, folder / "previews"))]
    return Imported(dataset, summaries, _previews(fresh, folder / "previews", _PREVIEW_S))


def preview_gaze(
    dataset: PathName | Dataset, out: PathName, stimuli: Sequence[str] = (), seconds: float | None = None
) -> list[Path]:
    """Draw a data set's gaze over all of its stimuli, or over the named ones, in the folder `out`."""
    data = dataset if isinstance(dataset, Dataset) else load_dataset(Path(dataset))
    spellings = [{each.name.casefold(), each.path.stem.casefold()} for each in data.stimuli]
    if unknown := [name for name in stimuli if not any(name.casefold() in own for own in spellings)]:
        raise GazeError(f"{data.folder}: no stimulus with gaze is named {unknown[0]!r}")
    wanted = {name.casefold() for name in stimuli}
    chosen = [each for each, own in zip(data.stimuli, spellings, strict=True) if not wanted or own & wanted]
    return _previews(chosen, Path(out), float("inf") if seconds is None else seconds)


def _import_file(
    path: Path, reading: Reading, setup: Setup, assigner: Assigner, shown: Stimuli, gaze: dict[str, list[Fixations]]
) -> FileSummary:
    """Add one file's fixations to `gaze`."""
    export = read_export(path, reading)
    viewings = list(assigner.assign(path, export))
    placed = []
    for viewing in viewings:
        trial, extent = viewing.trial, shown.extent(viewing.stimulus)
        own = setup if viewing.onset_ms is None else replace(setup, onset=viewing.onset_ms)
        where = f"{path}, row {trial.row}" if trial.row else str(path)
        fixations = align(trial, viewing.observer, extent, own, where)
        if viewing.lasts_s is not None:
            until_s = min(viewing.lasts_s, extent.duration_s)
            fixations = fixations.where((fixations.end_s > 0) & (fixations.start_s < until_s))
        placed.append((fixations, extent))
    if not any(len(fixations) for fixations, _ in placed):
        dropped = f" (dropped {in_words(+export.dropped)})" if +export.dropped else ""
        raise GazeError(f"{path}: no fixation is found in it{dropped}; for samples, see --dispersion and --units")
    kept, trimmed = trim(path, placed, _HINT)
    for viewing, fixations in zip(viewings, kept, strict=True):
        if len(fixations):
            gaze[viewing.stimulus].append(fixations)
    return FileSummary(path, export.kind, sum(map(len, kept)), dict(+export.dropped), dict(trimmed))


def _export_files(exports: PathName | Iterable[PathName], trials: Path | None) -> list[Path]:
    files: dict[Path, Path] = {}
    for path in map(Path, [exports] if isinstance(exports, str | os.PathLike) else exports):
        inside = (p for p in sorted(path.rglob("[!.]*")) if p.suffix.lower() in EXPORT_SUFFIXES and p.is_file())
        inside = (p for p in inside if not is_saved_table(p))
        found = [p for p in inside if not trials or p.resolve() != trials.resolve()] if path.is_dir() else [path]
        if not found:
            raise GazeError(f"{path}: the folder holds no exports ({', '.join(sorted(EXPORT_SUFFIXES))})")
        files |= {each.resolve(): each for each in found}
    if not files:
        raise GazeError("no export is named")
    return list(files.values())


def _previews(stimuli: Sequence[Stimulus], folder: Path, seconds: float) -> list[Path]:
    paths = [preview_path(stimulus, folder) for stimulus in stimuli]
    if taken := [path for path in paths if os.path.lexists(path)]:
        raise OutputError(f"{taken[0]}: already exists; name another folder")
    for stimulus, path in zip(stimuli, paths, strict=True):
        write_preview(stimulus, path, seconds)
    return paths


def _spelt(value: str | Sequence[float]) -> str:
    return value if isinstance(value, str) else ",".join(map(str, value))
