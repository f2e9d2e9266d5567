"""The options that name what is to be predicted, and for whom."""

import argparse

from ..cohort.outcomes import OutcomeSpec
from ..errors import RadiomicsViTError


def add_outcome_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--patient", metavar="COLUMN", help="the patient ids (default: patient_id)")
    group = parser.add_argument_group("outcome", "Give --outcome, or --time and --event.")
    group.add_argument("--outcome", metavar="COLUMN", help="a column with two classes")
    group.add_argument("--positive", metavar="VALUE", help="the class to predict (default: 1, yes or malignant)")
    group.add_argument("--time", metavar="COLUMN", help="days to death or to the end of follow-up")
    group.add_argument("--event", metavar="COLUMN", help="1 for a death, 0 for the end of follow-up")
    group.add_argument(
        "--horizon",
        metavar="TIME",
        type=float,
        help=f"predict being alive at this time, in the unit of --time (default: {OutcomeSpec.horizon:g})",
    )


def outcome_spec(arguments: argparse.Namespace) -> OutcomeSpec:
    if arguments.horizon is not None and arguments.outcome is not None:
        raise RadiomicsViTError("--horizon goes with --time and --event, and not with --outcome.")
    return OutcomeSpec(
        column=arguments.outcome,
        positive=arguments.positive,
        time=arguments.time,
        event=arguments.event,
        horizon=OutcomeSpec.horizon if arguments.horizon is None else arguments.horizon,
    )
