"""Keeps two processes on one machine from learning into the same file."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from streamsal import storage
from streamsal.errors import OutputError
from streamsal.home import home


@contextmanager
def held_alone(location: str, refusal: str) -> Iterator[None]:
    """The lock of a killed process is free at once."""
    locks = home() / "locks"
    with storage.writing(locks):
        locks.mkdir(parents=True, exist_ok=True)
    lock = FileLock(locks / hashlib.sha256(location.encode(errors="replace")).hexdigest(), thread_local=False)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        raise OutputError(f"{location}: {refusal}") from None
    with held:
        yield
