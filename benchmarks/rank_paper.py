"""Table I of the rank paper and its T_D ablation, on hevc. Needs spams-bin."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import minimize

import streamsal
from benchmarks.paper_tools import COLUMNS, Truth, lead, on_whole_picture, parser, report, unblurred
from benchmarks.rival_learners import CellScorer, lc_ksvd, snr_weights, svm
from streamsal.arrays import Doubles, Floats
from streamsal.evaluation import metrics
from streamsal.evaluation.folds import fold_numbers, without_fold
from streamsal.gaze.dataset import Dataset, Stimulus, digest, joined
from streamsal.gaze.folder import load_dataset
from streamsal.learning.labels import propagated_labels
from streamsal.learning.lcqs import Samples
from streamsal.model.learnt import LearntModel
from streamsal.model.observer import Observation, Observer
from streamsal.model.predictor import cell_scores, readout
from streamsal.model.recipe import RECIPES
from streamsal.threads import limit_threads
from streamsal.tracking.run import TrackedRun
from streamsal.training.lessons import samples_from
from streamsal.training.views import View
from streamsal.training.worker import Material, Pick, TrainingWorker
from streamsal.video.frame import Frame
from streamsal.video.reader import read_frames

OURS = "Ranker"
BOTTOM_UP = {
    "Itti98": "itti",
    "Itti01": "itti-motion",
    "Hou07": "spectral-residual",
    "Guo08": "pqft",
    "Harel07": "gbvs",
    "Signature": "signature",
}
RIVALS = [*BOTTOM_UP, "Kienzle07", "Navalpakkam07", "LC-KSVD"]
PUBLISHED = {"Itti98": 0.571, "Itti01": 0.564, "Hou07": 0.680, "Guo08": 0.697, "Harel07": 0.590, "Kienzle07": 0.533}
PUBLISHED |= {"Navalpakkam07": 0.701, OURS: 0.774, "T_D = 0": 0.766, "T_D = 0.6": 0.775, "T_D = 0.9": 0.743}
THRESHOLDS = (0, 0.2, 0.4, 0.6, 0.8, 0.9)  # the paper's last is "about 1", where few pairs are left
BLURS = (0.01, 0.02, 0.04, 0.08, 0.125)
MEASURES = ("AUC", "sAUC", "AUC with centre blob", "AUC with dark edges")
RECIPE = RECIPES["ranker"]
_SCORED_EVERY_S, _LEAD_IN_S = 0.5, 0.2  # motion needs only the frames just before one that is scored
_ABLATION_CELLS, _RIDGE = 256, 1e-3

Responder = Callable[[Observation], Floats]


def main() -> None:
    arguments = parser(__doc__).parse_args()
    limit_threads(1)
    hevc, scores, scored = load_dataset(arguments.data / "hevc"), defaultdict(list), []
    folds = arguments.folds or fold_numbers(hevc)
    params = {"folds": folds, "seed": arguments.seed}
    with TrackedRun("paper", params, "Rank paper") as run, tempfile.TemporaryDirectory() as scratch:
        run.log_dataset(hevc.name, hevc.folder, digest(hevc))
        cache, seed = arguments.feature_cache or Path(scratch), arguments.seed
        for fold in folds:
            rest = without_fold(hevc, fold)
            model = streamsal.train(rest, recipe=RECIPE, seed=seed, workers=0, feature_cache=cache, parent_run=run)
            learners = trained(rest, model, cache, seed)
            for clip in (each for each in hevc.stimuli if each.fold == fold):
                scored.append(fold)
                for name, sweep in sweeps(hevc, clip, learners).items():
                    scores[name].append(sweep)
        tables(run, {name: at_blur_of_others(np.array(each), np.array(scored)) for name, each in scores.items()})


def trained(dataset: Dataset, model: LearntModel, cache: Path, seed: int) -> dict[str, Responder]:
    """The ranker, and every other learner on the frames and the features that it learnt from."""
    worker, rng = TrainingWorker(Material(dataset.stimuli, RECIPE, None, 1, seed), cache), np.random.default_rng(seed)
    encoder, fixated, elsewhere, frames, samples, means = model.encoder, [], [], [], [], []
    for index, clip in enumerate(dataset.stimuli):
        others = joined([each.fixations for each in dataset.stimuli if each is not clip])
        views = [worker.view(Pick(index, number)) for number in range(worker.prepare(Pick(index)).views)]
        cells = [encoder.cells(view.levels, view.motion) for view in views]
        pairs = list(zip(views, cells, strict=True))
        fixated.append(np.concatenate([drawn(z, view.counts, rng) for view, z in pairs]))
        elsewhere.append(np.concatenate([drawn(z, others.counts(*view.counts.shape[::-1]), rng) for view, z in pairs]))
        frames += [labelled(z, view.counts, rng) for view, z in pairs[::2]]
        samples += [samples_from(RECIPE, encoder, view, 64, rng) for view in views]
        means.append(np.mean([target_and_distractor(view) for view in views], axis=0))
    snr = snr_weights(*np.mean(means, axis=0))
    ksvd = lc_ksvd(Samples.joined(samples), replace(RECIPES["lcqs"].lcqs, groups=2), 2, rng)

    def on_cells(scorer: CellScorer) -> Responder:
        return lambda seen: scorer(encoder.cells(seen.appearance.levels, seen.motion))

    def cubed_ranks(respond: Responder) -> Responder:
        return lambda seen: readout(respond(seen).reshape(1, -1), replace(RECIPE, blur=0))

    return {
        OURS: cubed_ranks(lambda seen: cell_scores(model, seen.appearance.levels, seen.motion, seen.shot_age_s)),
        "Kienzle07": on_cells(svm(fixated, elsewhere, rng)),
        "Navalpakkam07": lambda seen: snr(contrasts(seen.appearance.levels, seen.motion)),
        "LC-KSVD": on_cells(lambda cells: (linear := ksvd(cells)) * np.abs(linear)),
        **{f"T_D = {gap}": cubed_ranks(on_cells(thresholded(frames, gap))) for gap in THRESHOLDS},
    }


def drawn(cells: Floats, counts: Floats, rng: np.random.Generator) -> Floats:
    return rng.choice(cells, 8, p=counts.ravel() / counts.sum(dtype=np.float64))


def contrasts(levels: list[Floats], motion: Floats) -> Floats:
    """(cells, 72), not centred."""
    return np.dstack([levels[0], motion.transpose(1, 2, 0)]).reshape(motion[0].size, -1)


def target_and_distractor(view: View) -> Floats:
    cells, counts = contrasts(view.levels, view.motion), view.counts.ravel()
    return np.stack([np.average(cells, axis=0, weights=counts), cells[counts == 0].mean(axis=0)])


def labelled(cells: Floats, counts: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Some of a frame's cells and their g of Eq. 3, in its ascending order."""
    labels, kept = propagated_labels(counts, cells).ravel(), rng.choice(len(cells), _ABLATION_CELLS, replace=False)
    kept = kept[labels[kept].argsort()]
    return cells[kept] - cells[kept].mean(axis=0), labels[kept]


