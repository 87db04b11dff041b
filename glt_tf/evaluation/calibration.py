"""How far confidence is from accuracy."""

from collections.abc import Sequence

import numpy as np

BINS = 10


def expected_calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float | None:
    """The mean gap between the two, over equally wide bins of confidence."""
    if not len(confidences):
        return None
    bins = np.minimum((np.array(confidences) * BINS).astype(int), BINS - 1)
    gaps = np.bincount(bins, np.array(confidences) - np.array(right))
    return float(np.abs(gaps).sum() / len(bins))
