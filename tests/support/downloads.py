"""Published packages, fetched once into build/inputs."""

import json
import os
import subprocess
import sys
from pathlib import Path

INPUTS = Path(__file__).resolve().parents[2] / "build/inputs"
INPUTS.mkdir(exist_ok=True)


def folder_of(spec: str) -> Path:
    return INPUTS / spec.replace("==", "-").replace("=", "-")


def conda_address(spec: str) -> str:
    """By its address a package installs even if what it depends on is no longer there."""
    search = ["micromamba", "search", "--json", "-c", "conda-forge", spec]
    return str(json.loads(subprocess.check_output(search))["result"]["pkgs"][0]["url"])


def wheel(spec: str, python: str) -> Path:
    folder = folder_of(spec)
    if not any(folder.glob("*.whl")):
        name, _, platform = spec.partition("@")
        command = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", str(folder)]
        command += ["--only-binary=:all:", f"--python-version={python}"]
        command += [f"--platform={platform}"] if platform else []
        subprocess.run([*command, name], check=True)
    return next(folder.glob("*.whl"))


def conda_package(spec: str) -> Path:
    folder = folder_of(spec)
    if not any(folder.glob("packages/**/*.conda")):
        command = ["micromamba", "create", "-qy", "--no-deps", "-p", str(folder / "files")]
        settings = {"CONDA_PKGS_DIRS": str(folder / "packages")}
        subprocess.run([*command, conda_address(spec)], env=os.environ | settings, check=True)
    return next(folder.glob("packages/**/*.conda"))


def debian_package(name: str) -> Path:
    if not any(INPUTS.glob(f"{name}_*.deb")):
        subprocess.run(["apt-get", "download", name], cwd=INPUTS, check=True)
    return next(INPUTS.glob(f"{name}_*.deb"))


def package(spec: str, python: str = "3.12") -> Path:
    """tests/corpus/packages.txt explains the forms of `spec`."""
    if spec.startswith("apt:"):
        return debian_package(spec.removeprefix("apt:"))
    return wheel(spec, python) if "==" in spec else conda_package(spec)


def unpacked(spec: str) -> Path:
    """The installed files of a conda package."""
    package(spec)
    return folder_of(spec) / "files"
