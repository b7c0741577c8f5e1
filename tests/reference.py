"""The values that R computed, and the tables behind them."""

import json
from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).parent / "data" / "reference"


def values(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def table(name):
    frame = pd.read_csv(FOLDER / "data" / f"{name}.csv")
    return frame.drop(columns="label", errors="ignore").to_numpy(float)


TABLES = sorted(path.stem for path in (FOLDER / "data").glob("*.csv"))
