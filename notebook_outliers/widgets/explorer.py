"""The explorers, and what code can do with them."""

import base64
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar

import ipywidgets
import numpy as np
from traitlets import Bunch, TraitError, TraitType, observe, validate

from ..detectors.adapters import detector_name, fresh_detector
from ..messages.wording import count, listing
from ..plotting.figure import png_bytes
from ..report import Report
from ..report.comparison import named, true_outliers
from ..tables import column_names, prepare
from .axes import axis_choices, projection_of
from .clusters import ClusterMethod, ClusterSettings
from .fitting import Choice, Fitter
from .method import Method
from .other_methods import ConsensusMethod, CustomMethod
from .scheduling import Scheduler
from .screen import Screen
from .state import ExplorerState, Labels
from .threshold import ThresholdMethod, ThresholdSettings
from .view import close_widgets

METHODS: tuple[type[Method], ...] = (ClusterMethod, ThresholdMethod, ConsensusMethod)
# A longer table opens at once, and shows the progress of its first fit.
MAX_CELLS_TO_AWAIT = 1_000_000

Detectors = Mapping[str, Any] | Iterable[Any]


class _SettledReport(TraitType[Report, Report]):
    """Reading it waits for the fit in hand, so that it always matches the controls."""

    read_only = True

    def get(self, explorer: Any, cls: Any = None) -> Report:
        explorer._fitter.settle()
        if explorer.result is None:
            raise ValueError(explorer.error or "This explorer has no table yet. Upload one in it.")
        return explorer.result


class Explorer(ClusterSettings, ThresholdSettings, ExplorerState, ipywidgets.Box):
    """Question the odd rows of a table on a live plot, review them, and export the result.

    Every control is a trait that code can set, observe and link. A detector's parameters keep
    their names: `n_clusters`, `clusterer`, `covariance`, `criterion`, `alpha`, `threshold`. A
    setting that cannot be fitted is taken back, and `error` says why.

    Parameters
    ----------
    data, detector, columns, compare, truth
        As for `explore`.
    **settings
        The first value of any trait, such as `n_clusters=3`.

    Attributes
    ----------
    report : Report
        The result for the present settings, as `detect` gives it.
    selection : list
        The index labels of the selected rows.
    review : Review
        The decisions on rows. The table redraws when code edits it.
    method : {"clusters", "threshold", "consensus", "custom"}
        "custom" is a detector from another library, if one was passed.
    columns : list of str
        The measured columns.
    x, y : str
        The axes: columns, "principal components" or "row position".
    comparing : bool
        Whether all detectors are shown side by side.
    comparison : Comparison or None
        While they are: every detector's report, the `disagreements` and a `scoreboard()`.
    error : str
        What the banner says, or "".
    """

    first_method: ClassVar[str] = "clusters"
    _labelled: list[Hashable] | None = None
    report = _SettledReport()
    selection = Labels()

    def __init__(
        self,
        data: Any = None,
        detector: Any = None,
        columns: Iterable[Hashable] | None = None,
        *,
        compare: Detectors | bool = False,
        truth: Hashable | None = None,
        **settings: Any,
    ) -> None:
        if unknown := [repr(name) for name in settings if not self.has_trait(name)]:
            raise TypeError(f"An explorer has no setting {listing(unknown)}.")
        table = _table(data, columns, truth)
        method, self._choices = _choices(detector, self.first_method)
        rivals = _rivals(compare, self._choices)
        super().__init__(_dom_classes=["nbo"])
        self.scheduler = Scheduler(self._show_error)
        for name, (kind, _, template) in self._choices.items():
            for trait, value in kind.settings_of(template, self.trait_names(method=name)).items():
                setattr(self, trait, value)
        self.method, self.comparing = method, bool(compare) or truth is not None
        self.truth = None if truth is None else column_names(table.source, [truth])[0]
        afterwards = {
            name: settings.pop(name) for name in ("x", "y", "selection") if name in settings
        }
        for name, value in settings.items():
            setattr(self, name, value)
        self._fitter = Fitter(self, self.scheduler, self._choices)
        self._screen = Screen(self, self.scheduler, self._fitter, rivals)
        if table is not None:
            background = table.matrix.size > MAX_CELLS_TO_AWAIT and not afterwards
            self._fitter.open(
                table, background, insist=detector is not None or "method" in settings
            )
        self._screen.arrange()
        for name, value in afterwards.items():
            setattr(self, name, value)

    def mark(self, decision: str | None, note: str | None = None) -> None:
        """Decide on the selected rows: "keep", "reject", "unsure", or None to clear."""
        self.review.mark(decision, positions=self.selected, note=note)

    def close(self) -> None:
        """Stop all work, and free every widget. `report` and `review` stay readable."""
        if screen := self.__dict__.pop("_screen", None):
            self._fitter.cancel()
            self.scheduler.close()
            screen.close()
            close_widgets(self)

    def __repr__(self) -> str:
        if self.result is not None:
            return f"{type(self).__name__}: {self.comparison or self.report!r}"
        waiting = f"fitting {count(len(self.table), 'row')}" if self.table else "awaiting a table"
        return f"{type(self).__name__}: {self.error or waiting}"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """Add a picture, for a saved notebook that is read without a kernel."""
        bundle = {**super()._repr_mimebundle_(**options), "text/plain": repr(self)}
        if (report := self.result) is not None:
            picture = png_bytes(report.figure(projection_of(report, self)), dpi=90)
            bundle["image/png"] = base64.b64encode(picture).decode()
        return bundle

    def _show_error(self, error: Exception) -> None:
        explained = isinstance(error, ValueError | TypeError | TraitError) and str(error)
        self.error = explained or f"{type(error).__name__}: {error}"

    @validate("method")
    def _check_method(self, proposal: Bunch) -> str:
        if proposal.value not in self._choices:
            raise TraitError(
                f"method must be one of {list(self._choices)}, not {proposal.value!r}."
            )
        return proposal.value

    @validate("x", "y")
    def _check_axis(self, proposal: Bunch) -> str:
        choices = axis_choices(self.table) if self.table else []
        if proposal.value not in choices:
            raise TraitError(f"An axis must be one of {choices}, not {proposal.value!r}.")
        return proposal.value

    @observe("result")
    def _announce_report(self, change: Bunch) -> None:
        if change.new is not None:
            self.notify_change(Bunch(change, name="report"))

    @observe("selected")
    def _label_selection(self, _: Bunch) -> None:
        self._labelled = self.table.frame.index[self.selected].tolist()
        self.selection = self._labelled

    @validate("selection")
    def _locate_selection(self, proposal: Bunch) -> list[Hashable]:
        """A label that several rows share selects them all, unless it came from a click."""
        if proposal.value is self._labelled:
            return proposal["value"]
        if self.table is None:
            raise TraitError("There is no table to select from yet.")
        index = self.table.frame.index
        if absent := [repr(label) for label in proposal.value if label not in index]:
            raise TraitError(f"The table's index has no {listing(absent)}.")
        self.select(np.flatnonzero(index.isin(proposal.value)))
        return index[self.selected].tolist()


