"""From a model's name, path or registry address to a model."""

import os
from functools import cache

from streamsal import storage
from streamsal.errors import ModelError
from streamsal.model.base import Model
from streamsal.model.baselines import BASELINES
from streamsal.model.file import SHIPPED_FOLDER, open_model
from streamsal.model.recipe import RECIPES

ModelName = str | os.PathLike[str] | Model


def load_model(model: ModelName = "default") -> Model:
    """A shipped model's name, models:/NAME@ALIAS, models:/NAME/VERSION, or else a path or s3:// address."""
    if not isinstance(model, str | os.PathLike):
        return model
    if isinstance(model, str):
        if model in BASELINES:
            return BASELINES[model]
        if model in RECIPES:
            return _shipped(model)
        if model.startswith("models:"):
            from streamsal.tracking.registry import fetch_model

            return open_model(fetch_model(model), model)
    if not storage.is_remote(model) and not storage.exists(model):
        names = ", ".join([*RECIPES, *BASELINES])
        raise ModelError(f"{model}: no such model file; the shipped models are {names}; or write models:/NAME@ALIAS")
    return open_model(model)


@cache
def _shipped(name: str) -> Model:
    return open_model(SHIPPED_FOLDER / f"{name}.npz", name)
