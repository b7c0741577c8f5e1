"""A new virtual environment outside the checkout, with no Node.js on its PATH."""

import os
import shutil
import subprocess
from pathlib import Path

from uv import find_uv_bin

CHECKOUT = Path(__file__).parents[2]
NODE_PROGRAMS = {"node", "nodejs", "npm", "npx", "corepack", "yarn", "pnpm", "jlpm"}


def run(*command, **options):
    """Return what a command prints, and fail with it if the command fails."""
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert done.returncode == 0, f"{' '.join(map(str, command))}\n{done.stdout}"
    return done.stdout


def uv(*arguments, **options):
    return run(find_uv_bin(), "--quiet", *arguments, **options)


def snapshot(folder):
    """Commit the checkout as it is now, less what git ignores, to a new repository."""
    listing = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=CHECKOUT)
    for name in filter(lambda name: (CHECKOUT / name).is_file(), listing.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, folder / name)
    identity = ["-c", "user.name=check", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
        run("git", *arguments, cwd=folder)
    return folder


class Environment:
    """Commands run in `work`, an empty folder, unless `cwd` says otherwise."""

    def __init__(self, folder, python_version):
        self.prefix, self.work = folder / "env", folder / "work"
        self.python = self.prefix / "bin" / "python"
        self.work.mkdir()
        uv("venv", "--no-project", "--seed", "--python", python_version, self.prefix)
        self.other_programs = _programs_but_node(folder / "bin")
        self.variables = {
            "PATH": f"{self.python.parent}{os.pathsep}{self.other_programs}",
            "PYTHONPATH": "",
            "IPYTHONDIR": str(folder / "ipython"),
            "JUPYTER_CONFIG_DIR": str(folder / "jupyter"),
            "JUPYTER_DATA_DIR": str(folder / "jupyter"),
        }

    def install(self, *arguments, cwd=None):
        uv("pip", "install", "--python", self.python, *arguments, cwd=cwd)

    def run(self, *command, cwd=None):
        return run(*command, cwd=cwd or self.work, env=os.environ | self.variables)

    def version_of(self, package):
        code = f"from importlib.metadata import version; print(version({package!r}))"
        return self.run("python", "-c", code).strip()


def _programs_but_node(folder):
    """Node.js often shares /usr/bin with git and the shell, so link to each of the others."""
    folder.mkdir()
    for program in (path for place in os.get_exec_path() for path in Path(place).glob("*")):
        link = folder / program.name
        if program.name not in NODE_PROGRAMS and not link.is_symlink():
            link.symlink_to(program)
    return folder
