"""The variables under which gpuship finds a stand-in for NVML, and no other GPU."""

from program import not_emulated
from toolchain import shared

NVML = """#include <cstring>
extern "C" {{
int nvmlInit_v2() {{ return {status}; }}
int nvmlDeviceGetCount_v2(unsigned* count) {{ *count = 2; return 0; }}
int nvmlDeviceGetHandleByIndex_v2(unsigned, void** handle) {{ *handle = handle; return 0; }}
int nvmlDeviceGetName(void*, char* name, unsigned) {{ strcpy(name, "{name}"); return 0; }}
int nvmlDeviceGetArchitecture(void*, unsigned* number) {{ *number = {architecture}; return 0; }}
int nvmlSystemGetDriverVersion(char* text, unsigned) {{ strcpy(text, "{driver}"); return 0; }}
int nvmlSystemGetCudaDriverVersion_v2(int* number) {{ *number = {cuda}; return 0; }}
int nvmlDeviceGetCudaComputeCapability(void*, int* major, int* minor) {{
  *major = {major}, *minor = 0;
  return 0;
}}
}}"""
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
    nvml = shared("libnvidia-ml.so.1", text=NVML.format(**H100 | card))
    return {
        "LD_LIBRARY_PATH": str(nvml.parent),
        "PATH": str(folder / "bin"),
        "GPUSHIP_KFD_NODES": str(folder / "nodes"),
        "ROCM_PATH": str(folder / "rocm"),
    }
