"""The results of an earlier run."""

import os
from collections.abc import Iterator

from streamsal import storage
from streamsal.consumers.store import StoredResult, read_results


def read(out: storage.Location, source: storage.Location | None = None) -> Iterator[StoredResult]:
    """Yield the results stored under `out` lazily, ordered by source and frame.

    `source` keeps those of one source: a path, an address without its password, or a camera's name.
    """
    return read_results(out, None if source is None else os.fspath(source))
