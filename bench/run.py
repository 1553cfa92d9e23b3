#!/usr/bin/env python3
"""Times gpuship beside its peers, and holds the ratios against the targets.

Unless paths are given, libtorch and cuobjdump come from conda-forge through micromamba,
librocsparse from Debian and cubloaty from PyPI. LLVM 22 must be installed, as scripts/test does.
Each time is the best of several runs with a warm cache and the output thrown away. Exits 1 on a
miss.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIBTORCH = "libtorch=2.10.0=cuda130_mkl_hb2e6204_303"
GPUS = "t4,a100,h100,b200,rtx5090"


@dataclass
class Race:
    title: str
    ours: str
    peer: str
    target: float


def fetch(spec: str, cache: Path) -> Path:
    prefix = cache / spec.split("=")[0]
    if not prefix.exists():
        command = ["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge"]
        settings = {"CONDA_OVERRIDE_CUDA": "13.0", "CONDA_PKGS_DIRS": str(cache / "packages")}
        subprocess.run([*command, "--no-deps", spec], env=os.environ | settings, check=True)
    return prefix


def fetch_rocsparse(cache: Path) -> Path:
    folder = cache / "librocsparse0"
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", "librocsparse0"], cwd=cache, check=True)
        package = next(cache.glob("librocsparse0_*.deb"))
        subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
    return next(folder.rglob("librocsparse.so.0.*"))


def fetch_cubloaty(cache: Path) -> str:
    folder = cache / "cubloaty"
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--pre", "--target", str(folder)]
        subprocess.run([*pip, "cubloaty"], check=True)
    return f"PYTHONPATH={shlex.quote(str(folder))} {shlex.quote(sys.executable)} -m cubloaty"


def seconds(command: str, runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(
            ["bash", "-o", "pipefail", "-c", command], stdout=subprocess.DEVNULL, check=True
        )
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuship", type=Path, default=ROOT / "build/gpuship")
    parser.add_argument("--library", type=Path, help="libtorch_cuda.so")
    parser.add_argument("--conda", type=Path, help="the .conda package that holds it")
    parser.add_argument("--cuobjdump", type=Path)
    parser.add_argument("--rocsparse", type=Path, help="librocsparse.so")
    parser.add_argument("--only", default="", help="run the races with this in their title")
    options = parser.parse_args()
    cache = ROOT / "build/inputs"
    if not options.library or not options.conda:
        options.library = fetch(LIBTORCH, cache) / "lib/libtorch_cuda.so"
        options.conda = next(cache.rglob("libtorch-2.10.0-*.conda"))
    options.cuobjdump = options.cuobjdump or fetch("cuda-cuobjdump", cache) / "bin/cuobjdump"
    gpuship, library, conda, cuobjdump = (
        shlex.quote(str(path))
        for path in (options.gpuship, options.library, options.conda, options.cuobjdump)
    )

    rocsparse = shlex.quote(str(options.rocsparse or fetch_rocsparse(cache)))

    # Every command of ours runs under the memory target, so a miss there fails the run.
    ours = f"ulimit -d 1048576; {gpuship}"
    listing = f"{cuobjdump} -lelf {library}"
    usage = f"{cuobjdump} -res-usage {library}"
    unpack = f"unzip -p {conda} 'pkg-*' | zstd -dc"
    scratch = tempfile.TemporaryDirectory(dir=cache)
    copy = shlex.quote(f"{scratch.name}/copy.so")
    races = [
        Race("list", f"{ours} list {library}", listing, 200),
        Race("check", f"{ours} check {library} --gpu {GPUS}", listing, 200),
        Race("list --kernels", f"{ours} list --kernels {library}", usage, 8),
        Race("list --kernels --json", f"{ours} list --kernels --json {library}", usage, 6),
        Race("check, .conda", f"{ours} check {conda} --gpu {GPUS}", unpack, 1),
        Race(
            "slim --gpu",
            f"{ours} slim {library} --gpu h100 -o {copy}",
            f"cp {library} {copy}",
            1 / 3,
        ),
        Race(
            "size --by kernel",
            f"{ours} size --by kernel {library}",
            f"{fetch_cubloaty(cache)} {library}",
            3,
        ),
        # llvm-objdump lists bundles too, but only by writing each entry to a file.
        Race(
            "list, rocSPARSE",
            f"{ours} list {rocsparse}",
            f"llvm-readobj-22 --offloading {rocsparse}",
            10,
        ),
    ]
    peers: dict[str, float] = {}
    missed = False
    print(f"{'':24}{'gpuship':>9}{'peer':>9}{'ratio':>8}{'target':>8}")
    for race in races:
        if options.only not in race.title:
            continue
        if race.peer not in peers:
            peers[race.peer] = seconds(race.peer, runs=2)
        own = seconds(race.ours, runs=5)
        ratio = peers[race.peer] / own
        missed |= ratio < race.target
        print(
            f"{race.title:24}{own:8.3f}s{peers[race.peer]:8.2f}s{ratio:7.1f}x{race.target:7.3g}x"
            f"{'  MISSED' if ratio < race.target else ''}",
            flush=True,
        )
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
