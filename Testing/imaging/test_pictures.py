import numpy as np
import PIL.Image
import PIL.ImageFilter
import pytest
import SimpleITK as sitk

from RadiomicsViTLib import RadiomicsViTError
from RadiomicsViTLib.imaging.reading import read_image
from RadiomicsViTLib.imaging.regions import load_lesion, load_lesions
from Testing.imaging.scenes import assert_same_lesion, notes, saved, volume

GREY = np.random.default_rng(0).integers(0, 256, (60, 80), dtype=np.uint8)
INSIDE = np.hypot(*np.ogrid[-25:35, -45:35]) < 18
WHITE = INSIDE * np.uint8(255)


def picture(array, path, mode=None, **options):
    PIL.Image.fromarray(array).convert(mode).save(path, **options)
    return path


@pytest.mark.parametrize(
    ("ending", "mode"),
    [(ending, mode) for ending in ("png", "TIF", "bmp") for mode in ("L", "RGB", "RGBA", "P")],
)
def test_grey_stored_in_any_mode_is_one_slice_of_the_same_values(tmp_path, ending, mode):
    lesion = load_lesion(picture(GREY, tmp_path / f"a.{ending}", mode), picture(WHITE, tmp_path / f"m.{ending}", mode))
    assert lesion.image.is_2d
    assert_same_lesion(lesion, load_lesion(GREY, INSIDE))
    assert "luminance" not in notes(lesion)


def test_sixteen_bits_and_one_bit_are_kept(tmp_path):
    deep = GREY * np.uint16(16)
    lesion = load_lesion(picture(deep, tmp_path / "a.png"), picture(INSIDE, tmp_path / "m.png"))
    np.testing.assert_array_equal(lesion.values[lesion.mask], deep[INSIDE])


def test_a_tiff_of_several_pages_is_a_volume(tmp_path):
    file = picture(GREY, tmp_path / "a.tif", save_all=True, append_images=[PIL.Image.fromarray(WHITE)])
    np.testing.assert_array_equal(read_image(file).array, [GREY, WHITE])


def test_true_colour_becomes_luminance_and_says_so(tmp_path):
    colour = np.random.default_rng(1).integers(0, 256, (60, 80, 3), dtype=np.uint8)
    for source, spacing in ((picture(colour, tmp_path / "a.png"), None), (colour, (1, 1))):
        image = read_image(source, spacing=spacing)
        np.testing.assert_allclose(image.array[0], PIL.Image.fromarray(colour).convert("L"), atol=0.51)
        assert "luminance" in notes(image)


@pytest.mark.parametrize("ending", ["png", "jpg", "tif", "bmp"])
def test_dots_per_inch_are_not_a_pixel_size(tmp_path, ending):
    file = picture(GREY, tmp_path / f"a.{ending}", dpi=(96, 96))
    lesion = load_lesion(file, picture(WHITE, tmp_path / "m.png"))
    assert (lesion.image.geometry.spacing, lesion.image.geometry.spacing_known) == ((1, 1, 1), False)
    assert "pixel size is unknown" in notes(lesion)
    lesion = load_lesion(file, tmp_path / "m.png", spacing=0.1)
    assert (lesion.image.geometry.spacing[:2], lesion.notes) == ((0.1, 0.1), ())


@pytest.mark.parametrize(
    ("background", "region"),
    [
        ((0, 0, 0, 255), (255, 0, 0, 255)),
        ((0, 0, 0, 0), (0, 0, 0, 255)),
        ((255, 255, 255, 0), (255, 255, 255, 255)),
        ((255, 255, 255, 0), (0, 0, 0, 255)),
        ((9, 9, 9, 0), (0, 0, 1, 128)),
    ],
)
def test_a_mask_may_be_drawn_in_colour_or_in_opacity(tmp_path, background, region):
    mask = picture(np.where(INSIDE[..., None], region, background).astype(np.uint8), tmp_path / "m.png")
    assert_same_lesion(load_lesion(GREY, mask), load_lesion(GREY, INSIDE))


def test_two_colours_of_a_mask_are_two_labels(tmp_path):
    colours = np.zeros((60, 80, 3), np.uint8)
    colours[:10, :10, 0] = colours[30:, 30:, 1] = 255
    assert sorted(each.mask.sum() for each in load_lesions(GREY, picture(colours, tmp_path / "m.png"))) == [100, 1500]


@pytest.mark.parametrize(("name", "blur"), [("m.jpg", 0), ("m.png", 1)])
def test_a_mask_with_jpeg_noise_or_soft_edges_is_cut_at_half_and_says_so(tmp_path, name, blur):
    PIL.Image.fromarray(WHITE).filter(PIL.ImageFilter.GaussianBlur(blur)).save(tmp_path / name)
    lesion = load_lesion(GREY, tmp_path / name)
    assert lesion.mask.sum() == pytest.approx(INSIDE.sum(), rel=0.01)
    assert "soft edges or JPEG noise" in notes(lesion)


def test_a_mask_drawn_in_slicer_on_a_jpeg_lands_on_its_pixels(tmp_path):
    file = picture(GREY, tmp_path / "a.jpg", dpi=(96, 96))
    drawn = volume(WHITE[None], spacing=(*sitk.ReadImage(file).GetSpacing(), 1), origin=(0, 0, 0))
    assert_same_lesion(load_lesion(file, saved(drawn, tmp_path / "m.nrrd")), load_lesion(file, INSIDE))
    with pytest.raises(RadiomicsViTError, match="must be of one size"):
        load_lesion(file, drawn[20:70, 5:50, :])


def test_2d_simpleitk_images_keep_their_spacing_and_take_a_plain_mask():
    image = volume(GREY, spacing=(0.5, 0.25), origin=(3, 4))
    lesion = load_lesion(image, sitk.GetImageFromArray(WHITE))
    assert (lesion.image.geometry.spacing[:2], lesion.mask.sum(), lesion.notes) == ((0.5, 0.25), INSIDE.sum(), ())


def test_a_mask_picture_of_another_size_is_refused(tmp_path):
    with pytest.raises(RadiomicsViTError, match="80 x 59 pixels and the image 80 x 60"):
        load_lesion(picture(GREY, tmp_path / "a.png"), picture(WHITE[1:], tmp_path / "m.png"))


@pytest.mark.parametrize("ending", ["png", "jpg", "tif", "bmp"])
def test_a_truncated_picture_is_refused_by_name(tmp_path, ending):
    file = picture(GREY, tmp_path / f"cut.{ending}")
    file.write_bytes(file.read_bytes()[:-200])
    with pytest.raises(RadiomicsViTError, match=f"cut.{ending}"):
        read_image(file)


@pytest.mark.parametrize("name", ["breast_us/whole/case001.png", "breast_cem/whole/P113_L_CM_CC.jpg"])
def test_real_pictures_give_what_pillow_sees_and_are_refused_when_swapped(data, name):
    file = data / name
    mask = file.with_name(f"{file.stem}_mask.png")
    lesion = load_lesion(file, mask)
    grey, inside = (np.asarray(PIL.Image.open(each).convert("L")) for each in (file, mask))
    np.testing.assert_allclose(lesion.values[lesion.mask], grey[inside > 0], atol=1)
    assert not lesion.image.geometry.spacing_known
    with pytest.raises(RadiomicsViTError, match="swapped"):
        load_lesion(mask, file)
