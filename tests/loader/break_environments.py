"""Breaks real environments as broken.toml says, and holds `gpuship doctor` against each.

It compares with the real loader, runs the commands that doctor prints, and tries the imports again.
It needs uv, an index, and 30 GB for uv's cache, which should be on the disk that --folder is on.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

from compare_with_loader import compare, show

TABLE = tomllib.loads(Path(__file__).with_name("broken.toml").read_text())


def uv(*arguments: str | Path) -> None:
    subprocess.run(["uv", "--quiet", *arguments], check=True)


def make(case: dict[str, Any], folder: Path) -> list[str]:
    """Returns the folders for LD_LIBRARY_PATH."""
    environment = folder / "env"
    uv("venv", "--python", sys.executable, environment)
    uv("pip", "install", "--python", environment, *TABLE["base"][case["base"]])
    if "over" in case:
        uv("pip", "install", "--python", environment, "--no-deps", *case["over"])
    if "remove" in case:
        uv("pip", "uninstall", "--python", environment, *case["remove"])
    if "on-path" in case:
        uv(
            "pip",
            "install",
            "--python",
            environment,
            "--target",
            folder / "other",
            *case["on-path"],
        )
    return [str(path) for path in folder.glob("other/nvidia/*/lib")]


def imports_after(commands: list[str], case: dict[str, Any], folder: Path, path: list[str]) -> bool:
    statement = f"import {', '.join(case['imports'])}"
    script = "\n".join([*commands, f"{folder}/env/bin/python -c '{statement}'"])
    variables = os.environ | {"LD_LIBRARY_PATH": ":".join(path)}
    done = subprocess.run(["sh", "-ec", script], capture_output=True, check=False, env=variables)
    return done.returncode == 0


def holds(name: str, gpuship: str, folder: Path) -> bool:
    case = TABLE["case"][name]
    path = make(case, folder)
    result = compare(gpuship, folder / "env", "a100", path)
    show(name, result)
    for error in result.errors:
        print(f"  {error['code']} in {error['package']}: {error['message']}")
    print("".join(f"  $ {command}\n" for command in result.answer["commands"]), end="")
    agrees = bool(result.errors) and not result.missed and not result.false_stops
    if "imports" not in case:
        return agrees
    before = imports_after([], case, folder, path)
    after = imports_after(result.answer["commands"], case, folder, path)
    print(f"  imports before: {before}; after: {after}", flush=True)
    return agrees and not before and after


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(TABLE["case"]))
    parser.add_argument("--gpuship", default="build/gpuship")
    parser.add_argument("--folder", type=Path, default=Path("build/broken"))
    arguments = parser.parse_args()
    failed = []
    for name in arguments.cases:
        folder = arguments.folder.absolute() / name
        shutil.rmtree(folder, ignore_errors=True)
        if not holds(name, arguments.gpuship, folder):
            failed.append(name)
        shutil.rmtree(folder)
    print(f"{len(arguments.cases) - len(failed)} of {len(arguments.cases)} hold", *failed)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
