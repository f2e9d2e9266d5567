"""The three bundled models, as a user meets them."""

import re
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom.uid import CTImageStorage, MRImageStorage
from scipy.ndimage import gaussian_filter
from scipy.special import logit

import RadiomicsViTLib as rv
from RadiomicsViTLib.cohort.manifest import read_manifest
from RadiomicsViTLib.cohort.runner import RunSettings
from RadiomicsViTLib.imaging.phantom import tumour_phantom
from RadiomicsViTLib.imaging.reading import write_image
from RadiomicsViTLib.imaging.regions import load_lesion
from RadiomicsViTLib.prediction.model_file import CHECKPOINTS, bundled_models, load_model
from RadiomicsViTLib.prediction.predict import predict_lesion
from RadiomicsViTLib.recipes.reading import read_recipe
from RadiomicsViTLib.workflows.predictions import predict_lesions
from Testing.Benchmarks import robustness
from Testing.Benchmarks.manifests import HOSPITALS, joined
from Testing.cohort.cohorts import write_lines
from Testing.imaging.dicom_writing import series, written
from Testing.prediction.synthetic import mammogram, ultrasound

GLIOMA, US, CEM = "glioma-survival", "breast-us-malignancy", "breast-cem-malignancy"
IMAGE, MASK = tumour_phantom()
PHANTOMS = {GLIOMA: (IMAGE, MASK), US: ultrasound(), CEM: mammogram()}
PINNED = {GLIOMA: (0.5353, 0.5818), US: (0.0894, 0.1546), CEM: (0.3436, 0.4062)}  # without age, and at 60


def figures_of(name):
    card = load_model(name).card
    return {figure.label: figure for figure in (*card.figures, *card.checks)}


@pytest.fixture(scope="module")
def result():
    return rv.predict(IMAGE, MASK, model=GLIOMA)


@pytest.mark.parametrize("model", PINNED)
def test_each_model_gives_its_known_output_on_a_phantom(model):
    found = [rv.predict(*PHANTOMS[model], model=model, clinical=given).probability for given in (None, {"age": 60})]
    assert found == pytest.approx(PINNED[model], abs=1e-3)


@pytest.mark.parametrize("name", PINNED)
def test_each_file_is_small_follows_its_recipe_and_has_a_full_card(name):
    model, recipe = load_model(name), read_recipe(name)
    assert sorted(PINNED) == bundled_models()
    assert (CHECKPOINTS / f"{name}.rvit").stat().st_size < 2e6
    assert (model.recipe.image, model.card.limits) == (recipe.image, recipe.card.limits)
    assert model.predictor.terms[0].ensemble.members == recipe.training.members
    assert len(model.card.sections()) == 10
    assert set(recipe.card.checks) < set(model.card.checks)
    figures = figures_of(name)
    for suffix in ("", " without clinical values"):
        assert figures[f"Brier score{suffix}"].value < figures["Brier score of the prevalence alone"].value


@pytest.mark.parametrize("name", PINNED)
def test_each_model_is_calibrated_in_random_folds_and_flags_few_of_their_lesions(name, request, tmp_path, monkeypatch):
    model = name
    if name == US:  # its own card has the figures at a hospital left out
        cohort = joined(request.getfixturevalue("data"), US, "hospital", HOSPITALS)
        columns = ["patient_id", "lesion_id", "image", "mask", "diagnosis", "age"]
        cohort[columns].to_csv(tmp_path / "us.csv", index=False)
        # This recipe learns nothing from restyled outlines or from other masks. Scoring them takes most of the time.
        monkeypatch.setattr("RadiomicsViTLib.data.lesions.restyled_copies", lambda *_: {})
        options = {"folds": 5, "repeats": 1, "other_masks": (), "run": RunSettings(workers=0)}
        model = rv.train(tmp_path / "us.csv", "diagnosis", recipe=US, **options).model
    figures = figures_of(model)
    image_and_age = " without grade, IDH, MGMT, resection" if name == GLIOMA else ""
    for suffix in (image_and_age, " without clinical values"):
        low, high = figures[f"Calibration slope{suffix}"].interval
        assert low < 1 < high
    assert figures["Share of held-out lesions flagged as out of domain"].value <= 0.05


