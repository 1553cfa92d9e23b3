#!/usr/bin/env python3
"""Scores `gpuship triage` on LogChunks: failed Travis jobs in which people marked the failure.

The archive holds the logs and labels.json, a list of {file, project, chunk}. A hit is a cause on a
line of the marked chunk. The quarter of the projects whose names have the highest SHA-256 is held
out: only their score is printed. docs/evidence.md says how far that is an independent test. Exits 1
if a log is called passed, or if the held-out logs score under 60%.
"""

import argparse
import hashlib
import itertools
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
AIM = 0.6
COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


@dataclass
class Result:
    file: str
    hit: bool
    passed: bool
    retry: bool
    cause: str


def letters(text: str) -> str:
    """The chunks differ from their logs in spaces and signs."""
    return re.sub(r"[\W_]", "", COLOUR.sub("", text))


def is_in_chunk(lines: list[str], number: int, chunk: str) -> bool:
    """Whether that line overlaps the chunk, or repeats a whole line of it."""
    line = lines[number - 1]
    start, whole, marked = sum(map(len, lines[: number - 1])), "".join(lines), letters(chunk)
    around = whole[max(0, start - len(marked) + 1) : start + len(line) + len(marked) - 1]
    return bool(line) and (marked in around or line in map(letters, chunk.splitlines()))


def score(gpuship: Path, path: Path, chunk: str) -> Result:
    def triage(*flags: str) -> bytes:
        return subprocess.check_output([gpuship, "triage", path.name, *flags], cwd=path.parent)

    [log] = json.loads(triage("--json"))["logs"]
    lines = [letters(line) for line in path.read_bytes().decode(errors="replace").split("\n")]
    cause = log["cause"]
    return Result(
        path.name,
        cause is not None and is_in_chunk(lines, cause["line"], chunk),
        triage().startswith(f"{path.name}: passed".encode()),
        log["retry"],
        f"line {cause['line']} ({cause['rule']}): {cause['text']}" if cause else "no cause",
    )


def report(title: str, results: list[Result]) -> float:
    hits = sum(each.hit for each in results)
    print(
        f"{title}: {hits} of {len(results)} ({hits / len(results):.0%}); "
        f"{sum(each.passed for each in results)} called passed, "
        f"{sum(each.retry for each in results)} worth a rerun"
    )
    return hits / len(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuship", type=Path, default=ROOT / "build/gpuship")
    parser.add_argument("--working", action="store_true", help="list the working set's misses only")
    parser.add_argument("archive", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-C", folder, "-xf", options.archive], check=True)
        [labels] = Path(folder).rglob("labels.json")
        rows = json.loads(labels.read_text())
        projects = sorted(
            {row["project"] for row in rows},
            key=lambda name: hashlib.sha256(name.encode()).digest(),
        )

        def scores(names: list[str]) -> list[Result]:
            return [
                score(options.gpuship.resolve(), labels.parent / row["file"], row["chunk"])
                for row in rows
                if row["project"] in names
            ]

        worked_on = len(projects) * 3 // 4
        working = scores(projects[:worked_on])
        report(f"{worked_on} working projects", working)
        if options.working:
            for miss in itertools.filterfalse(lambda each: each.hit, working):
                print(f"{miss.file}: {miss.cause[:120]!a}")
            return 0
        held_out = scores(projects[worked_on:])
    share = report(f"{len(projects) - worked_on} held-out projects", held_out)
    return 0 if share >= AIM and not any(each.passed for each in working + held_out) else 1


if __name__ == "__main__":
    sys.exit(main())
