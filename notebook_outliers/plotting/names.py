"""Write names beside points, wherever there is room."""

from typing import Any

import numpy as np

from .._numeric.arrays import Floats

MAX_NAMED = 8
NAME_GAP = 10
_MAX_LETTERS = 18
_LETTER_WIDTH, _LINE_HEIGHT = 6, 13


def shortened(text: str, length: int) -> str:
    """Return text on one line, cut in the middle, since names often differ only in their ends."""
    text = " ".join(text.split())
    if len(text) <= length:
        return text
    tail = max(length - 1, 0) // 3
    return f"{text[: max(length - 1, 1) - tail]}…{text[len(text) - tail :]}"


def place_names(names: list[str], across: Floats, up: Floats, width: int, height: int) -> Any:
    """Return a row of names that go right of their points, and a row of those that go left.

    `names` belong to the first points, the most important first. Places are in pixels. A name
    that would cover another name or another point is left as "".
    """
    placed = np.full((2, len(across)), "", dtype=f"U{_MAX_LETTERS}")
    taken: list[tuple[float, float, float]] = []
    for i, name in enumerate(names):
        if len(taken) >= MAX_NAMED * min(width / 400, 1):
            break
        if not _LINE_HEIGHT / 3 < up[i] < height - _LINE_HEIGHT / 3:
            continue
        name = shortened(name, _MAX_LETTERS)
        near, far = NAME_GAP / 2, NAME_GAP * 1.5 + _LETTER_WIDTH * len(name)
        beside = across[np.abs(up - up[i]) < _LINE_HEIGHT * 0.75]
        level = [(a, b) for a, b, other in taken if abs(up[i] - other) < _LINE_HEIGHT]
        for side, (left, right) in enumerate(across[i] + np.array([[near, far], [-far, -near]])):
            # A name that ends close to another point would be read as that point's.
            ahead = (across[i] - beside) if side else (beside - across[i])
            covers = ((ahead > near) & (ahead < far + 2 * NAME_GAP)).any()
            clashes = any(left < b and a < right for a, b in level)
            if left >= -near and right <= width + near and not (covers or clashes):
                placed[side, i] = name
                taken.append((left, right, up[i]))
                break
    return placed
