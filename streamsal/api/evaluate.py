"""How well models predict recorded gaze."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tqdm import tqdm

from streamsal.api.models import ModelName, load_model
from streamsal.api.train import train
from streamsal.errors import GazeError, StreamsalError
from streamsal.evaluation import contenders
from streamsal.evaluation.folds import fold_numbers, with_folds, without_fold
from streamsal.evaluation.record import log_evaluation, log_means
from streamsal.evaluation.scores import Evaluation
from streamsal.evaluation.scoring import FRAME_STEP, score
from streamsal.gaze.dataset import Dataset, digest
from streamsal.gaze.folder import load_dataset
from streamsal.model.base import Model
from streamsal.model.recipe import Recipe
from streamsal.tracking.run import TrackedRun
from streamsal.video.inputs import PathName


def evaluate(
    dataset: PathName | Dataset,
    model: ModelName | Sequence[ModelName] | None = None,
    *,
    maps: PathName | Sequence[PathName] = (),
    cross_validate: bool = False,
    recipe: str | Recipe | None = None,
    from_model: ModelName | None = None,
    folds: int | None = None,
    fold: int | None = None,
    frame_step: int = FRAME_STEP,
    seed: int = 0,
    workers: int | None = None,
    address: str | None = None,
    progress: bool = False,
) -> Evaluation:
    """Score models and folders of `maps`, beside a centre prior and the observers, and log each to MLflow.

    `cross_validate` adds, in first place, `recipe` trained anew or `from_model` adapted, on all folds but the one that
    is scored. `fold` scores that fold alone. With nothing else to score, the model is `default`.
    """
    if not cross_validate and (recipe or from_model or folds):
        raise StreamsalError("--recipe, --from and --folds describe training, so they need --cross-validate")
    if recipe and from_model:
        raise StreamsalError("give --recipe or --from, not both: an adapted model keeps its recipe")
    if frame_step < 1 or (folds is not None and folds < 2):
        raise StreamsalError("--frame-step must be at least 1, and --folds at least 2")
    data = dataset if isinstance(dataset, Dataset) else load_dataset(Path(dataset))
    data = with_folds(data, folds, seed) if cross_validate else data
    if fold is not None and fold not in fold_numbers(data):
        raise GazeError(
            f"{data.folder}: there is no fold {fold}; its folds are {fold_numbers(data) or 'not given in a folds.csv'}"
        )
    stimuli = [stimulus for stimulus in data.stimuli if fold in (None, stimulus.fold)]

    folders, named = _listed(maps), _listed(model)
    if from_model and from_model not in named:
        named.insert(0, from_model)  # adapting is only worth it if it beats its starting point
    if not (named or folders or cross_validate):
        named = ["default"]
    loaded = [load_model(name) for name in named]
    names = [_label(name) for name in [*named, *folders]]
    settings: list[dict[str, object]] = [{"model_version": each.version} for each in loaded]
    settings += [{} for _ in folders]
    scored = [contenders.from_model(name, each) for name, each in zip(names, loaded, strict=False)]
    scored += [contenders.from_files(_label(folder), Path(folder)) for folder in folders]
    if cross_validate:
        taught = f"{_label(from_model)} adapted" if from_model else _label(recipe or "default")
        names.insert(0, f"{taught}, held out")
        settings.insert(0, {"folds": len(fold_numbers(data)), "seed": seed})

    with ExitStack() as stack:
        runs: list[TrackedRun] = []
        for name, own in zip(names, settings, strict=True):
            params = {"model": name, "dataset": data.name, "frame_step": frame_step, "fold": fold, **own}
            run = TrackedRun("evaluate", params, f"{name} on {data.name}", beside=runs[0] if runs else None)
            runs.append(stack.enter_context(run))
            run.log_dataset(data.name, data.folder, digest(data))
        fold_runs = {
            number: stack.enter_context(TrackedRun("fold", {"fold": number}, f"fold {number}", runs[0]))
            for number in fold_numbers(data)
            if cross_validate and fold in (None, number)
        }
        if cross_validate:
            parent = loaded[named.index(from_model)] if from_model else None
            trained = _train_folds(data, fold_runs, recipe, parent, seed, workers, address, progress)
            scored.insert(0, contenders.from_folds(names[0], {each.name: trained[each.fold] for each in stimuli}))
        evaluation = score(data, scored, _with_bar(stimuli, "scoring", progress), frame_step)
        for run, scores in zip(runs, evaluation.models, strict=True):
            log_evaluation(run, evaluation, scores)
        for number, run in fold_runs.items():
            log_means(run, evaluation.models[0].only({each.name for each in stimuli if each.fold == number}, names[0]))
    return evaluation


def _train_folds(
    dataset: Dataset,
    runs: Mapping[int, TrackedRun],
    recipe: str | Recipe | None,
    parent: Model | None,
    seed: int,
    workers: int | None,
    address: str | None,
    progress: bool,
) -> dict[int | None, Model]:
    """The folds share one Ray and, on one machine, each stimulus's features."""
    with ExitStack() as stack:
        cache = None if address else stack.enter_context(tempfile.TemporaryDirectory(prefix="streamsal-"))
        if workers != 0 or address:
            from streamsal.cluster.runtime import ray_session

            stack.enter_context(ray_session(address, workers))
        fit = partial(train, seed=seed, workers=workers, address=address, feature_cache=cache)
        return {
            fold: fit(without_fold(dataset, fold), None, recipe, parent, parent_run=runs[fold])
            for fold in _with_bar(list(runs), "training folds", progress)
        }


def _listed(one_or_more: object) -> list:
    if one_or_more is None:
        return []
    return list(one_or_more) if isinstance(one_or_more, list | tuple) else [one_or_more]


def _label(model: ModelName | Recipe) -> str:
    return os.fspath(model) if isinstance(model, str | os.PathLike) else model.name


def _with_bar(items: list, description: str, progress: bool) -> tqdm:
    return tqdm(items, description, leave=False, disable=None if progress else True)
