"""Agreement between readers."""

import numpy as np

from ..arrays import Floats
from .metrics import ratio


def icc(ratings: Floats) -> Floats:
    """ICC(2,1) of each feature: two-way random effects, absolute agreement, one reader (Shrout and Fleiss, 1979).

    `ratings` has shape (readers, lesions, features). A lesion with a missing rating is left out for that feature.
    The result is NaN for a feature that does not vary, or that has fewer than two complete lesions.
    """
    complete = ~np.isnan(ratings).any(axis=0)
    readers, lesions = len(ratings), complete.sum(axis=0)
    grand_mean = ratio(np.where(complete, ratings, 0).sum(axis=(0, 1)), readers * lesions)
    deviations = np.where(complete, ratings - grand_mean, 0)
    lesion_squares = readers * np.square(deviations.mean(axis=0)).sum(axis=0)
    reader_squares = ratio(np.square(deviations.sum(axis=1)).sum(axis=0), lesions)
    error_squares = np.square(deviations).sum(axis=(0, 1)) - lesion_squares - reader_squares
    between_lesions = ratio(lesion_squares, lesions - 1)
    between_readers = reader_squares / (readers - 1)
    error = ratio(error_squares, (lesions - 1) * (readers - 1))
    return ratio(
        between_lesions - error,
        between_lesions + (readers - 1) * error + readers * ratio(between_readers - error, lesions),
    )
