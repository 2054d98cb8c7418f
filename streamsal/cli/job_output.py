"""What a job prints: progress on standard error, and a summary."""

import atexit
import gc
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from streamsal.storage import printable

if TYPE_CHECKING:
    from streamsal.api.run import RunSummary
    from streamsal.cluster.jobs.driver import JobProgress

_MAX_PROBLEMS_SHOWN = 20
_LOG_INTERVAL_S = 10


@contextmanager
def job_progress() -> Iterator[Callable[["JobProgress"], None]]:
    from tqdm import tqdm

    # MLflow's and Ray's modules hold so many objects that collecting them adds a second to a short job.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    is_terminal = sys.stderr.isatty()
    with tqdm(
        total=1,
        bar_format="{percentage:3.0f}%|{bar}| {desc}, {remaining} left" + ("" if is_terminal else "\n"),
        desc="starting",
        leave=not is_terminal,
        miniters=0,
        smoothing=0,
        mininterval=0.2 if is_terminal else _LOG_INTERVAL_S,
        delay=0 if is_terminal else _LOG_INTERVAL_S / 2,
    ) as bar:

        def show(progress: "JobProgress") -> None:
            if not progress.frames:
                bar.start_t = time.time()  # the rate leaves out the wait for workers
            else:
                rate = progress.frames / max(time.time() - bar.start_t, 0.2)
                bar.set_description_str(f"{progress.frames:,} frames, {rate:,.0f} frames/s", refresh=False)
                bar.update(progress.done_share - bar.n)

        yield show
        bar.n = 1


def print_summary(summary: "RunSummary", overlay: bool = False) -> None:
    """Exits with 1 if a source is not complete."""

    problems, kept = summary.problems, summary.frames - summary.new_frames
    for problem in problems[:_MAX_PROBLEMS_SHOWN]:
        typer.echo(printable(f"streamsal: {problem.status}: {problem.error}"), err=True)
    typer.echo(
        f"{len(summary.sources) - len(problems):,} of {len(summary.sources):,} sources complete: "
        f"{summary.new_frames:,} frames in {summary.elapsed_s:.1f} s ({summary.new_frames / summary.elapsed_s:,.0f} "
        f"frames/s){f', and {kept:,} kept from before' if kept > 0 else ''}"
    )
    typer.echo(printable(f"Maps: {summary.out}/frames"))
    if overlay:
        typer.echo(printable(f"Overlays: {summary.out}/overlays"))
    if problems:
        typer.echo(printable(f"Every source's status and error: {summary.out}/sources.parquet"))
        raise typer.Exit(1)
