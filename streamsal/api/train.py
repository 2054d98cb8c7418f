"""Training a model on recorded gaze, and carrying one on."""

import hashlib
import json
import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from streamsal import storage
from streamsal.api.models import ModelName, load_model
from streamsal.consumers.heat import draw_heat
from streamsal.errors import GazeError, ModelError, OutputError, StreamsalError
from streamsal.features.backbone import load_backbone
from streamsal.gaze.dataset import Dataset, digest
from streamsal.gaze.folder import load_dataset
from streamsal.model.base import with_maps
from streamsal.model.file import save_model
from streamsal.model.learnt import LearntModel
from streamsal.model.recipe import RECIPES, Recipe
from streamsal.tracking.lineage import log_lineage
from streamsal.tracking.registry import log_model, parse_registration
from streamsal.tracking.run import TrackedRun
from streamsal.training.checkpoint import Checkpoint
from streamsal.training.course import Course
from streamsal.training.crew import Crew, LocalCrew, Reporter
from streamsal.training.lock import held_alone
from streamsal.training.worker import Material
from streamsal.video.inputs import PathName
from streamsal.video.reader import read_frames

Datasets = PathName | Dataset | Iterable[PathName | Dataset]
_log = logging.getLogger(__name__)
_PICTURES = 3
_FEWEST_FOR_A_NEW_PROJECTION = 100


def train(
    datasets: Datasets,
    out: storage.Location | None = None,
    recipe: str | Recipe | None = None,
    from_model: ModelName | None = None,
    *,
    seed: int = 0,
    workers: int | None = None,
    address: str | None = None,
    overwrite: bool = False,
    register: str | None = None,
    feature_cache: PathName | None = None,
    parent_run: TrackedRun | None = None,
    on_progress: Callable[[str, int, int], None] | None = None,
) -> LearntModel:
    """Train `recipe` anew, or carry `from_model` on, and write the model to `out`. `workers=0` uses no Ray.

    After a kill, the same call goes on from its checkpoint. `feature_cache` keeps features for further trainings.
    """
    parent = _parent(from_model, recipe)
    chosen = parent.recipe if parent else _recipe(recipe or "default")
    if register:
        parse_registration(register)
    if out is not None and storage.exists(out) and (not overwrite or storage.is_folder(out)):
        raise OutputError(f"{out}: already exists; name a new file" + ("" if overwrite else ", or add --overwrite"))
    data = _loaded(datasets)
    backbone = load_backbone(chosen.features.backbone) if chosen.features.backbone else None
    stimuli = [stimulus for dataset in data for stimulus in dataset.stimuli]
    if not (parent or parent_run) and chosen.projection_widths and len(stimuli) < _FEWEST_FOR_A_NEW_PROJECTION:
        _log.warning("a new model needs hundreds of stimuli; with %d, adapt one: --from default", len(stimuli))
    material = Material(stimuli, chosen, backbone, chosen.training.photo_views, seed)
    params = {"recipe": chosen.name, "seed": seed, "datasets": ", ".join(dataset.name for dataset in data)}
    params |= {"from": parent.name, "from_version": parent.version} if parent else {}
    name = Path(out).name if out is not None else chosen.name
    with ExitStack() as stack:
        checkpoint = stack.enter_context(_checkpoint(out, material, data, parent)) if out is not None else None
        saved = checkpoint.load() if checkpoint else ("", 0, {})
        folder = Path(feature_cache).absolute() if feature_cache else None
        folder = folder or (checkpoint.features_folder if checkpoint and not address else None)
        crew = stack.enter_context(_crew(material, folder, workers, address))
        run = stack.enter_context(TrackedRun("train", params | _flat(asdict(chosen)), name, parent_run))
        for dataset in data:
            run.log_dataset(dataset.name, dataset.folder, digest(dataset))
        reporter = Reporter(on_progress or (lambda *_: None), run.log_metrics)
        model = replace(
            Course(material, crew, checkpoint, reporter).run(parent, saved),
            name=os.fspath(out) if out is not None else f"{parent.name} adapted" if parent else chosen.name,
            datasets=tuple(dict.fromkeys([*(parent.datasets if parent else ()), *(each.name for each in data)])),
            parent=parent.version if parent else None,
            is_live_checkpoint=False,
        )
        if out is not None:
            save_model(model, out)
        registered = _record(run, model, material, register)
    if registered:
        _log.info("registered as %s", registered[0])
    elif register and out is not None:
        raise ModelError(f"{out}: the model is written, but MLflow failed, so it is not registered as {register}")
    elif register:  # an error would lose the model
        _log.warning("MLflow failed, so the model is not registered as %s", register)
    return model