class ClusterExplorer(Explorer):
    """An `Explorer` that opens on `ClusterMahalanobis`."""


class ThresholdExplorer(Explorer):
    """An `Explorer` that opens on `ThresholdGraph`."""

    first_method = "threshold"


def _table(data: Any, columns: Any, truth: Hashable | None) -> Any:
    if data is None:
        if columns is not None or truth is not None:
            raise ValueError("`columns` and `truth` name columns of a table, so pass `data` too.")
        return None
    table = prepare(data, columns, exclude=[] if truth is None else [truth])
    if truth is not None:
        true_outliers(table, truth)
    return table


def _choices(detector: Any, default: str) -> tuple[str, dict[str, Choice]]:
    """Return the method to open on, and all that are on offer."""
    choices = {kind.name: Choice(kind, kind.label, kind.detector_class()) for kind in METHODS}
    if detector is None:
        return default, choices
    detector = fresh_detector(detector)
    kind = next((k for k in METHODS if isinstance(detector, k.detector_class)), CustomMethod)
    label = detector_name(detector) if kind is CustomMethod else kind.label
    return kind.name, choices | {kind.name: Choice(kind, label, detector)}


def _rivals(compare: Detectors | bool, choices: Mapping[str, Choice]) -> dict[str, Any]:
    taken = {choice.label for choice in choices.values()}
    detectors = {} if isinstance(compare, bool) else named(compare)
    return {
        f"{name} (yours)" if name in taken else name: fresh_detector(detector)
        for name, detector in detectors.items()
    }


def explore(
    data: Any = None,
    detector: Any = None,
    columns: Iterable[Hashable] | None = None,
    *,
    compare: Detectors | bool = False,
    truth: Hashable | None = None,
    **settings: Any,
) -> Explorer:
    """Show the odd rows of a table on a live plot, with a reason for each.

    Parameters
    ----------
    data : DataFrame, array or path, optional
        A pandas or polars DataFrame, an array, or a file that `read_table` opens. It is never
        changed. Without it, the explorer asks for an upload.
    detector : estimator, optional
        The one to open on, with its settings: `ClusterMahalanobis()` by default. Any outlier
        detector from this package, scikit-learn or PyOD will do.
    columns : list of column names, optional
        The columns to measure. By default: all numbers that are not IDs, codes or dates.
    compare : list or dict of detectors, or True
        Opens on the comparison of both methods, `Consensus` and these detectors.
    truth : column name, optional
        A column that marks the true outliers. It is never measured, and the explorer opens on the
        comparison, with precision and recall.
    **settings
        The first value of any control, such as `n_clusters=3` or `method="threshold"`.

    Examples
    --------
    >>> explorer = explore(load_penguins())
    >>> explorer.n_clusters = 3
    >>> explorer.report.outliers()
    """
    if isinstance(detector, list | tuple | dict) and compare is False:
        detector, compare = None, detector
    on_threshold = isinstance(detector, ThresholdMethod.detector_class)
    kind = ThresholdExplorer if on_threshold else ClusterExplorer
    return kind(data, detector, columns, compare=compare, truth=truth, **settings)