def thresholded(frames: list[tuple[Floats, Floats]], gap: float) -> CellScorer:
    """Eq. 6 over the pairs whose labels differ by more than `gap`, each at a cost of 1."""
    cells, labels = (np.stack(part) for part in zip(*frames, strict=True))
    is_pair = labels[:, :, None] - labels[:, None] > gap
    below, above, spread = is_pair.sum(axis=2), is_pair.sum(axis=1), cells.std(axis=(0, 1))

    def sum_of_first(values: Doubles, counts: np.ndarray) -> Doubles:
        return np.take_along_axis(np.pad(values.cumsum(axis=1), ((0, 0), (1, 0))), counts, axis=1)

    def objective(weights: Doubles) -> tuple[float, Doubles]:
        rising = np.exp((cells @ (weights / spread).astype(np.float32)).clip(-60, 60), dtype=np.float64)
        as_higher, as_lower = sum_of_first(rising, below) / rising, sum_of_first(1 / rising[:, ::-1], above) * rising
        gradient = np.tensordot((as_lower - as_higher).astype(np.float32), cells) / spread / below.sum()
        return as_higher.sum() / below.sum() + _RIDGE * weights @ weights, gradient + 2 * _RIDGE * weights

    weights = minimize(objective, np.zeros(len(spread)), jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    return lambda new: new @ (weights / spread).astype(np.float32)


def needed_frames(clip: Stimulus) -> Iterator[tuple[Frame, bool]]:
    """With whether each is scored."""
    due_s = _SCORED_EVERY_S
    for frame in read_frames(str(clip.path)):
        if frame.time_s >= due_s - _LEAD_IN_S:
            yield frame, frame.time_s >= due_s and len(clip.fixations.at(frame.time_s)) > 0
            due_s += _SCORED_EVERY_S * (frame.time_s >= due_s)


def sweeps(dataset: Dataset, clip: Stimulus, learners: dict[str, Responder]) -> dict[str, Doubles]:
    """Each method's (blurs, measures), averaged over the scored frames."""
    observer, predictors = Observer(RECIPE.features, None), {name: unblurred(own) for name, own in BOTTOM_UP.items()}
    found, truth = defaultdict(list), None
    for frame, is_scored in needed_frames(clip):
        seen = observer(frame, refresh=is_scored)
        maps = {name: each(frame) for name, each in predictors.items() if is_scored or name in ("Itti01", "Guo08")}
        if is_scored:
            truth = truth or Truth(dataset, clip.fixations, frame.picture.size)
            looked = clip.fixations.at(frame.time_s).counts(*truth.grid)
            maps |= {name: on_whole_picture(respond(seen), seen.appearance) for name, respond in learners.items()}
            for name, saliency in maps.items():
                found[name].append(measured(saliency, looked, truth))
    return {name: np.mean(each, axis=0) for name, each in found.items()}


def measured(saliency: Floats, looked: Doubles, truth: Truth) -> list[list[float]]:
    """The last measure takes the paper's sigma of 5 as blocks, 40 to the width, and the map as 0 beyond its edges."""
    sharp, *blurred = truth.blurred(saliency, [0, *BLURS])
    dark_edged = metrics.auc(cv2.GaussianBlur(sharp, (0, 0), 5 * COLUMNS / 40, borderType=cv2.BORDER_CONSTANT), looked)
    auc = partial(metrics.auc, looked=looked)
    return [[auc(v), auc(v, negatives=truth.elsewhere), auc(v * truth.centre), dark_edged] for v in blurred]


def at_blur_of_others(values: Doubles, folds: np.ndarray) -> Doubles:
    """From (clips, blurs, measures) to (clips, measures): each clip at the blur that is best on the other folds."""
    others = [values[folds != fold] if np.ptp(folds) else values for fold in folds]
    best = np.array([each.mean(axis=0).argmax(axis=0) for each in others])
    return np.take_along_axis(values, best[:, None], axis=1)[:, 0]


def tables(run: TrackedRun, results: dict[str, Doubles]) -> None:
    def row(name: str) -> dict[str, object]:
        means = results[name].mean(axis=0)
        run.log_metrics({f"{key}/{name.replace('=', 'of')}": mean for key, mean in zip(MEASURES, means, strict=True)})
        ours = {key: f"{mean:.3f}" for key, mean in zip(MEASURES, means, strict=True)}
        return {"Method": name, "Paper's AUC": f"{PUBLISHED[name]:.3f}" if name in PUBLISHED else "", **ours}

    report(run, "table-1", [row(name) for name in [*RIVALS, OURS]])
    leads = [
        {
            "Ranker over": name,
            "Paper": f"{PUBLISHED[OURS] / PUBLISHED[name] - 1:+.0%}" if name in PUBLISHED else "",
            "Ours": f"{results[OURS][:, 0].mean() / results[name][:, 0].mean() - 1:+.0%}",
            **{key: lead(results[OURS][:, at], results[name][:, at]) for at, key in enumerate(MEASURES)},
        }
        for name in RIVALS
    ]
    report(run, "leads", leads)
    report(run, "ablation", [row(name) for name in [*(f"T_D = {gap}" for gap in THRESHOLDS), OURS]])
    ahead = [name for name in RIVALS if results[name][:, 0].mean() >= results[OURS][:, 0].mean()]
    print(f"\nTarget: the ranker leads every rival in AUC. Ahead of it: {', '.join(ahead) or 'none'}")


if __name__ == "__main__":
    main()
