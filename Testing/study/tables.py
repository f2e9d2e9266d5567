"""Made-up feature tables, and quick studies on them."""

import numpy as np
import pandas as pd

from RadiomicsViTLib.cohort.outcomes import OutcomeSpec
from RadiomicsViTLib.cohort.runner import RunSettings
from RadiomicsViTLib.cohort.tables import read_table
from RadiomicsViTLib.report.api import run_study
from RadiomicsViTLib.study.loading import load_table
from RadiomicsViTLib.study.recipe import read_recipe
from RadiomicsViTLib.study.running import plan_study

QUICK = {"classifiers": ["ridge"], "folds": 4, "repeats": 1, "inner_folds": 3}
HERE = RunSettings(workers=1)


def made_up(patients=60, features=6, *, rows=1, effect=1.5, prevalence=0.4, seed=0):
    """The first two features carry the effect. A patient's rows are nearly alike, as slices are."""
    random = np.random.default_rng(seed)
    labels = random.permutation(patients) < prevalence * patients
    values = random.normal(size=(patients, features))
    values[:, :2] += effect * labels[:, None]
    values = np.repeat(values, rows, axis=0) + random.normal(0, 0.1, (patients * rows, features))
    frame = pd.DataFrame(values, columns=[f"f{at}" for at in range(features)])
    ids, diagnosis = [f"P{at:03}x" for at in range(patients)], np.where(labels, "malignant", "benign")
    return frame.assign(patient_id=np.repeat(ids, rows), diagnosis=np.repeat(diagnosis, rows))


def study(frame, recipe=None, outcome="diagnosis", **options):
    return run_study(frame, outcome, recipe=QUICK | (recipe or {}), **{"run": HERE} | options)


def loaded(frame, recipe=None, reader=None):
    settings = read_recipe(QUICK | (recipe or {}))
    return load_table(read_table(frame), OutcomeSpec(column="diagnosis"), settings, patient=None, reader=reader)


def design_of(frame, recipe=None, reader=None):
    return plan_study(loaded(frame, recipe, reader).sample, read_recipe(QUICK | (recipe or {})))[0]
