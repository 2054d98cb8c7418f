"""From the `model` and `maps` arguments of reframe, report and encode to a source of maps."""

from streamsal import storage
from streamsal.api.models import ModelName, load_model
from streamsal.consumers.map_source import MapSource, ModelMaps, RunMaps
from streamsal.errors import StreamsalError


def map_source(model: ModelName, maps: storage.Location | None) -> MapSource:
    if maps is None:
        return ModelMaps(load_model(model))
    if model != "default":
        raise StreamsalError("give either a model or a finished run's maps, not both")
    return RunMaps(maps, _stamps(maps))


def _stamps(out: storage.Location) -> dict[str, tuple[int, int]]:
    # Imported here because PyArrow is slow to load, and a model needs none of it.
    from streamsal.cluster.jobs.ledger import records_in
    from streamsal.consumers.store.parts import list_parts

    try:
        parts = list_parts(out)
    except OSError as error:
        raise StreamsalError(f"{out}: cannot be read: {storage.reason(error)}") from error
    return {record.source: (record.size_bytes, record.modified_ns) for part in parts for record in records_in(part)}
