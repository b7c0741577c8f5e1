"""How a way of detecting outliers plugs into the explorer."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import ipywidgets
from sklearn.base import clone

from ..tables import Table
from .view import View

if TYPE_CHECKING:
    from .plots.scatterplot import Layer, Scatterplot

Settings = dict[str, Any]


class Panel(NamedTuple):
    """A tab. `build(state, scheduler)` makes its view, each time that the tab is opened."""

    label: str
    tooltip: str
    build: Callable[..., View[Any]]


class Method(View[Any]):
    """A method's controls, side panels and marks. It exists while the method is on show.

    Its settings are traits of the explorer, declared in a mixin and tagged `method=<name>`, so
    that they outlast this view. A change to any of them refits. Those also tagged `per_table=True`
    go back to their defaults when another table is opened.

    `state.result` is None while no fit has succeeded. Only `controls` is called then.
    """

    name: ClassVar[str]
    label: ClassVar[str]
    tooltip: ClassVar[str]
    detector_class: ClassVar[type]

    @classmethod
    def detector(cls, template: Any, settings: Settings) -> Any:
        """Return the detector to fit. `template` is the user's own, or else a default one."""
        return clone(template, safe=False).set_params(**settings) if settings else template

    @classmethod
    def settings_of(cls, detector: Any, names: list[str]) -> Settings:
        """Return the values of the named settings under which `detector` would be fitted."""
        return {name: getattr(detector, name) for name in names}

    @classmethod
    def revised(cls, settings: Settings, changed: set[str]) -> Settings:
        """Return `settings` without whatever the `changed` ones, or "columns", make meaningless."""
        return settings

    @classmethod
    def refusal(cls, table: Table) -> str:
        """Return why the method cannot take a table of this shape, or "" if it can."""
        return ""

    def controls(self) -> list[ipywidgets.Widget]:
        """Return what goes under the column picker."""
        return []

    def panels(self) -> list[Panel]:
        """Return the tabs of the side panel."""
        return []

    def footer(self) -> View[Any] | None:
        """Return what stays under the side panel, whichever tab is open."""
        return None

    def layers(self, plot: "Scatterplot") -> "list[Layer]":
        """Return what the method draws on the scatterplot."""
        return []
