"""A stand-in for qMRMLNodeComboBox, the one widget of Slicer's own that the module uses."""

import slicer
import vtk
from PySide6 import QtCore, QtWidgets


def _stored(kind, name):
    return QtCore.Property(kind, lambda self: self.settings[name], lambda self, new: self.settings.update({name: new}))


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """Lists the scene's nodes. Like the real one, it moves on to a neighbour when its node is deleted."""

    # Python sees only the slots and invokable methods of the real class.
    PYTHON_API = ("currentNode", "setCurrentNode", "setMRMLScene", "nodeActivated")
    SIGNATURES = ("nodeActivated(vtkMRMLNode*)",)

    nodeActivated = QtCore.Signal(object)
    nodeTypes = _stored("QStringList", "nodeTypes")
    showChildNodeTypes = _stored(bool, "showChildNodeTypes")
    noneEnabled = _stored(bool, "noneEnabled")
    addEnabled = _stored(bool, "addEnabled")
    removeEnabled = _stored(bool, "removeEnabled")

    def __init__(self, parent=None):
        super().__init__(parent)
        self.settings = {
            "nodeTypes": [],
            "showChildNodeTypes": True,
            "noneEnabled": False,
            "addEnabled": True,
            "removeEnabled": True,
        }
        self.scene, self.tags = None, []
        self.box = QtWidgets.QComboBox()
        QtWidgets.QHBoxLayout(self).addWidget(self.box)
        self.layout().setContentsMargins(0, 0, 0, 0)
        self.box.activated.connect(lambda: self.nodeActivated.emit(self.currentNode()))

    def setMRMLScene(self, scene):
        for tag in self.tags:
            self.scene.RemoveObserver(tag)
        self.scene, self.tags = scene, []
        self.box.clear()
        if scene is None:
            return
        if self.settings["noneEnabled"]:
            self.box.addItem("None", None)
        for node in scene.GetNodes():
            self._add(node)

        @vtk.calldata_type(vtk.VTK_OBJECT)
        def added(caller, event, node):
            self._add(node)

        @vtk.calldata_type(vtk.VTK_OBJECT)
        def removed(caller, event, node):
            self.box.removeItem(self.box.findData(node.GetID()))

        # The priorities are those of qMRMLSceneModel.
        self.tags = [
            scene.AddObserver(slicer.vtkMRMLScene.NodeAddedEvent, added, 10.0),
            scene.AddObserver(slicer.vtkMRMLScene.NodeAboutToBeRemovedEvent, removed, -10.0),
        ]

    def currentNode(self):
        return self.scene.GetNodeByID(self.box.currentData()) if self.scene and self.box.currentData() else None

    def setCurrentNode(self, node):
        before, index = self.box.currentIndex(), self.box.findData(node.GetID()) if node else -1
        self.box.setCurrentIndex(max(index, 0))
        if index not in (-1, before):  # the real one gets there by a key press, so it looks like the user's choice
            self.box.activated.emit(index)

    def _add(self, node):
        matches = node.IsA if self.settings["showChildNodeTypes"] else node.GetClassName().__eq__
        if not node.GetHideFromEditors() and any(map(matches, self.settings["nodeTypes"])):
            self.box.addItem(node.GetName(), node.GetID())
