"""Makes test inputs with the real compilers. Results are cached by their whole command."""

import hashlib
import os
import platform
import re
import subprocess
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path

from program import ROOT

VENV = ROOT / "build/venv"
CUDA = Path(sysconfig.get_path("purelib")) / "nvidia/cu13"
NVCC, CUOBJDUMP = CUDA / "bin/nvcc", CUDA / "bin/cuobjdump"
CACHE = VENV / "made"
ON_ARM = platform.machine() == "aarch64"
HOST, OTHER_HOST = ("aarch64", "x86-64") if ON_ARM else ("x86-64", "aarch64")
OTHER_CXX = "x86_64-linux-gnu-g++" if ON_ARM else "aarch64-linux-gnu-g++"
MINGW = "x86_64-w64-mingw32-g++-posix"


def tool(name, release="13.0"):
    if release == "13.0":
        return CUDA / "bin" / name
    return next(VENV.glob(f"cuda-{release}.*/nvidia/*/bin/{name}"))


def cached(name, key, produce):
    path = CACHE / hashlib.sha256(repr((name, key)).encode()).hexdigest()[:20] / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            produce(Path(folder, name))
            os.replace(Path(folder, name), path)
    return path


def source(name, content):
    data = content.encode() if isinstance(content, str) else content
    return cached(name, data, lambda path: path.write_bytes(data))


def make(name, *command):
    """Runs the command, in which OUT stands for the file that it writes."""
    words = [str(word) for word in command]
    return cached(
        name,
        words,
        lambda path: subprocess.run([re.sub(r"\bOUT\b", str(path), w) for w in words], check=True),
    )


def gencode(images):
    return [f"-gencode=arch=compute_{image.split('_')[1]},code={image}" for image in images.split()]


def kernel(name):
    return f"""__global__ void {name}(int* p) {{ *p = 7; }}
        void run_{name}(int* p) {{ {name}<<<1, 1>>>(p); }}
    """


def unit(name, images, *flags, text=None):
    """An object file with one kernel of that name."""
    cu = source(f"{name}.cu", text or kernel(name))
    return make(
        f"{name}.o", NVCC, "-c", "-Xcompiler=-fPIC", *gencode(images), *flags, cu, "-o", "OUT"
    )


def library(*objects, flags=(), cxx="g++"):
    return make("libcase.so", cxx, "-shared", *flags, *objects, "-o", "OUT")


def device_link(images, *objects):
    flags = ["-dlink", "-Xcompiler=-fPIC", "-cudadevrt=none", "-Xnvlink=-w", *gencode(images)]
    return make("link.o", NVCC, *flags, *objects, "-o", "OUT")


def ptx(target, isa="9.0", kernels=("k",)):
    entries = "".join(f".visible .entry {name}() {{ ret; }}\n" for name in kernels)
    return source("k.ptx", f".version {isa}\n.target sm_{target}\n.address_size 64\n{entries}")


def cubin(target, release="13.0", kernels=("k",)):
    isa = {"11.8": "7.8", "12.9": "8.8"}.get(release, "9.0")
    return make(
        "k.cubin",
        tool("ptxas", release),
        f"-arch=sm_{target}",
        ptx(target, isa, kernels),
        "-o",
        "OUT",
    )


def fatbin(*images, flags=(), release="13.0"):
    """Each image is "sm_90", "compute_80", or a pair of that and the file to use."""
    specs = []
    for image in images:
        name, path = image if isinstance(image, tuple) else (image, None)
        kind, target = name.split("_")
        path = path or (cubin(target) if kind == "sm" else ptx(target))
        specs.append(f"--image3=kind={'elf' if kind == 'sm' else 'ptx'},sm={target},file={path}")
    return make("k.fatbin", tool("fatbinary", release), "--64", "--create=OUT", *flags, *specs)


def three_sources(gap="sm_80 sm_100"):
    full = "sm_80 sm_90 sm_100"
    return [unit("first", full), unit("forgotten", gap), unit("third", full)]


def cuobjdump_counts(path):
    """Images for each target, or None where cuobjdump gives up. It does not print the f suffix."""
    done = subprocess.run(
        [CUOBJDUMP, "-all", "-lelf", "-lptx", path], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        return None
    found = re.findall(r"\.sm_(\d+a?)f?\.(cubin|ptx)$", done.stdout, re.MULTILINE)
    return Counter(("sm_" if kind == "cubin" else "compute_") + target for target, kind in found)


def comparable_counts(listed_files):
    return Counter(
        image["target"].removesuffix("f")
        for file in listed_files
        for module in file["modules"]
        for image in module["images"]
        if module["role"] != "host-picked" and image["kind"] in ("cubin", "ptx")
    )


def guarded(name, images, body, *flags):
    """A library with the kernel `plain`, and one of that name with this body."""
    text = f"""#include <cassert>
        #include <cstdio>
        __global__ void {name}(int* p) {{\n{body}\n}}
        {kernel("plain")}"""
    return library(unit(name, images, *flags, text=text))


def shared(soname, *inputs, flags=(), text=""):
    """A library of that name which links each library among the inputs."""
    code = [source("host.cpp", text)] if text else []
    link = ["g++", "-shared", "-fPIC", f"-Wl,-soname,{soname},--no-as-needed", *flags]
    return make(soname, *link, *code, *inputs, "-o", "OUT")
