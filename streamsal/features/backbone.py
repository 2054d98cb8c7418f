"""The semantic family: a small frozen ImageNet network, from the model hub or a folder."""

import hashlib
import os
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2

from streamsal.arrays import Floats, Pixels
from streamsal.errors import ModelError
from streamsal.home import home
from streamsal.storage import write_bytes
from streamsal.threads import thread_budget

FOLDER_VARIABLE = "STREAMSAL_BACKBONE_DIR"
_WEIGHTS_FILE = "model.safetensors"
_GRAPH_VERSION = 2  # names the cached graphs; raise it when a builder makes something else
_MAX_THREADS = 4  # the network is too small to keep more busy


@dataclass(frozen=True)
class _Release:
    builder: str
    """The module, beside this one, that builds its graph."""
    revision: str
    sha256: str


RELEASES = {
    "timm/mobilenetv4_conv_small.e2400_r224_in1k": _Release(
        "mobilenet_v4",
        "331fb803779522b685cf942e15f914fb6741c1eb",
        "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4",
    ),
    "timm/mobilenetv3_small_100.lamb_in1k": _Release(
        "mobilenet_v3",
        "76b303ec28c466e9df37f4745dfb7aef20ab87ae",
        "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
    ),
}


@dataclass(frozen=True)
class Backbone:
    graph: bytes

    def __call__(self, rgb: Pixels) -> list[Floats]:
        """(rows, columns, channels) maps at 1/8, 1/16 and 1/32 of the picture's size."""
        session = _session(self.graph, min(thread_budget(), _MAX_THREADS))
        return [level[0] for level in session.run(None, {"rgba": cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA)[None]})]


def load_backbone(name: str) -> Backbone:
    if name not in RELEASES:
        raise ModelError(f"{name}: not a known backbone; those are {', '.join(RELEASES)}")
    path = home() / "backbones" / f"{RELEASES[name].sha256[:16]}-{_GRAPH_VERSION}.onnx"
    if not path.exists():
        graph = import_module(f"streamsal.features.{RELEASES[name].builder}").build(_verified_weights(name))
        write_bytes(path, graph)
    return _cached(path)


@cache
def _cached(path: Path) -> Backbone:
    return Backbone(path.read_bytes())


@lru_cache(maxsize=4)
def _session(graph: bytes, threads: int) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle threads would take the decoder's core
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _verified_weights(name: str) -> Path:
    advice = (
        f"Download {_WEIGHTS_FILE} from https://huggingface.co/{name} into a folder, and set {FOLDER_VARIABLE} to"
        " that folder. Or use --model classic, which needs no download."
    )
    if folder := os.environ.get(FOLDER_VARIABLE):
        candidates = [Path(folder, subfolder, _WEIGHTS_FILE) for subfolder in (name.partition("/")[2], "")]
        path = next((candidate for candidate in candidates if candidate.is_file()), None)
        if path is None:
            raise ModelError(f"{folder} does not hold the backbone {name}. {advice}")
    else:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("HF_HUB_VERBOSITY", "error")
        from huggingface_hub import hf_hub_download

        try:
            path = Path(hf_hub_download(name, _WEIGHTS_FILE, revision=RELEASES[name].revision))
        except Exception as error:  # the client raises its HTTP library's errors as well as its own
            raise ModelError(f"the backbone {name} cannot be fetched ({type(error).__name__}). {advice}") from error
    if hashlib.sha256(path.read_bytes()).hexdigest() != RELEASES[name].sha256:
        raise ModelError(f"{path} is not the backbone {name}, or is damaged. {advice}")
    return path
