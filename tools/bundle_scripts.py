"""Check that the scripts bundled with the widgets are those published on npm. Needs npm.

python -m tools.bundle_scripts [--write]
"""

import argparse
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

BUNDLED = Path(__file__).parents[1] / "notebook_outliers" / "widgets" / "static" / "vendor"


class Package(NamedTuple):
    name: str
    version: str
    script: str


PACKAGES = [
    Package("idiomorph", "0.8.0", "dist/idiomorph.min.js"),
    Package("regular-table", "0.9.2", "dist/esm/regular-table.js"),
]


def published_files(package: Package) -> dict[str, bytes]:
    """Return a package's script and licence, under the names that they are bundled with."""
    npm = shutil.which("npm") or sys.exit("Fetching the scripts needs npm on PATH.")
    release = f"{package.name}@{package.version}"
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([npm, "pack", "--silent", release], cwd=scratch, check=True)
        with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
            archive.extractall(scratch, filter="data")
        folder = Path(scratch) / "package"
        script, licence = (folder / package.script).read_bytes(), (folder / "LICENSE").read_bytes()
    # The source map is not bundled, and a browser's tools would look for it.
    script = script.partition(b"//# sourceMappingURL=")[0]
    credit = f"/*! {release}. Its licence is in {package.name}.LICENSE. */\n".encode()
    return {f"{package.name}.js": credit + script, f"{package.name}.LICENSE": licence}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--write", action="store_true", help="replace the bundled files")
    write = parser.parse_args().write
    for package in PACKAGES:
        for name, content in published_files(package).items():
            if write:
                (BUNDLED / name).write_bytes(content)
            if (BUNDLED / name).read_bytes() != content:
                sys.exit(f"The bundled {name} is stale. Run this again with --write.")
    print("The bundled scripts are as published.")


if __name__ == "__main__":
    main()