@pytest.mark.parametrize("hospital", ["Cairo", "Poland"])
def test_the_ultrasound_range_covers_how_far_each_hospital_was_off_in_both_outline_styles(hospital):
    model, figures = load_model(US), figures_of(US)
    assert f"AUC with {hospital} left out" in model.card.performance
    for style in ("", ", on the outlines in `smooth`"):
        mean, share = (
            figures[f"At {hospital}, {each}{style}"].value for each in ("mean probability", "share malignant")
        )
        assert abs(logit(mean) - logit(share)) < 1.96 * model.site_spread


def test_pathology_moves_the_glioma_prognosis_the_known_way_and_the_result_says_what_was_used():
    def predicted(**pathology):
        return rv.predict(IMAGE, MASK, clinical={"age": 63, **pathology})

    best_first = {
        "grade": (2, 3.0, "4"),
        "IDH": ("mutant", "Wildtype"),
        "MGMT": ("methylated", "unmethylated"),
        "resection": ("total", "partial"),
    }
    before_surgery = predicted()
    for name, values in best_first.items():
        probabilities = [predicted(**{name: value}).probability for value in values]
        assert probabilities == sorted(probabilities, reverse=True), name
        assert probabilities[0] > before_surgery.probability > probabilities[-1] - 0.02, name
    assert before_surgery.inputs_text == "From the image and age 63. Not given: grade, IDH, MGMT, resection."
    assert not [warning for warning in before_surgery.warnings if "Not given" in warning]
    assert predicted(grade=4.0, idh="WILDTYPE").clinical_used == {"age": "63", "grade": "4", "IDH": "wildtype"}
    assert np.interp(5 * 365.25, before_surgery.model.target.times, before_surgery.estimates) < 0.1
    assert 5 * 365.25 < before_surgery.model.target.times[-1] < 5.5 * 365.25


def test_a_manifests_own_kind_of_grade_is_left_unused_and_said(tmp_path):
    for volume, name in ((IMAGE, "t1c.nrrd"), (MASK, "mask.nrrd")):
        write_image(volume, tmp_path / name)
    rows = [f"{grade or 'none'},t1c.nrrd,mask.nrrd,63,{grade}" for grade in ("", "HGG", "2")]
    manifest = read_manifest(write_lines(tmp_path / "manifest.csv", "patient_id,image,mask,age,grade", *rows))
    results = predict_lesions(manifest, load_model(GLIOMA), RunSettings(workers=0))
    blank, unknown, low = (result.prediction for result in results)
    assert blank.probability == unknown.probability < low.probability
    assert unknown.in_domain
    assert "The grade was not used: it is given as 'HGG'" in unknown.warnings[-1]


def test_real_gliomas_keep_their_prognosis_under_a_smoother_hand(data):
    most = {
        "smoothed by 1.5": 0.02,
        "smoothed by 3": 0.04,
        "round brush": 0.04,
        "convex hull": 0.04,
        "fifth slice": 0.04,
    }
    lesions = list(robustness.real_lesions(data, GLIOMA, 9))
    as_drawn = np.array([predict_lesion(lesion, GLIOMA, clinical={"age": 60}).probability for lesion in lesions])
    for words, limit in most.items():
        (change,) = (change for name, change in robustness.CHANGES[GLIOMA].items() if words in name)
        redrawn = [predict_lesion(change(lesion), GLIOMA, clinical={"age": 60}).probability for lesion in lesions]
        assert np.median(abs(as_drawn - redrawn)) <= limit, words


def test_the_mammogram_model_takes_no_measure_of_the_outline():
    assert not [name for name in load_model(CEM).columns if any(word in name for word in ("shape", "outline", "size"))]


def test_the_probability_is_the_mean_of_slices_that_differ_and_lies_in_its_range(result):
    pixels = MASK.array.sum(axis=(1, 2))
    np.testing.assert_array_equal(result.slice_indices, np.flatnonzero(pixels > 16))
    np.testing.assert_array_equal(result.slice_pixels, pixels[pixels > 16])
    assert result.probability == result.slice_probabilities.mean()
    assert np.ptp(result.slice_probabilities) > 0.02
    assert result.probability_range[0] < result.probability < result.probability_range[1]
    assert result.in_domain


