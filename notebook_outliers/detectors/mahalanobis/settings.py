"""The parameters that a search depends on, checked once and usable as a key for shared work."""

from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import joblib

from .criteria import CRITERIA

CLUSTERERS = ("kmeans", "pam", "gmm")
COVARIANCES = ("classical", "mcd", "ogk")


@dataclass(frozen=True)
class Settings:
    """See `ClusterMahalanobis` for the meaning of each field."""

    max_clusters: int | str
    clusterer: Any = field(compare=False)
    covariance: Any = field(compare=False)
    criterion: str
    alpha: float
    scale: bool
    shape: str
    rules: str
    seed: int
    # Estimator objects hash by identity, and their clones must share work.
    plug_ins: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        check_count("max_clusters", self.max_clusters)
        _check_choice("clusterer", self.clusterer, CLUSTERERS, or_method="fit_predict")
        _check_choice(
            "covariance", self.covariance, ("auto", *COVARIANCES), or_method="mahalanobis"
        )
        _check_choice("criterion", self.criterion, CRITERIA)
        _check_choice("shape", self.shape, ("auto", "normal"))
        _check_choice("rules", self.rules, ("calibrated", "paper"))
        if not (isinstance(self.alpha, Real) and 0 < float(self.alpha) < 1):
            raise ValueError(f"alpha must be above 0 and below 1, not {self.alpha!r}.")
        parts = (self.clusterer, self.covariance)
        names = tuple(part if isinstance(part, str) else joblib.hash(part) for part in parts)
        object.__setattr__(self, "plug_ins", names)

    @property
    def as_published(self) -> bool:
        """Whether steps 2 and 3 and the criteria follow the paper to the letter."""
        return self.rules == "paper"

    @property
    def with_noise(self) -> bool:
        """Whether a mixture has a noise component, which would make even "classical" robust."""
        return not self.as_published and self.covariance != "classical"

    @property
    def of_step_1(self) -> tuple[Any, ...]:
        """All the settings that the first partitions depend on."""
        return self.plug_ins[0], self.with_noise, self.scale, self.rules, self.seed


def check_count(name: str, value: Any) -> None:
    """Refuse anything but "auto" or a positive whole number."""
    if value != "auto" and not (isinstance(value, Integral) and int(value) >= 1):
        raise ValueError(f"{name} must be 'auto' or a whole number from 1 up, not {value!r}.")


def _check_choice(name: str, value: Any, choices: tuple[str, ...], or_method: str = "") -> None:
    if value in choices or (or_method and hasattr(value, or_method)):
        return
    plug_in = f", or a scikit-learn estimator with {or_method}()" if or_method else ""
    raise ValueError(
        f"{name} must be one of {', '.join(map(repr, choices))}{plug_in}, not {value!r}."
    )
