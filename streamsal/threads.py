"""The process's budget of threads, so that workers do not fight over cores."""

import os
import threading
from contextlib import ContextDecorator
from functools import cached_property
from typing import Any

_limit: int | None = None


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_budget() -> int:
    """How many threads a decoder, an encoder or the backbone may use."""
    return _limit or usable_cores()


def limit_threads(count: int) -> None:
    """Set the budget of this whole process. For workers: a library call leaves its caller's settings alone."""
    import cv2
    from threadpoolctl import threadpool_limits

    global _limit
    _limit = count
    cv2.setNumThreads(count)
    threadpool_limits(count)


class _OneBlasThread(ContextDecorator):
    """A frame's products are small. More threads gain nothing, and then spin on the cores that decode and encode.

    The setting is the process's, so it goes back to the caller's own when the last thread leaves.
    """

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limits = self._libraries.limit(limits=1)
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limits.restore_original_limits()

    @cached_property
    def _libraries(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas")


one_blas_thread = _OneBlasThread()
