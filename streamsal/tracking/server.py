"""MLflow's UI, served on loopback from the store that runs go to."""

import http.client
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from streamsal.errors import StreamsalError
from streamsal.home import home
from streamsal.tracking.run import cause_of
from streamsal.tracking.store import experiment_id, open_client, tracking_uri

HOST = "127.0.0.1"
_VIEW = "workflowType=machine_learning"  # else the menu is that for language models
_START_TIMEOUT_S, _STOP_TIMEOUT_S = 180, 10


@contextmanager
def serving(port: int) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Yield the address of the experiment's runs, once it answers, and the server. Port 0 takes a free one."""
    port = _free(port)
    try:
        experiment = experiment_id(open_client())
    except Exception as error:
        raise StreamsalError(f"the MLflow store cannot be opened ({cause_of(error)})") from None
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    command += ["--no-serve-artifacts", "--default-artifact-root", (home() / "artifacts").as_uri()]
    # The store goes by the environment, where other users cannot read a password in it.
    settings = {"MLFLOW_BACKEND_STORE_URI": tracking_uri(), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen(
            command, env=os.environ | settings, cwd=home(), stdout=log, stderr=log, start_new_session=True
        )
        try:
            deadline_s = time.monotonic() + _START_TIMEOUT_S
            while not _answers(port):
                if server.poll() is not None or time.monotonic() > deadline_s:
                    log.seek(0)
                    last_words = log.read().decode(errors="replace").replace(tracking_uri(), "the store").strip()
                    raise StreamsalError(f"the MLflow UI did not start: {last_words[-400:]}")
                time.sleep(0.2)
            yield f"http://{HOST}:{port}/#/experiments/{experiment}/runs?{_VIEW}", server
        finally:
            _stop(server)


def _free(port: int) -> int:
    try:
        with socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise StreamsalError(f"--port {port}: {os.strerror(error.errno or 0)}; choose another") from error


def _answers(port: int) -> bool:
    with suppress(OSError, http.client.HTTPException), closing(http.client.HTTPConnection(HOST, port, 5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def _stop(server: subprocess.Popen[bytes]) -> None:
    """MLflow serves from a child of its own, so the whole group is ended."""
    with suppress(ProcessLookupError):
        os.killpg(server.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            server.wait(_STOP_TIMEOUT_S)
        os.killpg(server.pid, signal.SIGKILL)
    server.wait()
