"""The whole module panel: it lays out the others, and is the only one that observes the scene."""

import contextlib
from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from RadiomicsViTLib.errors import RadiomicsViTError

from .. import state
from ..logic import RadiomicsViTLogic
from ..overlays import followVolumes
from ..volumes import Node
from .cohort import CohortPanel
from .features import FeaturesPanel
from .inputs import InputsPanel
from .predict import PredictPanel

SETTLE_MILLISECONDS = 300
_CHANGES = (
    vtk.vtkCommand.ModifiedEvent,
    slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentAdded,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkSegmentation.SegmentModified,
)


class ModulePanel:
    def __init__(self, logic: RadiomicsViTLogic, layout: Any) -> None:
        self.inputs = InputsPanel(logic)
        self.predict = PredictPanel(logic, self.inputs)
        self.features = FeaturesPanel(logic, self.inputs)
        self.cohort = CohortPanel(logic)
        self._panels = (self.inputs, self.predict, self.features, self.cohort)
        layout.addWidget(self.inputs.widget)
        self.tabs = qt.QTabWidget()
        for panel, title in ((self.predict, _("Predict")), (self.features, _("Features")), (self.cohort, _("Cohort"))):
            self.tabs.addTab(panel.widget, title)
        layout.addWidget(self.tabs, 1)

        self._refreshTimer = self._timer(0, self._refresh)
        self._settleTimer = self._timer(SETTLE_MILLISECONDS, self._settle)
        self.tabs.currentChanged.connect(self._changed)
        self._watched: dict[Node, list[int]] = {}
        scene = slicer.mrmlScene
        self._sceneTags = [
            scene.AddObserver(scene.EndBatchProcessEvent, self._changed),  # a scene was closed or opened
            scene.AddObserver(scene.NodeAboutToBeRemovedEvent, self._nodeAboutToBeRemoved),
        ]
        self._refresh()

    def enter(self) -> None:
        self.inputs.chooseObviousInputs()
        self._changed()

    def cleanup(self) -> None:
        for tag in self._sceneTags:
            slicer.mrmlScene.RemoveObserver(tag)
        self._sceneTags = []
        self._watch(set())
        self._refreshTimer.stop()
        self._settleTimer.stop()
        for panel in self._panels:
            panel.cleanup()

    def _timer(self, milliseconds: int, action: Any) -> Any:
        timer = qt.QTimer(self.tabs)
        timer.setSingleShot(True)
        timer.setInterval(milliseconds)
        timer.timeout.connect(action)
        return timer

    def _changed(self, *_arguments: object) -> None:
        """Events come in bursts, and in the middle of other work. Both timers wait for the end of that."""
        self._refreshTimer.start()
        self._settleTimer.start()

    def _refresh(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            return
        nodes = {state.parameterNode()}
        with contextlib.suppress(RadiomicsViTError):  # the panels say what is wrong with the scene
            nodes.update(node for case in state.readCases() for node in (case.volumeNode, case.maskNode) if node)
        self._watch(nodes)
        followVolumes()
        for panel in self._panels:
            panel.refresh()

    def _settle(self) -> None:
        if not slicer.mrmlScene.IsBatchProcessing():
            with contextlib.suppress(RadiomicsViTError):
                for panel in self._panels:
                    panel.settle()

    def _watch(self, nodes: set[Node]) -> None:
        for node in self._watched.keys() - nodes:
            for tag in self._watched.pop(node):
                node.RemoveObserver(tag)
        for node in nodes - self._watched.keys():
            self._watched[node] = [node.AddObserver(event, self._changed) for event in _CHANGES]

    @vtk.calldata_type(vtk.VTK_OBJECT)  # type: ignore[untyped-decorator]
    def _nodeAboutToBeRemoved(self, _scene: Any, _event: str, node: Node) -> None:
        if node in self._watched:
            self._watch(self._watched.keys() - {node})
            self._changed()
