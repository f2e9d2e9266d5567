import numpy as np
import pytest
import SimpleITK as sitk

from RadiomicsViTLib import RadiomicsViTError
from RadiomicsViTLib.imaging.regions import load_lesion, load_lesions
from Testing.imaging.scenes import arrays, assert_same_lesion, notes, saved, scene, volume

VALUES, INSIDE = arrays()


def labelmap(*values):
    """The lesion, with its slices shared out among `values`."""
    return INSIDE * np.resize(values, len(INSIDE))[:, None, None]


def segmentation(path, layers, segments):
    """A .seg.nrrd file whose `segments` are (name, layer, value)."""
    image = volume(np.stack(layers, axis=-1).astype(np.uint8) if len(layers) > 1 else layers[0].astype(np.uint8))
    for number, (name, layer, value) in enumerate(segments):
        fields = {"ID": f"Segment_{number + 1}", "Name": name, "Layer": layer, "LabelValue": value}
        for key, text in fields.items():
            if text is not None:
                image.SetMetaData(f"Segment{number}_{key}", str(text))
    return saved(image, path / "drawn.seg.nrrd", compress=True)


@pytest.mark.parametrize("value", [True, np.uint8(255), 2, -1, np.float32(0.0039), np.float16(1), 70000])
def test_the_only_nonzero_value_is_the_region(value):
    assert_same_lesion(load_lesion(VALUES, (INSIDE > 0) * value), load_lesion(VALUES, INSIDE))


def test_nan_in_a_mask_is_background():
    assert_same_lesion(load_lesion(VALUES, np.where(INSIDE, 1, np.nan)), load_lesion(VALUES, INSIDE))


@pytest.mark.parametrize("fill", [0, np.nan, -0.0])
def test_an_empty_mask_is_refused(fill):
    with pytest.raises(RadiomicsViTError, match="is empty"):
        load_lesions(VALUES, np.full(VALUES.shape, fill))


def test_each_label_is_a_lesion():
    labels = labelmap(1, 7, 300)
    lesions = load_lesions(VALUES, labels)
    assert [lesion.name for lesion in lesions] == ["1", "7", "300"]
    for lesion in lesions:
        np.testing.assert_array_equal(lesion.values[lesion.mask], VALUES[labels == int(lesion.name)])


@pytest.mark.parametrize(
    ("label", "values"),
    [(2, [2]), ("2", [2]), (2.0, [2]), ("1, 4", [1, 4]), ("1+4", [1, 4]), ([4, "1"], [1, 4]), ("ALL", [1, 2, 4])],
)
def test_chosen_labels_are_merged_into_one_lesion(label, values):
    labels = labelmap(1, 2, 4)
    (lesion,) = load_lesions(VALUES, labels, label=label)
    assert_same_lesion(lesion, load_lesion(VALUES, np.isin(labels, values)))


@pytest.mark.parametrize("label", [3, "liver", "1,3", "", [], 0, "nan"])
def test_a_label_that_is_not_there_is_refused_with_those_that_are(label):
    with pytest.raises(RadiomicsViTError, match="has 1, 2, 4"):
        load_lesion(VALUES, labelmap(1, 2, 4), label=label)


def test_compartments_are_merged_only_for_a_model_that_expects_the_whole_tumour():
    lesion = load_lesion(VALUES, labelmap(1, 2, 4), merge_compartments=True)
    assert_same_lesion(lesion, load_lesion(VALUES, INSIDE))
    assert "Labels 1, 2, 4 were merged" in notes(lesion)
    with pytest.raises(RadiomicsViTError, match="3 labels: 1, 2, 4"):
        load_lesion(VALUES, labelmap(1, 2, 4))
    with pytest.raises(RadiomicsViTError, match="2 labels: 1, 5"):
        load_lesion(VALUES, labelmap(1, 5), merge_compartments=True)


