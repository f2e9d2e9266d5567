"""Which topics of the reporting guidelines TRIPOD+AI and CLEAR a run covers, and which only its authors can."""

from ..study.findings import Findings

_FOR_AUTHORS = (
    "The clinical question, and how the model would be used",
    "Where and when patients were recruited, and by which criteria",
    "How the outcome was established, and whether blind to the images",
    "Scanners and acquisition; who outlined the lesions, and how",
    "Why this number of patients is enough",
    "Performance in demographic subgroups",
    "Ethics, registration, funding, and access to the data",
)


def topics(findings: Findings) -> tuple[list[str], list[str]]:
    """The topics that the report covers, and those left to the authors."""
    external = findings.command == "evaluate"
    covered = {
        "Numbers of patients, lesions and outcomes, with the reasons for leaving any out": True,
        "The outcome, its positive class and any time horizon": True,
        "The predictors that were used": bool(findings.inputs),
        "How images were prepared and measured": bool(findings.extra.get("from_images", findings.command == "train")),
        "Agreement of the features between outlines": bool(findings.features and "icc" in findings.features.table),
        "Missing values, scaling, class imbalance and feature selection": not external,
        "The kind of model, its settings and how it was chosen": not external,
        "Internal validation, with patients kept apart between training and test": not external,
        "Validation on a separate cohort": external,
        "Discrimination and calibration, with their uncertainty": True,
        "The threshold, and the rates at it": True,
        "Clinical usefulness, as a decision curve": True,
        "Comparison with simpler models": bool(findings.evaluation.comparisons),
        "Software versions, settings and seed": True,
        "The model, in a form that others can run": findings.model is not None or findings.command != "study",
    }
    open_topics = [topic for topic, done in covered.items() if not done]
    return [topic for topic, done in covered.items() if done], [*open_topics, *_FOR_AUTHORS]
