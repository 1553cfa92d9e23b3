"""Real builds that are broken on purpose, and what `triage` should say of their output."""

import subprocess
from dataclasses import dataclass

from program import run_json
from toolchain import CUDA, NVCC, VENV, cached

PROJECT = "cmake_minimum_required(VERSION 3.24)\nproject(a {})\n"
KERNEL = "__global__ void k(int* p) {{ int unused; {} }}\n"
NINJA = "cmake -GNinja -B b . && cmake --build b"
MAKE = "cmake -B b . && cmake --build b -j2"
PYTEST = f"{VENV}/bin/pytest -p no:cacheprovider --color=yes"
BACKEND = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


@dataclass
class Broken:
    command: str
    files: dict
    cause: str
    kind: str
    target: str = ""


def named(**files):
    return {".".join(name.rsplit("_", 1)): text for name, text in files.items()}


def cmake(language, body, **files):
    return {"CMakeLists.txt": PROJECT.format(language) + body, **named(**files)}


def cuda(body, code, **files):
    return cmake("CUDA", "add_library(a SHARED a.cu)\n" + body, a_cu=code, **files)


def nvcc(flags, code, cause, kind):
    return Broken(f"{NVCC} {flags} a.cu", {"a.cu": code}, cause, kind)


def backend(build, **files):
    code = f"import subprocess\ndef build_wheel(*_, **__):\n    {build}\n"
    return {"pyproject.toml": BACKEND, "backend.py": code, **named(**files)}


def log_of(case):
    def produce(path):
        folder = path.parent / "project"
        for name, text in {"README": "", **case.files}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text + "\n")
        script = f"export CUDACXX={NVCC} CUDAFLAGS=-L{CUDA}/lib\n{case.command}"
        with path.open("w") as log:
            done = subprocess.run(
                ["bash", "-c", script], cwd=folder, stdout=log, stderr=log, check=False
            )
        assert done.returncode != 0, path.read_text()

    return cached("build.log", (case.command, case.files), produce)


def triaged(case):
    code, document = run_json("triage", log_of(case))
    [log] = document["logs"]
    assert code == 0
    return log


def assert_explained(case):
    log, text = triaged(case), log_of(case).read_text(errors="replace")
    assert case.cause in log["cause"]["text"], text
    assert (log["class"], log["retry"]) == (
        case.kind,
        case.kind in ("flaky", "infrastructure"),
    ), text
    assert case.target in (log["cause"]["target"] or "")
