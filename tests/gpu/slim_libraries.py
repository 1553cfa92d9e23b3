"""Slims libraries and programs of our own for this machine's GPU, and launches their kernels."""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCES = {
    "callee.cu": "__device__ int triple(int x) { return 3 * x; }\n__device__ int offset = 4;",
    "caller.cu": """#include <cstdio>
        #ifdef __CUDACC_RDC__
        __device__ int triple(int);
        extern __device__ int offset;
        #else
        __device__ __noinline__ int triple(int x) { return 3 * x; }
        __device__ int offset = 4;
        #endif
        __global__ void kernel(int* p) { *p = triple(*p + 1) + offset; }
        extern "C" int launch() {
          int *p, value = 0;
          cudaMalloc(&p, 4), cudaMemset(p, 0, 4);
          kernel<<<1, 1>>>(p);
          if (int error = cudaGetLastError()) return error;
          cudaMemcpy(&value, p, 4, cudaMemcpyDeviceToHost);
          return value == 7 ? 0 : -1;
        }
        int main() { printf("%d", launch()); }""",
}
# The targets of the sources and of the device link, where @ is the GPU's own, and other flags.
BUILDS = {
    "plain": ("sm_75 sm_@ sm_121 compute_75", None, []),
    "ptx": ("sm_75 compute_75 compute_121", None, []),
    "debug": ("sm_75 sm_@", None, ["-G"]),
    "lineinfo-lz4": (
        "sm_75 sm_86 sm_@ sm_100 sm_121",
        None,
        ["-lineinfo", "-Xfatbin=-compress-all", "--compress-mode=speed"],
    ),
    "rdc": ("sm_75 sm_@ sm_121 compute_75", "sm_75 sm_@ sm_121", []),
    "rdc-debug": ("sm_75 sm_@", "sm_75 sm_@", ["-G"]),
    "rdc-relinked": ("sm_75 sm_@ sm_121", "sm_75", []),
    "rdc-relinked-debug": ("sm_75 sm_@", "sm_75", ["-G"]),
    "rdc-from-ptx": ("sm_75 sm_121 compute_75", "sm_75 sm_121", []),
}
CUTS = [
    "--gpu=local",
    "--gpu=local --strip-debug",
    "--gpu=local --strip-debug --strip-host --compress=zstd:19",
]


def local_capability(gpuship: str) -> str:
    gpu = json.loads(subprocess.check_output([gpuship, "gpus", "local", "--json"]))["gpus"][0]
    return str(gpu["architecture"]).replace(".", "")


def build(folder: Path, name: str, capability: str) -> list[Path]:
    def gencode(images: str) -> list[str]:
        words = images.replace("@", capability).split()
        return [f"-gencode=arch=compute_{word.split('_')[1]},code={word}" for word in words]

    def nvcc(*arguments: str) -> None:
        subprocess.run(["nvcc", "-Xcompiler=-fPIC", *arguments], cwd=folder, check=True)

    compiled, linked, flags = BUILDS[name]
    folder.mkdir()
    sources = list(SOURCES) if linked else ["caller.cu"]
    for source in sources:
        (folder / source).write_text(SOURCES[source])
    nvcc("-dc" if linked else "-c", *gencode(compiled), *flags, *sources)
    objects = [source.replace(".cu", ".o") for source in sources]
    link = [*gencode(linked), *flags] if linked else ["--no-device-link"]
    nvcc(*link, *objects, "-shared", "-o", "lib.so")
    nvcc(*link, *objects, "-Xcompiler=-no-pie", "-o", "program")
    return [folder / "lib.so", folder / "program"]


def launch(path: Path) -> str:
    code = f"import ctypes; print(ctypes.CDLL({str(path)!r}).launch(), end='')"
    command = [sys.executable, "-c", code] if "lib.so" in path.name else [str(path)]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout or "crash"


def try_build(gpuship: str, folder: Path, capability: str, name: str) -> list[tuple[bool, str]]:
    results = []
    for path, cut in itertools.product(build(folder / name, name, capability), CUTS):
        output = path.with_name(f"{CUTS.index(cut)}-{path.name}")
        subprocess.run(
            [gpuship, "slim", path, "-o", output, *cut.split()], check=True, capture_output=True
        )
        outcome, saved = launch(output), path.stat().st_size - output.stat().st_size
        results.append(
            (outcome == "0" and saved > 0, f"{name} {path.name} {cut}: {outcome}, saved {saved}")
        )
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuship", default="build/gpuship")
    gpuship = parser.parse_args().gpuship
    capability = local_capability(gpuship)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(BUILDS)) as pool:
        builds = pool.map(lambda name: try_build(gpuship, Path(scratch), capability, name), BUILDS)
        results = list(itertools.chain.from_iterable(builds))
    failures = [text for passed, text in results if not passed]
    print(*failures, f"{len(results) - len(failures)} of {len(results)} shrank and ran", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
