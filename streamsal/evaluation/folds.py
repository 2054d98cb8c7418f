"""Splitting a data set by stimulus."""

from dataclasses import replace

import numpy as np

from streamsal.errors import GazeError
from streamsal.gaze.dataset import Dataset, fingerprint

DEFAULT_FOLDS = 5


def with_folds(dataset: Dataset, count: int | None = None, seed: int = 0) -> Dataset:
    """Keep the folds of `folds.csv`. Without that file, or given a `count`, deal the stimuli out at random."""
    unassigned = [stimulus.name for stimulus in dataset.stimuli if stimulus.fold is None]
    if count is not None or len(unassigned) == len(dataset.stimuli):
        prints = [fingerprint(stimulus.path) for stimulus in dataset.stimuli]  # copies of one file share a fold
        if count and count > len(set(prints)):
            raise GazeError(f"{dataset.folder}: its {len(set(prints))} different stimuli cannot fill {count} folds")
        order = np.random.default_rng(seed).permutation(sorted(set(prints)))
        fold_of = {key: place % (count or DEFAULT_FOLDS) for place, key in enumerate(order)}
        dealt = (replace(stimulus, fold=fold_of[key]) for stimulus, key in zip(dataset.stimuli, prints, strict=True))
        dataset = replace(dataset, stimuli=tuple(dealt))
    elif unassigned:
        raise GazeError(f"{dataset.folder / 'folds.csv'}: {unassigned[0]} has no fold; add it, or give --folds N")
    if len(fold_numbers(dataset)) < 2:
        raise GazeError(f"{dataset.folder}: cross-validation needs at least two different stimuli, in two folds")
    return dataset


def fold_numbers(dataset: Dataset) -> list[int]:
    return sorted({stimulus.fold for stimulus in dataset.stimuli if stimulus.fold is not None})


def without_fold(dataset: Dataset, fold: int) -> Dataset:
    return replace(dataset, stimuli=tuple(stimulus for stimulus in dataset.stimuli if stimulus.fold != fold))
