"""A table of fixations or of samples, in a data set's own columns or in ones that the user names."""

from pathlib import Path

import numpy as np

from streamsal.arrays import Doubles
from streamsal.errors import GazeError
from streamsal.gaze.exports.runs import described, read_columns
from streamsal.gaze.exports.trial import Export, Reading, Trial
from streamsal.tables.reading import has_columns
from streamsal.tables.table import Table

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6}
_TIMES = [f"{name}_{unit}" for name in ("start", "duration", "end", "time") for unit in _PER_SECOND]
_SAYS = {"start": "when", "time": "when", "duration": "until", "end": "until"}
_KEYS = ("stimulus", "observer", "trial")
ROLES = ("x", "y", *_KEYS, *_TIMES)


def read_plain(path: Path, reading: Reading) -> Export:
    # A column that the user names puts aside those that would say the same under our own names.
    named = {_SAYS.get(role.partition("_")[0]) for role in reading.columns} - {None}
    names = {role: role for role in ROLES if _SAYS.get(role.partition("_")[0]) not in named} | dict(reading.columns)
    is_empty = path.is_file() and not path.stat().st_size  # which the table's reader reports
    if not is_empty and not reading.columns and not any(has_columns(path, [axis], GazeError) for axis in "xy"):
        raise GazeError(
            f"{path}: not a known tracker's export, nor a table with columns x and y;"
            " name its columns, as in --column x=GazeX --column y=GazeY --column time_ms=Timestamp"
        )
    required = [names["x"], names["y"], *reading.columns.values()]
    table = read_columns(path, reading, required, [*names.values(), "start", "time", "timestamp"])
    start_s, duration_s, end_s, time_s = (_seconds(table, names, name) for name in ("start", "duration", "end", "time"))
    if start_s is None and time_s is not None and (duration_s is not None or end_s is not None):
        start_s, time_s = time_s, None
    if start_s is None and time_s is not None and (role := _role_of(table, names, "time")):
        start_s = time_s
        table.refuse(np.isnan(time_s), names[role], "but a sample needs a time")
    elif start_s is None:  # enough for photos
        if unitless := [name for name in ("start", "time", "timestamp") if name in table]:
            raise GazeError(
                f"{path}: the column {unitless[0]} has no unit; give it, as in --column time_ms={unitless[0]}"
                " for samples or --column start_s=... for fixations"
            )
        start_s = end_s = np.full(len(table), np.nan)
    elif end_s is None:
        end_s = start_s + (np.nan if duration_s is None else duration_s)
    are_samples = end_s is None
    if end_s is not None and (backwards := end_s < start_s).any():
        raise GazeError(f"{path}, row {table.rows[backwards.argmax()]}: the fixation ends before it starts")
    x, y = (table.numbers(names[axis], allow_empty=are_samples) for axis in "xy")
    valid = ~np.isnan(x + y)
    export = Export("samples" if are_samples else "fixations", [], lists_everything_shown=False)
    export.dropped["invalid samples"] = int((~valid).sum())
    keys = {role: names[role] for role in _KEYS if names[role] in table}
    if reading.stimulus_column:
        keys["stimulus"] = reading.stimulus_column
    groups = table.groups(*keys.values()) if keys else {(): list(range(len(table)))}
    for number, (key, indices) in enumerate(groups.items(), 1):
        said, at = dict(zip(keys, key, strict=True)), np.array(indices)
        if are_samples and (back := np.diff(start_s[at]) < 0).any():
            row = table.rows[at[1:][back.argmax()]]
            raise GazeError(f"{path}, row {row}: time goes back; tell trials apart by an observer or trial column")
        kept = at[valid[at]]
        trial = Trial(said.get("trial", str(number)), x[kept], y[kept], start_s[kept], observer=said.get("observer"))
        trial.end_s = None if end_s is None else end_s[kept]
        trial.in_shares, trial.origin, trial.on_stimulus = reading.units == "shares", reading.origin, True
        described(trial, table, indices[0], reading)
        if end_s is not None:  # messages point at the first row that lacks a time
            trial.row = int(table.rows[at[np.isnan(start_s[at] + end_s[at]).argmax()]])
        trial.shown = {said["stimulus"]: None} if "stimulus" in said else {}
        trial.began_s, trial.onset_s = float(start_s[at].min()), 0.0
        export.trials.append(trial)
    return export


def _role_of(table: Table, names: dict[str, str], quantity: str) -> str | None:
    """Such as `start_ms` for `start`: in the unit that the table has it in."""
    roles = (f"{quantity}_{unit}" for unit in _PER_SECOND)
    return next((role for role in roles if role in names and names[role] in table), None)


def _seconds(table: Table, names: dict[str, str], quantity: str) -> Doubles | None:
    if (role := _role_of(table, names, quantity)) is None:
        return None
    return table.numbers(names[role], allow_empty=True) / _PER_SECOND[role.partition("_")[2]]
