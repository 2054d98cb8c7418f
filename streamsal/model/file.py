"""The model file."""

from dataclasses import asdict, replace
from pathlib import Path

from streamsal import storage
from streamsal.errors import ModelError
from streamsal.features.backbone import load_backbone
from streamsal.learning.lcqs import Lcqs
from streamsal.learning.projection import SCORE_TERMS, Projection
from streamsal.model.archive import DAMAGE, MAX_BYTES, packed, unpacked
from streamsal.model.learnt import Encoder, LearntModel
from streamsal.model.recipe import Recipe

FORMAT_VERSION = 1
SHIPPED_FOLDER = Path(__file__).with_name("shipped")


def model_bytes(model: LearntModel) -> bytes:
    about = {
        "format_version": FORMAT_VERSION,
        "recipe": asdict(model.recipe),
        "lcqs_steps": model.lcqs.steps if model.lcqs else 0,
        "trained_on": sorted(model.trained_on),
        "datasets": model.datasets,
        "parent": model.parent,
        "is_live_checkpoint": model.is_live_checkpoint,
    }
    return packed(about, model.arrays(), compressed=True)


def model_from_bytes(content: bytes, name: str = "") -> LearntModel:
    """With no backbone loaded."""
    about, arrays = unpacked(content)
    if about["format_version"] > FORMAT_VERSION:
        raise ModelError(
            f"{name}: model format {about['format_version']} is newer than this streamsal's {FORMAT_VERSION};"
            " upgrade streamsal"
        )
    recipe = Recipe.from_json(about["recipe"])
    weights = {key.partition(".")[2]: values for key, values in arrays.items() if key.startswith("projection.")}
    projection = Projection(weights) if weights else None
    if projection and len(arrays["means"]) != SCORE_TERMS + len(weights["score"]):
        raise ValueError("the scaling does not fit the projection")
    return LearntModel(
        name=name,
        recipe=recipe,
        backbone=None,
        encoder=Encoder(projection, recipe.neighbourhood, arrays["means"], arrays["gains"]),
        lcqs=Lcqs(recipe.lcqs, arrays["atoms"], arrays["q"], arrays["h"], about["lcqs_steps"]) if recipe.lcqs else None,
        rankers=arrays["rankers"],
        landmarks=arrays["landmarks"],
        trained_on=frozenset(about["trained_on"]),
        datasets=tuple(about["datasets"]),
        parent=about["parent"],
        is_live_checkpoint=about.get("is_live_checkpoint", False),
    )


def save_model(model: LearntModel, location: storage.Location) -> None:
    storage.write_bytes(location, model_bytes(model))


def open_model(location: storage.Location, name: str | None = None) -> LearntModel:
    try:
        if storage.info(location).size_bytes > MAX_BYTES:
            raise ValueError("too large")
        model = model_from_bytes(storage.read_bytes(location), name or str(location))
    except OSError as error:
        raise ModelError(f"{location}: the model cannot be read: {storage.reason(error)}") from error
    except DAMAGE as error:
        raise ModelError(f"{location}: not a streamsal model, or a damaged one") from error
    backbone = model.recipe.features.backbone
    return replace(model, backbone=load_backbone(backbone)) if backbone else model
