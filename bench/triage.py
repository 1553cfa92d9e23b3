#!/usr/bin/env python3
"""Streams a 1 GB log through `gpuship triage`, beside grep with the best one-line pattern.

The log is seeded: build progress, command lines, warnings with backtraces and test results, under
GitHub's timestamps, with one error at the end. Logs that are named are repeated instead. Exits 1
under 150 MB/s or over 200 MB of memory.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BYTES = 10**9
CAUSE = 'src/last.cu(9): error: identifier "n" is undefined'


def lines(rng: random.Random) -> Iterator[str]:
    while True:
        name, number = f"src/ops/unit_{rng.randrange(9000)}", rng.randrange(900)
        yield f"[{number}/900] Building CUDA object CMakeFiles/a.dir/{name}.cu.o"
        yield f"/usr/bin/nvcc {'-DWITH_FEATURE=1 -I/work/include ' * 9}-c {name}.cu"
        yield f"/work/{name}.h:{number % 9}:5: warning: unused variable 'error' [-Wunused-variable]"
        for depth in range(rng.randrange(4)):
            yield f"/work/{name}.cu:{number}:7: note: in instantiation of 'Tile<float, {depth}>'"
            yield f"  {number} |     run_tile<T>(input, output, stream);"
        yield f"-- Installing: /work/install/include/{name}.h"
        yield f"tests/test_ops.py::test_case[{rng.randrange(10**9)}] PASSED [ 42%]"


def write_log(path: Path, samples: list[Path]) -> None:
    source = lines(random.Random(1))
    made = "".join(f"2026-01-02T03:04:05.1234567Z {next(source)}\n" for _ in range(400_000))
    block = b"".join(sample.read_bytes() for sample in samples) or made.encode()
    with path.open("wb") as log:
        while log.tell() < BYTES:
            log.write(block)
        log.write(f"\nFAILED: last.cu.o\n{CAUSE}\n".encode())


def measure(command: list[str | Path]) -> tuple[float, int, bytes]:
    """Seconds, peak memory in bytes, and the output."""
    with tempfile.NamedTemporaryFile() as peak:
        start = time.perf_counter()
        timed = ["/usr/bin/time", "-q", "-f", "%M", "-o", peak.name, *command]
        done = subprocess.run(
            timed, stdout=subprocess.PIPE, env=os.environ | {"LC_ALL": "C"}, check=True
        )
        return time.perf_counter() - start, int(peak.read()) * 1024, done.stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuship", type=Path, default=ROOT / "build/gpuship")
    parser.add_argument("logs", type=Path, nargs="*")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "build.log")
        write_log(log, options.logs)
        megabytes = log.stat().st_size / 1e6
        seconds, memory, output = min(
            measure([options.gpuship, "triage", "--json", log]) for _ in range(2)
        )
        peer = measure(["grep", "-aciE", r"\b(error|fatal)\b[^:]{0,10}:", log])[0]
    if not options.logs and json.loads(output)["logs"][0]["cause"]["text"] != CAUSE:
        sys.exit("gpuship named another cause")
    print(f"gpuship {megabytes / seconds:.0f} MB/s in {memory / 1e6:.0f} MB of memory")
    print(f"grep {megabytes / peer:.0f} MB/s; gpuship takes {seconds / peer:.1f} times as long")
    return 0 if megabytes / seconds >= 150 and memory < 200e6 else 1


if __name__ == "__main__":
    sys.exit(main())