def partial_fit(
    model: ModelName, datasets: Datasets, out: storage.Location | None = None, *, seed: int = 0, overwrite: bool = False
) -> LearntModel:
    """A new version of `model` that has also learnt from this gaze. It needs neither the old data nor Ray."""
    return train(datasets, out, from_model=model, seed=seed, workers=0, overwrite=overwrite)


def _parent(from_model: ModelName | None, recipe: str | Recipe | None) -> LearntModel | None:
    if from_model is None:
        return None
    if recipe is not None:
        raise StreamsalError("give --recipe or --from, not both: an adapted model keeps its recipe")
    if not isinstance(parent := load_model(from_model), LearntModel):
        raise ModelError(f"{parent.name}: a baseline has nothing to learn; adapt one of {', '.join(RECIPES)}")
    return parent


def _recipe(recipe: str | Recipe) -> Recipe:
    if isinstance(recipe, str) and recipe not in RECIPES:
        raise ModelError(f"{recipe}: no such recipe; those are {', '.join(RECIPES)}")
    return RECIPES[recipe] if isinstance(recipe, str) else recipe


def _loaded(datasets: Datasets) -> list[Dataset]:
    named = [datasets] if isinstance(datasets, str | os.PathLike | Dataset) else datasets
    data = [each if isinstance(each, Dataset) else load_dataset(Path(each)) for each in named]
    if not any(dataset.stimuli for dataset in data):
        raise GazeError("there is no gaze to learn from: name a data set with fixations")
    return data


@contextmanager
def _checkpoint(
    out: storage.Location, material: Material, data: list[Dataset], parent: LearntModel | None
) -> Iterator[Checkpoint]:
    """Removed when the block succeeds."""
    files = [storage.info(stimulus.path).size_bytes for stimulus in material.stimuli]
    about = [asdict(material.recipe), material.seed, [*map(digest, data)], files, parent and parent.version]
    checkpoint = Checkpoint(out, hashlib.sha256(json.dumps(about).encode()).hexdigest())
    with held_alone(storage.absolute(out), "another training is writing this model"):
        yield checkpoint
        checkpoint.remove()


@contextmanager
def _crew(material: Material, folder: Path | None, workers: int | None, address: str | None) -> Iterator[Crew]:
    with threadpool_limits(1):  # sums then come out the same on any machine size
        if workers == 0 and not address:
            with tempfile.TemporaryDirectory(prefix="streamsal-") as scratch:
                yield LocalCrew(material, folder or Path(scratch))
            return
        from streamsal.cluster.runtime import ray_session
        from streamsal.cluster.training import RayCrew

        with ray_session(address, workers), closing(RayCrew(material, folder, workers)) as crew:
            yield crew


def _flat(fields: dict, prefix: str = "") -> dict[str, object]:
    flat: dict[str, object] = {}
    for key, value in fields.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _record(run: TrackedRun, model: LearntModel, material: Material, register: str | None) -> list[str]:
    log_lineage(run, model.version, model.parent)
    with tempfile.TemporaryDirectory(prefix="streamsal-") as scratch:
        save_model(model, file := Path(scratch, "model"))
        registered = log_model(run, file, register)
    for number, stimulus in enumerate(material.stimuli[:: -(-len(material.stimuli) // _PICTURES)]):
        with closing(read_frames(str(stimulus.path))) as frames:
            frame, density = next(iter(with_maps(model, frames)))
            rows, columns = density.shape
            run.log_picture(draw_heat(frame.picture.rgb(8 * columns, 8 * rows), density), f"maps/{number}.png")
    return registered
