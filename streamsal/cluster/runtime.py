"""Starting and joining Ray. Import `ray` from here: some of its settings are read when it is first imported."""

import logging
import os
import re
import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import DEFAULT, patch

from streamsal.cluster.address import cluster_address
from streamsal.errors import StreamsalError
from streamsal.threads import usable_cores

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ.setdefault("RAY_AUTH_MODE", "token")

import signal
import threading

import ray
from ray._private import ray_constants, services
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader, Config

__all__ = ["ray", "ray_session"]

_OBJECT_STORE_BYTES = 300 * 2**20  # only models and small arrays cross it; Ray's default is 30% of memory
_CONNECT_TIMEOUT_S = 10
_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def ray_session(address: str | None = None, cpus: int | None = None) -> Iterator[None]:
    """Use the caller's Ray if it runs, else join `address`, else start a private one that ends with the block."""
    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        # Else Ray learns this machine's address by aiming a socket at a public DNS server, and under `uv run` it
        # uploads the whole current folder, videos and secrets included.
        stack.enter_context(
            patch.multiple(ray_constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False)
        )
        on_sigterm = signal.getsignal(signal.SIGTERM)
        if address := cluster_address(address):
            stack.callback(ray.shutdown)
            _join(address)
        else:
            _start_embedded(cpus or usable_cores(), stack)
        if callable(on_sigterm) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own handler prints what looks like a crash
        yield


def _start_embedded(cpus: int, stack: ExitStack) -> None:
    settings = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps every Ray process on loopback, on Linux too
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_worker_niceness": "0",  # by default actors give way to every other program, and starve on a busy machine
    }
    stack.enter_context(_environment(settings))
    short_folder = "/tmp" if os.name == "posix" else None  # a socket's path has room for about 100 bytes
    scratch = stack.enter_context(tempfile.TemporaryDirectory(None, "ss", short_folder, ignore_cleanup_errors=True))
    stack.callback(ray.shutdown)
    # The first asks cloud metadata addresses where it runs, and no setting stops it. The others, the autoscaler and
    # the forwarder of logs, have nothing to do here, and each costs a second of a core.
    with patch.multiple(Node, start_api_server=DEFAULT, start_monitor=DEFAULT, start_log_monitor=DEFAULT):
        ray.init(
            "local",
            include_dashboard=False,
            num_cpus=cpus,
            object_store_memory=_OBJECT_STORE_BYTES,
            _temp_dir=scratch,
            **_QUIET,
        )


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    """Puts back these variables alone, as other threads set others meanwhile."""
    earlier = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    _reread_environment()
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(earlier)
        _reread_environment()


def _reread_environment() -> None:
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


def _join(address: str) -> None:
    """Ray itself retries for minutes before it reports the first three mistakes."""
    if address != "auto":
        if not (match := re.fullmatch(r"\[?([\w.:-]+?)\]?:(\d{1,5})", address)):  # not echoed: it may hold a password
            raise StreamsalError("--address takes the head's HOST:PORT, or auto; from outside, use `ray job submit`")
        try:
            socket.create_connection((match[1], int(match[2])), _CONNECT_TIMEOUT_S).close()
        except (OSError, OverflowError) as error:
            raise StreamsalError(f"--address {address}: no Ray cluster answers there ({error})") from error
    if not services.find_node_ids():
        raise StreamsalError(
            f"--address {address}: this machine runs no Ray node; use `ray job submit`, or join it to the cluster with "
            "`ray start --address HOST:PORT --num-cpus 0`"
        )
    try:
        ray.init(address, **_QUIET)
    except ray.exceptions.AuthenticationError as error:
        raise StreamsalError(f"--address {address}: set RAY_AUTH_TOKEN to the cluster's token") from error
    except (ConnectionError, RuntimeError) as error:
        cause = " ".join(str(error.__cause__ or error).split())
        raise StreamsalError(f"--address {address}: the Ray cluster cannot be joined: {cause}") from error
