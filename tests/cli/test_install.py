"""What `cmake --install` gives, and what CMake says when something is missing."""

import os
import subprocess
from pathlib import Path

import pytest
from program import EMULATED, ENVIRONMENT, GPUSHIP, ROOT, UNDER_WINE, run
from toolchain import CUDA, NVCC, kernel

pytestmark = pytest.mark.skipif(EMULATED or UNDER_WINE, reason="CMake cannot start this program")


def output_of(*command, **options):
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False, **options
    )
    return done.returncode, done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", Path(GPUSHIP).parent, "--prefix", folder], check=True)
    return folder


def test_a_project_plans_its_targets_and_checks_its_library(prefix, tmp_path):
    (tmp_path / "k.cu").write_text(kernel("k"))
    (tmp_path / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.24)
        project(k CUDA)
        find_package(gpuship 0.1 REQUIRED)
        gpuship_architectures(CMAKE_CUDA_ARCHITECTURES GPUS ${PLANNED} NO_PTX)
        add_library(k SHARED k.cu)
        gpuship_check(TARGET k GPUS "RTX 4090" h100)""")
    configure = ["cmake", "-GNinja", "-Bb", f"-DCMAKE_PREFIX_PATH={prefix}"]
    configure += [f"-DCMAKE_CUDA_COMPILER={NVCC}", f"-DCMAKE_CUDA_FLAGS=-L{CUDA}/lib"]

    def build(gpus):
        code, said = output_of(*configure, f"-DPLANNED={gpus}", cwd=tmp_path, env=ENVIRONMENT)
        return (code, said) if code else output_of("ninja", "-Cb", cwd=tmp_path, env=ENVIRONMENT)

    assert build("a100;h100")[0] == 0
    for _ in range(2):
        code, said = build("a100")
        assert (code, "error[no-code] h100" in said) == (1, True)
    assert "cannot build for V100" in build("v100")[1]


def test_the_manual_page_has_every_command_and_no_fault(prefix):
    page = prefix / "share/man/man1/gpuship.1"
    assert output_of("groff", "-man", "-ww", "-z", page) == (0, "")
    text = output_of("groff", "-man", "-Tascii", "-P-cbou", page)[1]
    assert all(word in text for word in ("triage", "--emit-guard FILE", "-g, --gpu, --gpus LIST"))
    assert run("--generate", "csh").returncode == 2


def test_each_shell_completes(prefix):
    bash = f"""source {prefix}/share/bash-completion/completions/gpuship
        COMP_WORDS=(gpuship link --emit); COMP_CWORD=2; _gpuship; echo "${{COMPREPLY[@]}}"
        COMP_WORDS=(gpuship tr); COMP_CWORD=1; _gpuship; echo "${{COMPREPLY[@]}}" """
    assert output_of("bash", "-c", bash) == (0, "--emit-guard\ntriage\n")
    fish = f"source {prefix}/share/fish/vendor_completions.d/gpuship.fish"
    offered = output_of("fish", "--no-config", "-c", fish + "; complete -C 'gpuship link --emit'")[
        1
    ]
    assert offered.startswith("--emit-guard\tWrite a header")
    zsh = f"""_arguments() {{ print -l -- "$@" }}; words=(gpuship link --emit); CURRENT=3
        source {prefix}/share/zsh/site-functions/_gpuship"""
    assert "*--emit-guard[Write a header" in output_of("zsh", "-fc", zsh)[1]


def test_what_is_missing_is_named_in_one_command(tmp_path):
    hidden = ["-DCMAKE_FIND_ROOT_PATH=/nowhere", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    no_compiler = os.environ | {"CXX": "/nowhere/c++"}
    code, said = output_of("cmake", "-GNinja", "-S", ROOT, "-B", tmp_path, *hidden, env=no_compiler)
    [command] = [line for line in said.splitlines() if "apt-get install" in line]
    assert (code, said.count("CMake Error")) == (1, 1)
    assert {"g++", "libre2-dev", "libcli11-dev"} <= set(command.split())
