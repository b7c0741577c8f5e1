"""Start JupyterLab on one notebook, from the environment that this package is in."""

import os
import sysconfig
from pathlib import Path
from urllib.parse import quote

from jupyterlab.labapp import LabApp
from traitlets.config import Config

from .notebooks import Opening


def open_in_jupyterlab(root: Path, opening: Opening, arguments: list[str]) -> None:
    """Serve `root` until the user stops the server. `arguments` go to JupyterLab."""
    # As if the environment were activated, so that its kernel and its `pip` are the ones found.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")

    path = opening.path.relative_to(root).as_posix()
    config = Config()
    config.NotebookOutliers.run_on_opening = {path: opening.code}
    # Root is the only user of many containers. The server still wants its token, on localhost.
    config.ServerApp.allow_root = True
    # Unlike `config`, arguments outrank the user's own configuration files.
    place = [f"--ServerApp.root_dir={root}", f"--LabApp.default_url=/lab/tree/{quote(path)}"]
    LabApp.initialize_server([*place, *arguments], config=config).start()
