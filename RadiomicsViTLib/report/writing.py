"""The folder that a run leaves: report.html, results.json, tables and the model."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import RadiomicsViTError
from ..files import PathLike, atomic_path, refuse_overwriting, write_csv
from ..optional import require
from ..prediction.model_file import SUFFIX, save_model
from ..study.evaluation import Predictions
from ..study.findings import Columns, Findings

REPORT, RESULTS, MODEL = "report.html", "results.json", f"model{SUFFIX}"
_TABLES = (
    "predictions",
    "left_out",
    "out_of_domain",
    "univariate",
    "pipelines",
    "selection",
    "paper_protocol",
    "slices_train",
    "slices_test",
)


def check_folder(folder: PathLike, inputs: Iterable[PathLike], command: str) -> None:
    """Raise now, and not after the work, if the report cannot be drawn, or would replace `inputs` or another job's."""
    for library in ("jinja2", "matplotlib"):
        require(library, "Writing a report")
    nearest = next(path for path in (Path(folder).absolute(), *Path(folder).absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise RadiomicsViTError(f"The output must be a folder, but {nearest} is a file. Choose another name.")
    if (earlier := _earlier(Path(folder), "command") or command) != command:
        raise RadiomicsViTError(
            f"{folder} holds the report of `{earlier}`, which would be lost. Choose another folder."
        )
    sources = list(inputs)
    for name in (REPORT, RESULTS, *(f"{table}.csv" for table in _TABLES)):
        refuse_overwriting(Path(folder, name), sources)


def write_report(folder: PathLike, findings: Findings) -> Path:
    """Write all that `findings` holds into `folder`, and return the page's path.

    The page and results.json name no patient. predictions.csv, left_out.csv and out_of_domain.csv do.
    """
    check_folder(folder, (), findings.command)
    from .page import render_page

    tables = {"predictions": _predictions(findings), **findings.tables}
    if findings.features:
        tables["univariate"] = findings.features.table
    if findings.left_out:
        columns = {"patient_id": "patient", "lesion_id": "lesion", "reason": "reason", "detail": "detail"}
        tables["left_out"] = {
            name: [getattr(each, part) for each in findings.left_out] for name, part in columns.items()
        }
    files = [RESULTS, *(f"{name}.csv" for name in tables), *([MODEL] if findings.model else [])]
    page = render_page(findings, files)
    results = json.dumps(findings.summary() | {"files": files}, indent=2, default=str, allow_nan=False)
    _remove_earlier_tables(Path(folder))
    for name, table in tables.items():
        write_csv(Path(folder, f"{name}.csv"), list(table), zip(*map(_cells, table.values()), strict=True))
    if findings.model:
        save_model(findings.model, Path(folder, MODEL))
    for name, text in ((RESULTS, results), (REPORT, page)):
        with atomic_path(Path(folder, name)) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")
    return Path(folder, REPORT)


def _earlier(folder: Path, key: str) -> Any:
    """An entry of the results that `folder` already holds, or None."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return json.loads((folder / RESULTS).read_bytes())[key]


def _remove_earlier_tables(folder: Path) -> None:
    """Those that an earlier run lists as its own: its left_out.csv, say, would pass for this run's."""
    if isinstance(files := _earlier(folder, "files"), list):
        for name in (f"{table}.csv" for table in _TABLES if f"{table}.csv" in files):
            (folder / name).unlink(missing_ok=True)


def _cells(column: Iterable[object]) -> list[object]:
    values = column.tolist() if isinstance(column, np.ndarray) else column
    return [
        int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value
        for value in values
    ]


def _predictions(findings: Findings) -> Columns:
    """One row for each lesion in each repeat."""
    predictions: Predictions = findings.evaluation.predictions
    outcomes, (repeats, lesions) = predictions.outcomes, predictions.probabilities.shape
    each_lesion = {
        "patient_id": outcomes.patients,
        "lesion_id": predictions.lesions,
        "label": outcomes.labels,
        "weight": outcomes.weights,
        "time": outcomes.times,
        "event": outcomes.events,
    }
    each_repeat = {
        "repeat": np.repeat(np.arange(repeats) + 1, lesions),
        "fold": None if predictions.folds is None else predictions.folds + 1,
        "probability": predictions.probabilities,
        "threshold": predictions.thresholds,
        **{f"probability ({name})": other.probabilities for name, other in findings.evaluation.comparisons.items()},
    }
    table = {name: np.tile(column, repeats) for name, column in each_lesion.items() if column is not None}
    return table | {
        name: np.resize(column, repeats * lesions) for name, column in each_repeat.items() if column is not None
    }