@settings(max_examples=6)
@given(st.sampled_from(["RAS", "PIR", "SLA", "LPI"]), st.floats(1e-3, 1e3), st.integers(0, 15))
def test_orientation_intensity_scale_and_cropping_do_not_matter(result, orientation, scale, margin):
    box = IMAGE.geometry.widen(load_lesion(IMAGE, MASK).box, margin)
    image = sitk.DICOMOrient(sitk.Cast(IMAGE.crop(box).to_sitk(), sitk.sitkFloat64) * scale, orientation)
    changed = rv.predict(image, MASK, model=GLIOMA)
    assert changed.probability == pytest.approx(result.probability, abs=1e-4)
    counts = sitk.GetArrayFromImage(sitk.DICOMOrient(MASK.crop(box).to_sitk(), orientation))
    counts = np.moveaxis(counts, changed.slice_axis, 0).sum(axis=(1, 2))
    np.testing.assert_array_equal(changed.slice_pixels, counts[changed.slice_indices])


def test_an_ultrasound_needs_no_pixel_size_and_ignores_gain_and_mirroring():
    image, mask = ultrasound(lobes=0.15)
    plain = rv.predict(image, mask, model=US).probability
    assert rv.predict(image * 0.5, mask, model=US, spacing=(0.07, 0.07)).probability == pytest.approx(plain, abs=1e-4)
    assert rv.predict(image[:, ::-1], mask[:, ::-1], model=US).probability == pytest.approx(plain, abs=1e-4)
    assert plain > rv.predict(*ultrasound(), model=US).probability + 0.1


def test_an_ultrasound_cropped_into_its_rim_says_so():
    lesion = load_lesion(*ultrasound())
    tight, loose = (" ".join(predict_lesion(robustness.cropped(lesion, room), US).warnings) for room in (3, 30))
    assert "within the rim" in tight
    assert "within the rim" not in loose


def test_two_views_are_averaged():
    views = [load_lesion(*mammogram(enhancement)) for enhancement in (5, 60)]
    faint, bright = (predict_lesion(view, CEM).probability for view in views)
    assert faint < bright
    assert predict_lesion(views, CEM).slice_probabilities == pytest.approx([faint, bright])


@pytest.mark.parametrize("model", PINNED)
def test_noise_is_out_of_domain(model):
    mask = MASK.array if model == GLIOMA else PHANTOMS[model][1]
    noise = rv.predict(
        np.random.default_rng(0).uniform(40, 120, mask.shape), mask, model=model, spacing=(1,) * mask.ndim
    )
    assert not noise.in_domain
    assert "noise" in noise.warnings[0]


@pytest.mark.parametrize("model", [GLIOMA, US])
@pytest.mark.parametrize("blur", [1, 2])
def test_blurred_noise_is_out_of_domain(model, blur):
    mask = MASK.array if model == GLIOMA else PHANTOMS[model][1]
    noise = gaussian_filter(np.random.default_rng(0).normal(size=mask.shape), blur)
    result = rv.predict(100 + 20 * noise / noise.std(), mask, model=model, spacing=(1,) * mask.ndim)
    assert "blurred noise" in " ".join(result.out_of_domain)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"image": IMAGE, "mask": MASK, "clinical": {"Age": 630}}, "age is 630"),
        ({"image": IMAGE, "mask": MASK, "clinical": {"age": -3}}, "age is -3"),
        ({"image": IMAGE.array, "mask": IMAGE.array > 0, "spacing": (1.5, 1.5, 1.5)}, "volume"),
        ({"image": IMAGE.array - 500, "mask": MASK.array, "spacing": (1, 1, 1)}, "negative"),
        ({"image": IMAGE.array[36:39], "mask": MASK.array[36:39], "spacing": (1, 1, 1)}, "all slices outlined"),
        ({"image": IMAGE, "mask": MASK, "clinical": {"age": 8}}, "age is 8"),
        ({"image": IMAGE.array, "mask": MASK.array}, "no pixel size"),
        ({"image": MASK.array * 100.0 + 0.5, "mask": MASK.array, "spacing": (1, 1, 1)}, "far from"),
        ({"image": ultrasound()[0], "mask": np.ones((260, 320), np.uint8), "model": US}, "border"),
        ({"image": mammogram()[0][150:350], "mask": mammogram()[1][150:350], "model": CEM}, "cropped"),
        ({"image": ultrasound()[0], "mask": ultrasound()[1], "model": CEM}, "is it another modality"),
        ({"image": mammogram()[0] * 16.0, "mask": mammogram()[1], "model": CEM}, "median intensity"),
    ],
)
def test_a_case_unlike_the_training_data_is_flagged_with_its_reason(arguments, reason):
    flagged = rv.predict(**arguments)
    assert not flagged.in_domain
    assert reason in " ".join(flagged.out_of_domain)
    assert 0 <= flagged.probability <= 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": ultrasound()[0], "mask": ultrasound()[1]}, "image is 2D"),
        ({"model": US}, "image is 3D"),
        ({"model": "glioma"}, "glioma-survival"),
        ({"clinical": {"aeg": 63}}, "Did you mean 'age'"),
        ({"clinical": {"age": "old"}}, "must be a number"),
        ({"clinical": {"age": float("inf")}}, "must be a number"),
    ],
)
def test_what_does_not_suit_the_model_is_refused(arguments, message):
    with pytest.raises(rv.RadiomicsViTError, match=message):
        rv.predict(**{"image": IMAGE, "mask": MASK, **arguments})


