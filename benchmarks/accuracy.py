"""Accuracy beside UNISAL's. Every score is of a model that was trained without the stimulus."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from benchmarks import folds
from benchmarks.paper_tools import lead, report
from streamsal.evaluation.contenders import Contender, from_model
from streamsal.evaluation.metrics import METRICS
from streamsal.evaluation.scores import Scores
from streamsal.evaluation.scoring import score
from streamsal.model.base import Model
from streamsal.tracking.run import TrackedRun
from streamsal.video.frame import ArrayPicture, Frame, fitted_size

UNTUNED_FOLD = 0
KINDS = {  # model-labelled
    "conversations": ("Couple", "FourPeople", "KristenAndSara", "Vidyo1"),
    "no people": ("Cactus", "ChinaSpeed", "SlideEditing", "Traffic"),
}
_SMALL_SIDE = 256


def on_small_photos(model: Model) -> Contender:
    def predict(photo: Frame) -> np.ndarray:
        size = fitted_size(photo.picture.size, _SMALL_SIDE)
        return model.predictor()(replace(photo, picture=ArrayPicture(photo.picture.rgb(*size))))

    return replace(from_model("small", model), begin=lambda stimulus: nullcontext(predict))


def row(label: str, scores: Scores, name: str, peer: dict) -> dict[str, object]:
    assert not scores.seen
    ours = dict(zip(METRICS, np.array([*scores.by_stimulus.values()]).T, strict=True))
    theirs = {
        key: np.array([peer[name, each][key] for each in scores.by_stimulus]) for key in next(iter(peer.values()))
    }
    return {
        "Scored on": label,
        **{METRICS[key]: f"{ours[key].mean():.3f} ({theirs[key].mean():.3f})" for key in ("nss", "cc", "auc", "sauc")},
        "NSS wins": f"{(ours['nss'] > theirs['nss']).sum()} of {len(ours['nss'])}",
        "NSS lead, 95% interval": lead(ours["nss"], theirs["nss"]),
    }


def main() -> None:
    parser = folds.parser(__doc__)
    parser.add_argument("--recipe", default="default")
    arguments = parser.parse_args()
    peer, clips = folds.unisal_scores(arguments.data), folds.dataset(arguments.data, "hevc")

    def model(name: str) -> Model:
        return folds.fold_model(arguments, name, arguments.recipe)

    contenders = [folds.held_out_on_clips(arguments, arguments.recipe), from_model("", model("no-hevc"))]
    held_out, unseen = score(clips, contenders).models
    parts = {f"fold {UNTUNED_FOLD}, not tuned on": {each.name for each in clips.stimuli if each.fold == UNTUNED_FOLD}}
    parts |= {kind: {f"{stem}.avi" for stem in stems} for kind, stems in KINDS.items()}
    rows = [row("hevc, four folds", held_out, "hevc", peer)]
    rows += [row(f"hevc: {label}", held_out.only(names, label), "hevc", peer) for label, names in parts.items()]
    rows.append(row("hevc, trained on no video", unseen, "hevc", peer))
    for name in folds.NAMES[:2]:
        photos = folds.dataset(arguments.data, name)
        contenders = [from_model("", model("hevc-0")), on_small_photos(model("hevc-0"))]
        contenders.append(from_model("", model(f"no-{name}")))
        found = score(photos, contenders, folds.only(photos, folds.PHOTO_TEST_FOLDS).stimuli).models
        labels = [", folds 0 and 1", f": shrunk to {_SMALL_SIDE} pixels", f": trained without {name}"]
        rows += [row(name + label, scores, name, peer) for label, scores in zip(labels, found, strict=True)]
    with TrackedRun("benchmark", {"recipe": arguments.recipe}, "accuracy") as run:
        run.log_metrics({f"hevc/{key}": mean for key, mean in held_out.means.items()})
        report(run, "accuracy", rows)
    print("\nUNISAL's scores are in brackets. On the shrunk photos they are those of the full size.")


if __name__ == "__main__":
    main()
