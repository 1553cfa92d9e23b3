"""Inputs of any size, multiplied from what nvcc makes. scripts/test installs nvcc."""

import io
import subprocess
import tarfile
import zipfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Members = Iterable[tuple[str, bytes]]

# Each copy of an object has its own number in place of these two.
OWN, NEXT = b"a9999999", b"b9999999"
KERNELS = """template <int N> __global__ void a9999999(int* p) { *p = N; }
template __global__ void a9999999<1>(int*);
template __global__ void a9999999<2>(int*);
"""
CALL = """__device__ int b9999999(int);
__device__ int a9999999(int x) { return b9999999(x) + 1; }
"""


@cache
def compiled(text: str, *flags: str) -> bytes:
    nvcc = next(ROOT.glob("build/venv/lib/*/site-packages/nvidia/cu13/bin/nvcc"))
    folder = ROOT / "build/bench"
    folder.mkdir(exist_ok=True)
    (folder / "unit.cu").write_text(text)
    command = [str(nvcc), "-no-compress", "-Xcompiler=-fPIC", *flags, "unit.cu", "-o", "unit.out"]
    subprocess.run(command, cwd=folder, check=True)
    return (folder / "unit.out").read_bytes()


def numbered(template: bytes, number: int, following: int = 0) -> bytes:
    return template.replace(OWN, b"k%07d" % number).replace(NEXT, b"k%07d" % following)


def with_kernels(number: int, *flags: str) -> bytes:
    """One in seven has no sm_90."""
    targets = (80, 100) if number % 7 == 3 else (80, 90, 100)
    gencode = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in targets]
    return numbered(compiled(KERNELS, *flags, *gencode), number)


def objects(count: int) -> Members:
    return ((f"{n}.o", with_kernels(n, "-c")) for n in range(count))


def libraries(count: int) -> Members:
    flags = ("-shared", "-cudart=none")
    return ((f"pkg/lib{n}.so", with_kernels(n, *flags)) for n in range(count))


def calling_objects(count: int) -> Members:
    template = compiled(CALL, "-dc", "-arch=sm_90")
    return ((f"{n}.o", numbered(template, n, (n + 1) % count)) for n in range(count))


def static_archive(members: Members) -> bytes:
    return b"!<arch>\n" + b"".join(
        f"{name + '/':16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n".encode()
        + data
        + b"\n" * (len(data) % 2)
        for name, data in members
    )


def library(count: int) -> bytes:
    folder = ROOT / "build/bench"
    data = static_archive(objects(count))
    (folder / "all.a").write_bytes(data)
    link = ["ld.lld-22", "-shared", "--whole-archive", "all.a", "-o", "all.so"]
    subprocess.run(link, cwd=folder, check=True)
    return (folder / "all.so").read_bytes()


def ptx(kernels: int) -> bytes:
    entries = b"".join(b".visible .entry k%d() { ret; }\n" % n for n in range(kernels))
    return b".version 9.0\n.target sm_90\n.address_size 64\n" + entries


def enums(count: int, values: int) -> Members:
    """A header, and a library with DWARF that has a function for each of its enums."""
    folder = ROOT / "build/bench"
    folder.mkdir(exist_ok=True)
    names = ", ".join(f"v{n}" for n in range(values))
    header = "".join(f"enum class E{n} {{ {names} }}; int f{n}(E{n});\n" for n in range(count))
    bodies = "".join(f"int f{n}(E{n} e) {{ return int(e); }}\n" for n in range(count))
    build = ["g++", "-xc++", "-g", "-shared", "-fPIC", "-", "-o", "enums.so"]
    subprocess.run(build, input=header + bodies, text=True, cwd=folder, check=True)
    return [("lib.h", header.encode()), ("lib.so", (folder / "enums.so").read_bytes())]


def zipped(members: Members, method: int = zipfile.ZIP_DEFLATED) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method, compresslevel=1) as archive:
        for name, data in members:
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members: Members) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in members:
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def zstd(data: bytes) -> bytes:
    return subprocess.check_output(["zstd", "-qc", f"--stream-size={len(data)}"], input=data)
