"""The cases of the Cohort tab's manifest, one at a time in the scene.

The manifest is the record of the work, so the scene keeps only the settings. Which case is open is known to this
module alone: in a scene that is saved and opened again, it is a patient like any other.
"""

import os
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from RadiomicsViTLib.errors import RadiomicsViTError
from RadiomicsViTLib.host import (
    FIRST_READER,
    Drawing,
    Entry,
    Image,
    Model,
    OpenImage,
    SavedSegment,
    Status,
    Worklist,
    align,
    joined_manifest,
)

from . import packages, patients, predicting, state, views, waiting
from .case import Case, attempt
from .cohort_settings import CohortSettings
from .gesture import gestureKind, setGestureKind
from .masks import addSegmentation, asSegmentation, openMask
from .nodes import Node, removeNode
from .patients import ClinicalValues
from .predicting import PredictSettings
from .volumes import addVolume, openVolume

_OUTLINE_PIXELS = 2


@dataclass(frozen=True, kw_only=True)
class WorklistSettings:
    """For one `manifest`. `column` takes the outlines, and `last` is the patient and lesion to resume at."""

    manifest: str = ""
    column: str = FIRST_READER
    blind: bool = True
    show: Literal["all", "to do", "done", "excluded", "flagged"] = "all"
    sortBy: Literal["", "case", "status", "outcome", "probability", "miss", "flag"] = ""
    descending: bool = False
    last: tuple[str, ...] = ()


@dataclass
class _Group:
    """Images that share an outline, with their nodes. `saved` is that outline as the manifest has it."""

    images: list[OpenImage]
    volumeNodes: list[Node]
    maskNode: Node
    saved: list[SavedSegment]


@dataclass
class OpenCase:
    """A case that was opened. If its images could not be read, it has no `groups`, but can still be excluded.

    Attributes:
        isHeldBack: the reader has said that it is still to do.
        isEdited: an outline has been saved since it was opened.
    """

    worklist: Worklist
    key: tuple[str, str]
    groups: list[_Group] = field(default_factory=list)
    problem: str = ""
    isHeldBack: bool = False
    isEdited: bool = False
    observers: list[int] = field(default_factory=list)

    @property
    def nodes(self) -> tuple[Node, Node]:
        """The first volume and its outline."""
        return self.groups[0].volumeNodes[0], self.groups[0].maskNode


_read: tuple[object, int, Worklist] | None = None
_open: OpenCase | None = None


def current() -> Worklist:
    """The worklist that the settings name. Its manifest is read again once that has changed."""
    global _read
    followManifest()
    settings, column = state.read(CohortSettings), state.read(WorklistSettings).column
    if not os.path.isfile(settings.manifest):
        raise RadiomicsViTError(_("Choose a manifest, or draft one from a folder of scans."))
    source, modified = (settings.sourceKeywords(), column), os.stat(settings.manifest).st_mtime_ns
    with packages.available():
        if _read is None or _read[0] != source:
            _read = source, modified, Worklist(mask_column=column, **settings.sourceKeywords())
        elif _read[1] != modified:
            _read[2].refresh()
            _read = source, modified, _read[2]
    return _read[2]


def followManifest() -> None:
    """Another manifest starts with its first reader, blind, and with all its cases in their own order."""
    manifest = os.path.abspath(state.read(CohortSettings).manifest)
    if os.path.isfile(manifest) and manifest != state.read(WorklistSettings).manifest:
        state.write(WorklistSettings(manifest=manifest))


def openCase() -> OpenCase | None:
    return _open


def isCurrentPatient() -> bool:
    """Whether the open case is the patient whom the panel shows."""
    return _open is not None and any(patients.isCurrent(node) for group in _open.groups for node in group.volumeNodes)


def isBlind() -> bool:
    """Whether the current patient's probability is to be kept from the reader."""
    return state.read(WorklistSettings).blind and isCurrentPatient()


