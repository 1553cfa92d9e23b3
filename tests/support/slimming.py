"""Slims a file, and lets other tools judge the result."""

import re
import subprocess
import sys

from program import UNDER_WINE, files, run, run_json
from toolchain import CUOBJDUMP, source

# Stands in for both runtimes, and prints each container that a file registers as it is loaded.
RUNTIME = r"""#include <cstdio>
struct Wrapper { unsigned magic, version; const unsigned long* container; };
extern "C" void* __cudaRegisterFatBinary(const Wrapper* wrapper) {
  const unsigned long* words = wrapper->container;
  unsigned long sum = 0;
  for (unsigned long index = 0; index < words[1] / 8; ++index) sum += words[2 + index];
  printf("%lx %lu %lx\n", words[0], words[1], sum);
  return nullptr;
}
extern "C" void* __hipRegisterFatBinary(const Wrapper* wrapper) {
  printf("%.4s\n", (const char*)wrapper->container);
  return nullptr;
}
"""
IDLE = """__cudaRegisterFatBinaryEnd __cudaUnregisterFatBinary __cudaRegisterFunction
    __cudaRegisterVar __cudaInitModule __cudaPopCallConfiguration __cudaPushCallConfiguration
    __cudaGetKernel __cudaLaunchKernel __hipRegisterFunction __hipUnregisterFatBinary
    hipLaunchKernel __hipPopCallConfiguration"""


def runtime():
    return source("runtime.cpp", RUNTIME + re.sub(r"(\w+)", r'extern "C" void \1() {}', IDLE))


def slim(path, output, *arguments, left=0):
    exit_code, report = run_json("slim", path, "-o", output, *arguments)
    assert exit_code == 0
    assert sum(bool(file["left_because"]) for file in report["files"]) == left, report["files"]
    return report


def held(path):
    return [" ".join(i["target"] for i in m["images"]) for f in files(path) for m in f["modules"]]


def extracted(path, folder, *arguments):
    assert run("list", path, "--extract", folder, *arguments).returncode == 0
    return sorted(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def quiet(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, ""), (command, done.stderr)
    return done.stdout


def registered(path, program=False):
    code = f"import ctypes; ctypes.CDLL({str(path)!r})"
    if UNDER_WINE:
        path.chmod(0o755)  # Windows knows no such mode, and so passes none on
    return sorted(quiet(*([path] if program else [sys.executable, "-c", code])).splitlines())


def containers(path):
    """What `registered` must give, read from the file."""
    data, lines = path.read_bytes(), []
    for module in files(path)[0]["modules"]:
        if module["role"] != "registered":
            continue
        head = memoryview(data[module["offset"] : module["offset"] + 16]).cast("Q")
        words = memoryview(data[module["offset"] + 16 :][: head[1]]).cast("Q")
        lines.append(f"{head[0]:x} {head[1]} {sum(words) % 2**64:x}")
    return sorted(lines)


def cubins_by_cuobjdump(path):
    return quiet(CUOBJDUMP, "-all", "-lelf", path).count(".cubin")
