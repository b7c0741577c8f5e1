"""Public tables that ship with the package, so that nothing needs the network."""

from importlib.resources import files

import pandas as pd


def _load(name: str) -> pd.DataFrame:
    with (files(__package__) / "data" / f"{name}.csv").open("rb") as file:
        return pd.read_csv(file)


def load_penguins() -> pd.DataFrame:
    """Return the size of 344 penguins of three species, with text columns and missing values.

    Collected by Kristen Gorman at Palmer Station, Antarctica, and published under CC0 by Horst,
    Hill and Gorman (2020) in the R package palmerpenguins.
    """
    return _load("penguins")


def load_hbk() -> pd.DataFrame:
    """Return 75 artificial rows in three columns, of which the first 14 mask one another.

    From Hawkins, Bradu and Kass (1984), Technometrics 26, by way of the R package robustbase.
    """
    return _load("hbk")


def load_stars() -> pd.DataFrame:
    """Return log temperature and log light of the 47 stars of CYG OB1, four of them giants.

    From Rousseeuw and Leroy (1987), Robust Regression and Outlier Detection, by way of
    `starsCYG` in the R package robustbase.
    """
    return _load("starsCYG")


def load_wood() -> pd.DataFrame:
    """Return five measurements of 20 wood samples, with positions 3, 5, 7 and 18 contaminated.

    From Draper and Smith (1966) as altered by Rousseeuw and Leroy (1987), by way of the R
    package robustbase.
    """
    return _load("wood")


def load_mammals() -> pd.DataFrame:
    """Return the weight, sleep, life span and gestation of 62 mammals, with missing values.

    From Allison and Cicchetti (1976), Science 194, by way of OpenIntro's `mammals`.
    """
    return _load("mammals")
