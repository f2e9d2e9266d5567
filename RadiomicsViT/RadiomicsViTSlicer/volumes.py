"""Volume nodes as the library's scans, and its images as volume nodes.

Slicer is RAS and the library is LPS. Everything is measured in the volume's own frame, before its parent transforms,
so the numbers are those of the command line on the volume's file.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import vtk_to_numpy

from RadiomicsViTLib.arrays import Array, Floats
from RadiomicsViTLib.errors import RadiomicsViTError
from RadiomicsViTLib.imaging.geometry import Geometry
from RadiomicsViTLib.imaging.image import Image
from RadiomicsViTLib.imaging.itk_files import ending
from RadiomicsViTLib.imaging.orientation import Turn
from RadiomicsViTLib.imaging.pictures import PICTURE_ENDINGS, grey_values
from RadiomicsViTLib.imaging.scan import Scan

from .volume_files import isLeftHanded, leftHandedShape, sourceFile

Node = Any  # a vtkMRMLNode; Slicer has no annotations
RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])  # and back
# What a node's file has told us is kept in its attributes, since a saved scene rewrites the file as Slicer holds it.
_PICTURE, _REVERSED = "RadiomicsViT.Picture", "RadiomicsViT.Reversed"
_REVERSAL = Turn(flips=(True, False, False))


def voxels(imageData: Any) -> Array:
    """A (z, y, x, components) view of a vtkImageData."""
    return vtk_to_numpy(imageData.GetPointData().GetScalars()).reshape(*imageData.GetDimensions()[::-1], -1)


def hasVoxels(imageData: Any) -> bool:
    return bool(imageData and imageData.GetNumberOfPoints() and imageData.GetPointData().GetScalars())


def gridOf(imageData: Any, getIJKToRAS: Any) -> Geometry:
    """The grid of a vtkImageData, whose extent may start anywhere. `getIJKToRAS` fills a vtkMatrix4x4."""
    getIJKToRAS(matrix := vtk.vtkMatrix4x4())
    affine = RAS_TO_LPS @ slicer.util.arrayFromVTKMatrix(matrix)
    affine[:, 3] = affine @ (*imageData.GetExtent()[::2], 1)
    return Geometry.from_affine(imageData.GetDimensions()[::-1], affine)


def volumeGrid(volumeNode: Node) -> Geometry:
    """The grid of a volume node, or of the first frame of a sequence, as Slicer shows it."""
    node = volumeNode.GetNthDataNode(0) if volumeNode.IsA("vtkMRMLSequenceNode") else volumeNode
    if not (node and node.IsA("vtkMRMLVolumeNode") and hasVoxels(node.GetImageData())):
        raise RadiomicsViTError(_("{name} holds no image. Choose a loaded volume.").format(name=volumeNode.GetName()))
    return gridOf(node.GetImageData(), node.GetIJKToRASMatrix)


def scanGrid(volumeNode: Node) -> Geometry:
    """`volumeGrid` with the slices in the order of the node's file, which is how they are numbered."""
    return _toFileOrder(volumeNode).geometry(volumeGrid(volumeNode))


def parentTransform(node: Node) -> Node:
    """The transform node that places `node`, or None. A sequence has none."""
    return node.GetParentTransformNode() if node.IsA("vtkMRMLTransformableNode") else None


def isPicture(volumeNode: Node) -> bool:
    """Whether the node is one slice with no true pixel size. Slicer gives it 1 mm, or its dots per inch."""
    grid = volumeGrid(volumeNode)
    if grid.shape[0] > 1:
        return False
    if ending(sourceFile(volumeNode)) in PICTURE_ENDINGS:
        volumeNode.SetAttribute(_PICTURE, "true")
    return bool(volumeNode.GetAttribute(_PICTURE)) or (grid.spacing == (1, 1, 1) and not any(grid.origin))


def toScanSpace(volumeNode: Node) -> Floats:
    """The 4 x 4 matrix from the node's LPS frame to that of its scan. A picture is measured in pixels."""
    return np.linalg.inv(volumeGrid(volumeNode).affine) if isPicture(volumeNode) else np.eye(4)


def sequenceOf(volumeNode: Node) -> Node:
    """The sequence that the node is, or shows one frame of, or None."""
    if volumeNode.IsA("vtkMRMLSequenceNode"):
        return volumeNode
    browsers = slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode")
    return next((sequence for browser in browsers if (sequence := browser.GetSequenceNode(volumeNode))), None)


def isSeries(volumeNode: Node) -> bool:
    """Whether the node has frames to choose from."""
    return sequenceOf(volumeNode) is not None or (_components(volumeNode) > 1 and not _isColour(volumeNode))


