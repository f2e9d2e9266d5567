"""`radiomicsvit train`: cross-validate a vViT on a cohort, and save it."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..errors import RadiomicsViTError
from ..files import refuse_overwriting
from ..optional import require
from ..prediction.card import Card
from ..prediction.model_file import save_model
from ..prediction.text import printable
from ..study.vvit_recipe import TrainingRecipe, load_recipe, recipe_names
from .case_options import add_case_options
from .cohort_options import add_cohort_options, load_manifest, report_failures, run_settings
from .outcome_options import add_outcome_options, outcome_spec
from .study_options import split_names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="MODEL", help="the model file to write, such as mine.rvit")
    add("--report", type=Path, metavar="DIR", help="the folder for the report (default: MODEL-report, beside it)")
    add("--recipe", default="default", metavar="NAME|FILE", help=f"{', '.join(recipe_names())}, or a YAML or JSON file")
    add("--features", type=Path, metavar="TABLE", help="more patients, with whole-lesion features and no images")
    add("--clinical-columns", nargs="*", metavar="COLUMN", help="clinical inputs, in place of the recipe's")
    add("--protocol", choices=("sound", "paper"), default="sound", help="paper adds the leaky split by slice")
    for name in ("epochs", "folds", "repeats"):
        add(f"--{name}", type=int, metavar="N", help="in place of the recipe's")
    add("--seed", type=int, default=0, metavar="N")
    add("--device", default="auto", help="cpu, cuda or mps (default: cuda where there is one)")
    add_outcome_options(parser)
    add_cohort_options(parser, required=True)
    add_case_options(parser, positional=False)


def run(arguments: argparse.Namespace) -> int:
    from ..report.writing import check_folder, write_report
    from ..study.lesions import lesion_rows
    from ..study.vvit_training import train

    output, recipe, outcome = arguments.output, _recipe(arguments), outcome_spec(arguments)
    folder = arguments.report or output.parent / f"{output.stem}-report"
    if output.is_dir():
        raise RadiomicsViTError(f"The output {output} is a folder. Name the model's file, such as mine.rvit.")
    manifest = load_manifest(arguments, need_patients=True)
    inputs = [*manifest.files, *filter(None, [arguments.features, arguments.recipe])]
    refuse_overwriting(output, inputs)
    check_folder(folder, inputs, "train")
    with _progress(arguments.progress) as on_progress:
        findings = train(
            manifest,
            outcome,
            recipe=recipe,
            features=arguments.features,
            paper_protocol=arguments.protocol == "paper",
            seed=arguments.seed,
            device=arguments.device,
            run=run_settings(arguments, output),
            on_progress=on_progress,
        )
    model = findings.model
    assert model is not None
    if model.name == Card.name:
        model = replace(model, card=replace(model.card, name=output.stem))
    save_model(model, output)
    write_report(folder, replace(findings, model=model, extra={"card": asdict(model.card)}))
    print(printable(model.card.text()), end="\n\n")
    for unit, metrics in (("lesion", findings.evaluation.metrics), ("slice", findings.evaluation.slice_metrics)):
        for name in ("auc", "sensitivity", "specificity", "ppv", "npv", "accuracy") if metrics else ():
            print(f"By {unit}, {name.upper() if len(name) == 3 else name}:".ljust(26), f"{metrics[name]:.3f}")
    if findings.paper:
        print(f"With the paper's split by slice, which leaks, the AUC is {findings.paper.auc:.3f}.")
    print(f"\nModel: {output}\nReport: {folder / 'report.html'}")
    for note in findings.notes:
        if note not in model.card.limits:
            print(f"Note: {note}", file=sys.stderr)
    return report_failures(list(findings.failures), len(lesion_rows(manifest)))


def _recipe(arguments: argparse.Namespace) -> TrainingRecipe:
    recipe = load_recipe(arguments.recipe)

    def given(*names: str) -> dict[str, int]:
        return {name: value for name in names if (value := getattr(arguments, name)) is not None}

    if arguments.clinical_columns is not None:
        recipe = replace(recipe, clinical=split_names(arguments.clinical_columns))
    return replace(
        recipe,
        training=replace(recipe.training, **given("epochs")),  # type: ignore[arg-type]
        validation=replace(recipe.validation, **given("folds", "repeats")),  # type: ignore[arg-type]
    )


@contextmanager
def _progress(style: str) -> Iterator[Callable[[int, int], object]]:
    bars: list[Any] = []

    def show(done: int, total: int) -> None:
        if style == "json":
            print(json.dumps({"event": "progress", "stage": "training", "done": done, "total": total}), flush=True)
        elif style == "bar":
            if not bars:
                tqdm, interval = require("tqdm", "Showing progress").tqdm, 0.1 if sys.stderr.isatty() else 10
                bars.append(tqdm(total=total, desc="Training", unit="epoch", mininterval=interval))
            bars[0].update()

    try:
        yield show
    finally:
        for bar in bars:
            bar.close()
