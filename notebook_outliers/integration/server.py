"""The Jupyter server's half of the JupyterLab extension: it writes the notebooks."""

import json
from pathlib import Path
from typing import Any

from jupyter_core.utils import ensure_async
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import ApiPath, to_os_path, url_path_join
from tornado import web
from traitlets import Dict, List, Unicode
from traitlets.config import Configurable

from . import notebooks
from .wording import one_line


class NotebookOutliers(Configurable):
    """The state of the extension in one server."""

    run_on_opening = Dict(
        List(Unicode()),
        help="""By a notebook's path from the server's root: the code of its first cells.

        They are run when the notebook is first opened, as far as they still hold this code. The
        server keeps the list, so neither a link nor a downloaded notebook can make code run.
        """,
    ).tag(config=True)


class _Handler(APIHandler):
    auth_resource = "contents"

    def initialize(self, state: NotebookOutliers) -> None:
        self.state = state

    @web.authenticated
    @authorized
    async def post(self, action: str) -> None:
        body = self.get_json_body() or {}
        if not isinstance(body, dict) or not isinstance(path := body.get("path", ""), str):
            raise web.HTTPError(400, "Send a JSON object with a text `path`.")
        try:
            reply = await getattr(self, f"_{action}")(path.strip("/"))
        except OSError as error:
            raise web.HTTPError(409, "%s", f"Cannot write {one_line(error)}") from None
        self.finish(json.dumps(reply))

    async def _explorer(self, path: str) -> dict[str, Any]:
        """Write a notebook beside the file at `path`, or an empty explorer in that folder."""
        contents = self.contents_manager
        # The contents manager refuses whatever is missing, hidden or outside the root.
        model = await ensure_async(contents.get(path, content=False))
        place = Path(to_os_path(ApiPath(path), contents.root_dir))
        if model["type"] == "directory":
            opening = notebooks.new_explorer(place)
        else:
            opening = notebooks.new_explorer(place.parent, place.name)
        created = self._from_root(opening.path)
        self.state.run_on_opening[created] = opening.code
        return {"path": created}

    async def _tutorials(self, _: str) -> dict[str, Any]:
        folder = notebooks.tutorials_folder(Path(self.contents_manager.root_dir))
        notebooks.copy_tutorials(folder)
        return {"path": self._from_root(folder / notebooks.INDEX)}

    async def _opened(self, path: str) -> dict[str, Any]:
        # Once only: running it again after a reload would discard the explorer's decisions.
        return {"code": self.state.run_on_opening.pop(path, [])}

    def _from_root(self, path: Path) -> str:
        return path.relative_to(self.contents_manager.root_dir).as_posix()


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: ServerApp) -> None:
    route = url_path_join(server.base_url, "notebook-outliers", "(explorer|tutorials|opened)")
    state = NotebookOutliers(parent=server)
    server.web_app.add_handlers(".*$", [(route, _Handler, {"state": state})])
    server.web_app.settings.setdefault("page_config_data", {})["notebookOutliers"] = True
