"""Which stimulus and observer each trial belongs to."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from streamsal.errors import GazeError
from streamsal.gaze.exports.trial import Export, Trial
from streamsal.gaze.stimuli import Stimuli
from streamsal.tables.reading import read_table

_WAYS = "give --stimulus NAME, --stimulus-column COLUMN, --names PATTERN or --trials TABLE"


@dataclass(frozen=True)
class Viewing:
    trial: Trial
    stimulus: str
    observer: str
    onset_ms: float | None = None
    """From the table of trials."""
    lasts_s: float | None = None
    """If the trial showed several stimuli in turn: until the next one's onset. Gaze outside that belongs to them."""


@dataclass(frozen=True)
class _Listed:
    """A row of the table of trials. An empty `file` or `trial` stands for all."""

    row: int
    file: str
    trial: str
    stimulus: str
    observer: str
    onset_ms: float | None


class Assigner:
    def __init__(
        self,
        files: Sequence[Path],
        stimuli: Stimuli,
        stimulus: str | None = None,
        observer: str | None = None,
        names: str | None = None,
        trials: Path | None = None,
        has_clock_onset: bool = False,
    ) -> None:
        self._has_clock_onset = has_clock_onset
        self._stimuli, self._observer, self._names, self._trials = stimuli, observer, names, trials
        self._stimulus = stimuli.find(stimulus, "--stimulus") if stimulus else None
        self._root = Path(os.path.commonpath([file.absolute().parent for file in files]))
        self._listed = _read_trials(trials, stimuli) if trials else []
        self._unused = set(self._listed)

    def assign(self, path: Path, export: Export) -> Iterator[Viewing]:
        """Trials that showed something else are counted in `export.dropped`."""
        from_name = self._from_name(path)
        stimulus = self._stimulus
        if "stimulus" in from_name:
            stimulus = self._stimuli.find(from_name["stimulus"], f"{path}, by --names")
        found = list(self._from_table(path, export) if self._trials else self._from_file(path, export, stimulus))
        if not found:
            raise GazeError(f"{path}: none of its trials is in {self._trials}; they are {_some(_labels(export))}")
        export.dropped["trials that showed something else"] = len(export.trials) - len({id(v.trial) for v in found})
        file_name = path.absolute().relative_to(self._root).with_suffix("").as_posix()
        for viewing in found:
            trial = viewing.trial
            observer = viewing.observer or self._observer or from_name.get("observer") or trial.observer or file_name
            onsets = [at_s for name, at_s in trial.shown.items() if viewing.stimulus in self._stimuli.matches(name)]
            if onsets and onsets[0] is not None:
                trial = replace(trial, onset_s=onsets[0])
            yield replace(viewing, trial=trial, observer=observer)

    def check_all_listed_were_found(self) -> None:
        if self._unused:
            row = min(listed.row for listed in self._unused)
            raise GazeError(f"{self._trials}, row {row}: none of the exports has this file and trial")

    def _from_table(self, path: Path, export: Export) -> Iterator[Viewing]:
        spellings = [f"/{each.absolute().as_posix()}".casefold() for each in (path, path.with_suffix(""))]
        own = [row for row in self._listed if not row.file or any(s.endswith(f"/{row.file}") for s in spellings)]
        for trial in export.trials:
            rows = [row for row in own if row.trial in ("", trial.label)]
            self._unused -= set(rows)
            onsets = {row.onset_ms for row in rows if row.onset_ms is not None}
            for row in rows:
                lasts_s = None
                if len(rows) > 1:
                    if row.onset_ms is None or len(onsets) < len(rows):
                        where = f"{self._trials}, rows {rows[0].row} and {rows[1].row}"
                        raise GazeError(f"{where}: stimuli that share a trial of {path} each need their own onset_ms")
                    lasts_s = min((ms - row.onset_ms for ms in onsets if ms > row.onset_ms), default=np.inf) / 1000
                yield Viewing(trial, row.stimulus, row.observer, row.onset_ms, lasts_s)

    def _from_file(self, path: Path, export: Export, stimulus: str | None) -> Iterator[Viewing]:
        named = [trial for trial in export.trials if trial.shown]
        known = [(trial, name) for trial in named if (name := self._shown(path, export, trial, stimulus))]
        if chosen := [Viewing(trial, name, "") for trial, name in known if stimulus in (None, name)]:
            yield from chosen
            return
        names = list(dict.fromkeys(name for trial in named for name in trial.shown))
        if known or (names and stimulus is None) or len(names) > 1:
            wanted = stimulus or f"any stimulus in {self._stimuli.location}"
            raise GazeError(f"{path}: it names {_some(names)}, and not {wanted}; {_WAYS}")
        if stimulus is None:
            one_each = len({trial.observer for trial in export.trials}) == len(export.trials)
            if len(self._stimuli.paths) > 1 or not one_each:
                trials = _some(_labels(export))
                raise GazeError(f"{path}: the file does not say what was shown in its trials ({trials}); {_WAYS}")
            [stimulus] = self._stimuli.paths
        if self._has_clock_onset and len(named) < len(export.trials):  # the user's clip, whatever the tracker showed
            named = [replace(trial, box=None) for trial in export.trials]
        yield from (Viewing(trial, stimulus, "") for trial in named or export.trials)

    def _shown(self, path: Path, export: Export, trial: Trial, chosen: str | None) -> str | None:
        where = f"{path}, row {trial.row}" if trial.row else str(path)
        may_be_unknown = export.lists_everything_shown or chosen
        names = {self._stimuli.find(n, where) for n in trial.shown if not may_be_unknown or self._stimuli.matches(n)}
        if len(names) > 1:
            raise GazeError(f"{where}: trial {trial.label} showed {_some(sorted(names))}; choose with --trials TABLE")
        return names.pop() if names else None

    def _from_name(self, path: Path) -> dict[str, str]:
        if not self._names:
            return {}
        fields = {"{observer}": "(?P<observer>[^/]+?)", "{stimulus}": "(?P<stimulus>[^/]+?)", "*": "[^/]*?"}
        parts = re.split(r"(\{observer\}|\{stimulus\}|\*)", self._names)
        if len(parts) == 1 or max(parts.count("{observer}"), parts.count("{stimulus}")) > 1:
            raise GazeError(
                f"--names {self._names}: use {{observer}} and {{stimulus}} once, as in {{observer}}_{{stimulus}}"
            )
        pattern = "".join(fields.get(part) or re.escape(part) for part in parts)
        spellings = (each.absolute().as_posix() for each in (path.with_suffix(""), path))
        matches = [match for text in spellings if (match := re.search(f"/{pattern}$", text, re.IGNORECASE))]
        if not matches:
            raise GazeError(f"{path}: its name does not fit --names {self._names}")
        return matches[0].groupdict()


