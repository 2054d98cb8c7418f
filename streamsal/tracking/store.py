"""Where runs go. Import `mlflow` from here: it reads these settings when it is first imported."""

import os

from streamsal.home import home
from streamsal.storage import written_atomically

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""  # else it fetches a price list from GitHub
# By default, one call to a server that is down blocks for four minutes.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "5")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")

import mlflow
from filelock import FileLock

__all__ = ["experiment_id", "mlflow", "open_client", "tracking_uri"]


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{home() / 'mlflow.db'}"


def open_client() -> mlflow.MlflowClient:
    home().mkdir(parents=True, exist_ok=True)
    with FileLock(home() / "mlflow.lock"):  # two first runs must not both create the tables
        if not os.environ.get("MLFLOW_TRACKING_URI") and not (home() / "mlflow.db").exists():
            with written_atomically(home() / "mlflow.db") as draft:  # MLflow never recovers from half-made tables
                mlflow.MlflowClient(f"sqlite:///{draft}").get_experiment("0")
        return mlflow.MlflowClient(tracking_uri(), tracking_uri())


def experiment_id(client: mlflow.MlflowClient) -> str:
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or "streamsal"
    with FileLock(home() / "mlflow.lock"):
        if experiment := client.get_experiment_by_name(name):
            return experiment.experiment_id
        # With no server to choose, MLflow would put artifacts in the current folder.
        artifacts = (home() / "artifacts").as_uri() if tracking_uri().startswith("sqlite:") else None
        # Without this tag the UI opens on its view for language models, which lists no runs.
        return client.create_experiment(name, artifacts, {"mlflow.experimentKind": "custom_model_development"})
