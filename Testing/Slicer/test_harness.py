"""The harness must fail wherever PythonQt would, or the panel tests prove little."""

import pytest
import qt

from Testing.Slicer.harness import user


def test_properties_are_attributes_and_nothing_else_can_be_assigned():
    button = qt.QPushButton("Go")
    button.enabled = False
    assert button.isEnabled() is False and button.text == "Go"
    with pytest.raises(AttributeError):
        button.enabeld = True
    with pytest.raises(TypeError):
        button.text()
    with pytest.raises(ValueError, match="keyword"):
        qt.QPushButton(text="Go")


def test_enums_are_integers_and_lists_come_back_as_tuples():
    box = qt.QComboBox()
    box.addItem("one", ["a", "b"])
    assert box.itemData(0) == ("a", "b")
    assert qt.Qt.Checked == 2


def test_clicked_passes_false_and_an_error_in_a_slot_is_not_lost():
    button, seen = qt.QPushButton(), []
    button.clicked.connect(lambda *arguments: seen.append(arguments))
    button.clicked.connect(lambda: 1 / 0)
    button.click()
    assert seen == [(False,)]
    with pytest.raises(ZeroDivisionError):
        user.idle()
