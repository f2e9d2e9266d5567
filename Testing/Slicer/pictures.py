"""Render the screenshots of the docs, which show only the synthetic phantom.

Run: xvfb-run -a python -m Testing.Slicer.pictures
"""

import sys
from pathlib import Path

from PySide6 import QtCore, QtGui

from Testing.Slicer.harness import application, pythonqt, slice_view, user

HEIGHT, VIEW_WIDTH = 760, 640


def save(module, path, views):
    """The panel, with the named slice views stacked beside it."""
    user.pause(module)
    window = module.window
    window.resize(500, HEIGHT)
    user.idle()
    panel = window.grab().toImage()
    height = panel.height() // len(views)
    picture = QtGui.QImage(panel.width() + VIEW_WIDTH, panel.height(), QtGui.QImage.Format.Format_RGB888)
    picture.fill(0)
    with QtGui.QPainter(picture) as painter:
        painter.drawImage(0, 0, panel)
        for number, name in enumerate(views):
            view = slice_view.slice_logic(name)
            offset = view.GetSliceOffset()
            view.ResizeSliceNode(VIEW_WIDTH, height)
            view.FitSliceToAll()
            view.GetSliceNode().SetFieldOfView(145 * VIEW_WIDTH / height, 145, 1)  # mm; leaves room for the legend
            view.SetSliceOffset(offset)
            pixels = slice_view.render(view, VIEW_WIDTH, height)
            drawn = QtGui.QImage(pixels.data, VIEW_WIDTH, height, 3 * VIEW_WIDTH, QtGui.QImage.Format.Format_RGB888)
            painter.drawImage(QtCore.QPoint(panel.width(), number * height), drawn)
    picture.save(str(path))


def main(folder):
    application.start()
    pythonqt.start()
    views = ("Red", "Green")
    for name in views:
        slice_view.slice_logic(name)
    module = user.open_module()
    panel = module.panel
    user.click(panel.inputs.ui.exampleButton)
    user.type_into(panel.predict.clinical.controls["age"], "63")
    user.click(panel.predict.ui.applyButton)
    save(module, folder / "predict.png", views)

    user.choose(panel.tabs, "Features")
    user.click(panel.features.ui.applyButton)
    user.click(panel.features.ui.mapButton)
    save(module, folder / "features.png", views)
    user.close_module(module)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else application.REPOSITORY / "Resources" / "Screenshots")
