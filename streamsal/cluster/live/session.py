"""Cameras that are running, and all that hangs on them."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any, Self
from unittest.mock import patch

from numpy.typing import ArrayLike

from streamsal.cluster.live import journal
from streamsal.cluster.live.consumer import Consumer, as_function
from streamsal.cluster.live.learning import Learning
from streamsal.cluster.live.messages import Orders, Version
from streamsal.cluster.live.status import CameraStatus
from streamsal.cluster.live.supervisor import Supervisor
from streamsal.cluster.runtime import ray_session
from streamsal.consumers.live.hub import Delivery, Form, Hub, Subscription
from streamsal.consumers.live.recorder import new_recording, prepare_folder
from streamsal.errors import GazeError, OutputError, StreamsalError, VideoError
from streamsal.model.base import Model
from streamsal.result import Result
from streamsal.tracking.run import TrackedRun
from streamsal.training.gaze_batch import Clock, checked_gaze
from streamsal.training.live_checkpoint import open_checkpoint
from streamsal.training.live_gaze import Sighting
from streamsal.video.camera.feed import State
from streamsal.video.camera.source import Source

_log = logging.getLogger(__name__)
_TICK_S = 0.1
_CAMERAS_GRACE_S, _CONSUMERS_GRACE_S = 30.0, 2.0


class LiveSession:
    """A context manager: the cameras run inside the block. Outside one, iterating or waiting runs them."""

    def __init__(
        self, sources: Sequence[Source], model: Model, out: str | None, seconds: float | None, checkpoint: str | None
    ) -> None:
        self.sources = [source.name for source in sources]
        self.out = out
        self.checkpoint = checkpoint
        """Where the learnt model is kept; None if the session does not learn."""
        self._sources, self._model, self._seconds = {source.name: source for source in sources}, model, seconds
        self._hub = Hub(self._pass_on_demand)
        self._cameras: dict[str, Supervisor] = {}
        self._learning: Learning | None = None
        self._consumers: list[threading.Thread] = []
        self._stop, self._ended, self._given_up = threading.Event(), threading.Event(), threading.Event()
        self._stack: ExitStack | None = None

    def __enter__(self) -> Self:
        if self._stack:
            raise StreamsalError("a live session runs only once; call streamsal.live again")
        with ExitStack() as stack:
            stack.callback(self._ended.set)
            stack.callback(self._hub.close)
            self._start(stack)
            self._stack = stack.pop_all()
        atexit.register(self._stack.close)  # an iterator that is left open must end while Ray still runs
        return self

    def __exit__(self, *error: Any) -> None:
        assert self._stack
        atexit.unregister(self._stack.close)
        self._stack.__exit__(*error)

    def __iter__(self) -> Iterator[Result]:
        return self.results()

    def results(self, source: str | None = None, pictures: bool = False) -> Iterator[Result]:
        """The newest result of each camera in turn, or of one. Those that the caller is too slow for are skipped."""
        subscription = self.subscribe(Form.PICTURE if pictures else Form.MAP, source)
        with self._running(), suppress(GeneratorExit):  # leaving the loop is no failure
            yield from subscription

    def add_consumer(self, consumer: Consumer, source: str | None = None, pictures: bool = False) -> Subscription:
        """Feed a callable or a Ray actor from a thread of its own, before or after the start."""
        function, name = as_function(consumer, self._given_up), getattr(consumer, "__name__", type(consumer).__name__)
        subscription = self.subscribe(Form.PICTURE if pictures else Form.MAP, source)
        thread = threading.Thread(target=subscription.feed, args=(function, name), name="consumer", daemon=True)
        thread.start()
        self._consumers = [*filter(threading.Thread.is_alive, self._consumers), thread]
        return subscription

    def subscribe(
        self, form: Form, source: str | None = None, on_change: Callable[[], object] = lambda: None
    ) -> Subscription:
        sources: Collection[str] = self.sources if source is None else [self._named(source)]
        return self._hub.subscribe(form, sources, on_change)

    def gaze(
        self,
        x: ArrayLike,
        y: ArrayLike,
        source: str | None = None,
        *,
        capture_time_s: ArrayLike | None = None,
        time_s: ArrayLike | None = None,
        frame: ArrayLike | None = None,
        exact: bool = False,
    ) -> None:
        """Learn that someone looked at `x`, `y`: shares of the picture from its top left, as numbers or arrays.

        One of `capture_time_s`, `time_s` and `frame` says when, as in a result; with none, it is now. `exact` says
        that the points cannot be miscalibrated, as a pointer's cannot.
        """
        if not (self.checkpoint and self._cameras):
            raise GazeError("gaze is taken only by a running session that was started with --learn or learn=True")
        name = self._named(source)
        times: dict[Clock, ArrayLike | None] = {"capture_time_s": capture_time_s, "time_s": time_s, "frame": frame}
        self._cameras[name].send_gaze(checked_gaze(x, y, times, exact, self._sources[name].masks))

    def status(self) -> list[CameraStatus]:
        return [camera.status() for camera in self._cameras.values()]

    @property
    def doubt(self) -> str | None:
        """Why the gaze that comes in is not trusted at present."""
        return self._learning.doubt if self._learning else None

    def wait(self, timeout_s: float | None = None) -> bool:
        """Until the time is up, every source has ended or `stop` is called. False if `timeout_s` came first."""
        with self._running():
            return self._ended.wait(timeout_s)

    def stop(self) -> None:
        """From any thread."""
        self._stop.set()

    def _running(self) -> AbstractContextManager[object]:
        return nullcontext() if self._stack else self

    def _named(self, source: str | None) -> str:
        if source is None and len(self.sources) == 1:
            return self.sources[0]
        if source is None or source not in self.sources:  # not echoed: it may be an address with its password
            raise StreamsalError(f"name the source as one of {', '.join(self.sources)}")
        return source

    def _start(self, stack: ExitStack) -> None:
        model, recording = self._model, new_recording()
        if self.out:
            prepare_folder(self.out)
        checkpoint = stack.enter_context(open_checkpoint(model, self.checkpoint)) if self.checkpoint else None
        if checkpoint and checkpoint.start.version != model.version:
            _log.info("carrying on with what was learnt in %s", checkpoint.location)
            model = checkpoint.start
        params = {"model": model.name, "model_version": model.version, "out": self.out, "checkpoint": self.checkpoint}
        params |= {journal.camera_key(number): name for number, name in enumerate(self.sources)}
        run = stack.enter_context(TrackedRun("live", {**params, "recording": recording}))
        stack.enter_context(_ray_for_cameras())
        stack.callback(self._raise_losses)
        if checkpoint:
            self._learning = stack.enter_context(Learning(checkpoint, self._publish_version))
        stack.callback(self._finish_cameras)
        self._cameras = {
            name: Supervisor(
                Orders(source, recording, self.out, number, len(self.sources), bool(checkpoint)), model, self._hear
            )
            for number, (name, source) in enumerate(self._sources.items())
        }
        for camera in self._cameras.values():
            camera.await_ready()
        self._pass_on_demand()
        for camera in self._cameras.values():
            camera.begin()
        watcher = threading.Thread(target=self._watch, args=(journal.Journal(run, self._learning),), daemon=True)
        watcher.start()
        stack.callback(watcher.join)
        stack.callback(self.stop)

    def _watch(self, log: journal.Journal) -> None:
        started_s, next_log_s = time.monotonic(), journal.INTERVAL_S
        try:
            while any(camera.is_running for camera in self._cameras.values()):
                left_s = (self._seconds or float("inf")) - (time.monotonic() - started_s)
                if self._stop.wait(min(left_s, _TICK_S)) or left_s <= _TICK_S:
                    break
                for camera in self._cameras.values():
                    camera.end_if_silent()
                if (elapsed_s := time.monotonic() - started_s) >= next_log_s:
                    log.log(self.status(), elapsed_s)
                    next_log_s = elapsed_s + journal.INTERVAL_S
            self._finish_cameras()
            log.log(self.status(), time.monotonic() - started_s)
            self._finish_consumers()
            log.plot()
        finally:
            self._hub.close()
            self._ended.set()

    def _finish_cameras(self) -> None:
        deadline_s = time.monotonic() + _CAMERAS_GRACE_S
        for camera in self._cameras.values():
            camera.stop()
        for camera in self._cameras.values():
            camera.finish(deadline_s)

    def _finish_consumers(self) -> None:
        self._hub.close()
        deadline_s = time.monotonic() + _CONSUMERS_GRACE_S
        for thread in self._consumers:
            thread.join(deadline_s - time.monotonic())
        self._given_up.set()
        for thread in self._consumers:  # those that wait for an actor must leave Ray before it shuts down
            thread.join(deadline_s + _CONSUMERS_GRACE_S / 2 - time.monotonic())

    def _raise_losses(self) -> None:
        for camera in self._cameras.values():
            if lost := camera.counts.unrecorded:
                raise OutputError(f"{lost} frames of {camera.name} were not recorded: {camera.report.recorder_problem}")
            if camera.report.state == State.FAILED:
                raise VideoError(f"{camera.name}: {camera.report.problem}")

    def _hear(self, message: Delivery | Sighting) -> None:
        if isinstance(message, Delivery):
            self._hub.publish(message)
        elif self._learning:
            self._learning.add(message)

    def _publish_version(self, version: Version) -> None:
        for camera in self._cameras.values():
            camera.tell(version)

    def _pass_on_demand(self) -> None:
        for name, camera in self._cameras.items():
            camera.demand(self._hub.forms_wanted(name))


@contextmanager
def _ray_for_cameras() -> Iterator[None]:
    with ExitStack() as stack:
        # Ray would keep the command line, which may hold a password.
        with patch("ray._private.utils.get_entrypoint_name", lambda: "streamsal live"):
            stack.enter_context(ray_session())
        yield