def load(entry: Entry, *, finishing: bool = False) -> OpenCase:
    """Save and close the open case, and open another, centred on its lesion. `finishing` is as for `close`.

    Raises:
        RadiomicsViTError: if the open case cannot be saved, and so stays; or if the new one cannot be read.
    """
    global _open
    worklist = current()
    save(finishing=finishing)
    entry = current().find(*entry.key)
    model = attempt(predicting.openModel, state.read(PredictSettings).model)
    recipe = model.recipe if isinstance(model, Model) else None
    frames = (
        {view: image.frame for view, image in [("", recipe.image), *recipe.views.items()] if image} if recipe else {}
    )
    with packages.available():
        opened = attempt(waiting.result, lambda: worklist.open(entry, lambda view: frames.get(view, frames.get(""))))
    with views.drawnOnce():
        close(saving=False)
        _open = OpenCase(worklist, entry.key)
        state.change(WorklistSettings, last=entry.key)
        scene = slicer.mrmlScene
        _open.observers = [scene.AddObserver(scene.StartCloseEvent, lambda *_arguments: closeInHaste(), 1.0)]
        if isinstance(opened, RadiomicsViTError):
            _open.problem = opened.cause
            raise opened
        _open.groups = [_addNodes(images, entry) for images in opened]
        _open.problem = " ".join(images[0].mask_problem for images in opened).strip()
        _open.observers.append(scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _nodeAboutToBeRemoved, 1.0))
        _choose(_open, entry)
    return _open


def save(*, finishing: bool = False, interrupted: bool = False) -> None:
    """Write what has changed in the open case's outlines.

    A case that has been drawn in is then done, unless the work was `interrupted`. With `finishing`, so is one whose
    outline was only looked at.
    """
    if _open is None or not _open.groups:
        return
    drawings = _drawings(_open)
    _open.isEdited |= any(drawings)
    finished = (finishing or _open.isEdited) and not (interrupted or _open.isHeldBack)
    if any(drawings) or finished:
        with packages.available():
            _open.worklist.save([group.images for group in _open.groups], drawings, finished=finished)
        for group, drawing in zip(_open.groups, drawings, strict=True):
            group.saved = list(drawing.outlines) if drawing else group.saved
        state.parameterNode().Modified()


def close(*, saving: bool = True) -> None:
    """Take the open case out of the scene. If it is to be saved and cannot be, it stays."""
    if saving:
        save()
    if (closed := _forget()) is None:
        return
    for group in closed.groups:
        # The scans go first: Segment Editor complains if its scan changes while it has no outline.
        for node in dict.fromkeys([*group.volumeNodes, _outlineOf(group), group.maskNode]):
            if node is not None and node.GetScene():
                removeNode(node)
    patients.dropAbsent()
    state.parameterNode().Modified()


def closeInHaste() -> None:
    """Save and let go of the open case, since its scan, the scene or Slicer is going. That cannot be refused."""
    if _open is None:
        return
    try:
        save(interrupted=True)
    except RadiomicsViTError as error:
        files = attempt(_open.worklist.rescue, [group.images for group in _open.groups], _drawings(_open))
        message = _("The outline of {case} is not in the manifest. {cause}")
        message = message.format(case=" ".join(_open.key).strip(), cause=error.cause)
        if isinstance(files, list) and files:
            message += " " + _("It has been written to {files}.").format(files=", ".join(map(str, files)))
        slicer.util.errorDisplay(message)
    _forget()


def setOutline(maskNode: Node, volumeNode: Node = None) -> None:
    groups = [group for group in (_open.groups if _open else ()) if volumeNode in (None, *group.volumeNodes)]
    if not groups:
        raise RadiomicsViTError(_("Open a case first, and name one of its volumes or none."))
    copy = asSegmentation(maskNode, groups[0].volumeNodes[0])
    groups[0].maskNode.GetSegmentation().RemoveAllSegments()
    for identifier in copy.GetSegmentation().GetSegmentIDs():
        groups[0].maskNode.GetSegmentation().CopySegmentFromSegmentation(copy.GetSegmentation(), identifier)
    removeNode(copy)
    setGestureKind(groups[0].maskNode, gestureKind(maskNode))


def setStatus(status: Status, *, reason: str = "", note: str = "") -> None:
    if _open is None:
        raise RadiomicsViTError(_("Open a case first."))
    save()
    with packages.available():
        _open.worklist.set_status(_open.worklist.find(*_open.key), status, reason=reason, note=note)
    _open.isHeldBack = status == Status.TO_DO
    state.parameterNode().Modified()


def _forget() -> OpenCase | None:
    global _open
    closed, _open = _open, None
    for tag in closed.observers if closed else ():
        slicer.mrmlScene.RemoveObserver(tag)
    return closed


@vtk.calldata_type(vtk.VTK_OBJECT)  # type: ignore[untyped-decorator]
def _nodeAboutToBeRemoved(_scene: Any, _event: str, node: Node) -> None:
    if _open is not None and any(node in group.volumeNodes for group in _open.groups):
        closeInHaste()


