"""A camera's actor: it decodes, predicts and records where the pixels are."""

import gc
import secrets
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection

import numpy as np

from streamsal.cluster.live import link
from streamsal.cluster.live.messages import Counts, Demand, Orders, Report, Stop, Version
from streamsal.consumers.live.hub import Delivery, Form
from streamsal.consumers.live.mailbox import Mailbox
from streamsal.consumers.live.preview import make_preview
from streamsal.consumers.live.recorder import Recorder
from streamsal.model.base import Model
from streamsal.model.learnt import LearntModel
from streamsal.model.predictor import LearntPredictor
from streamsal.result import Result
from streamsal.threads import limit_threads
from streamsal.training.gaze_batch import GazeBatch, checked_gaze
from streamsal.training.live_gaze import GazeMatcher
from streamsal.video.camera.feed import Capture, Feed, State
from streamsal.video.camera.mask import masked_map
from streamsal.video.frame import ArrayPicture, Frame

_REPORT_INTERVAL_S = 0.5
_IDLE_S = 0.1
_PREVIEWS_PER_S = 40  # from all cameras together: one costs about as much as a map
_PREVIEW_SIDE_PX, _SMALL_PREVIEW_SIDE_PX = 960, 640


class CameraActor:
    def prepare(self, model: Model, learns: bool) -> tuple[int, bytes]:
        """Get ready for a first frame, and return the port and key of the link."""
        limit_threads(1)
        _rehearse(model, learns)
        gc.freeze()  # a full collection of all that was imported would take several frames' time
        sys.setswitchinterval(0.001)
        self._model, self._server, self._key = model, link.listen(), secrets.token_bytes(32)
        return self._server.getsockname()[1], self._key

    def serve(self) -> None:
        with link.accept(self._server, self._key) as session:
            CameraWorker(session, session.recv(), self._model).run()


def _rehearse(model: Model, learns: bool) -> None:
    """Loads the kernels and the backbone, which would hold up the first frames and the first lesson."""
    predict = model.predictor()
    picture = ArrayPicture(np.random.default_rng(0).integers(256, size=(360, 640, 3), dtype=np.uint8))
    for index in range(3):
        predict(Frame(index, index / 30, picture))
    if learns and isinstance(predict, LearntPredictor) and predict.observation:
        matcher = GazeMatcher()
        matcher.remember(0, 0.0, 0.0, predict.observation)
        matcher.add(checked_gaze(0.5, 0.5, {"frame": 0}, True))
        for now_s in (0.0, 1.0):
            matcher.next_sighting(predict.model, now_s)


class CameraWorker:
    def __init__(self, session: Connection, orders: Orders, model: Model) -> None:
        self._session, self._orders, self._version = session, orders, model.version
        self._matcher = GazeMatcher()
        self._newest_version: Version | None = None
        self._predict = model.predictor()
        # Cameras that start together would all run the backbone at the same moments, and drop the frames that follow.
        # The half keeps those moments off the keyframes, which come at whole seconds and are slow to decode.
        refresh_hz = model.recipe.features.refresh_hz if isinstance(model, LearntModel) else None
        self._phase_s = (orders.number + 0.5) / orders.cameras / refresh_hz if refresh_hz else 0.0
        self._recorder = Recorder(orders.out, orders.source.name, orders.recording) if orders.out else None
        self._feed = Feed(orders.source)
        self._outbox: Mailbox[object] = Mailbox()  # so that a session which is held up does not hold up the camera
        self._forms: frozenset[Form] = frozenset()
        self._frames, self._next_preview_s, self._is_stopped = 0, 0.0, False

    def run(self) -> None:
        listener = threading.Thread(target=self._listen, name="listener", daemon=True)
        listener.start()
        sender = threading.Thread(target=link.send_all, args=(self._outbox, self._session), name="sender", daemon=True)
        sender.start()
        try:
            try:
                self._work()
            finally:
                self._feed.close()
                if self._recorder:
                    self._recorder.close()
            self._report(is_last=True)
        finally:
            self._outbox.close()
            sender.join()
            link.hang_up(self._session)
            listener.join()

    def _work(self) -> None:
        next_report_s, reported = 0.0, None
        while not (self._is_stopped or self._feed.is_over):
            if capture := self._feed.newest(_IDLE_S):
                self._process(capture)
            if self._orders.learns:
                self._teach(capture)
            if time.monotonic() >= next_report_s or self._feed.condition != reported:
                next_report_s, reported = time.monotonic() + _REPORT_INTERVAL_S, self._feed.condition
                self._report()

    def _process(self, capture: Capture) -> None:
        frame, source = capture.frame, self._orders.source
        if (version := self._newest_version) and isinstance(self._predict, LearntPredictor):
            self._predict.model, self._version = version
        density = self._predict(replace(frame, time_s=frame.time_s + self._phase_s))
        if source.masks:
            density = masked_map(density, source.masks)
        result = Result(
            *(source.name, frame.index, frame.time_s, density),
            model_version=self._version,
            capture_time_s=capture.time_s,
            recording=self._orders.recording,
        )
        self._deliver(Delivery(Form.MAP, result))
        self._frames += 1
        if Form.PICTURE in self._forms:
            self._deliver(Delivery(Form.PICTURE, replace(result, picture=frame.picture.rgb(*frame.picture.size))))
        if Form.PREVIEW in self._forms and time.monotonic() >= self._next_preview_s:
            cameras = self._orders.cameras
            interval_s = cameras / _PREVIEWS_PER_S
            self._next_preview_s = max(self._next_preview_s, time.monotonic() - interval_s) + interval_s
            side_px = _PREVIEW_SIDE_PX if cameras == 1 else _SMALL_PREVIEW_SIDE_PX
            self._deliver(Delivery(Form.PREVIEW, result, make_preview(frame.picture, density, side_px)))
        if self._recorder:
            self._recorder.add(result)

    def _teach(self, capture: Capture | None) -> None:
        """Just after a frame, when the next is furthest off."""
        assert isinstance(self._predict, LearntPredictor)
        if capture and self._predict.observation:
            self._matcher.remember(capture.frame.index, capture.frame.time_s, capture.time_s, self._predict.observation)
        if sighting := self._matcher.next_sighting(self._predict.model, time.monotonic()):
            self._outbox.put(type(sighting), sighting)

    def _deliver(self, delivery: Delivery) -> None:
        self._outbox.put(delivery.form, delivery)

    def _report(self, is_last: bool = False) -> None:
        (state, problem), recorder = self._feed.condition, self._recorder
        if is_last and state == State.LIVE:
            state = State.ENDED
        gaze = self._matcher.matched, self._matcher.unmatched
        counts = Counts(
            self._frames, self._feed.dropped, self._feed.reconnects, *gaze, recorder.lost if recorder else 0
        )
        self._outbox.put(
            (Report, is_last), Report(state, problem, counts, recorder.problem if recorder else None, is_last)
        )

    def _listen(self) -> None:
        with suppress(EOFError, OSError):  # the session has gone
            while True:
                match message := self._session.recv():
                    case Stop():
                        self._is_stopped = True
                    case Demand():
                        self._forms = message.forms
                    case Version():
                        self._newest_version = message
                    case GazeBatch():
                        self._matcher.add(message)
        self._is_stopped = True
