"""Models in MLflow's registry. A model is one file; the rest of what is logged serves `mlflow.pyfunc`."""

import hashlib
import re
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from streamsal.errors import ModelError, StreamsalError
from streamsal.home import home
from streamsal.storage import write_bytes
from streamsal.tracking.run import TrackedRun

MODEL_FILE = "data/model.streamsal"
"""Where the model lies inside a logged MLflow model."""

_NAME, _ALIAS = r"(?P<name>\w[\w .-]*)", r"(?P<alias>(?!(?i:latest|v\d+)$)[A-Za-z0-9_-]+)"
_ADDRESS = re.compile(rf"models:/{_NAME}(@{_ALIAS}|/(?P<version>\d+))")
_REGISTRATION = re.compile(rf"{_NAME}(@{_ALIAS})?")


def parse_registration(register_as: str) -> tuple[str, str | None]:
    """The name and the alias. Call it before long work, to refuse a bad one early."""
    if not (match := _REGISTRATION.fullmatch(register_as.removeprefix("models:/"))):
        raise ModelError(
            f"{register_as}: register a model as NAME or NAME@ALIAS, in letters, digits, '-' and '_';"
            " MLflow reserves the aliases latest, v1, v2 and so on"
        )
    return match["name"], match["alias"]


def log_model(run: TrackedRun, model_file: Path, register_as: str | None = None) -> list[str]:
    """Store the model with the run and, as NAME or NAME@ALIAS, in the registry.

    Once the run has ended, the list holds the model's address, if it was registered.
    """
    addresses: list[str] = []
    registration = parse_registration(register_as) if register_as else None
    content = model_file.read_bytes()  # the file may be gone by the time that the run's thread gets here

    def write(client: Any, run_id: str) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            client.log_artifacts(run_id, _as_pyfunc(content, Path(scratch), run_id), "model")
        if registration:
            addresses.append(_register(client, run_id, *registration))

    run.submit(write)
    return addresses


def fetch_model(address: str) -> Path:
    """Download the file behind models:/NAME@ALIAS or models:/NAME/VERSION. Nothing from the registry is run."""
    if not (match := _ADDRESS.fullmatch(address)):
        raise ModelError(f"{address}: a registry address is models:/NAME@ALIAS or models:/NAME/VERSION")
    from streamsal.tracking.store import mlflow, open_client, tracking_uri

    try:
        client = open_client()
        number = match["version"] or client.get_model_version_by_alias(match["name"], match["alias"]).version
        location = client.get_model_version_download_uri(match["name"], number)
        with tempfile.TemporaryDirectory() as scratch:
            fetched = Path(
                mlflow.artifacts.download_artifacts(
                    f"{location}/{MODEL_FILE}", dst_path=scratch, tracking_uri=tracking_uri()
                )
            )
            content = fetched.read_bytes()
        write_bytes(path := home() / "models" / f"{hashlib.sha256(content).hexdigest()[:16]}.streamsal", content)
    except StreamsalError:
        raise
    except Exception as error:  # its message can hold the server's password
        if getattr(error, "error_code", None) in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise ModelError(f"{address}: the registry has no streamsal model at this address") from None
        raise ModelError(
            f"{address}: cannot be fetched ({type(error).__name__}); is MLFLOW_TRACKING_URI right, and its server up?"
        ) from None
    return path


def _as_pyfunc(content: bytes, scratch: Path, run_id: str) -> str:
    """Lay out an MLflow model that names the installed package as its loader, and so holds no code or pickle."""
    from streamsal.tracking.store import mlflow

    file = scratch / Path(MODEL_FILE).name
    file.write_bytes(content)
    mlflow.pyfunc.save_model(
        scratch / "model",
        loader_module="streamsal.api.pyfunc",
        data_path=str(file),
        pip_requirements=[f"streamsal=={version('streamsal')}"],
        mlflow_model=mlflow.models.Model(run_id=run_id),
    )
    return str(scratch / "model")


def _register(client: Any, run_id: str, name: str, alias: str | None) -> str:
    from mlflow.exceptions import MlflowException

    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    source = f"{client.get_run(run_id).info.artifact_uri}/model"
    number = client.create_model_version(name, source, run_id).version
    if alias:
        client.set_registered_model_alias(name, alias, number)
    return f"models:/{name}/{number}"