def test_a_label_beyond_the_image_is_left_out_and_named():
    labels = INSIDE.copy()
    labels[7] *= 2
    (lesion,) = load_lesions(scene()[0][:, :, :6], volume(labels))
    assert "Label 2 was left out" in notes(lesion)


def test_500_islands_with_their_own_labels_are_500_lesions():
    labels = np.kron(np.arange(1, 501).reshape(5, 10, 10), np.pad(np.ones((2, 2, 2), int), (0, 1)))
    values = np.random.default_rng(0).normal(size=labels.shape)
    lesions = load_lesions(values, labels)
    assert len(lesions) == 500
    np.testing.assert_array_equal(lesions[321].values.ravel(), values[labels == 322])


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_swapped_image_and_mask_are_refused(dtype):
    with pytest.raises(RadiomicsViTError, match="swapped"):
        load_lesions(labelmap(1, 2, 4), VALUES.astype(dtype))


@pytest.mark.parametrize(
    "mask", [arrays(seed=1)[0], INSIDE * np.linspace(0, 1, 28) ** 0.5 * np.linspace(0.5, 1, 24)[:, None]]
)
def test_a_second_image_or_a_probability_map_is_not_taken_for_a_mask(mask):
    with pytest.raises(RadiomicsViTError, match="an image or a probability map"):
        load_lesions(VALUES, mask)


def test_a_flat_image_with_several_labels_is_not_taken_for_a_swap():
    assert len(load_lesions(np.full(VALUES.shape, 5), labelmap(*range(1, 7)))) == 6


def test_a_mask_with_one_channel_for_each_class_has_a_segment_for_each():
    lesions = load_lesions(VALUES, np.stack([INSIDE, 0 * INSIDE, INSIDE[::-1]]))
    assert [lesion.name for lesion in lesions] == ["channel 0", "channel 2"]


class TestSlicerSegmentations:
    def test_segments_are_chosen_by_name_or_id_and_not_by_a_value_that_two_share(self, tmp_path):
        file = segmentation(tmp_path, [INSIDE, INSIDE[::-1]], [("Tumeur, côté gauche", 0, 1), ("Core", 1, 1)])
        image, mask = scene()
        assert_same_lesion(load_lesion(image, file, label="Tumeur, côté gauche"), load_lesion(image, mask))
        for label in ("core", "Segment_2"):
            assert_same_lesion(load_lesion(image, file, label=label), load_lesion(image, INSIDE[::-1]))
        assert load_lesion(image, file, label="all").mask.sum() == (INSIDE | INSIDE[::-1]).sum()
        with pytest.raises(RadiomicsViTError, match="several segments that match '1'"):
            load_lesion(image, file, label=1)

    def test_named_segments_are_never_merged_as_compartments(self, tmp_path):
        file = segmentation(tmp_path, [labelmap(1, 2)], [("Tumour", 0, 1), ("Ventricle", 0, 2)])
        with pytest.raises(RadiomicsViTError, match=r"'Tumour' \(value 1\), 'Ventricle' \(value 2\)"):
            load_lesion(scene()[0], file, merge_compartments=True)

    def test_an_empty_segment_is_passed_over_unless_it_is_chosen(self, tmp_path):
        file = segmentation(tmp_path, [INSIDE * 2], [("Segment_1", 0, 1), ("Tumour", 0, 2)])
        assert load_lesion(scene()[0], file).name == "Tumour"
        with pytest.raises(RadiomicsViTError, match=r"Segment_1.* is empty"):
            load_lesion(scene()[0], file, label="Segment_1")

    def test_three_layers_are_not_taken_for_colour_and_old_files_need_no_layer_field(self, tmp_path):
        file = segmentation(tmp_path, [INSIDE, INSIDE[::-1], INSIDE[:, ::-1]], [("A", None, None)] * 3)
        lesions = load_lesions(scene()[0], file)
        assert [lesion.name for lesion in lesions] == ["A (1)", "A (2)", "A (3)"]
        assert_same_lesion(lesions[2], load_lesion(scene()[0], INSIDE[:, ::-1]))

    def test_a_layered_file_given_as_the_image_is_refused_as_swapped(self, tmp_path):
        file = segmentation(tmp_path, [INSIDE, INSIDE], [("A", 0, 1), ("B", 1, 1)])
        with pytest.raises(RadiomicsViTError, match="swapped"):
            load_lesions(file, scene()[0])

    @pytest.mark.parametrize("name", ["Segmentation", "SegmentationOverlapping"])
    def test_each_segment_is_what_slicer_reads(self, data, name):
        slicer = pytest.importorskip("slicer")
        from vtkmodules.util.numpy_support import vtk_to_numpy

        folder = data / "reference" / "slicer_segmentation"
        mrml, storage = slicer.vtkMRMLScene(), slicer.vtkMRMLSegmentationStorageNode()
        node = mrml.AddNewNodeByClass("vtkMRMLSegmentationNode")
        mrml.AddNode(storage)
        storage.SetFileName(str(folder / f"{name}.seg.nrrd"))
        assert storage.ReadData(node)
        lesions = load_lesions(folder / "CTChest4.nrrd", folder / f"{name}.seg.nrrd", plane="stored")
        ct = sitk.GetArrayFromImage(sitk.ReadImage(folder / "CTChest4.nrrd"))
        for lesion, identifier in zip(lesions, node.GetSegmentation().GetSegmentIDs(), strict=True):
            shown = slicer.vtkOrientedImageData()
            node.GetBinaryLabelmapRepresentation(identifier, shown)
            x0, x1, y0, y1, z0, z1 = shown.GetExtent()
            part = ct[z0 : z1 + 1, y0 : y1 + 1, x0 : x1 + 1]
            inside = vtk_to_numpy(shown.GetPointData().GetScalars()).reshape(part.shape) > 0
            assert lesion.name == node.GetSegmentation().GetSegment(identifier).GetName()
            np.testing.assert_array_equal(lesion.values[lesion.mask], part[inside])


