import os

import pytest

from .harness import Notebook, chromium, find_chromium, jupyter_server


# Playwright keeps an event loop running on this thread, which other tests must not find there.
@pytest.fixture(scope="package")
def browser():
    if not find_chromium():
        reason = "browser tests need `chromium` on PATH"
        if os.environ.get("CI"):
            pytest.fail(f"{reason}, and may not be skipped in CI")
        pytest.skip(reason)
    with chromium() as running:
        yield running


@pytest.fixture(scope="package")
def lab(browser, tmp_path_factory):
    """The one JupyterLab server that the browser tests share."""
    with jupyter_server(tmp_path_factory.mktemp("lab")) as server:
        yield server


@pytest.fixture
def run_notebook(browser, lab):
    """Open and run a notebook of code cells. The test fails if the console shows an error."""
    opened = []

    def run(*cells, **options):
        opened.append(Notebook.open(browser, lab, cells, **options))
        opened[-1].run_all()
        return opened[-1]

    yield run
    errors = [error for notebook in opened for error in notebook.errors]
    for notebook in opened:
        notebook.close()
    assert not errors
