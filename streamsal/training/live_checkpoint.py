"""Where a live session keeps the model that it has learnt. The checkpoint is an ordinary model file."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from streamsal import storage
from streamsal.errors import ModelError, OutputError
from streamsal.home import home
from streamsal.model.base import Model
from streamsal.model.file import open_model, save_model
from streamsal.model.learnt import LearntModel
from streamsal.training.lock import held_alone


@dataclass(frozen=True)
class LiveCheckpoint:
    location: str
    start: LearntModel
    """What was learnt before, or else the model that the user named."""
    root: str
    """The version from which all that is saved here descends."""

    def save(self, model: LearntModel) -> None:
        save_model(replace(model, parent=self.root, is_live_checkpoint=True), self.location)


def default_location(model: Model, out: str | None, sources: Sequence[str]) -> str:
    """With the recording; or under a name that only this model on these cameras gets."""
    digest = hashlib.sha256(json.dumps([model.version, *sorted(sources)]).encode()).hexdigest()[:12]
    return f"{out}/learnt.npz" if out else str(home() / "learnt" / f"{digest}.npz")


@contextmanager
def open_checkpoint(model: Model, location: str) -> Iterator[LiveCheckpoint]:
    if not isinstance(model, LearntModel):
        raise ModelError(f"{model.name}: a baseline has nothing to learn; use --learn with a trained model")
    with held_alone(location, "another session is learning into it; name another --checkpoint"):
        with storage.writing(location):
            saved = open_model(location) if storage.exists(location) else None
        if saved is None:
            checkpoint = LiveCheckpoint(location, model, model.version)
            checkpoint.save(model)  # a place that cannot be written is found now, before there is something to lose
        elif not saved.is_live_checkpoint:
            raise OutputError(f"{location}: holds a trained model, which is never replaced; name another --checkpoint")
        elif saved.parent and model.version in (saved.parent, saved.version):
            checkpoint = LiveCheckpoint(location, saved, saved.parent)
        else:
            raise OutputError(f"{location}: was not learnt from the model {model.name}; name another --checkpoint")
        yield checkpoint
