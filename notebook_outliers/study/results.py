"""The study's tables, and how far they are from the published ones."""

from dataclasses import dataclass
from importlib.resources import files

import pandas as pd

COMBINATION = ["clusterer", "covariance"]
K_VALUES = pd.RangeIndex(1, 7, name="k")


def published_table(situation: int) -> pd.DataFrame:
    """Return the paper's share of runs that chose each k (across), for each combination (down).

    These are Tables 1 to 4 of Santos-Pereira and Pires, whose mclust is called "gmm" here.
    """
    with (files(__package__) / "published_tables.csv").open("rb") as file:
        tables = pd.read_csv(file, index_col=["situation", *COMBINATION])
    if situation not in tables.index.unique("situation"):
        raise ValueError(f"The paper has situations 1, 2, 3 and 4, not {situation!r}.")
    return tables.loc[situation].set_axis(K_VALUES, axis=1).astype(float)


@dataclass(frozen=True)
class StudyResult:
    """The outcome of a study.

    Attributes
    ----------
    runs : DataFrame
        One row for each `situation`, `run`, `clusterer` and `covariance`, with the `k` that AIC
        chose, that `aic`, and whether it was the `best` of its run.
    """

    runs: pd.DataFrame

    def table(self, situation: int) -> pd.DataFrame:
        """Return the share of runs that chose each k, laid out as `published_table`."""
        runs = self.runs[self.runs.situation == situation]
        if runs.empty:
            raise ValueError(f"This study has no run of situation {situation!r}.")
        shares = runs.groupby(COMBINATION).k.value_counts(normalize=True).unstack()
        return shares.reindex_like(published_table(situation)).fillna(0.0)

    def total_variation(self) -> pd.Series:
        """Return each combination's distance from the paper: 0 for equal shares, 1 for disjoint."""
        distances = {
            situation: (self.table(situation) - published_table(situation)).abs().sum(axis=1) / 2
            for situation in self.runs.situation.unique()
        }
        return pd.concat(distances, names=["situation"]).rename("total_variation")

    def winners(self) -> pd.DataFrame:
        """Return the share of runs that each combination (down) won in each situation (across)."""
        return self.runs.pivot_table("best", COMBINATION, "situation", aggfunc="mean")

    def __repr__(self) -> str:
        return (
            f"StudyResult: {self.runs.best.sum()} runs, at a mean total variation distance of "
            f"{self.total_variation().mean():.2f} from the paper"
        )
