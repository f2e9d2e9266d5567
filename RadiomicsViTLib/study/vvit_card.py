"""The card of a trained vViT: the recipe's words, with the figures that validation gave."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..arrays import Bools, Floats
from ..cohort.outcomes import FEWEST_PATIENTS, Outcomes
from ..prediction.card import WITHOUT_CLINICAL, Card, Figure
from ..stats.bootstrap import bootstrap
from ..stats.metrics import auc
from ..vvit.tokens import group_columns
from .evaluation import Evaluation, card_figure, evaluate_predictions
from .vvit_cohort import Cohort
from .vvit_recipe import TrainingRecipe
from .vvit_validation import LOGISTIC, MISSING_TOKENS, WITHOUT_SLICES, HeldOut
from .wording import cohort_sentence, size_notes

_TABLE, _IMAGES = "patients of the feature table", "patients with images"
_ONE_COHORT = "It has been cross-validated on one cohort, and tested on no other."


def write_card(
    cohort: Cohort,
    recipe: TrainingRecipe,
    held_out: HeldOut,
    evaluation: Evaluation,
    transfer: dict[str, Floats],
    seed: int,
) -> Card:
    """`transfer` has the probabilities, by variant, of a model that was trained on the feature table alone."""
    outcomes, card, everyone = cohort.outcomes, recipe.card, cohort.outcomes.known
    own = {"": held_out.predictions.probabilities, **held_out.variants}
    in_table = np.array([sample.in_table for sample in cohort.samples])
    sources = {_TABLE: in_table, _IMAGES: cohort.has_images} if in_table.any() else {}

    def figure(label: str, probabilities: Floats, among: Bools = everyone) -> Iterator[Figure]:
        return _auc_figure(label, outcomes, np.atleast_2d(probabilities), among, seed)

    figures = [card_figure("AUC, cross-validated by patient", evaluation.auc, int(everyone.sum()))]
    for name, probabilities in own.items():
        if name != WITHOUT_SLICES:
            figures += figure(f"AUC {name}", probabilities) if name else ()
            for source, among in sources.items():
                figures += figure(f"AUC {name}".strip() + f", {source}", probabilities, among)
    for name, probabilities in transfer.items():
        figures += figure(
            f"AUC {name}".strip() + ", trained on the table alone, other patients", probabilities, ~in_table
        )
    figures += _calibration(evaluation, "")
    if WITHOUT_CLINICAL in own:
        bare = replace(held_out.predictions, probabilities=own[WITHOUT_CLINICAL], slice_lesions=None)
        figures += _calibration(evaluate_predictions(bare, seed=seed), f" {WITHOUT_CLINICAL}")

    baselines, checks = list[Figure](), list[Figure]()
    for name, comparison in evaluation.comparisons.items():
        (checks if name == MISSING_TOKENS else baselines).append(card_figure(f"{name}, AUC", comparison.auc))
        for source, among in sources.items() if name != MISSING_TOKENS else ():
            baselines += figure(f"{name}, AUC, {source}", comparison.probabilities, among)
    baselines.append(
        card_figure("AUC of the vViT less that of logistic regression", evaluation.comparisons[LOGISTIC].difference)
    )

    checks.append(
        Figure(label="Share of held-out lesions flagged as out of domain", value=float(held_out.flagged.mean()))
    )
    if WITHOUT_SLICES in own:
        change = (own[""] - own[WITHOUT_SLICES])[:, cohort.has_images].mean()
        checks.append(Figure(label="Mean change in probability from having slice tokens at all", value=float(change)))
        checks.append(_source_figure(outcomes, own[""], cohort.has_images))
    for column in recipe.validation.subgroups:
        cells = np.array([sample.subgroups.get(column, "") for sample in cohort.samples])
        for value in sorted(set(cells) - {""}):
            checks += figure(f"AUC where {column} is {value}", own[""], cells == value)
    return replace(
        card,
        outcome=outcomes.description if card.outcome == Card.outcome else card.outcome,
        intended_input=card.intended_input or _intended_input(cohort),
        cohort=f"{cohort_sentence(outcomes)} {card.cohort}".strip(),
        method=f"{describe_method(cohort, recipe)} {card.method}".strip(),
        figures=tuple(figures),
        baselines=tuple(baselines),
        checks=tuple(checks),
        limits=(*(card.limits or [_ONE_COHORT]), *size_notes(outcomes)),
    )


def describe_method(cohort: Cohort, recipe: TrainingRecipe) -> str:
    """A paragraph for the card and for the report."""
    sizes, training, validation = recipe.architecture, recipe.training, recipe.validation
    networks = "A variable Vision Transformer" if training.members == 1 else f"An ensemble of {training.members} vViTs"
    repeats = "once" if validation.repeats == 1 else f"{validation.repeats} times"
    sentences = [
        f"{networks} (width {sizes.width}, depth {sizes.depth}, {sizes.heads} heads"
        f"{', with a ridge-penalised linear path' * sizes.linear_path}) on {len(cohort.columns)} inputs in "
        f"{len(group_columns(cohort.columns))} tokens, trained for {training.epochs} epochs.",
        "A lesion's probability is the mean over its slices and views.",
        "Each member leaves out a part of the patients, who then give the calibration and the threshold."
        * (training.members > 1),
        f"Validation: {validation.folds} folds by patient, run {repeats}, "
        "with every fitted step inside the fold; intervals are from a bootstrap over patients.",
    ]
    if validation.designs_tried:
        sentences.append(
            f"{validation.designs_tried} designs were compared on this same cohort before this one was kept, "
            "so the figures are somewhat optimistic."
        )
    return " ".join(filter(None, sentences))


def _intended_input(cohort: Cohort) -> str:
    recipe = cohort.recipe
    kind = f"{recipe.image.dimensions}D " if recipe.image and recipe.image.dimensions else ""
    views = f" Views: {', '.join(recipe.views)}." if recipe.views else ""
    return f"A {kind}image of the kind that the model was trained on, with an outline of the lesion.{views}"


def _calibration(evaluation: Evaluation, suffix: str) -> Iterator[Figure]:
    labels = {"calibration_slope": f"Calibration slope{suffix}", "brier": f"Brier score{suffix}"}
    if not suffix:
        labels |= {"brier_of_prevalence": "Brier score of the prevalence alone"}
    return (
        card_figure(label, each)
        for key, label in labels.items()
        if np.isfinite((each := evaluation.metrics[key]).value)
    )


def _auc_figure(label: str, outcomes: Outcomes, probabilities: Floats, among: Bools, seed: int) -> Iterator[Figure]:
    """One figure, or none if a class has too few patients, whom a figure would then describe too closely."""
    among = among & outcomes.known & ~np.isnan(probabilities).any(axis=0)
    if min(outcomes.take(among).patients_by_class()) >= FEWEST_PATIENTS:
        labels, weights = outcomes.labels[among], outcomes.weights[among]

        def statistics(counts: Floats) -> dict[str, Floats]:
            return {"auc": np.mean([auc(labels, scores[among], counts * weights) for scores in probabilities], axis=0)}

        yield card_figure(label, bootstrap(statistics, outcomes.patients[among], seed=seed)["auc"], int(among.sum()))


def _source_figure(outcomes: Outcomes, probabilities: Floats, has_images: Bools) -> Figure:
    """0.5 if, given the outcome, the probability says nothing of where a patient came from."""
    classes = [outcomes.labels == label for label in (0, 1)]
    aucs = [auc(has_images[own].astype(float), scores[own]) for own in classes for scores in probabilities]
    label = "AUC of the probability for telling the images from the table, among patients of equal outcome"
    return Figure(label=label, value=float(np.nan_to_num(np.nanmean(aucs), nan=0.5)))
