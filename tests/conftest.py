import os
from pathlib import Path

import pytest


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
