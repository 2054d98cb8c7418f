import json
import os
from pathlib import Path
from typing import Annotated

import typer

from streamsal.cli.options import AddressOption
from streamsal.errors import OutputError


def evaluate(
    dataset: Annotated[Path, typer.Argument(help="A folder with stimuli/ and fixations.csv.")],
    model: Annotated[
        list[str] | None,
        typer.Option(help="A shipped model's name, a model file, or models:/NAME@ALIAS. Repeat it to compare."),
    ] = None,
    maps: Annotated[list[Path] | None, typer.Option(help="A folder of another tool's maps. Repeatable.")] = None,
    cross_validate: Annotated[
        bool, typer.Option("--cross-validate", help="Train or adapt on the other folds, and score each held out.")
    ] = False,
    recipe: Annotated[str | None, typer.Option(help="What to train when cross-validating.")] = None,
    from_model: Annotated[str | None, typer.Option("--from", help="The model to adapt when cross-validating.")] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Random folds. By default those of folds.csv, or 5.")] = None,
    fold: Annotated[int | None, typer.Option(help="Score only this fold.")] = None,
    frame_step: Annotated[int, typer.Option(min=1, help="Score every Nth frame of a video.")] = 5,
    seed: Annotated[int, typer.Option(min=0, help="For the folds and their training.")] = 0,
    workers: Annotated[
        int | None, typer.Option(min=0, help="For training: one for each core, or 0 for no Ray.")
    ] = None,
    address: AddressOption = None,
    csv: Annotated[Path | None, typer.Option(help="Write each stimulus's scores to this new file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object in place of tables.")] = False,
) -> None:
    """Score models against recorded gaze."""
    from streamsal.api.evaluate import evaluate
    from streamsal.tables.writing import write_table

    if csv and os.path.lexists(csv):
        raise OutputError(f"{csv}: already exists; name a new file")
    evaluation = evaluate(
        dataset,
        model,
        maps=maps or (),
        cross_validate=cross_validate,
        recipe=recipe,
        from_model=from_model,
        folds=folds,
        fold=fold,
        frame_step=frame_step,
        seed=seed,
        workers=workers,
        address=address,
        progress=True,
    )
    print(json.dumps(evaluation.as_dict(), allow_nan=False) if as_json else evaluation)
    if csv:
        records = evaluation.records()
        write_table(csv, list(records[0]), (record.values() for record in records))
