"""Print, as JSON, what repo2docker would do with the repository in the working folder."""

import json
import re
from pathlib import Path

from repo2docker.buildpacks import PythonBuildPack, conda

# The part of the base image that decides how widgets behave. Its conda packages are also on PyPI.
STACK = r"ipykernel|ipython|ipywidgets|jupyter_client|jupyter_core|jupyter_server|jupyterlab"
STACK += r"|jupyterlab_server|jupyterlab_widgets|notebook|pip|pyzmq|tornado|traitlets"

pack = PythonBuildPack(base_image="")
assert pack.detect(), "repo2docker does not see a Python repository"
lock = Path(conda.__file__).with_name(f"environment.py-{pack.python_version}-linux-64.lock")
steps = [script for _, script in pack.get_preassemble_scripts() + pack.get_assemble_scripts()]
recipe = {
    "python": pack.python_version,
    "base": ["==".join(pin) for pin in re.findall(rf"/({STACK})-([\d.]+)-", lock.read_text())],
    "steps": [*steps, *(f"./{script}" for script in pack.get_post_build_scripts())],
}
print(json.dumps(recipe))
