"""What a calibration found and did."""

from typing import NamedTuple

import numpy as np


class Summary(NamedTuple):
    """Nothing here needs labels. With `step="calibrate"` and `time`, it is the model's newest ancestry entry.

    Older entries keep only their numbers and text, not their lists and dicts.
    """

    rows: int  # in the batch
    labelled: int  # of those, by the user
    declined: str  # why the model was left as it was; "" where it was adapted
    moved: float  # the root mean square of the shift, in within-class standard deviations
    shift: dict[str, float]  # by sensor, feature or wavenumber, in the order of the columns
    shift_unit: str  # "log gain" (0.1 is a response about 10% stronger), or the spectra's own unit
    dead: list[str]  # sensors or features that no longer follow the gas
    accepted: list[dict[str, int]]  # for each round, the rows of each class that joined the transfer set
    doubt: dict[str, float]  # for each class found in the batch, the share of its rows that may be wrong
    overall_doubt: float  # the same for the whole batch


def by_class(classes: tuple[str, ...], labels: np.ndarray) -> dict[str, int]:
    return dict(zip(classes, np.bincount(labels[labels >= 0], minlength=len(classes)).tolist(), strict=True))
