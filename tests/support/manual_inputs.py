"""The files that the manual's commands read. A page gets those that its commands name."""

import re
import tempfile
import zipfile
from pathlib import Path

import chips
import hip
from container_images import docker_save
from environments import distribution
from extensions import mismatched
from link_cases import archive
from mirrors import Mirror
from packages import saved, tarred, zipped
from program import ROOT, SAMPLE
from toolchain import cubin, fatbin, library, shared, source, unit

LOGS = ROOT / "tests/support/manual_logs"
TAG = "py3-none-linux_x86_64"


def sample_files():
    with zipfile.ZipFile(SAMPLE) as wheel:
        return {name: wheel.read(name) for name in wheel.namelist()}


def installed_sample(prefix=""):
    folder = f"{prefix}lib/python3.11/site-packages"
    return {f"{folder}/{name}": data for name, data in sample_files().items()}


def image():
    layer = tarred(installed_sample("opt/venv/"))
    config = {"config": {"Env": ["NVIDIA_REQUIRE_CUDA=cuda>=13.1"]}}
    return tarred(docker_save([layer], config))


def next_release():
    """The sample, with sm_90 for every source and no sm_75."""
    objects = [
        unit(path.stem, "sm_80 sm_90 sm_100 sm_120", "-O2", text=path.read_text())
        for path in (SAMPLE.parent / name for name in ("scale.cu", "add.cu", "relu.cu"))
    ]
    runtime = shared("libcudart.so.13", text="int unused;")  # only its name matters
    code = shared("libsample.so", *objects, runtime, flags=["-s"]).read_bytes()
    return zipped({"sample/__init__.py": b"", "sample/libsample.so": code})


def module(targets, *kernels):
    images = [(f"sm_{each}", cubin(each, kernels=kernels)) for each in targets.split()]
    return fatbin(*images)


def of_modules(*modules, name="libcase.so", links=()):
    """A library of empty kernels. ptxas makes them far faster than nvcc would."""
    fatbins = "".join(f'.balign 8\n.incbin "{each}"\n' for each in modules)
    text = f'.section .nv_fatbin,"a"\n{fatbins}.section .note.GNU-stack,"",%progbits\n'
    return shared(name, source("modules.s", text), *links)


def common(targets, count):
    return [module(targets, f"op{index}") for index in range(count)]


def solver():
    return of_modules(module("80", "solve"), name="libsolver.so.1")


def with_back_end():
    return distribution(
        "ops",
        {
            "ops/__init__.py": "from . import _core\ntry:\n    from . import _fast\n"
            "except ImportError:\n    _fast = None\n",
            "ops/_core.so": of_modules(module("75 80 90", "add"), name="_core.so"),
            "ops/_fast.so": of_modules(module("90", "attention"), name="_fast.so"),
        },
        requires=["frame"],
    )


def environment():
    core = of_modules(module("80 90", "matmul"), name="libframe.so")
    vision = of_modules(module("75 80 90", "resize"), name="_C.so", links=[core])
    members = distribution("frame", {"frame/libframe.so": core}, "2.0") | with_back_end()
    members |= distribution("vision", {"vision/_C.so": vision}, "0.5")
    return {f"lib/python3.12/site-packages/{name}": data for name, data in members.items()}


def wheelhouse():
    history = {"1.0": "75 80", "2.0": "80 90", "3.0": "75 90", "4.0rc1": "75 90", "3.1": "90"}
    return {
        f"ops-{version}-{TAG}.whl": zipped(
            distribution("ops", {"ops/_C.so": of_modules(module(targets, "add"))}, version)
        )
        for version, targets in history.items()
    }


def mismatched_environment():
    with tempfile.TemporaryDirectory() as name:
        files = (path for path in mismatched(Path(name)).rglob("*") if path.is_file())
        return {str(path.relative_to(name)): path.read_bytes() for path in files}


