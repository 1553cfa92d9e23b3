"""The model of the loader against ld.so itself, on seeded graphs of libraries."""

import os
import random
import subprocess
import sys

import pytest
from environments import install
from packages import saved
from program import Doctored, needs_ld_so
from toolchain import make, source

FOLDERS = ("a", "b", "c")
DLOPEN = "import ctypes, os, sys; ctypes.CDLL(sys.argv[1], os.RTLD_NOW)"


def build(name, text, links, flags):
    link = ["gcc", "-shared", "-fPIC", f"-Wl,-soname,{name},--no-as-needed", *flags]
    return make(name, *link, source("graph.c", text), *links, "-o", "OUT")


def search_path(dice, up):
    folders = [f"$ORIGIN/{up}{each}" for each in dice.sample(FOLDERS, dice.choice([0, 2, 3, 3]))]
    tags = dice.choice(["enable", "disable", "disable"])
    return [f"-Wl,--{tags}-new-dtags,-rpath,{':'.join(folders)}"] if folders else []


def calls(dice, numbers):
    """Some are weak, and so may be missing."""
    weak = "__attribute__((weak))"
    return "".join(
        f"{weak * (dice.random() < 0.15)} void part{n}_{age}(void); "
        f"void *use{n}_{age} = part{n}_{age};\n"
        for n in numbers
        for age in dice.sample(["old", "new"], dice.randint(1, 2))
    )


def release(number, kind, versioned, uses, links, flags):
    """An old one lacks a function and its version, and a cut one only the function."""
    text = f"void part{number}_old(void) {{}}\n" + uses
    script = f"V{number}_1 {{ global: part{number}_old; }};\n"
    if kind == "whole":
        text += f"void part{number}_new(void) {{}}\n"
    if kind != "old":
        script += f"V{number}_2 {{ global: part{number}_ne*; }};\n"
    if versioned:
        flags = [*flags, f"-Wl,--version-script={source('graph.map', script)}"]
    return build(f"libpart{number}.so.1", text, links, flags)


def lay_out(seed, folder):
    """Returns the extension and LD_LIBRARY_PATH."""
    dice = random.Random(seed)
    whole = []
    for number in range(dice.randint(1, 4)):
        below = dice.sample(range(number), dice.randint(0, number))
        # One that it does not link can still come from another library of the extension.
        used = below + [n for n in range(number) if n not in below and dice.random() < 0.3]
        parts = (dice.random() < 0.5, calls(dice, used), [whole[n] for n in below])
        flags = search_path(dice, "../")
        whole.append(release(number, "whole", *parts, flags))
        for place in dice.sample(FOLDERS, dice.choice([1, 2, 2, 3])):
            kind = dice.choices(["whole", "old", "cut"], [6, 1, 1])[0]
            saved(folder / place, whole[-1].name, release(number, kind, *parts, flags).read_bytes())
    linked = dice.sample(range(len(whole)), dice.randint(1, len(whole)))
    text = "void PyInit_ext(void) {}\n" + calls(dice, linked)
    extension = build("ext.so", text, [whole[n] for n in linked], search_path(dice, "../" * 5))
    install(
        folder / "env", "pkg", {"pkg/__init__.py": "from . import ext\n", "pkg/ext.so": extension}
    )
    path = [str(folder / each) for each in dice.sample(FOLDERS, dice.choice([0, 1, 3]))]
    return folder / "env/lib/python3.12/site-packages/pkg/ext.so", ":".join(path)


@needs_ld_so
@pytest.mark.parametrize("first", [0, 30])
def test_it_fails_where_dlopen_does(first, tmp_path):
    seen = set()
    for seed in range(first, first + int(os.environ.get("GPUSHIP_GRAPHS", "30"))):
        extension, path = lay_out(seed, tmp_path / str(seed))
        real = subprocess.run(
            [sys.executable, "-Ic", DLOPEN, extension],
            env=os.environ | {"LD_LIBRARY_PATH": path},
            capture_output=True,
            text=True,
            check=False,
        )
        ours = Doctored(tmp_path / str(seed) / "env", env={"LD_LIBRARY_PATH": path})
        errors = [each for each in ours.errors if each["code"] != "no-gpu-code"]
        assert bool(errors) == bool(real.returncode), (seed, real.stderr, errors)
        assert [each["effect"] for each in ours.document["loading"]] == ["stops"] * bool(errors)
        if errors:
            # With several files at fault, ld.so names one of them.
            assert any(each["users_see"].strip('"') in real.stderr for each in errors) or (
                len(errors[0].get("paths", [])) > 1
            ), (seed, real.stderr, errors)
        seen |= {each["code"] for each in errors} or {"loads"}
    assert seen == {"loads", "missing-library", "undefined-symbol"}