def _read_trials(path: Path, stimuli: Stimuli) -> list[_Listed]:
    table = read_table(path, ["stimulus"], ["file", "trial", "observer", "onset_ms", "onset_s"], GazeError, others=True)
    if "file" not in table and "trial" not in table:
        raise GazeError(f"{path}: the header needs a column file, trial, or both")
    files, trials, observers = (
        table.texts(column, allow_empty=True).tolist() if column in table else [""] * len(table)
        for column in ("file", "trial", "observer")
    )
    if "onset_ms" in table:
        onsets = table.numbers("onset_ms", allow_empty=True)
    elif "onset_s" in table:
        onsets = 1000 * table.numbers("onset_s", allow_empty=True)
    else:
        table.refuse_other_numbers("give onsets in a column onset_ms or onset_s, which may be empty")
        onsets = np.full(len(table), np.nan)
    return [
        _Listed(
            row,
            files[index].replace("\\", "/").casefold(),
            trials[index],
            stimuli.find(written, f"{path}, row {row}"),
            observers[index],
            None if np.isnan(onsets[index]) else float(onsets[index]),
        )
        for index, (row, written) in enumerate(zip(table.rows.tolist(), table.texts("stimulus"), strict=True))
    ]


def _labels(export: Export) -> list[str]:
    return list(dict.fromkeys(trial.label for trial in export.trials))


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
