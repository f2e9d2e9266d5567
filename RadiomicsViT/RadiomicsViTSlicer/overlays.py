"""Values drawn in colour over a volume, with a legend."""

from collections.abc import Sequence

import numpy as np
import slicer

from RadiomicsViTLib.imaging.image import Image

from . import state
from .volumes import Node, parentTransform, setImage

# Points on viridis, whose order survives colour blindness. Slicer's own table comes from a file that may be missing.
_COLOURS = ("440154", "472d7b", "3b528b", "2c728e", "21918c", "28ae80", "5ec962", "addc30", "fde725")
_OPACITY = 0.6
_LEGEND_SIZE, _LEGEND_POSITION = (0.09, 0.4), (0.98, 0.1)  # in parts of the view; the lettering grows with the size
_UNDER = "RadiomicsViT.Volume"


def setOverlay(overlayNode: Node, image: Image, volumeNode: Node, scale: tuple[float, float], lowest: float) -> None:
    """Fill an overlay for `volumeNode`. The colours span `scale`, and values below `lowest` are transparent."""
    setImage(overlayNode, image)
    overlayNode.SetNodeReferenceID(_UNDER, volumeNode.GetID())
    followVolumes()
    overlayNode.CreateDefaultDisplayNodes()
    display = overlayNode.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetAndObserveColorNodeID(_colourTable().GetID())
        display.SetAutoWindowLevel(False)
        display.SetWindowLevelMinMax(*scale)
        display.SetThreshold(lowest, scale[1] + (scale[1] - scale[0]))
        display.SetApplyThreshold(True)
        display.SetInterpolate(False)  # blending with the background would draw a false rim of low values


def volumeUnder(overlayNode: Node) -> Node:
    """The node that an overlay was made for, or None if that has been deleted."""
    return overlayNode.GetNodeReference(_UNDER)


def followVolumes() -> None:
    """Put each overlay under the transform of its volume, which the user may have changed since."""
    for overlayNode in (*state.results("probability").values(), *state.results("feature map").values()):
        if volumeNode := volumeUnder(overlayNode):
            transform = parentTransform(volumeNode)
            overlayNode.SetAndObserveTransformNodeID(transform.GetID() if transform else None)


def setLegend(overlayNode: Node, titleLines: Sequence[str]) -> None:
    """Give an overlay its legend. A scene that the Colors module does not serve can have none."""
    if not slicer.mrmlScene.IsNodeClassRegistered("vtkMRMLColorLegendDisplayNode"):
        return
    if (legend := slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(overlayNode)) is None:
        legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(overlayNode)
        with slicer.util.NodeModify(legend):
            legend.SetLabelFormat("%.3g")
            legend.SetSize(*_LEGEND_SIZE)
            legend.SetPosition(*_LEGEND_POSITION)
    legend.SetTitleText("\n".join(titleLines))


def showOverlay(overlayNode: Node, maskNode: Node) -> None:
    """Put the overlay over its volume in the slice views, and draw the mask as an outline so that it tints nothing."""
    followVolumes()
    if (volumeNode := volumeUnder(overlayNode)) and volumeNode.IsA("vtkMRMLVolumeNode"):
        slicer.util.setSliceViewerLayers(background=volumeNode)
    slicer.util.setSliceViewerLayers(foreground=overlayNode, foregroundOpacity=_OPACITY)
    if maskNode and maskNode.IsA("vtkMRMLSegmentationNode") and maskNode.GetDisplayNode():
        maskNode.GetDisplayNode().SetVisibility2DFill(False)
    elif maskNode:
        for sliceNode in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
            sliceNode.SetUseLabelOutline(True)


def jumpTo(node: Node, point: tuple[float, ...]) -> None:
    """Move the slice views to `point`, which is in the RAS frame of `node`."""
    node.TransformPointToWorld(point, world := [0.0, 0.0, 0.0])
    for sliceNode in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        sliceNode.JumpSliceByOffsetting(*world)


def _colourTable() -> Node:
    node = state.ensureResult("colours", "vtkMRMLColorTableNode")
    # A scene that was saved without the table's file opens with as many colours, all black and unnamed.
    if node.GetNumberOfColors() != 256 or node.GetColorName(255) != "255":
        anchors = np.linspace(0, 255, len(_COLOURS))
        channels = [
            np.interp(range(256), anchors, channel) / 255 for channel in zip(*map(bytes.fromhex, _COLOURS), strict=True)
        ]
        with slicer.util.NodeModify(node):
            node.SetTypeToUser()
            node.SetNumberOfColors(256)
            for index, colour in enumerate(zip(*channels, strict=True)):
                node.SetColor(index, str(index), *colour)
    return node