def openVolume(volumeNode: Node, *, allFrames: bool = False) -> Scan:
    """The node's voxels, without a copy. The frame of a sequence that Slicer shows stands alone, unless `allFrames`."""
    name, grid, sequence = volumeNode.GetName(), scanGrid(volumeNode), sequenceOf(volumeNode)
    geometry = Geometry(grid.shape, spacing_known=False) if isPicture(volumeNode) else grid
    notes = _transformNotes(volumeNode) + _stackNotes(volumeNode)
    if sequence is not None and (allFrames or sequence is volumeNode):
        return replace(_openSequence(sequence, geometry), notes=notes)
    if sequence is not None:
        notes += (_("The image is the frame of {name} that Slicer shows.").format(name=sequence.GetName()),)
    frames, colourNotes = _frames(volumeNode)
    if _toFileOrder(volumeNode) is _REVERSAL:
        frames = frames[:, ::-1]
    return Scan.of_frames(name, frames, geometry, notes + colourNotes)


def setImage(volumeNode: Node, image: Image) -> None:
    """Copy `image` into a volume node. A left-handed one is reversed, as Slicer reverses the files that it loads."""
    if isLeftHanded(image.geometry):
        image = _REVERSAL.image(image)
    volumeNode.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(RAS_TO_LPS @ image.geometry.affine))
    wide = image.array.dtype.kind in "iu" and image.array.itemsize == 8  # Slicer's volumes have no 64-bit integers
    slicer.util.updateVolumeFromArray(volumeNode, image.array.astype(np.float64) if wide else image.array)


def addVolume(image: Image, name: str) -> Node:
    """A new scalar volume node that holds `image`."""
    volumeNode = slicer.mrmlScene.AddNewNodeByClass(
        "vtkMRMLScalarVolumeNode", slicer.mrmlScene.GenerateUniqueName(name)
    )
    setImage(volumeNode, image)
    if not image.geometry.spacing_known:
        volumeNode.SetAttribute(_PICTURE, "true")
    if isLeftHanded(image.geometry):
        volumeNode.SetAttribute(_REVERSED, "true")
    volumeNode.CreateDefaultDisplayNodes()
    return volumeNode


def _toFileOrder(volumeNode: Node) -> Turn:
    """Slicer reverses the slices of a left-handed volume as it loads it. This turn undoes that."""
    if sequenceOf(volumeNode) is not None:
        return Turn()
    grid = volumeGrid(volumeNode)
    if not isLeftHanded(grid) and leftHandedShape(sourceFile(volumeNode)) == grid.shape:
        volumeNode.SetAttribute(_REVERSED, "true")
    return _REVERSAL if volumeNode.GetAttribute(_REVERSED) else Turn()


def _components(volumeNode: Node) -> int:
    return volumeNode.GetImageData().GetNumberOfScalarComponents()


def _isColour(volumeNode: Node) -> bool:
    eightBit = volumeNode.GetImageData().GetScalarType() == vtk.VTK_UNSIGNED_CHAR
    threeOrFour = volumeNode.IsA("vtkMRMLVectorVolumeNode") and _components(volumeNode) in (3, 4)
    return threeOrFour and (eightBit or volumeGrid(volumeNode).is_2d)


def _frames(volumeNode: Node) -> tuple[Array, tuple[str, ...]]:
    """(frames, z, y, x) and notes. The components of a multi-volume are frames; those of a colour image are not."""
    array = voxels(volumeNode.GetImageData())
    return grey_values(array[None]) if _isColour(volumeNode) else (np.moveaxis(array, -1, 0), ())


def _openSequence(sequence: Node, geometry: Geometry) -> Scan:
    first = volumeGrid(sequence)

    def slabs(frame: int, z: slice) -> Any:
        node = sequence.GetNthDataNode(frame)
        grid = volumeGrid(node)
        if grid.shape != first.shape or not np.allclose(grid.affine, first.affine, atol=1e-3):
            raise RadiomicsViTError(
                _(
                    "Frame {frame} of {name} is on another grid than frame 0. Show it, and leave the frame empty."
                ).format(frame=frame, name=sequence.GetName())
            )
        yield _frames(node)[0][0, z]

    indices = map(sequence.GetNthIndexValue, range(sequence.GetNumberOfDataNodes()))
    labels = tuple(f"{sequence.GetIndexName()} {index} {sequence.GetIndexUnit()}".strip() for index in indices)
    return Scan(sequence.GetName(), geometry, slabs, labels)


def _stackNotes(volumeNode: Node) -> tuple[str, ...]:
    """Unasked, Slicer loads 001.png together with 002.png and all that follow."""
    if isPicture(volumeNode) or ending(sourceFile(volumeNode)) not in PICTURE_ENDINGS:
        return ()
    return (
        _(
            "The volume is a stack of pictures, which state no true spacing. Check its spacing in the Volumes module, "
            "or load one picture alone with the option Single File."
        ),
    )


def _transformNotes(volumeNode: Node) -> tuple[str, ...]:
    if (transform := parentTransform(volumeNode)) is None:
        return ()
    if transform.IsTransformToWorldLinear():
        turn = slicer.util.arrayFromTransformMatrix(transform, toWorld=True)[:3, :3]
        if np.allclose(turn.T @ turn, np.eye(3), atol=1e-3) and (np.diag(turn) > 0.5**0.5).all():
            return ()  # a shift or a slight turn changes neither sizes nor which slices are axial
    return (
        _(
            "The volume was measured as stored, without the transform that stretches, bends or turns it in the views. "
            "Harden the transform to measure it as shown."
        ),
    )
