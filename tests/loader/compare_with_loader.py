"""Holds `gpuship doctor` against the real loader, on installed environments.

Each Python extension, and each library in a package that nothing links, is opened with dlopen in a
child of its own. One that fails gets a second try after its package was imported, as it would be
in use. The script fails if gpuship misses a failure, or says that a file stops which loads.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Runs in the environment's own Python. Arguments: the modules to import first, and the files.
CHILD = """
import ctypes, importlib, json, os, sys
first, paths = json.load(sys.stdin)
report = os.dup(1)
os.dup2(2, 1)
for name in first:
    try:
        importlib.import_module(name)
    except BaseException:
        pass
for path in paths:
    if os.fork() == 0:
        try:
            ctypes.CDLL(path, os.RTLD_NOW)
            error = ""
        except OSError as failure:
            error = str(failure)
        os.write(report, (json.dumps([path, error]) + "\\n").encode())
        os._exit(0)
    os.wait()
os._exit(0)
"""
OF_THE_LOADER = re.compile("cannot open shared object|undefined symbol|version `.*' not found")
DRIVER_STUB = Path("/usr/local/cuda/lib/stubs/libcuda.so")


@dataclass
class Comparison:
    opened: int = 0
    failures: dict[str, str] = field(default_factory=dict)  # the loader's message, by path
    missed: list[str] = field(default_factory=list)
    only_hinted: list[str] = field(default_factory=list)  # as loading only after something else
    false_stops: list[str] = field(default_factory=list)
    answer: dict[str, Any] = field(default_factory=dict)

    @property
    def errors(self) -> list[dict[str, Any]]:
        return [each for each in self.answer["findings"] if each["severity"] == "error"]


def dynamic_names(path: Path) -> tuple[list[str], list[str]]:
    """What it links, and its soname."""
    text = subprocess.run(
        ["readelf", "-d", path], capture_output=True, text=True, check=False
    ).stdout
    return re.findall(r"NEEDED.*\[(.*)\]", text), re.findall(r"SONAME.*\[(.*)\]", text)


def extensions_in(site: Path) -> dict[Path, bool]:
    """With whether each links PyTorch, which has to be imported first."""
    names = {}
    for path in sorted(site.rglob("*.so*")):
        if path.is_file() and not path.is_symlink() and "stubs" not in path.parts:
            with path.open("rb") as file:
                if file.read(4) == b"\x7fELF":
                    names[path] = dynamic_names(path)
    linked = {name for needed, _ in names.values() for name in needed}
    return {
        path: any(name.startswith(("libtorch", "libc10")) for name in needed)
        for path, (needed, soname) in names.items()
        if not linked & {path.name, *soname}
    }


def dlopen_each(
    python: Path, first: list[str], paths: list[Path], variables: dict[str, str]
) -> dict[str, str]:
    done = subprocess.run(
        [python, "-c", CHILD],
        input=json.dumps([first, [str(path) for path in paths]]),
        capture_output=True,
        text=True,
        check=False,
        env=variables,
        cwd="/",
    )
    return dict(json.loads(line) for line in done.stdout.splitlines())


def real_failures(environment: Path, variables: dict[str, str]) -> tuple[int, dict[str, str]]:
    site = next(environment.glob("lib/python3.*/site-packages")).resolve()
    extensions = extensions_in(site)
    python = environment / "bin/python"
    outcomes = dlopen_each(python, [], list(extensions), variables)
    again = defaultdict(list)
    for path, links_torch in extensions.items():
        if outcomes.get(str(path)):
            parts = path.relative_to(site).parts
            again[("torch",) * links_torch + (parts[0], ".".join(parts[:2]))].append(path)
    for first, paths in again.items():
        outcomes |= dlopen_each(python, list(first), paths, variables)
    return len(outcomes), outcomes


def compare(gpuship: str, environment: Path, gpu: str, library_path: list[str]) -> Comparison:
    with tempfile.TemporaryDirectory() as driver:
        # gpuship takes the driver to be there, so a machine without one gets the toolkit's stub.
        if DRIVER_STUB.exists() and not Path("/dev/nvidiactl").exists():
            Path(driver, "libcuda.so.1").symlink_to(DRIVER_STUB)
        inherited = os.environ.get("LD_LIBRARY_PATH", "").split(":")
        folders = filter(None, [*library_path, *inherited, driver])
        variables = os.environ | {"LD_LIBRARY_PATH": ":".join(folders)}
        opened, outcomes = real_failures(environment, variables)
        command = [gpuship, "doctor", str(environment), "--json", "--gpu", gpu]
        done = subprocess.run(command, capture_output=True, text=True, check=False, env=variables)
    result = Comparison(opened, answer=json.loads(done.stdout))
    effects = {os.path.realpath(each["path"]): each["effect"] for each in result.answer["loading"]}
    for path, message in outcomes.items():
        effect = effects.get(os.path.realpath(path))
        if not message and effect == "stops":
            result.false_stops.append(path)
        if not OF_THE_LOADER.search(message) or "libnvidia-ml.so" in message:
            continue
        result.failures[path] = message
        if effect is None:
            result.missed.append(path)
        elif effect == "needs-preload":
            result.only_hinted.append(path)
    return result


def show(name: str, result: Comparison) -> None:
    print(
        f"{name}: {result.opened} opened, {len(result.failures)} fail;"
        f" {len(result.missed)} missed, {len(result.only_hinted)} only hinted at,"
        f" {len(result.false_stops)} said to stop that load; {len(result.errors)} errors",
        flush=True,
    )
    for path in result.missed:
        print(f"  missed: {path}: {result.failures[path]}")
    for path in result.only_hinted:
        print(f"  hinted: {path}: {result.failures[path]}")
    for path in result.false_stops:
        print(f"  loads: {path}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environments", nargs="+", type=Path)
    parser.add_argument("--gpuship", default="build/gpuship")
    parser.add_argument("--gpu", default="a100")
    parser.add_argument("--healthy", action="store_true", help="fail on any error too")
    arguments = parser.parse_args()
    agrees = True
    for environment in arguments.environments:
        result = compare(arguments.gpuship, environment.absolute(), arguments.gpu, [])
        show(str(environment), result)
        agrees &= result.opened > 0 and not result.missed and not result.false_stops
        agrees &= not (arguments.healthy and result.errors)
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
