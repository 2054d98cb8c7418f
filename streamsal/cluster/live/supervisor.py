"""The session's side of one camera: it starts the actor, listens to it, and replaces it if it dies."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle
from multiprocessing import AuthenticationError
from typing import Any

from streamsal.cluster.live import link
from streamsal.cluster.live.local import local_actor, result_of
from streamsal.cluster.live.messages import Counts, Demand, Orders, Report, Stop
from streamsal.cluster.live.status import CameraStatus, Pace
from streamsal.cluster.live.worker import CameraActor
from streamsal.cluster.runtime import ray
from streamsal.consumers.live.hub import Delivery, Form
from streamsal.consumers.live.mailbox import Mailbox
from streamsal.consumers.live.recorder import new_recording
from streamsal.errors import StreamsalError
from streamsal.model.base import Model
from streamsal.training.gaze_batch import GazeBatch
from streamsal.training.live_gaze import MEMORY_S
from streamsal.video.camera.feed import REFUSED_RETRY_S, State
from streamsal.video.camera.source import PlayedFile

_log = logging.getLogger(__name__)
_MAX_SILENCE_S = 60.0  # an actor reports twice a second unless its decoder or model hangs
_RESTART_WAITS_S = (0.0, 1.0, 5.0, 30.0)  # by the deaths in a row: a start costs seconds of a core
_MAX_WAITING_GAZE = 1024
_ADVICE = {State.RETRYING: "retrying", State.REFUSED: f"trying again in {REFUSED_RETRY_S / 60:.0f} minutes"}


class Supervisor:
    def __init__(self, orders: Orders, model: Model, hear: Callable[[Any], None]) -> None:
        """The actor starts at once. `hear` gets all that it sends, other than reports."""
        self.name = orders.source.name
        self.report = Report(State.CONNECTING)
        self._orders, self._model, self._hear = orders, model, hear
        self._earlier, self._pace, self._version = Counts(), Pace(), model.version
        self._outbox: Mailbox[object] = Mailbox()
        self._standing: dict[type, object] = {}
        self._lock, self._stop = threading.RLock(), threading.Event()
        self._heard_s: float | None = None
        self._deaths, self._gaze_keys = 0, cycle(range(_MAX_WAITING_GAZE))
        self._thread = threading.Thread(target=self._supervise, name="supervisor", daemon=True)
        self._start_actor()

    @property
    def counts(self) -> Counts:
        return self._earlier.plus(self.report.counts)

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def await_ready(self) -> None:
        result_of(self._prepared, f"{self.name}: its worker cannot start")

    def begin(self) -> None:
        self._thread.start()

    def status(self) -> CameraStatus:
        report = self.report
        problem = report.problem or report.recorder_problem
        return CameraStatus(self.name, report.state, problem, *self.counts[:5], *self._pace.figures(), self._version)

    def demand(self, forms: frozenset[Form]) -> None:
        self.tell(Demand(forms))

    def tell(self, message: object) -> None:
        """It replaces an earlier message of its type, and a new actor is told it too."""
        with self._lock:
            self._standing[type(message)] = message
            self._outbox.put(type(message), message)

    def send_gaze(self, batch: GazeBatch) -> None:
        self._outbox.put(next(self._gaze_keys), batch)

    def end_if_silent(self) -> None:
        if self._heard_s and time.monotonic() - self._heard_s > _MAX_SILENCE_S:
            ray.kill(self._actor)

    def stop(self) -> None:
        self._stop.set()
        self.tell(Stop())

    def finish(self, deadline_s: float) -> None:
        """After `stop`: wait for the last report, and end the actor."""
        if self.is_running:
            self._thread.join(deadline_s - time.monotonic())
        ray.kill(self._actor)
        if self.is_running:
            self._thread.join()

    def _start_actor(self) -> None:
        self._actor = local_actor(CameraActor)
        self._prepared = self._actor.prepare.remote(self._model, self._orders.learns)

    def _supervise(self) -> None:
        while True:
            try:
                self._converse()
                return
            except StreamsalError as error:
                cause = str(error)
            ray.kill(self._actor)
            is_file = isinstance(self._orders.source.origin, PlayedFile)  # it would fail at the same frame again
            self._earlier, self._heard_s = self.counts._replace(reconnects=self.counts.reconnects + 1), None
            self._note(Report(State.FAILED if is_file else State.RETRYING, cause))
            if is_file or self._stop.wait(_RESTART_WAITS_S[min(self._deaths, len(_RESTART_WAITS_S) - 1)]):
                return
            self._deaths += 1
            self._orders = self._orders._replace(recording=new_recording())
            self._start_actor()

    def _converse(self) -> None:
        address = result_of(self._prepared, "its worker cannot start")
        served = self._actor.serve.remote()
        with suppress(EOFError, OSError, AuthenticationError), link.dial(*address) as actor:
            actor.send(self._orders)
            with self._lock:
                self._outbox = outbox = Mailbox[object]()
                for kind, message in self._standing.items():
                    outbox.put(kind, message)
            sender = threading.Thread(target=link.send_all, args=(outbox, actor), name="sender", daemon=True)
            sender.start()
            try:
                while not self.report.is_last:
                    self._receive(actor.recv())
                return
            finally:
                outbox.close()
                sender.join()
        result_of(served, "its worker failed")
        raise StreamsalError("its worker stopped")

    def _receive(self, message: object) -> None:
        if isinstance(message, Report):
            self._heard_s = time.monotonic()
            self._note(message)
            return
        self._hear(message)
        if isinstance(message, Delivery) and message.form is Form.MAP:
            result = message.result
            assert result.capture_time_s and result.model_version
            self._pace.note(result.capture_time_s)
            self._version, self._deaths = result.model_version, 0

    def _note(self, report: Report) -> None:
        before, self.report = self.report, report
        if report.problem and (report.state, report.problem) != (before.state, before.problem):
            _log.warning("%s: %s", self.name, "; ".join(filter(None, (report.problem, _ADVICE.get(report.state)))))
        elif report.state == State.LIVE != before.state:
            _log.info("%s: live", self.name)
        if report.counts.gaze_unmatched and not before.counts.gaze_unmatched:
            _log.warning("%s: some gaze fits no frame of the last %.0f s; check its clock", self.name, MEMORY_S)
        if report.recorder_problem and report.recorder_problem != before.recorder_problem:
            _log.warning("%s; keeping the maps in memory, and retrying", report.recorder_problem)