def test_channels_of_probabilities_are_refused_and_a_labelmap_in_one_frame_keeps_its_labels():
    probability = 0.01 + 0.98 * INSIDE * VALUES / 250
    with pytest.raises(RadiomicsViTError, match="probability map"):
        load_lesion(VALUES, np.stack([1 - probability, probability]), label=1)
    frames = np.stack([0 * INSIDE, labelmap(1, 2), 0 * INSIDE])
    assert_same_lesion(load_lesion(VALUES, frames, label=2), load_lesion(VALUES, labelmap(1, 2), label=2))


def test_a_number_is_a_value_first_and_a_plus_sign_joins_only_names(tmp_path):
    names = [("2", 0, 1), ("1", 0, 2), ("GTV", 0, 3), ("GTV+5mm", 0, 4)]
    image, drawn = scene()[0], segmentation(tmp_path, [labelmap(1, 2, 3, 4)], names)
    for label, name in ((1, "2"), ("1", "1"), ("GTV+5mm,GTV", "GTV+GTV+5mm"), ("1+GTV", "1+GTV")):
        assert load_lesion(image, drawn, label=label).name == name
    with pytest.raises(RadiomicsViTError, match=r"no label 'GTV\+4'"):
        load_lesion(image, drawn, label="GTV+4")


def test_a_mask_picture_that_was_halved_in_size_is_one_region_but_a_second_label_stays():
    y, x = np.ogrid[:120, :120]
    halved = np.rint(255 * (np.hypot(y - 60, x - 57) < 45).reshape(60, 2, 60, 2).mean(axis=(1, 3))).astype(np.uint8)
    (lesion,) = load_lesions(np.arange(3600).reshape(60, 60), halved)
    assert lesion.mask.sum() == np.count_nonzero(halved > 127.5) and "soft edges" in notes(lesion)
    two = np.where(halved == 255, 255, 0)
    two[:3, :3] = 128
    assert [each.name for each in load_lesions(np.arange(3600).reshape(60, 60), two)] == ["128", "255"]
