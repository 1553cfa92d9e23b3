"""Environments with a framework like PyTorch, and extensions that are built against it."""

from environments import EVERYWHERE, install
from packages import saved
from toolchain import make, shared, source, unit

SITE = "lib/python3.12/site-packages"
NCCL = "nvidia/nccl/lib/libnccl.so.2"


def c_library(soname, *functions):
    return shared(soname, text="".join(f'extern "C" void {name}() {{}}\n' for name in functions))


def c10(parameters="int", abi=1):
    text = f"""#include <string>
        namespace c10 {{ void prepare({parameters}) {{}} void warn(const std::string&) {{}} }}"""
    return shared("libc10.so", text=text, flags=[f"-D_GLIBCXX_USE_CXX11_ABI={abi}"])


def extension(*links, calls="", flags=(), images=EVERYWHERE):
    text = f'#include <string>\n{calls}\nextern "C" void PyInit__C() {{}}'
    kernels = [unit("k_extension", images)] if images else []
    cudart = [] if not images else ["-Wl,--as-needed", static_runtime()]
    return shared("_C.so", *kernels, *links, *cudart, text=text, flags=flags)


def static_runtime():
    """What nvcc's objects call, so that they load without libcudart."""
    names = """__cudaRegisterFatBinary __cudaRegisterFatBinaryEnd __cudaUnregisterFatBinary
        __cudaRegisterFunction __cudaPopCallConfiguration __cudaPushCallConfiguration
        __cudaLaunchKernel __cudaGetKernel __cudaInitModule cudaLaunchKernel"""
    text = "".join(f"void {name}(void) {{}}\n" for name in names.split())
    flags = ["-c", "-fPIC", "-fvisibility=hidden"]
    return make("runtime.o", "gcc", *flags, source("runtime.c", text), "-o", "OUT")


def virtual_environment(folder, settings="home = /usr/bin\n"):
    saved(folder, "pyvenv.cfg", settings.encode())
    saved(folder, "bin/python", b"#!/bin/sh\n")
    return folder


def install_torch(folder, version="2.14.0", images=EVERYWHERE, core=None, cuda="13.0", **more):
    """It needs ncclMemFree of NCCL, which it finds through its RUNPATH."""
    core = core or c10()
    own = ["-Wl,--enable-new-dtags,-rpath,$ORIGIN:$ORIGIN/lib:$ORIGIN/../../nvidia/nccl/lib"]
    calls = 'extern "C" void ncclMemFree(); void reduce() { ncclMemFree(); }'
    nccl = c_library("libnccl.so.2", "ncclMemFree")
    kernels = unit("k_torch", images), static_runtime()
    gpu = shared("libtorch_cuda.so", *kernels, core, nccl, text=calls, flags=own)
    python = shared("libtorch_python.so", gpu, flags=own)
    files = {
        "torch/__init__.py": "from torch._C import *\n",
        "torch/version.py": f"cuda = '{cuda}'\n",
        "torch/_C.so": extension(python, flags=own, images=None),
    }
    files |= {f"torch/lib/{each.name}": each for each in (core, gpu, python)}
    install(folder, "nvidia_nccl_cu13", {NCCL: nccl}, version="2.30.7", hashes=True)
    more = {"requires": ["nvidia-nccl-cu13==2.30.7"]} | more
    return install(folder, "torch", files, version=version, hashes=True, **more)


def install_extension(folder, name, library, guarded=False, **more):
    text = "try:\n    from . import _C\nexcept ImportError:\n    pass\n"
    files = {f"{name}/__init__.py": text if guarded else "from . import _C\n"}
    return install(folder, name, files | {f"{name}/_C.so": library}, **more)


def built_for_older_torch(*more, **options):
    calls = "namespace c10 { void prepare(long); } void run() { c10::prepare(1L); }"
    return extension(c10("long"), *more, calls=calls, **options)


def mismatched(folder, **more):
    install_torch(virtual_environment(folder), **more)
    for name in ("torchvision", "torchaudio"):
        install_extension(folder, name, built_for_older_torch(), requires=["torch==2.8.0"])
    return folder
