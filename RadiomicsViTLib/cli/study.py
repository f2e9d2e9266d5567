"""`radiomicsvit study`: from a feature table or a manifest to a report and a model."""

import argparse
from dataclasses import replace

from ..errors import RadiomicsViTError
from ..features.extraction import MODES
from ..features.params import choose_settings
from ..study.recipe import RECIPES, StudyRecipe, read_recipe
from .case_options import case_options
from .cohort_options import run_settings
from .feature_options import add_binning_options
from .outcome_options import outcome_spec
from .study_options import add_study_options, print_findings, split_names, study_source

_FEATURE_OPTIONS = ("bin_width", "bin_count", "families", "feature_set")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_options(parser, clinical="clinical inputs, which also make a baseline")
    add = parser.add_argument
    add("--recipe", default="default", metavar="NAME|FILE", help=f"{', '.join(RECIPES)}, or a YAML or JSON file")
    add("--protocol", choices=("sound", "paper"), default="sound", help="paper adds the papers' leaky protocol")
    add("--folds", type=_folds, metavar="N|leave-one-out", help="in place of the recipe's")
    add("--repeats", type=int, metavar="N", help="in place of the recipe's")
    add("--columns", nargs="+", metavar="PATTERN", help="a table's features, such as 'original_*' (default: found)")
    add("--exclude", nargs="+", metavar="PATTERN", help="a table's columns to leave out")
    add("--site", metavar="COLUMN", help="harmonise between these sites or scanners, by ComBat")
    add("--min-icc", type=float, metavar="X", help="keep features with this ICC (one reader: on perturbed masks)")
    add("--reader", metavar="COLUMN", help="for the ICC: whose outline each row of a table is from")
    add("--second-masks", metavar="COLUMN", help="for the ICC: a manifest's column of a second reader's masks")
    group = add_binning_options(parser)
    group.description = "For a manifest. Unless these or the recipe say otherwise, a study uses 32 grey levels."
    add = group.add_argument
    add("--mode", choices=MODES, help="measure each slice, or the whole lesion (default: volume)")
    add("--families", metavar="A,B", help="of shape, firstorder, glcm, glrlm, glszm, gldm and ngtdm")
    add("--feature-set", choices=("pyradiomics", "fusco"), help="fusco: the 48 of Fusco et al. 2022")


def run(arguments: argparse.Namespace) -> int:
    from ..cohort.manifest import Manifest, read_manifest
    from ..report.api import run_study

    outcome, recipe = outcome_spec(arguments), _recipe(arguments)
    source, second = study_source(arguments), arguments.second_masks
    if not isinstance(source, Manifest):
        image_options = ("params", "mode", *_FEATURE_OPTIONS, *case_options(arguments))
        if given := [name for name in image_options if getattr(arguments, name) is not None]:
            raise RadiomicsViTError(f"--{given[0].replace('_', '-')} is for a manifest, and {source} holds features.")
    elif second:
        second = read_manifest(source.path, mask_column=second, **case_options(arguments))
    findings = run_study(
        source,
        outcome,
        patient=arguments.patient,
        recipe=recipe,
        output=arguments.output,
        protocol=arguments.protocol,
        reader=arguments.reader,
        second_masks=second,
        seed=arguments.seed,
        run=run_settings(arguments, arguments.output),
    )
    return print_findings(findings, arguments.output)


def _folds(text: str) -> int | str:
    if text in ("leave-one-out", "loo"):
        return "leave-one-out"
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number of folds nor leave-one-out")
    return int(text)


def _recipe(arguments: argparse.Namespace) -> StudyRecipe:
    recipe = read_recipe(arguments.recipe)
    given = {name: getattr(arguments, name) for name in ("folds", "repeats", "site", "min_icc")}
    lists = {"clinical": arguments.clinical_columns, "columns": arguments.columns, "exclude": arguments.exclude}
    given |= {name: split_names(words) for name, words in lists.items() if words is not None}
    changes = {name: getattr(arguments, name) for name in _FEATURE_OPTIONS}
    features = choose_settings(arguments.params or recipe.image.features, **changes)
    image = replace(recipe.image, features=features, mode=arguments.mode or recipe.image.mode)
    return replace(recipe, image=image, **{name: value for name, value in given.items() if value is not None})
