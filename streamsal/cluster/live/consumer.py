"""A user's callable or Ray actor, as a function of a result."""

import inspect
import threading
from collections.abc import Callable
from typing import Any

from streamsal.cluster.runtime import ray
from streamsal.errors import StreamsalError
from streamsal.result import Result

Consumer = Any
"""A callable, a Ray actor with a method `consume`, or an actor's method."""

_CHECK_INTERVAL_S = 0.2


def as_function(consumer: Consumer, given_up: threading.Event) -> Callable[[Result], object]:
    if isinstance(consumer, ray.actor.ActorHandle):
        if not hasattr(consumer, "consume"):
            raise StreamsalError("an actor needs a method consume(self, result); or pass one of its methods")
        consumer = consumer.consume
    if not isinstance(consumer, ray.actor.ActorMethod):
        if not callable(consumer):
            raise StreamsalError(f"a consumer is a callable or a Ray actor, not {type(consumer).__name__}")
        if inspect.iscoroutinefunction(consumer):
            raise StreamsalError("a consumer is called from a thread, so it cannot be async; make it a plain function")
        return consumer

    def call(result: Result) -> None:
        """Waits, so that calls never queue up at a slow actor."""
        answer = None
        while not given_up.is_set():
            answer = answer or consumer.remote(result)
            if ray.wait([answer], timeout=_CHECK_INTERVAL_S)[0]:
                ray.get(answer)
                return

    return call
