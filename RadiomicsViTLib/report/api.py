"""`study` and `evaluate` as one call each."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from ..cohort.manifest import Manifest, read_manifest
from ..cohort.outcomes import OutcomeSpec
from ..cohort.runner import RunSettings
from ..cohort.tables import read_table
from ..errors import RadiomicsViTError
from ..files import PathLike, refuse_overwriting
from ..optional import require
from ..prediction.model import Model
from ..prediction.model_file import load_model
from ..records import checked
from ..study.columns import is_manifest
from ..study.findings import Findings
from ..study.lesions import refuse_label_as_outcome
from ..study.recipe import StudyRecipe, read_recipe
from ..vvit.architecture import check_between
from .writing import MODEL, check_folder, write_report

if TYPE_CHECKING:
    from pandas import DataFrame

    Source: TypeAlias = PathLike | DataFrame | Manifest


def run_study(
    source: Source,
    outcome: OutcomeSpec | str,
    *,
    patient: str | None = None,
    recipe: StudyRecipe | Mapping[str, Any] | PathLike = "default",
    output: PathLike | None = None,
    protocol: Literal["sound", "paper"] = "sound",
    reader: str | None = None,
    second_masks: Manifest | str | None = None,
    seed: int = 0,
    run: RunSettings | None = None,
) -> Findings:
    """Validate a recipe by patient, and fit its model on everyone.

    Args:
        source: a feature table, as a file or a data frame, or a manifest.
        outcome: a column with two classes, or an `OutcomeSpec`.
        patient: the column of patient ids, if it is not `patient_id`.
        recipe: a built-in recipe's name, a YAML or JSON file, or the same settings as a mapping.
        output: the folder for the report and the model. None writes nothing.
        protocol: "paper" adds the papers' leaky protocol beside the sound one.
        reader: for the ICC, a table's column that says whose outline each row is from.
        second_masks: for the ICC, a manifest's column of a second reader's masks.
        run: workers, cache and progress.

    Raises:
        RadiomicsViTError: for input that cannot be read, or too few patients.
    """
    spec, recipe, run = _outcome(outcome), read_recipe(recipe), run or RunSettings()
    checked(Literal["sound", "paper"], protocol, "The protocol")
    if "vvit" in recipe.classifiers:
        require("torch", "Training a vViT")
    if recipe.balancings != ("none",) or protocol == "paper":
        require("imblearn", "Balancing the classes")
    data = _open(source, spec, patient, seed, output, "study")
    if output is not None:
        refuse_overwriting(Path(output, MODEL), _files(source, data))
    from ..study.loading import load_table
    from ..study.manifest_loading import load_images
    from ..study.running import conduct_study

    if isinstance(data, Manifest):
        if reader or recipe.columns or recipe.exclude:
            raise RadiomicsViTError(
                "--reader, --columns and --exclude are for a feature table, and this is a manifest."
            )
        if isinstance(second_masks, str):
            second_masks = read_manifest(data.path, mask_column=second_masks)
        loaded = load_images(data, spec, recipe, patient=patient, second=second_masks, seed=seed, run=run)
    elif second_masks:
        raise RadiomicsViTError(
            "--second-masks is for a manifest. For a table, name the readers' column with --reader."
        )
    else:
        loaded = load_table(data, spec, recipe, patient=patient, reader=reader)
    title = f"Radiomics study of {_name(source)}"
    findings = conduct_study(loaded, recipe, title=title, paper=protocol == "paper", seed=seed, run=run)
    if output is not None:
        write_report(output, findings)
    return findings


def evaluate_model(
    source: Source,
    outcome: OutcomeSpec | str,
    *,
    model: Model | PathLike,
    patient: str | None = None,
    clinical: Sequence[str] = (),
    output: PathLike | None = None,
    seed: int = 0,
    run: RunSettings | None = None,
) -> Findings:
    """Test a fixed model on another cohort: a manifest or, for a model from a bare table, a table.

    Args:
        model: a bundled model's name, a model file or a `Model`.
        clinical: the columns of a clinical-only baseline. By default, the model's own clinical inputs.
        source, outcome, patient, output, seed, run: as for `run_study`.

    Raises:
        RadiomicsViTError: for input that cannot be read, or an outcome that is not the model's.
    """
    spec, model = _outcome(outcome), load_model(model)
    data = _open(source, spec, patient, seed, output, "evaluate")
    from ..study.external import evaluate_cohort

    title = f"Evaluation of {model.name} on {_name(source)}"
    findings = evaluate_cohort(
        model, data, spec, title=title, patient=patient, clinical=clinical, seed=seed, run=run or RunSettings()
    )
    if output is not None:
        write_report(output, findings)
    return findings


def holds_images(path: PathLike) -> bool:
    """Whether the file is a manifest, and not a feature table."""
    return is_manifest(read_table(path, expect=("image", "mask"), head=True))


def _outcome(outcome: OutcomeSpec | str) -> OutcomeSpec:
    return OutcomeSpec(column=outcome) if isinstance(outcome, str) else outcome


def _open(
    source: Source, spec: OutcomeSpec, patient: str | None, seed: int, output: PathLike | None, command: str
) -> Manifest | DataFrame:
    """The manifest or the table, after the checks that both jobs make before any work."""
    check_between("The seed", seed, 0, 2**32 - 1)
    require("sklearn", "A study")
    data: Manifest | DataFrame
    if isinstance(source, Manifest):
        data = source
    elif isinstance(source, str | os.PathLike) and holds_images(source):
        data = read_manifest(source, patient=patient, need_patients=True)
    else:
        data = read_table(source, expect=(*spec.columns, patient or "patient_id"))
    if isinstance(data, Manifest):
        refuse_label_as_outcome(spec)
    if output is not None:
        check_folder(output, _files(source, data), command)
    return data


def _files(source: Source, data: Manifest | DataFrame) -> list[PathLike]:
    return list(data.files) if isinstance(data, Manifest) else [source] if isinstance(source, str | os.PathLike) else []


def _name(source: Source) -> str:
    path = source.path if isinstance(source, Manifest) else source
    return Path(path).name if isinstance(path, str | os.PathLike) else "a table"
