import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    """Sixty ordinary rows. Row 7 is far out in `mass`, and row 20 in `bill length`."""
    values = np.random.default_rng(0).normal(50, 2, (60, 3)).round(2)
    values[7, 0], values[20, 1] = 95, 5
    return pd.DataFrame(values, columns=["mass", "bill length", "depth, mm"])


@pytest.fixture
def folder(tmp_path, monkeypatch, frame):
    """The working folder, which holds `frame` as birds.csv."""
    monkeypatch.chdir(tmp_path)
    frame.to_csv("birds.csv", index=False)
    return tmp_path


@pytest.fixture(autouse=True)
def own_jupyter_data(tmp_path_factory, monkeypatch):
    """Copies of the tutorials are signed, which must not touch the user's own signatures."""
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path_factory.mktemp("jupyter")))
