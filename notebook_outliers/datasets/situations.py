"""The four simulated situations of Santos-Pereira and Pires."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class _Component(NamedTuple):
    label: str
    size: int
    mean: tuple[float, float]
    variances: tuple[float, float]


_THREE_BARS = (
    _Component("top", 50, (0, 12), (1, 0.3)),
    _Component("middle", 50, (1.5, 6), (0.2, 9)),
    _Component("bottom", 50, (0, 0), (1, 0.3)),
)
_CROSS = (
    _Component("upright", 75, (0, 0), (1, 81)),
    _Component("level", 75, (0, 0), (81, 1)),
)
_SITUATIONS = {
    1: _THREE_BARS,
    2: (*_THREE_BARS, _Component("outlier", 10, (-2, 6), (0.01, 0.01))),
    3: _CROSS,
    4: (*_CROSS, _Component("outlier", 20, (10, 10), (0.1, 0.1))),
}


def make_situation(number: int, random_state: int | np.random.Generator | None = 0) -> pd.DataFrame:
    """Draw one of the paper's situations.

    Situation 1 is three bars and 3 is a cross. Situations 2 and 4 add a tight clump of 10 and of
    20 outliers to them.

    Returns
    -------
    DataFrame
        The measurements `x1` and `x2`, and the text column `group`, which names the component
        that each row came from and is "outlier" on the planted rows.
    """
    if number not in _SITUATIONS:
        raise ValueError(f"The paper has situations 1, 2, 3 and 4, not {number!r}.")
    rng = np.random.default_rng(random_state)
    parts = _SITUATIONS[number]
    rows = [rng.normal(part.mean, np.sqrt(part.variances), (part.size, 2)) for part in parts]
    frame = pd.DataFrame(np.vstack(rows), columns=["x1", "x2"])
    frame["group"] = [part.label for part in parts for _ in range(part.size)]
    return frame
