"""A Dask DataFrame, fitted on a sample and scored one partition at a time."""

import uuid
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from ..assessment import Options
from ..assessment.found import findings_frame
from ..assessment.merging import merged, moved
from ..assessment.pipeline import assess_like
from ..detectors.adapters import detector_name, final_step
from ..findings import Finding
from ..messages.wording import count
from ..tables import prepare_like
from .building import build_report, table_for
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
    partition_sizes: tuple[int, ...]
    sample: Report

    @property
    def n_rows(self) -> int:
        """The number of rows in all partitions."""
        return sum(self.partition_sizes)

    @property
    def detector(self) -> Any:
        """The fitted copy of the detector."""
        return self.sample.detector

    @property
    def notes(self) -> list[str]:
        """How the sample was drawn, then whatever was set aside or adapted in it."""
        drawn = f"{len(self.sample.table):,} of {count(self.n_rows, 'row')}"
        first = (
            f"Fitted on a random sample of {drawn}. The counts and ranges in notes and reasons "
            "are of that sample, or of a row's own partition."
        )
        if self.sample.options.reference is not None:
            first = f"Judged against the reference. The other notes are on a random {drawn}."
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

    def findings(self) -> pd.DataFrame:
        """Compute the findings, as `Report.findings` gives them, by position in the whole table."""
        whole = [f for f in self.sample.found.listed if not len(f.positions)]
        parts = self._each_partition(_listed)
        found = merged([*whole, *(moved(f, start) for start, part in parts for f in part)])
        return findings_frame(found, self.sample.table)

    def cells(self) -> pd.DataFrame:
        """Compute the odd cells, as `Report.cells` gives them, by position in the whole table."""
        parts = self._each_partition(Report.cells)
        cells = pd.concat(part.assign(position=part["position"] + start) for start, part in parts)
        return cells.sort_values("score", ascending=False, kind="stable", ignore_index=True)

    def _each_partition(self, output: Callable[[Report], Any]) -> list[tuple[int, Any]]:
        """Compute `output` where each partition lies, and return it with its first position."""
        import dask

        judge = dask.delayed(_Judge(self.sample, output))
        results = dask.compute(*map(judge, self.data.to_delayed()))
        return list(zip(accumulate(self.partition_sizes, initial=0), results, strict=False))

    def _by_partition(self, output: Callable[[Report], pd.DataFrame]) -> Any:
        judge = _Judge(self.sample, output)
        return self.data.map_partitions(judge, meta=judge(self.sample.table.source.iloc[:0]))

    def __repr__(self) -> str:
        heading = f"{count(self.n_rows, 'row')} in {count(self.data.npartitions, 'partition')}"
        return f"{heading}. In the sample: {self.sample!r}"


def _listed(report: Report) -> list[Finding]:
    return list(report.found)


class _Judge:
    """Turns a partition into a report that shares the sample's fit, and that into `output`."""

    def __init__(self, sample: Report, output: Callable[[Report], Any]) -> None:
        self._sample, self._output, self._token = sample, output, uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        # Dask would otherwise pickle the whole sample just to name the task.
        return self._token

    def __call__(self, partition: pd.DataFrame) -> Any:
        sample = self._sample
        table = prepare_like(partition, sample.table)
        return self._output(
            Report.of(assess_like(table, sample.standard, sample.yardstick, sample.options))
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
    sizes = tuple(data.map_partitions(len).compute().tolist())
    share = SAMPLE_ROWS / max(sum(sizes), 1)
    sample = data.map_partitions(_sampled, share, meta=data._meta).compute()
    table = table_for(sample, columns, options)
    for name in table.columns:
        if table.parsed[name].kind == "text":
            raise ValueError(f"{name} is text, which cannot be measured across partitions.")
    return PartitionedReport(data, sizes, build_report(table, detector, options=options))
