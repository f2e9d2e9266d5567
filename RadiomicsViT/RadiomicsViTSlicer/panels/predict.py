"""The Predict tab."""

from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from RadiomicsViTLib.errors import RadiomicsViTError
from RadiomicsViTLib.prediction.model import Model
from RadiomicsViTLib.prediction.model_file import SUFFIX, bundled_models
from RadiomicsViTLib.prediction.result import OUT_OF_DOMAIN

from .. import predicting, state
from ..case import attempt
from ..logic import RadiomicsViTLogic
from ..predicting import PredictSettings
from ..prediction_results import EXPLANATION_COLUMNS, SLICE_COLUMNS, PredictionRecord, Verdict, hasSlicesOf
from ..tables import readRows, showTable
from .controls import changeSignal, openInBrowser, say, setCells, setChoices, setValue, valueOf
from .inputs import InputsPanel
from .model_fields import ClinicalFields, ViewFields
from .panel import Panel


class PredictPanel(Panel):
    def __init__(self, logic: RadiomicsViTLogic, inputs: InputsPanel) -> None:
        super().__init__(logic)
        ui = self.ui
        self._inputs = inputs
        self._shownTables: object = None
        self.clinical, self._views = ClinicalFields(self), ViewFields(self)
        self.bind(PredictSettings, explain=ui.explainCheckBox, live=ui.liveCheckBox)
        self.on(changeSignal(ui.modelBox), self._chooseModel)
        self.on(ui.browseModelButton.clicked, self._browseModel)
        self.on(ui.cardCheckBox.toggled, self.refresh)
        self.on(ui.applyButton.clicked, lambda: self.withPackages(self._apply))
        self.on(ui.sliceTable.itemSelectionChanged, self._showChosenSlice)
        self.on(ui.featuresButton.clicked, lambda: showTable(state.result("model inputs")))
        self.on(ui.exportButton.clicked, self._export)
        self.on(ui.reportButton.clicked, self._report)

    def show(self) -> None:
        ui, settings = self.ui, state.read(PredictSettings)
        models = (*bundled_models(), *settings.modelFiles, settings.model)
        setChoices(ui.modelBox, {model: Path(model).name for model in models})
        setValue(ui.modelBox, settings.model)
        opened = attempt(predicting.openModel, settings.model)
        self._showModel(opened if isinstance(opened, Model) else None, settings)
        recipe = attempt(lambda: opened.image_recipe) if isinstance(opened, Model) else opened
        blocker = str(recipe) if isinstance(recipe, RadiomicsViTError) else self._inputs.blocker
        if not blocker and self._inputs.several and not state.readCases()[0].combine:
            blocker = _("Several segments are ticked. Choose whether to merge them, or take each in turn.")
        say(ui.blockerLabel, blocker)
        ui.applyButton.enabled = not blocker
        self._showResult(state.read(PredictionRecord))

    def settle(self) -> None:
        wanted = predicting.isStale() or not state.read(PredictionRecord).fingerprint
        if wanted and state.read(PredictSettings).live and self.ui.applyButton.enabled:
            with self.reporting():
                again = hasSlicesOf(state.readCases()[0])
                predicting.run()
                if not again:  # later runs leave the views where the user is drawing
                    self.logic.showResults()

    def cleanup(self) -> None:
        self._views.cleanup()

    def _showModel(self, model: Model | None, settings: PredictSettings) -> None:
        ui, summary, card = self.ui, [], ""
        if model:
            summary.append(_("Predicts: the probability of {outcome}.").format(outcome=model.card.outcome))
            if model.card.intended_input:
                summary.append(_("Expects: {input}").format(input=model.card.intended_input))
            summary.append(model.card.performance)
            card = "\n\n".join("\n".join([name.upper(), *text]) for name, text in model.card.sections().items())
        say(ui.modelSummaryLabel, summary)
        if ui.cardText.plainText != card:
            ui.cardText.plainText = card
        ui.cardText.visible = ui.cardCheckBox.checked
        self.clinical.show(model.clinical if model else (), settings.clinical)
        self._views.show(model.recipe if model else None)

    def _showResult(self, record: PredictionRecord) -> None:
        ui, verdicts = self.ui, record.verdicts

        def named(verdict: Verdict, text: str) -> str:
            return f"{verdict.name}: {text}" if len(verdicts) > 1 else text

        def headline(verdict: Verdict) -> str:
            if verdict.error:
                return _("No result.")
            return _("Unreliable: {sentence}").format(sentence=verdict.sentence) if verdict.unlike else verdict.sentence

        ui.resultArea.visible = bool(verdicts)
        say(ui.staleLabel, _("Out of date: the inputs have changed since this result.") if record.stale else "")
        reasons = [named(verdict, reason) for verdict in verdicts for reason in verdict.unlike]
        say(ui.unlikeLabel, [OUT_OF_DOMAIN, *reasons] if reasons else "")
        say(ui.headlineLabel, (named(verdict, headline(verdict)) for verdict in verdicts))
        ui.headlineLabel.enabled = not record.stale
        errors = [named(verdict, verdict.error) for verdict in verdicts if verdict.error]
        say(ui.detailsLabel, [*errors, *(named(verdict, line) for verdict in verdicts for line in verdict.details)])
        for button in (ui.exportButton, ui.reportButton):
            button.enabled = not record.stale and bool(record.centres)
        ui.featuresButton.enabled = bool(record.centres) and state.result("model inputs") is not None
        self._showTables(record)

    def _showTables(self, record: PredictionRecord) -> None:
        slices, explanation = state.result("slices"), state.result("explanation")
        stamp = [node and node.GetTable().GetMTime() for node in (slices, explanation)]
        if stamp == self._shownTables:  # filling them again would lose the user's row
            return
        self._shownTables = stamp
        header = (_("Segment"), _("Slice"), _("Position (mm)"), _("Pixels"), _("Probability"))
        rows = [(n, str(i), f"{x:.1f}", str(size), f"{p:.1%}") for n, i, x, size, p in readRows(slices, SLICE_COLUMNS)]
        setCells(self.ui.sliceTable, header, rows)
        pushes = [(name, token, f"{push:+.1f}") for name, token, push in readRows(explanation, EXPLANATION_COLUMNS)]
        setCells(self.ui.explanationTable, (_("Segment"), _("Input"), _("Push (percentage points)")), pushes)
        self.ui.explanationTable.setColumnHidden(0, len(record.verdicts) == 1)

    def _chooseModel(self) -> None:
        try:
            predicting.chooseModel(valueOf(self.ui.modelBox))
        finally:
            self.refresh()  # if its file has gone, the box goes back to the model that is in force

    def _browseModel(self) -> None:
        if file := qt.QFileDialog.getOpenFileName(self.widget, _("Open a model"), "", f"RadiomicsViT (*{SUFFIX})"):
            predicting.chooseModel(file)

    def _apply(self) -> None:
        predicting.run()
        self.logic.showResults()

    def _showChosenSlice(self) -> None:
        if (row := self.ui.sliceTable.currentRow()) >= 0:
            self.logic.showSlice(row)

    def _export(self) -> None:
        if file := qt.QFileDialog.getSaveFileName(self.widget, _("Export the result"), "prediction.csv", "CSV (*.csv)"):
            self.logic.exportPrediction(file)

    def _report(self) -> None:
        if file := qt.QFileDialog.getSaveFileName(self.widget, _("Save a case report"), "case.html", "HTML (*.html)"):
            with slicer.util.WaitCursor():
                files = self.logic.saveCaseReport(file)
            for written in files:
                openInBrowser(written)
