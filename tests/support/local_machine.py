"""The variables under which gpuship finds stand-ins for NVML and nvidia-smi, and no other GPU."""

import json
import os
import shutil

from packages import saved
from program import UNDER_WINE, WINE_DRIVE, not_emulated
from toolchain import MINGW, make, shared, source

NVML = """#include <cstdlib>
#include <cstring>
static int number(const char* name) { return strtoul(getenv(name), nullptr, 10); }
static int text(char* room, const char* name) { strcpy(room, getenv(name)); return 0; }
extern "C" {
// On Windows it lies in the System32 that all tests share, and loads only for those that ask.
int DllMain(void*, unsigned, void*) { return getenv("CARD_STATUS") != nullptr; }
int nvmlInit_v2() { return number("CARD_STATUS"); }
int nvmlDeviceGetCount_v2(unsigned* count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned, void** handle) { *handle = handle; return 0; }
int nvmlDeviceGetName(void*, char* name, unsigned) { return text(name, "CARD_NAME"); }
int nvmlDeviceGetArchitecture(void*, int* it) { *it = number("CARD_ARCHITECTURE"); return 0; }
int nvmlSystemGetDriverVersion(char* it, unsigned) { return text(it, "CARD_DRIVER"); }
int nvmlSystemGetCudaDriverVersion_v2(int* it) { *it = number("CARD_CUDA"); return 0; }
int nvmlDeviceGetCudaComputeCapability(void*, int* major, int* minor) {
  *major = number("CARD_MAJOR"), *minor = 0;
  return 0;
}
}"""
H100 = {
    "status": 0,
    "name": "NVIDIA H100 80GB HBM3",
    "architecture": 9,
    "driver": "580.82.07",
    "cuda": 13000,
    "major": 9,
}
loads_nvml = not_emulated("the program is static and loads no library")


def machine(folder, **card):
    if UNDER_WINE:
        nvml = make("nvml.dll", MINGW, "-shared", source("nvml.cpp", NVML), "-o", "OUT")
        copy = shutil.copy(nvml, WINE_DRIVE / f"nvml.{os.getpid()}")
        os.replace(copy, WINE_DRIVE / "windows/system32/nvml.dll")
    else:
        nvml = shared("libnvidia-ml.so.1", text=NVML)
    return {f"CARD_{name.upper()}": str(value) for name, value in (H100 | card).items()} | {
        "LD_LIBRARY_PATH": str(nvml.parent),
        "PATH": str(folder / "bin"),
        "WINEPATH": str(folder / "bin"),
        "GPUSHIP_KFD_NODES": str(folder / "nodes"),
        "ROCM_PATH": str(folder / "rocm"),
    }


def install_program(folder, name, code):
    name += ".exe" if UNDER_WINE else ""
    built = make(name, MINGW if UNDER_WINE else "g++", source("main.cpp", code), "-o", "OUT")
    saved(folder / "bin", name, built.read_bytes()).chmod(0o755)


def program_that_prints(folder, name, text, exit_code=0):
    code = f"#include <cstdio>\nint main() {{ puts({json.dumps(text)}); return {exit_code}; }}"
    install_program(folder, name, code)
