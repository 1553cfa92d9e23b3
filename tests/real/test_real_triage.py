"""`triage` on broken builds of tools that come from conda-forge."""

import json
import subprocess

import pytest
from broken_builds import KERNEL, Broken, assert_explained
from toolchain import NVCC, VENV

TOOLS = VENV / "triage-tools"
CONDA = f"{TOOLS}/bin/conda create -y -p ./env --override-channels -c ./channel"
MAMBA = "micromamba create -y -p ./env --no-rc --offline --override-channels -c ./channel"
RATTLER = f"{TOOLS}/bin/rattler-build build -c ./channel -r recipe.yaml"
PACKAGE = {
    "name": "a",
    "version": "1",
    "build": "0",
    "build_number": 0,
    "md5": "0" * 32,
    "sha256": "0" * 64,
    "size": 1,
    "subdir": "noarch",
}
INDEX = {"packages": {"a-1-0.tar.bz2": PACKAGE | {"depends": ["cuda-version >=13"]}}}
CHANNEL = {
    f"channel/{subdir}/repodata.json": json.dumps({"info": {"subdir": subdir}} | index)
    for subdir, index in (("noarch", INDEX), ("linux-64", {"packages": {}}))
}
RECIPE = "package:\n  name: a\n  version: 1\nsource:\n  path: src\nbuild:\n  script: {}"


def powershell(command, width):
    saved = f"{command} 2>&1 | Out-String -Stream | Out-File -Width {width} -Encoding unicode log"
    return f"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 {TOOLS}/bin/pwsh -c '{saved}'; cat log; false"


CASES = {
    "conda package": Broken(CONDA + " absent", CHANNEL, "absent", "environment"),
    "conda solver": Broken(CONDA + " a", CHANNEL, "cuda-version >=13", "environment"),
    "micromamba solver": Broken(MAMBA + " a", CHANNEL, "cuda-version >=13", "environment"),
    "rattler-build compile": Broken(
        RATTLER,
        CHANNEL
        | {
            "recipe.yaml": RECIPE.format("/usr/bin/gcc -c a.c"),
            "src/a.c": "int f(void) { return n; }",
        },
        "undeclared",
        "change",
    ),
    "conda-build program": Broken(
        f"{TOOLS}/bin/conda-build --croot ./root --override-channels -c ./channel .",
        CHANNEL | {"meta.yaml": RECIPE.format("nvcc-absent -c a.cu"), "src/a.cu": ""},
        "nvcc-absent: command not found",
        "environment",
    ),
    "powershell": Broken(
        powershell(f"{NVCC} -c a.cu", 40),
        {"a.cu": KERNEL.format("*p = n;")},
        '"n" is undefined',
        "change",
    ),
}


@pytest.fixture(scope="module", autouse=True)
def tools():
    if not TOOLS.exists():
        packages = ["conda", "conda-build", "rattler-build", "powershell"]
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", TOOLS, "-c", "conda-forge", *packages], check=True
        )


@pytest.mark.parametrize("name", CASES)
def test_a_broken_build(name):
    assert_explained(CASES[name])
