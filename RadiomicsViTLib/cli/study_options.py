"""What `study` and `evaluate` share: the table or manifest, the output, and the figures that they print."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import RadiomicsViTError
from .case_options import add_case_options
from .cohort_options import add_cohort_options, load_manifest, report_failures
from .outcome_options import add_outcome_options

if TYPE_CHECKING:
    from ..cohort.manifest import Manifest
    from ..study.findings import Findings

_RATES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "accuracy": "Accuracy",
}
_NAMES_SHOWN = 8


def add_study_options(parser: argparse.ArgumentParser, *, clinical: str) -> None:
    """`clinical` is the help of --clinical-columns."""
    add = parser.add_argument
    add("table", nargs="?", type=Path, metavar="TABLE", help="a table of features, or a manifest")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the report")
    add("--clinical-columns", nargs="*", metavar="COLUMN", help=clinical)
    add("--seed", type=int, default=0, metavar="N")
    add_outcome_options(parser)
    add_cohort_options(parser)
    add_case_options(parser, positional=False)


def split_names(words: list[str]) -> tuple[str, ...]:
    """Names given apart or with commas."""
    return tuple(dict.fromkeys(filter(None, (name.strip() for word in words for name in word.split(",")))))


def study_source(arguments: argparse.Namespace, *, table_only: bool = False) -> "Manifest | Path":
    """The checked manifest, or the feature table's path. With `table_only`, --manifest may name a table too."""
    from ..report.api import holds_images

    if (arguments.table is None) == (arguments.manifest is None):
        raise RadiomicsViTError("Give either a TABLE of features or --manifest CSV.")
    path = arguments.table or arguments.manifest
    if (arguments.table is not None or table_only) and not holds_images(path):
        if arguments.check:
            raise RadiomicsViTError(f"--check is for a manifest, and {path} is a table of features.")
        return path
    arguments.manifest = path
    return load_manifest(arguments, need_patients=True)


def print_findings(findings: "Findings", folder: Path) -> int:
    """Print the main figures, and give the exit status."""
    from ..report.writing import MODEL, REPORT

    results, metrics = findings.summary(), findings.evaluation.metrics
    print(
        f"{results['lesions']} lesions of {results['patients']} patients, {len(findings.inputs)} inputs. "
        f"The positive class is {results['positive']} ({results['positive_lesions']} lesions)."
    )
    if unlabelled := results["lesions_without_label"]:
        print(f"{unlabelled} more were censored before the horizon, and count only in the survival figures.")
    for reason, count in results["left_out"].items():
        print(f"Left out, {reason}: {count}")
    if unused := [name for name, reason in findings.unused.items() if not reason.startswith("the ")]:
        more = f" and {len(unused) - _NAMES_SHOWN} more" if len(unused) > _NAMES_SHOWN else ""
        print(f"Columns not used (the report says why): {', '.join(unused[:_NAMES_SHOWN])}{more}")
    print()
    for name, label in {"auc": "AUC", "c_index": "C-index", **_RATES}.items():
        if name in metrics:
            print(f"{label:<12} {metrics[name]:.3f}")
    for name, other in findings.evaluation.comparisons.items():
        print(f"{name}: AUC {other.auc.value:.3f}; the model's gain is {other.difference:+.3f}")
    if findings.paper:
        print(
            f"The papers' protocol, which leaks: AUC {results['paper_auc']:.3f}, inflated by {results['inflation']:.3f}"
        )
    print(f"\nReport: {folder / REPORT}" + (f"\nModel:  {folder / MODEL}" if findings.model else ""))
    for note in findings.notes:
        print(f"Note: {note}", file=sys.stderr)
    total = results["lesions"] + unlabelled + len(findings.left_out)
    return report_failures(list(findings.failures), total)
