"""Predictions as result nodes: tables, a plot and an overlay, and the words that the panel shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slicer.i18n import tr as _

from RadiomicsViTLib.errors import RadiomicsViTError
from RadiomicsViTLib.features.table import stack_tables
from RadiomicsViTLib.prediction.result import Prediction

from . import state
from .case import Case
from .chart import Curve, setChart, showChart
from .overlays import jumpTo, setLegend, setOverlay, showOverlay, volumeUnder
from .slices import FAINTEST, PlacedSlices, overlayImage, placeSlices
from .tables import featureColumns, setColumns, setRows
from .volumes import scanGrid

Outcomes = Mapping[str, Prediction | RadiomicsViTError]
SLICE_COLUMNS = ("Segment", "Slice", "Position (mm)", "Pixels", "Probability")
EXPLANATION_COLUMNS = ("Segment", "Input", "Push (percentage points)")


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What became of one region: a `sentence` or an `error`. `unlike` says how it differs from the training data."""

    name: str
    sentence: str = ""
    error: str = ""
    unlike: tuple[str, ...] = ()
    details: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class PredictionRecord:
    """The last run. `images` and `centres` say, for each row of the slice table, where the slice views must go."""

    fingerprint: str = ""
    stale: bool = False
    verdicts: tuple[Verdict, ...] = ()
    images: tuple[int, ...] = ()
    centres: tuple[tuple[float, float, float], ...] = ()


def writeResults(outcomes: Outcomes, cases: Sequence[Case], fingerprint: str) -> None:
    """Replace what the result nodes hold."""
    predictions = {name: each for name, each in outcomes.items() if isinstance(each, Prediction)}
    placed = [(name, part) for name, each in predictions.items() for part in placeSlices(each, cases)]
    curves = [_curve(name, predictions[name], part, cases) for name, part in placed]
    rows = [
        (curve.name, predictions[name].slice_indices[row], position, predictions[name].slice_pixels[row], probability)
        for (name, part), curve in zip(placed, curves, strict=True)
        for row, position, probability in zip(part.rows, curve.positions, curve.probabilities, strict=True)
    ]
    with state.batch():
        setRows(state.ensureResult("slices", "vtkMRMLTableNode"), SLICE_COLUMNS, rows)
        _writeInputs(predictions)
        _writeExplanation(predictions)
        setChart(curves)
        for image, case in enumerate(cases):
            painted = overlayImage([part for _name, part in placed if part.image == image], scanGrid(case.volumeNode))
            overlay = state.ensureResult("probability", "vtkMRMLScalarVolumeNode", image)
            setOverlay(overlay, painted, case.volumeNode, (0, 1), FAINTEST / 2)
        state.dropResults("probability", len(cases))
        record = PredictionRecord(
            fingerprint=fingerprint,
            verdicts=tuple(_verdict(name, outcome) for name, outcome in outcomes.items()),
            images=tuple(part.image for _name, part in placed for _row in part.rows),
            centres=tuple(tuple(centre) for _name, part in placed for centre in part.centres.tolist()),
        )
        label(record)


def label(record: PredictionRecord) -> None:
    """Store `record`, and make the nodes say if it is stale or untrustworthy: they are seen without the panel."""
    state.write(record)
    cautions = [_("Out of date")] * record.stale
    if any(verdict.unlike for verdict in record.verdicts):
        cautions.append(_("Unreliable"))
    for overlay in state.results("probability").values():
        setLegend(overlay, [*cautions, _("Probability")])
    if chart := state.result("plot"):
        sentences = [verdict.sentence for verdict in record.verdicts if verdict.sentence]
        chart.SetTitle(": ".join([*cautions, sentences[0] if len(sentences) == 1 else _("Probability by slice")]))
    state.markStale(("slices", "model inputs", "explanation", "probability", "plot"), record.stale)


def showResults() -> None:
    """Show the plot and the overlay, at the middle of the first lesion."""
    if curve := state.result("plot points"):
        if curve.GetNumberOfRows() > 1:  # the one point of a picture is not worth a change of layout
            showChart()
        showSlice(curve.GetNumberOfRows() // 2)


def hasSlicesOf(case: Case) -> bool:
    """Whether the last run gave an overlay for this case's volume."""
    overlay = state.result("probability")
    return bool(overlay and state.read(PredictionRecord).centres) and volumeUnder(overlay) is case.volumeNode


def showSlice(row: int) -> None:
    """Move the slice views to a row of the slice table."""
    record, cases = state.read(PredictionRecord), state.readCases()
    if not 0 <= row < len(record.centres):
        raise RadiomicsViTError(_("The slice table has no row {row}.").format(row=row))
    image = record.images[row]
    if overlay := state.result("probability", image):
        showOverlay(overlay, cases[image].maskNode if image < len(cases) else None)
        jumpTo(overlay, record.centres[row])


def _curve(name: str, prediction: Prediction, part: PlacedSlices, cases: Sequence[Case]) -> Curve:
    if len(cases) > 1:
        name = f"{name} ({cases[part.image].view or cases[part.image].volumeNode.GetName()})"
    return Curve(name, part.axis, part.positions, prediction.slice_probabilities[part.rows], prediction.probability)


def _writeInputs(predictions: Mapping[str, Prediction]) -> None:
    tables = [prediction.features for prediction in predictions.values()]
    columns = featureColumns(stack_tables(tables)) if tables else [("label", [])]
    setColumns(state.ensureResult("model inputs", "vtkMRMLTableNode"), columns)


def _writeExplanation(predictions: Mapping[str, Prediction]) -> None:
    rows = [
        (name, token, 100 * push)
        for name, prediction in predictions.items()
        if prediction.explanation
        for token, push in prediction.explanation.contributions.items()
    ]
    if rows:
        setRows(state.ensureResult("explanation", "vtkMRMLTableNode"), EXPLANATION_COLUMNS, rows)
    else:
        state.dropResults("explanation")


def _verdict(name: str, outcome: Prediction | RadiomicsViTError) -> Verdict:
    if isinstance(outcome, RadiomicsViTError):
        return Verdict(name=name, error=str(outcome))
    details = [_("Uncertainty range: {range}.").format(range=outcome.range_text)] if outcome.range_text else []
    details += [warning for warning in outcome.warnings if warning not in outcome.out_of_domain]
    if explanation := outcome.explanation:
        baseline = _("With all inputs hidden, the model says {baseline:.0%}. The pushes below lead from there.")
        details.append(baseline.format(baseline=explanation.baseline))
        if standouts := ", ".join(f"{each.name} ({each.z:+.1f} SD)" for each in explanation.standouts):
            details.append(_("Stands out from the training lesions: {features}.").format(features=standouts))
    return Verdict(name=name, sentence=outcome.sentence, unlike=outcome.out_of_domain, details=tuple(details))
