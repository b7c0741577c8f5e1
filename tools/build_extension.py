"""Check that the committed JupyterLab extension is what its source builds. Needs Node.js 20.19+.

python -m tools.build_extension [--write]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "notebook_outliers" / "integration" / "labextension"
BUILD = "prebuilt"


def files_in(folder: Path) -> dict[str, bytes]:
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def build_in(folder: Path) -> Path:
    """Build from a copy of the source, so that the checkout gets no node_modules."""
    shutil.copytree(SOURCE, folder, ignore=shutil.ignore_patterns(BUILD, "node_modules"))
    npm = shutil.which("npm") or sys.exit("Building the extension needs Node.js and npm on PATH.")
    for command in (["ci", "--ignore-scripts"], ["run", "build"]):
        subprocess.run([npm, "--loglevel=error", *command], cwd=folder, check=True)
    return folder / BUILD


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--write", action="store_true", help="replace the committed build")
    write = parser.parse_args().write
    with tempfile.TemporaryDirectory() as scratch:
        built = build_in(Path(scratch) / "labextension")
        if write:
            shutil.rmtree(SOURCE / BUILD, ignore_errors=True)
            shutil.copytree(built, SOURCE / BUILD)
        differences = files_in(built).items() ^ files_in(SOURCE / BUILD).items()
    if differences:
        names = ", ".join(sorted({name for name, _ in differences}))
        sys.exit(f"The committed extension is stale ({names}). Run this again with --write.")
    print("The extension's source and build agree.")


if __name__ == "__main__":
    main()
