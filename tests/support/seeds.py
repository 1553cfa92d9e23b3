"""Keeps what the tests give to gpuship, as seeds for scripts/fuzz."""

import hashlib
import os
from itertools import islice
from pathlib import Path

FOLDER = os.environ.get("GPUSHIP_SEEDS")
LARGEST = 128 * 1024
FROM_ONE_FOLDER = 12


def keep(data):
    if len(data) <= LARGEST:
        Path(FOLDER, hashlib.sha256(data).hexdigest()[:20]).write_bytes(data)


def keep_inputs(arguments, options):
    cwd = options.get("cwd")
    paths = list(Path(cwd).glob("*.toml")) if cwd else []
    for argument in map(str, arguments):
        path = os.path.join(cwd or ".", argument)
        if os.path.isdir(path):
            # No further, since a pattern such as "/" names a folder too.
            paths += islice(Path(path).rglob("*"), FROM_ONE_FOLDER)
        elif os.path.isfile(path):
            paths.append(Path(path))
        else:
            keep(os.fsencode(argument))
    for path in paths:
        if path.is_file() and path.stat().st_size <= LARGEST:
            keep(path.read_bytes())
    keep(os.fsencode(options.get("input") or ""))
