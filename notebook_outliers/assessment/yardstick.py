"""The ordinary rows of a table, as the measure of its odd ones or of another table's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._numeric.arrays import Ints, Mask
from ..tables import Table
from .contrasts import Comparer
from .peers import Peers, peer_groups, thinned


@dataclass(frozen=True, eq=False)
class Yardstick:
    """The rows of `table` that are scored and not flagged, with their `clusters`."""

    table: Table
    ordinary: Mask
    clusters: Ints
    by: Sequence[str] = ()
    is_reference: bool = False

    @cached_property
    def sample(self) -> Ints:
        """The positions of a thousand ordinary rows at most."""
        return thinned(np.flatnonzero(self.ordinary), 1000)

    @cached_property
    def peers(self) -> list[Peers]:
        """The ordinary rows of each large cluster."""
        return peer_groups(self.table.matrix, self.ordinary, self.clusters)

    @cached_property
    def comparer(self) -> Comparer:
        """Finds the ranges that reasons quote."""
        return Comparer(self.table, self.ordinary, self.by, self.is_reference)
