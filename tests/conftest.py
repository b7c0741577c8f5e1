import os
from pathlib import Path

import pytest

# Two test workers and their kernels already fill a small machine. Set before NumPy loads.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


def _outside_folder(variable):
    """These data may not be redistributed, so the person who runs the tests says where they are."""
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to the folder of these data")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def paper_data():
    return _outside_folder("NBO_PAPER_DATA")


@pytest.fixture(scope="session")
def labelled_data():
    return _outside_folder("NBO_LABELLED_DATA")
