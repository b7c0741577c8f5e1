"""The extension's server half, against a contents manager that keeps nothing on disk."""

import asyncio
from types import SimpleNamespace

from notebook_outliers.integration import server


class InMemory:
    def __init__(self, **types):
        self.models = {path: {"type": kind} for path, kind in types.items()}

    async def get(self, path, content):
        return self.models[path]

    async def exists(self, path):
        found = path in self.models
        await asyncio.sleep(0)
        return found

    async def trust_notebook(self, path):
        self.models[path]["trusted"] = True

    async def save(self, model, path):
        assert "/" not in path or path.rpartition("/")[0] in self.models
        self.models[path] = model


def handler(contents):
    made = server._Handler.__new__(server._Handler)
    made.application = SimpleNamespace(settings={"contents_manager": contents})
    made.initialize(server.NotebookOutliers())
    return made


def test_notebooks_go_through_the_contents_manager_and_replace_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mine = {"outlier-tutorials": "directory", "outlier-tutorials/index.ipynb": "mine"}
    contents = InMemory(**{"data": "directory", "data/a.csv": "file"}, **mine)
    served = handler(contents)

    async def ask():
        twice = [served._explorer("data/a.csv") for _ in range(2)]
        return await asyncio.gather(*twice, served._tutorials(""))

    assert [reply["path"] for reply in asyncio.run(ask())] == [
        *("data/a-outliers.ipynb", "data/a-outliers-2.ipynb", "outlier-tutorials/index.ipynb")
    ]
    assert "'a.csv'" in contents.models["data/a-outliers.ipynb"]["content"].cells[0].source.replace(
        '"', "'"
    )
    assert contents.models["outlier-tutorials/index.ipynb"] == {"type": "mine"}
    assert contents.models["outlier-tutorials/01-quick-start.ipynb"]["trusted"]
    assert any(path.startswith("outlier-tutorials/labs/") for path in contents.models)
    assert not list(tmp_path.iterdir())
