"""All that a report shows. `study`, `train` and `evaluate` each fill in what they have."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ..arrays import Array, Floats
from ..cohort.versions import versions
from ..prediction.model import Model
from .evaluation import Evaluation

Columns = dict[str, Any]
"""A table, as a sequence of equal length under each heading."""


@dataclass(frozen=True)
class LeftOut:
    """A lesion or an image that was not used. The report counts each `reason`; ids and `detail` go to a CSV."""

    patient: str
    lesion: str
    reason: str
    detail: str = ""


@dataclass(frozen=True, eq=False)
class FeatureSummary:
    """Each feature alone. `values` (cases, features) and `labels` have one case for each patient and class."""

    table: Columns
    values: Floats
    labels: Array
    weights: Floats


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Findings:
    """The result of a run.

    Attributes:
        evaluation: the sound figures.
        methods: a paragraph fit for a paper.
        settings: plain data.
        inputs: the columns that were used, and `unused` those that were not, each with the reason.
        notes: what the reader should know before trusting the figures.
        paper: the figures under the papers' protocol, which `paper_method` describes.
        features: per-feature statistics.
        tables: by file name: "pipelines", "selection", "paper_protocol" and any other.
        saved: the figures of the procedure that gave `model`.
        extra: more plain data for results.json.
        failures: a line for each case of a cohort that could not be run.
    """

    command: Literal["study", "train", "evaluate"]
    title: str
    evaluation: Evaluation
    methods: str
    settings: Mapping[str, Any]
    seed: int
    inputs: Sequence[str] = ()
    unused: Mapping[str, str] = field(default_factory=dict)
    left_out: Sequence[LeftOut] = ()
    notes: Sequence[str] = ()
    paper: Evaluation | None = None
    paper_method: str = "Slices were split into folds without regard to the patient, and each slice was scored."
    features: FeatureSummary | None = None
    tables: Mapping[str, Columns] = field(default_factory=dict)
    model: Model | None = None
    saved: Evaluation | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)
    failures: Sequence[str] = ()

    @property
    def auc(self) -> float:
        return float(self.evaluation.auc.value)

    @property
    def auc_ci(self) -> tuple[float, float]:
        return float(self.evaluation.auc.low), float(self.evaluation.auc.high)

    def summary(self) -> dict[str, Any]:
        """What results.json holds: no patient's id or value."""
        results = self.evaluation.summary()
        results["protocol"] = "paper" if self.paper else "external" if self.command == "evaluate" else "sound"
        if self.paper:
            paper = self.paper.summary()
            results |= {"paper_auc": paper["auc"], "inflation": paper["auc"] - self.auc}
            results["paper_metrics"] = {name: figure["value"] for name, figure in paper["metrics"].items()}
        return results | {
            **self.extra,
            "command": self.command,
            "left_out": dict(Counter(each.reason for each in self.left_out)),
            "notes": list(self.notes),
            "methods": self.methods,
            "seed": self.seed,
            "settings": dict(self.settings),
            "versions": versions("scikit-learn", "imbalanced-learn", "pandas", "torch"),
            "features_used": list(self.inputs),
            "columns_not_used": dict(self.unused),
        }

    def __repr__(self) -> str:
        return f"<Findings: AUC {self.evaluation.auc:.3f}>"
