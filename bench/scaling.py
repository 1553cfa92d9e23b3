#!/usr/bin/env python3
"""Times each command on an input of a usual size and on one 10 times as large.

Each time is the best of seven runs. Exits 1 if a ratio is over 12.
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import made_inputs as made

MOST_RATIO = 12
RUNS = 7
CHECK = "check IN --gpu a100,h100,b200"
SLIM = "slim IN --gpu h100 --dry-run"
FAILING = "check IN --gpu t4,a100,h100"
ABI = "abi IN/lib.so --header IN/lib.h"
ACCEPT = "check IN --policy T4 --accept known"


@dataclass
class Series:
    unit: str
    usual: int
    make: Callable[[int], bytes | made.Members]
    commands: list[str]


def errors(count: int) -> bytes:
    line = b'FAILED: %d.o\nsrc/%d.cu(9): error: identifier "n%d" is undefined\n'
    return b"".join(line % (n, n, n) for n in range(count))


def junit(count: int) -> bytes:
    case = b'<testcase name="t%d" classname="c"><failure message="no">line</failure></testcase>\n'
    return b"<testsuite>" + b"".join(case % n for n in range(count)) + b"</testsuite>"


def policy(count: int) -> bytes:
    entry = b'[[accept]]\ngpus = ["h100"]\nkernels = ["k%07d"]\nreason = "tried"\n'
    return b'gpus = ["h100"]\n' + b"".join(entry % n for n in range(count))


ON_CODE = [CHECK, f"{CHECK} --kernels", "list IN --kernels --json", "size IN", "diff IN IN", SLIM]
SERIES = [
    Series("modules in a library", 500, made.library, [*ON_CODE, "init IN -o OUT --force"]),
    Series("objects in an archive", 500, lambda n: made.static_archive(made.objects(n)), ON_CODE),
    Series(
        "libraries in a wheel",
        200,
        lambda n: made.zipped(made.libraries(n)),
        [*ON_CODE, f"{CHECK} --deps", "check IN --gpu gh200"],
    ),
    Series("libraries in a folder", 200, made.libraries, [CHECK, SLIM, FAILING, ACCEPT]),
    Series("libraries in a tar", 200, lambda n: made.zstd(made.tarred(made.libraries(n))), [CHECK]),
    Series(
        "other files in a wheel",
        15_000,
        lambda n: made.zipped([*made.libraries(1), *((f"{i}.py", b"pass") for i in range(n))]),
        [CHECK, "size IN", SLIM],
    ),
    Series(
        "fatbins in a file",
        1000,
        lambda n: b"".join(made.with_kernels(i, "-fatbin") for i in range(n)),
        [CHECK, SLIM],
    ),
    Series("kernels in PTX", 20_000, made.ptx, ON_CODE[:-1]),
    Series(
        "objects in a link",
        500,
        lambda n: made.static_archive(made.calling_objects(n)),
        ["link IN --arch 90,100", "link IN", "link IN --emit-guard OUT", CHECK],
    ),
    Series("enums in a header", 500, lambda n: made.enums(n, 8), [ABI]),
    Series("values in an enum", 1000, lambda n: made.enums(1, n), [ABI]),
    Series("errors in a log", 20_000, errors, ["triage IN", "triage IN --base IN"]),
    Series("tests in JUnit XML", 10_000, junit, ["triage IN"]),
    Series("entries in a policy", 200, policy, ["check SAMPLE --policy IN"]),
]


def save(content: bytes | made.Members, path: Path) -> Path:
    if isinstance(content, bytes):
        path.write_bytes(content)
        return path
    for name, data in content:
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data)
    return path


def seconds(command: list[str]) -> float:
    if "--accept" in command:
        Path(command[command.index("--policy") + 1]).write_text('gpus = ["t4"]\n')
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"{shlex.join(command)}: {done.stderr.decode()}")
    return time.perf_counter() - start


def best_times(command: list[str], inputs: list[Path]) -> list[float]:
    """The inputs take turns, so that a slow spell of the machine falls on all of them."""
    rounds = [
        [seconds([re.sub(r"^IN\b", str(path), word) for word in command]) for path in inputs]
        for _ in range(RUNS)
    ]
    return [min(times) for times in zip(*rounds, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuship", type=Path, default=made.ROOT / "build/gpuship")
    parser.add_argument("--only", default="", help="run the series with this in their name")
    options = parser.parse_args()
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        words = {
            "OUT": f"{folder}/out.toml",
            "T4": f"{folder}/t4.toml",
            "SAMPLE": str(next(made.ROOT.glob("examples/*/*.whl"))),
        }
        for series in (each for each in SERIES if options.only in each.unit):
            print(f"{series.usual:,} and {10 * series.usual:,} {series.unit}")
            inputs = [
                save(series.make(count), Path(tempfile.mkdtemp(dir=folder), "input"))
                for count in (series.usual, 10 * series.usual)
            ]
            for command in series.commands:
                typed = [str(options.gpuship), *(words.get(word, word) for word in command.split())]
                before, after = best_times(typed, inputs)
                worst = max(worst, after / before)
                print(
                    f"  {command:44}{before:7.3f}s{after:8.3f}s{after / before:6.1f}x", flush=True
                )
    print(f"The worst ratio is {worst:.1f}")
    return 1 if worst > MOST_RATIO else 0


if __name__ == "__main__":
    sys.exit(main())