def _addNodes(images: list[OpenImage], entry: Entry) -> _Group:
    volumeNodes = []
    for opened in images:
        name = f"{entry.title} {opened.case.view}".strip()
        volumeNodes.append(addVolume(opened.image, name))
        volumeNodes[-1].SetName(name)  # Slicer numbers a name that it has ever given, and P1_1 reads as another patient
    first = images[0]
    name = _("{name} outline").format(name=entry.title if len(images) > 1 else volumeNodes[0].GetName())
    shown = [
        (outline.name, Image(outline.inside, first.image.geometry.crop(outline.box))) for outline in first.outlines
    ]
    maskNode = addSegmentation(shown, volumeNodes[0], name)
    maskNode.SetName(name)
    for segmentName in () if shown else first.new_segment_names:
        maskNode.GetSegmentation().AddEmptySegment("", segmentName)
    maskNode.GetDisplayNode().SetVisibility2DFill(False)
    maskNode.GetDisplayNode().SetSliceIntersectionThickness(_OUTLINE_PIXELS)
    return _Group(images, volumeNodes, maskNode, first.outlines)


def _choose(opened: OpenCase, entry: Entry) -> None:
    """Choose the case's images as a run over the manifest would give them to the model, and show them."""
    cases = [
        Case(volumeNode=volumeNode, maskNode=group.maskNode, plane=image.case.plane or "")
        for group in opened.groups
        for volumeNode, image in zip(group.volumeNodes, group.images, strict=True)
    ]
    predicting.chooseCases(cases)
    attempt(predicting.chooseFittingModel)
    model = attempt(predicting.openModel, state.read(PredictSettings).model)
    recipe = model.recipe if isinstance(model, Model) else None
    images = [image for group in opened.groups for image in group.images]
    for index, image in enumerate(images):
        cases[index] = replace(
            cases[index],
            view=image.case.view if recipe and recipe.views else "",
            combine="" if image.case.label is None else "merged",
            frame="" if image.frame is None else "0",  # the frame has been taken, whatever the model asks for
        )
    state.writeCases(cases)
    predicting.mergePartsOfTumour()
    if isinstance(model, Model) and isinstance(values := attempt(_clinicalValues, opened, entry, model), dict):
        state.write(ClinicalValues(values=values))
    views.showChosen()
    for group in opened.groups:
        if group.saved:
            largest = max(group.saved, key=lambda outline: int(outline.inside.sum()))
            lesion = Image(largest.inside, group.images[0].image.geometry.crop(largest.box))
            views.centreOn(group.volumeNodes, lesion)


def _clinicalValues(opened: OpenCase, entry: Entry, model: Model) -> dict[str, str]:
    """As a run takes them: from the manifest, and from the joined sheet."""
    sheet = state.read(CohortSettings).joinKeywords() if model.clinical else {}
    with packages.available():
        joined = joined_manifest(opened.worklist.manifest, model, sheet.get("join"), sheet.get("join_on"))
    values = opened.worklist.clinical_values(entry, model.clinical, joined)
    return {name: str(value).removesuffix(".0") for name, value in values.items()}


def _outlineOf(group: _Group) -> Node:
    """The outline that is chosen for the group's scans, which the reader may have taken from another module."""
    patient = patients.patientOf(group.volumeNodes[0])
    chosen = (
        [case.maskNode for case in state.readCases(patient) if case.volumeNode in group.volumeNodes] if patient else []
    )
    return next(filter(None, chosen), group.maskNode if group.maskNode.GetScene() else None)


def _drawings(opened: OpenCase) -> list[Drawing | None]:
    """For each group, what is drawn on it, or None if that is what the manifest has."""
    drawings: list[Drawing | None] = []
    for group in opened.groups:
        maskNode = _outlineOf(group)
        outlines = group.saved if maskNode is None else _outlinesIn(maskNode, group)
        isSaved = len(outlines) == len(group.saved) and all(map(SavedSegment.is_same, outlines, group.saved))
        drawings.append(None if isSaved else Drawing(outlines, gestureKind(maskNode)))
    return drawings


def _outlinesIn(maskNode: Node, group: _Group) -> list[SavedSegment]:
    scan = openVolume(group.volumeNodes[0])
    values = {outline.name: outline.value for outline in group.images[0].outlines}
    outlines = []
    for segment in openMask(maskNode, group.volumeNodes[0], scan).segments:
        if drawn := segment.outline():
            box, inside, _notes = align(drawn, scan.geometry, segment.name)
            value = int(segment.name) if segment.name.isdecimal() else values.get(segment.name, int(segment.value))
            outlines.append(SavedSegment(segment.name, max(value, 1), box, np.array(inside)))
    return outlines
