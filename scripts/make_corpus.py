"""Saves a listing of each package of tests/corpus/packages.txt that has none yet.

    build/venv/bin/python scripts/make_corpus.py [--all]

It downloads the packages, about 15 GB in all, and refuses a listing on which `check` says anything
else than on the package itself.
"""

import argparse
import json
import lzma
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests/support"))

from downloads import package  # noqa: E402

CORPUS = ROOT / "tests/corpus"


def gpuship(*arguments: str, folder: Path, text: str | None = None) -> str:
    command = [str(ROOT / "build/gpuship"), *arguments, "--json"]
    done = subprocess.run(
        command, cwd=folder, input=text, capture_output=True, text=True, check=False
    )
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return done.stdout


def compact(listing: dict[str, Any]) -> str:
    """No verdict rests on offsets and sizes, which are most of what does not compress."""
    for file in listing["files"]:
        for module in file["modules"]:
            module["offset"] = 0
            for image in module["images"]:
                image["offset"] = image["stored_bytes"] = 0
                if image["kind"] != "ptx":  # A report says how much PTX is compiled.
                    image["decoded_bytes"] = 0
    return json.dumps(listing, separators=(",", ":"))


def listing_of(path: Path) -> str:
    text = compact(json.loads(gpuship("list", path.name, folder=path.parent)))
    every_gpu = ",".join(
        gpu["name"]
        for gpu in json.loads(gpuship("gpus", folder=ROOT))["gpus"]
        if gpu["name"].startswith(("sm_", "gfx"))
    )
    check = ["check", "--no-policy", "--gpu", every_gpu]
    saved = gpuship(*check, "-", folder=path.parent, text=text)
    if saved != gpuship(*check, path.name, folder=path.parent):
        sys.exit(f"check says something else of the listing of {path.name}")
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="also replace those that are there")
    replace = parser.parse_args().all
    for line in (CORPUS / "packages.txt").read_text().splitlines():
        if line.startswith("#"):
            continue
        spec, *python = line.split()
        name = spec.removeprefix("apt:").replace("==", "-").replace("=", "-")
        saved = CORPUS / f"listings/{name}.json.xz"
        if replace or not saved.exists():
            data = listing_of(package(spec, *python)).encode()
            saved.write_bytes(lzma.compress(data, preset=9))
            print(f"{name}: {len(data):,} bytes, {saved.stat().st_size:,} compressed", flush=True)


if __name__ == "__main__":
    main()
