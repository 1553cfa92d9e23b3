#!/usr/bin/env python3
"""Times `doctor` beside `pip check` on a vLLM environment, and `check` on all cores beside one.

Unless a path is given, vllm==0.36.0 is installed into build/inputs, which takes 9 GB. The commands
take turns, and each time is the best of its runs. Exits 1 on a miss.
"""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

from run import ROOT, seconds

ROUNDS = 7
CORES = 16
SPEEDUP = 6


def fetch_vllm() -> Path:
    folder = ROOT / "build/inputs/vllm-environment"
    if not (folder / "bin/vllm").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", "vllm==0.36.0"], check=True)
    return folder


def race(title: str, ours: str, peer: str, target: float) -> bool:
    rounds = [(seconds(ours, runs=1), seconds(peer, runs=1)) for _ in range(ROUNDS)]
    own, other = map(min, zip(*rounds, strict=True))
    met: bool = other / own >= target
    print(
        f"{title:32}{own:8.2f}s{other:8.2f}s{other / own:7.2f}x{target:7}x", "" if met else "MISSED"
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuship", type=Path, default=ROOT / "build/gpuship")
    parser.add_argument("--environment", type=Path)
    options = parser.parse_args()
    folder = options.environment or fetch_vllm()
    environment = shlex.quote(str(folder))
    # A miss of the memory target ends the run.
    ours = f"ulimit -d 1048576; {shlex.quote(str(options.gpuship))}"
    print(f"{'':32}{'gpuship':>9}{'peer':>9}{'ratio':>8}{'target':>8}")
    met = True
    if (folder / "bin/pip").exists():
        doctor = f"{ours} doctor {environment} --gpu h100"
        met &= race("doctor, beside pip check", doctor, f"{environment}/bin/pip check", 1)
    if len(os.sched_getaffinity(0)) >= CORES:
        check = f"{ours} check {environment} --gpu h100 --jobs"
        met &= race(f"check, {CORES} cores beside one", f"{check} {CORES}", f"{check} 1", SPEEDUP)
    else:
        print(f"check on {CORES} cores was not timed, since this machine has fewer")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