def test_prediction_and_its_report_import_only_what_slicer_ships():
    script = """
import sys
sys.modules["pytest"] = None  # SciPy loads numpy.testing, which loads pytest where it finds it
before = set(sys.modules)
import RadiomicsViTLib as rv
from RadiomicsViTLib.imaging.phantom import tumour_phantom
from RadiomicsViTLib.prediction.case_report import case_report
case_report(rv.predict(*tumour_phantom()))
assert "scipy" not in sys.modules, "the glioma model should launch without SciPy"
image, mask = (each.array[38] for each in tumour_phantom())
for model in ("breast-us-malignancy", "breast-cem-malignancy"):
    case_report(rv.predict(image, mask, model=model))
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    imported = {name for name in done.stdout.split() if not name.startswith("_")}
    assert imported <= {"RadiomicsViTLib", "numpy", "scipy", "SimpleITK", "PIL", "cython_runtime", "charset_normalizer"}


@pytest.mark.parametrize(("model", "tolerance"), [(GLIOMA, 1e-6), (US, 0.01), (CEM, 0.05)])
def test_a_whole_original_gives_the_probability_of_its_training_copy(data, model, tolerance):
    pairs = [[predict_lesion(each, model) for each in pair] for pair in robustness.originals(data, model)]
    assert len(pairs) >= 2
    assert np.median([abs(copy.probability - whole.probability) for copy, whole in pairs]) < tolerance
    assert all(whole.in_domain for _, whole in pairs)


@pytest.mark.parametrize("model", PINNED)
def test_small_changes_of_real_cases_move_the_probability_little(data, model):
    lesions = [
        (lesion, predict_lesion(lesion, model).probability) for lesion in robustness.real_lesions(data, model, 5)
    ]
    for name, change in robustness.CHANGES[model].items():
        shifts = [abs(predict_lesion(change(lesion), model).probability - before) for lesion, before in lesions]
        assert np.median(shifts) < (0.01 if name.startswith(("cropped", "stored", "intensity")) else 0.05), name


@pytest.mark.parametrize(
    ("header", "unit", "kind"),
    [
        ({"Modality": "MR", "RepetitionTime": 550, "EchoTime": 12}, "", ""),
        ({"Modality": "MR", "RepetitionTime": 9000, "EchoTime": 120, "InversionTime": 2500}, "", "FLAIR"),
        ({"RescaleSlope": 1, "RescaleIntercept": 0}, "HU", "CT"),
    ],
)
def test_a_dicom_header_gives_the_unit_and_flags_another_kind_of_image(tmp_path, header, unit, kind):
    storage = MRImageStorage if "EchoTime" in header else CTImageStorage
    slices = series(IMAGE.array.astype(np.int16), sop_class=storage, **header)
    found = rv.predict(written(tmp_path, slices), MASK.array).as_dict()
    assert found["units"] == [unit]
    assert re.findall(r"header the image is (\w+)", " ".join(found["out_of_domain"])) == [kind] * bool(kind)


def test_a_chest_ct_is_out_of_domain_for_the_glioma_model(data):
    folder = data / "reference" / "ibsi" / "ct_phantom" / "nifti"
    flagged = rv.predict(folder / "image" / "phantom.nii.gz", folder / "mask" / "mask.nii.gz", model=GLIOMA)
    assert "CT" in " ".join(flagged.out_of_domain)
