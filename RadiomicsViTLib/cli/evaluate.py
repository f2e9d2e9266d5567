"""`radiomicsvit evaluate`: a fixed model on another cohort."""

import argparse

from .cohort_options import run_settings
from .outcome_options import outcome_spec
from .study_options import add_study_options, print_findings, split_names, study_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", required=True, metavar="NAME|FILE", help="a bundled model, or a model file")
    add_study_options(parser, clinical="the inputs of a clinical-only baseline (default: the model's own)")


def run(arguments: argparse.Namespace) -> int:
    from ..prediction.model_file import load_model
    from ..report.api import evaluate_model

    outcome, model = outcome_spec(arguments), load_model(arguments.model)
    findings = evaluate_model(
        study_source(arguments, table_only=model.recipe is None),
        outcome,
        model=model,
        patient=arguments.patient,
        clinical=split_names(arguments.clinical_columns or []),
        output=arguments.output,
        seed=arguments.seed,
        run=run_settings(arguments, arguments.output),
    )
    return print_findings(findings, arguments.output)