def guarded():
    text = """__global__ void warp_sum(unsigned* p) {
        #if __CUDA_ARCH__ >= 800
          *p = __reduce_add_sync(~0u, *p);
        #endif
        }"""
    return library(unit("warp_sum", "sm_75 sm_80", text=text))


def caller():
    text = """__device__ int work(int);
        __global__ void step(int* p) { *p = work(*p); }
        void run(int* p) { step<<<1, 1>>>(p); }"""
    return unit("step", "sm_80 sm_90 sm_110", "-rdc=true", text=text)


def vendor():
    text = "__device__ int work(int x) { return x + 1; }"
    return archive(unit("work", "sm_80 sm_90", "-rdc=true", text=text))


def mirror(folder):
    made = Mirror(folder)
    for component in ("cuda_nvcc", "cuda_crt", "libnvvm"):
        made.add("13.0.2", component, "linux-x86_64", {"LICENSE": b""})
    made.add("13.0.2", "libcudla", "linux-sbsa", {"lib/libcudla.so": b""})


# Each makes a file (its path or its bytes) or a folder (the bytes of its files, by name).
INPUTS = {
    f"examples/sample/{SAMPLE.name}": lambda: SAMPLE,
    f"dist/sample-1.0-{TAG}.whl": lambda: SAMPLE,
    f"next/sample-1.1-{TAG}.whl": next_release,
    "libsample.so": lambda: sample_files()["sample/libsample.so"],
    "venv": installed_sample,
    "env": environment,
    ".venv": mismatched_environment,
    f"ops-1.0-{TAG}.whl": lambda: zipped(with_back_end()),
    "image.tar": image,
    "wheelhouse": wheelhouse,
    "libguarded.so": guarded,
    "libapp.so": lambda: of_modules(module("80 90", "add"), name="libapp.so", links=[solver()]),
    "vendor/libsolver.so.1": solver,
    "libhip.so": lambda: library(hip.hip("fill", "gfx90a:xnack- gfx1100")),
    "step.o": caller,
    "libvendor.a": vendor,
    "libwood.a": lambda: chips.wood("-O2"),
    "chip.h": lambda: chips.header(chips.DRIFTED),
    # For docs/gaps.md, which describes each.
    "libhopper.so": lambda: of_modules(module("90a", "attention")),
    "libdropped.so": lambda: of_modules(module("80 90", "add"), module("80", "relu")),
    "libreplaced.so": lambda: of_modules(
        module("80 90", "add"), module("80", "gemm_sm80"), module("90a", "gemm_sm90")
    ),
    "libsibling.so": lambda: of_modules(module("90 100", "add"), module("100a", "moe")),
    "libnewer.so": lambda: of_modules(module("75 80", "add"), module("80", "add_bf16")),
    "liblarge.so": lambda: of_modules(*common("80 90", 19), module("90a", "attention")),
    "libprobe.so": lambda: of_modules(
        module("80 90", "probe"), module("90a", *(f"attention{index}" for index in range(10)))
    ),
    "cubins": lambda: {
        f"{name}_sm{target}.cubin": cubin(target, kernels=(name,)).read_bytes()
        for name, target in (("add", "80"), ("add", "90"), ("relu", "80"))
    },
    "main.log": lambda: LOGS / "build.log",
} | {log.name: (lambda log=log: log) for log in LOGS.iterdir()}


def provide(commands, folder):
    """A path counts as named if its first part is, so that `dist/*.whl` finds its file."""
    named = {word.split("/")[0] for word in re.findall(r"[\w./-]+", "\n".join(commands))}
    if "mirror" in named:
        mirror(folder / "mirror")
    for path, produce in INPUTS.items():
        if path.split("/")[0] not in named:
            continue
        content = produce()
        if isinstance(content, dict):
            for name, data in content.items():
                saved(folder / path, name, data)
        else:
            saved(folder, path, content if isinstance(content, bytes) else content.read_bytes())
