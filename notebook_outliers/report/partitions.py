"""A Dask DataFrame, fitted on a sample and scored one partition at a time."""

import uuid
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..assessment import Options
from ..assessment.pipeline import assess_like
from ..detectors.adapters import detector_name, final_step
from ..messages.wording import count
from ..tables import prepare, prepare_like
from .building import build_report
from .report import Report

SAMPLE_ROWS = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class PartitionedReport:
    """The verdicts on a Dask DataFrame. They are computed when asked for, where the data are.

    Attributes
    ----------
    sample : Report
        The report on the fitted sample, with figures and explanations.
    """

    data: Any
    n_rows: int
    sample: Report

    @property
    def detector(self) -> Any:
        """The fitted copy of the detector."""
        return self.sample.detector

    @property
    def notes(self) -> list[str]:
        """How the sample was drawn, then whatever was set aside or adapted in it."""
        drawn = f"{len(self.sample.table):,} of {count(self.n_rows, 'row')}"
        first = f"Fitted on a random sample of {drawn}. Any counts below are of that sample."
        return [first, *self.sample.notes]

    def to_frame(self) -> Any:
        """Return a lazy Dask DataFrame with the columns of `Report.to_frame`, for every row."""
        return self._by_partition(Report.to_frame)

    def annotated(self) -> Any:
        """Return a lazy Dask DataFrame of the table with its verdicts."""
        return self._by_partition(Report.annotated)

    def outliers(self) -> pd.DataFrame:
        """Compute the flagged rows, oddest first, with their own columns and their verdicts."""
        flagged = self._by_partition(Report.outliers).compute()
        return flagged.sort_values(flagged.columns[-3], ascending=False, kind="stable")

    def _by_partition(self, output: Callable[[Report], pd.DataFrame]) -> Any:
        judge = _Judge(self.sample, output)
        return self.data.map_partitions(judge, meta=judge(self.sample.table.source.iloc[:0]))

    def __repr__(self) -> str:
        heading = f"{count(self.n_rows, 'row')} in {count(self.data.npartitions, 'partition')}"
        return f"{heading}. In the sample: {self.sample!r}"


class _Judge:
    """Turns a partition into a report that shares the sample's fit, and that into `output`."""

    def __init__(self, sample: Report, output: Callable[[Report], pd.DataFrame]) -> None:
        self._sample, self._output, self._token = sample, output, uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        # Dask would otherwise pickle the whole sample just to name the task.
        return self._token

    def __call__(self, partition: pd.DataFrame) -> pd.DataFrame:
        sample = self._sample
        table = prepare_like(partition, sample.table)
        return self._output(
            Report.of(
                assess_like(
                    table, sample.standard, sample.options, is_part=sample.options.reference is None
                )
            )
        )


def _sampled(partition: pd.DataFrame, share: float, partition_info: Any = None) -> pd.DataFrame:
    generator = np.random.default_rng(partition_info["number"] if partition_info else 0)
    return partition[generator.random(len(partition)) < share]


def detect_by_partition(
    data: Any,
    detector: Any,
    columns: Iterable[Hashable] | None,
    options: Options,
    *,
    stability: bool,
) -> PartitionedReport:
    """Fit to a uniform sample of a Dask DataFrame, which takes two passes over it."""
    if stability:
        raise ValueError(
            "Stability needs the whole table in memory. Ask for it on the sample instead: "
            "detect(data).sample.with_stability()."
        )
    if not hasattr(data, "map_partitions") or not hasattr(data, "columns"):
        raise TypeError("Of Dask's collections only DataFrames are supported. Convert it to one.")
    if detector is not None and not hasattr(final_step(detector), "predict"):
        raise TypeError(
            f"{detector_name(detector)} cannot score rows that it was not fitted on, which a Dask "
            "DataFrame needs. Choose another detector, or give LocalOutlierFactor novelty=True."
        )
    n_rows = len(data)
    share = SAMPLE_ROWS / max(n_rows, 1)
    sample = data.map_partitions(_sampled, share, meta=data._meta).compute()
    table = prepare(sample, columns)
    for name in table.columns:
        if table.parsed[name].kind == "text":
            raise ValueError(f"{name} is text, which cannot be measured across partitions.")
    return PartitionedReport(data, n_rows, build_report(table, detector, options=options))
