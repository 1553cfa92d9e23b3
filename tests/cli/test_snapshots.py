"""Each command's whole output, in each of its formats, against tests/snapshots."""

import shlex
import shutil

import pytest
from chips import DRIFTED, header, wood
from extensions import mismatched
from hip import code_object, plain_bundle
from link_cases import archive
from pinned import assert_pinned
from program import NO_ABI, POWERSHELL, ROOT, SAMPLE, UNDER_WINE, run, skip_under_wine
from toolchain import unit

STORED = ROOT / "tests/stored/0.1.0"
CALLS = "__device__ int work(int); __global__ void k(int* p) { *p = work(*p); }"
WORK = "__device__ int work(int x) { return x + 1; }"
LOG = """\
[1/2] Building CUDA object CMakeFiles/ops.dir/scale.cu.o
FAILED: CMakeFiles/ops.dir/scale.cu.o
nvcc fatal   : Unsupported gpu architecture 'compute_70'
ninja: build stopped: subcommand failed.
"""
CHECK = "check sample.whl --gpu t4,a100,h100,b200,gh200,mi300x"
DIFF = "diff sample.whl slimmed.whl --gpu a100,h100,b200"
PLAN = "plan --cuda 13.0 --gpu a100,h100,thor --with cudnn"
TOOLKIT = "toolkit --lock toolkit.lock --mirror mirror --cache cache -o cuda"


def formats(command, *names):
    return [command, *(f"{command} --format {name}" for name in ("json", *names))]


COMMANDS = {
    "abi": formats("abi libwood.a --header chip.h"),
    "check": [
        *formats(CHECK, "markdown", "github", "sarif"),
        "check sample.whl",
        "check sample.whl --gpu a100,h100,v100 --driver 535",
        "check slimmed.whl --gpu a100,h100 --kernels --all",
        "check sample.whl --policy policy.toml --expect 7.5;8.0;9.0;12.1 --max-size 1000 --all",
        "check kernels.hsaco --gpu mi210,mi300x,rx7600 --rocm 5.0",
    ],
    "diff": formats(DIFF, "markdown", "github", "sarif"),
    "doctor": formats("doctor env --gpu h100 --driver 580", "markdown"),
    "explain": ["explain", *formats("explain module-gap"), *formats("explain 209")],
    "find": formats(
        "find sample --gpu a100 --no-index --find-links . --platform linux-64 --cache cache"
    ),
    "gpus": formats("gpus h100,orin,mi300x"),
    "init": formats("init sample.whl --force"),
    "link": formats("link caller.o libwork.a --nvlink 13.0"),
    "list": [*formats("list sample.whl"), "list sample.whl --kernels --target sm_90"],
    "plan": [
        *formats(PLAN, "env", "header", "cmake"),
        "plan --cuda 12.9,13.0 --gpu a100,b200 --python 3.12 --format github-matrix",
        "plan --rocm 7.0 --gpu mi300x,rx7900xtx",
    ],
    "size": [*formats("size sample.whl --gpu a100", "markdown"), "size env"],
    "slim": formats("slim sample.whl --gpu a100 --dry-run"),
    "split": formats(f"split {SAMPLE.name} --gpu a100 --gpu h100,b200 --as variant --dry-run"),
    "toolkit": formats(TOOLKIT),
    "triage": formats("triage build.log", "markdown", "github"),
}


@pytest.fixture
def folder(tmp_path):
    inputs = {
        "sample.whl": SAMPLE,
        SAMPLE.name: SAMPLE,
        "slimmed.whl": STORED / SAMPLE.name,
        "policy.toml": STORED / "policy.toml",
        "toolkit.lock": STORED / "toolkit.lock",
        "libwood.a": wood("-g"),
        "chip.h": header(DRIFTED),
        "caller.o": unit("caller", "sm_80 sm_90 sm_110", "-rdc=true", text=CALLS),
        "libwork.a": archive(unit("work", "sm_80 sm_90", "-rdc=true", text=WORK)),
    }
    for name, path in inputs.items():
        shutil.copy(path, tmp_path / name)
    shutil.copytree(STORED / "mirror", tmp_path / "mirror")
    mismatched(tmp_path / "env")
    bundle = plain_bundle(
        [(chip, code_object(chip).read_bytes()) for chip in ("gfx90a", "gfx1100")]
    )
    (tmp_path / "kernels.hsaco").write_bytes(bundle)
    (tmp_path / "build.log").write_text(LOG)
    return tmp_path


@pytest.mark.parametrize("name", COMMANDS)
def test_output_is_that_of_the_snapshot(name, folder, user):
    skip_under_wine(NO_ABI, name == "abi")
    skip_under_wine(POWERSHELL, name in ("doctor", "find", "plan", "toolkit"))
    texts = []
    for command in [f"{name} --help", *COMMANDS[name]]:
        done = run(*shlex.split(command), cwd=folder, env=user.env | {"PATH": "/usr/bin"})
        errors = "".join(f"stderr: {line}" for line in done.stderr.splitlines(keepends=True))
        texts.append(f"$ gpuship {command}\n{done.stdout}{errors}[exit {done.returncode}]\n")
    text = "\n".join(texts).replace(str(folder), "FOLDER")
    if UNDER_WINE:
        text = text.replace(r"%LOCALAPPDATA%\gpuship\cache", "~/.cache/gpuship")
        text = text.replace("The PATH", "The LD_LIBRARY_PATH")
    assert_pinned(ROOT / f"tests/snapshots/{name}.txt", text)


def test_every_command_has_a_snapshot():
    listed = run("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    assert sorted(line.split()[0] for line in listed.splitlines()) == sorted(COMMANDS)
