import pytest
from ipywidgets import Widget

import notebook_outliers as nbo

from .user import damaged_penguins


@pytest.fixture
def explore():
    """`nbo.explore`, with everything that it opened closed after the test."""
    opened = []

    def explore(*arguments, **options):
        opened.append(nbo.explore(*arguments, **options))
        return opened[-1]

    yield explore
    for explorer in opened:
        explorer.close()


@pytest.fixture
def penguins():
    return damaged_penguins()


@pytest.fixture
def explorer(explore, penguins):
    return explore(penguins)


@pytest.fixture
def downloads(monkeypatch):
    """The files that were sent to the browser, by name."""
    files = {}

    def receive(_, message, buffers):
        if "download" in message:
            files[message["download"]] = buffers[0]

    monkeypatch.setattr(Widget, "send", receive)
    return files
