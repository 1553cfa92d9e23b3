"""`triage` on the output of real builds that are broken on purpose."""

import sys

import pytest
from broken_builds import (
    KERNEL,
    MAKE,
    NINJA,
    PYTEST,
    Broken,
    assert_explained,
    backend,
    cmake,
    cuda,
    nvcc,
    triaged,
)
from toolchain import NVCC, VENV, ptx, tool

PIP = f"{sys.executable} -m pip wheel --no-index --no-deps --no-build-isolation ."
GTEST = (
    '#include <gtest/gtest.h>\nTEST(A, Fine) {{ puts("error: expected"); }}\nTEST(A, B) {{ {} }}\n'
)


def pip(build, cause, kind, **files):
    return Broken(PIP, backend(build, **files), cause, kind)


RDC = 'set_target_properties(a PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES "80;90")'
ONLY_80 = "#if __CUDA_ARCH__ == 800\n__device__ int f() { return 1; }\n#endif\n"
BIG = """extern char a[1500000000], b[1500000000], c[9];
    char a[1500000000], b[1500000000], c[9];
    int main(int n, char**) { return a[n]++ + b[n]++ + c[n]++; }"""
CASES = {
    "old target": nvcc("-c -arch=sm_61", "", "Unsupported gpu architecture", "environment"),
    "host call": nvcc("-c", "int f();" + KERNEL.format("f();"), "calling a __host__", "change"),
    "instruction": nvcc(
        "-c -arch=sm_75",
        KERNEL.format('asm volatile("redux.sync.add.s32 %0, 1, 1;" : "=r"(*p));'),
        "requires .target sm_80",
        "change",
    ),
    "shared memory": nvcc(
        "-c",
        KERNEL.format("__shared__ int s[99999]; s[*p] = 1; *p = s[p[1]];"),
        "too much shared data",
        "change",
    ),
    "removed field": nvcc(
        "-c", "int f(cudaDeviceProp p) { return p.clockRate; }", "has no member", "environment"
    ),
    "library header": nvcc("-c", "#include <cudnn_absent.h>", "cudnn_absent.h", "environment"),
    "own header": nvcc("-c", '#include "sort.h"', "sort.h", "change"),
    "host compiler": nvcc("-c -ccbin clang++-22", "", "unsupported clang version", "environment"),
    "newer ptx": Broken(
        f"{tool('ptxas', '12.9')} {ptx('90')} -arch=sm_90",
        {},
        "Unsupported .version",
        "environment",
    ),
    "device link": Broken(
        NINJA,
        cuda(
            RDC + "\ntarget_sources(a PRIVATE b.cu)",
            "__device__ int f();" + KERNEL.format("*p = f();"),
            b_cu=ONLY_80,
        ),
        "(target: sm_90)",
        "change",
        "cmake_device_link.o",
    ),
    "no rdc": Broken(
        MAKE,
        cuda("", "__device__ int f();" + KERNEL.format("*p = f();")),
        "Unresolved extern",
        "change",
        "a.cu.o",
    ),
    "compiler test": Broken(
        "CUDAARCHS=52 " + NINJA, cuda("", ""), "Unsupported gpu architecture", "environment"
    ),
    "no nvcc": Broken("CUDACXX=/no/nvcc " + NINJA, cuda("", ""), "CUDA", "environment"),
    "no package": Broken(
        NINJA,
        cmake("C", "find_package(Absent)\nfind_package(Needed REQUIRED)"),
        "FindNeeded.cmake",
        "environment",
    ),
    "no source": Broken(
        NINJA, cmake("C", "add_library(a lost.c)"), "Cannot find source file", "change"
    ),
    "template": Broken(
        NINJA,
        cmake(
            "CXX",
            "add_library(a a.cpp)",
            a_cpp="#include <algorithm>\n#include <list>\n"
            "void f(std::list<int> l) { std::sort(l.begin(), l.end()); }",
        ),
        "no match for",
        "change",
        "a.cpp.o",
    ),
    "werror": Broken(
        "CXX=clang++-22 CXXFLAGS='-Wall -Werror -fcolor-diagnostics' " + MAKE,
        cmake("CXX", "add_library(a a.cpp)", a_cpp="void f() { int unused; }"),
        "unused variable",
        "change",
        "a.cpp.o",
    ),
    "undefined": Broken(
        MAKE,
        cmake("C", "add_executable(a a.c)", a_c="int f(); int main() { return f(); }"),
        "undefined reference to",
        "change",
    ),
    "lld": Broken(
        "clang++-22 -fuse-ld=lld a.cpp",
        {"a.cpp": "int f(); int main() { return f(); }"},
        "undefined symbol: f()",
        "change",
    ),
    "no library": Broken(
        NINJA,
        cmake("C", "add_executable(a a.c)\ntarget_link_libraries(a absent)", a_c="int main() {}"),
        "cannot find -labsent",
        "environment",
    ),
    "overflow": Broken("g++ a.cpp", {"a.cpp": BIG}, "relocation truncated", "change"),
    "memory": Broken(
        "ulimit -v 60000; g++ -c a.cpp", {"a.cpp": "#include <regex>"}, "memory", "environment"
    ),
    "disk": Broken(
        "g++ -S a.cpp -o /dev/full", {"a.cpp": "int a;"}, "No space left", "environment"
    ),
    "hip target": Broken(
        "clang++-22 -c -nogpulib -nogpuinc --offload-arch=gfx999 a.hip",
        {"a.hip": ""},
        "gfx999",
        "environment",
    ),
    "device libraries": Broken(
        "clang++-22 -c -nogpuinc --offload-arch=gfx90a a.hip",
        {"a.hip": ""},
        "ROCm device library",
        "environment",
    ),
    "generator": Broken(
        NINJA,
        cmake("C", "add_custom_target(g ALL no-such-tool)"),
        "no-such-tool: not found",
        "environment",
    ),
    "survived": Broken(
        "gcc -c a.c || echo fallback; make",
        {
            "a.c": "int x = ;",
            "Makefile": "a:\n\t-gcc -c a.c\n\tgcc -c b.c",
            "b.c": "int f() { return y; }",
        },
        "undeclared",
        "change",
    ),
    "pip import": pip("import torch_absent", "No module named 'torch_absent'", "environment"),
    "pip compile": pip(
        f"subprocess.run(['{NVCC}', '-c', 'a.cu'], check=True)",
        '"n" is undefined',
        "change",
        a_cu=KERNEL.format("*p = n;"),
    ),
    "pip package": Broken(
        PIP.replace(" .", " absent==9"), {}, "Could not find a version", "environment"
    ),
    "pytest": Broken(
        PYTEST + " -v",
        {"test_a.py": "def test_error(): print('error: fine')\ndef test_b(): assert 1 + 1 == 3"},
        "assert (1 + 1) == 3",
        "change",
    ),
    "pytest import": Broken(
        PYTEST, {"test_a.py": "import absent"}, "No module named 'absent'", "environment"
    ),
    "junit": Broken(
        PYTEST + " --junitxml=r.xml >/dev/null; cat r.xml; false",
        {"test_a.py": "def test_b(): assert 'a' == 'b'"},
        "assert 'a' == 'b'",
        "change",
    ),
    "unittest": Broken(
        f"{sys.executable} -m unittest -v",
        {
            "test_a.py": "import unittest\nclass A(unittest.TestCase):\n"
            " def test_b(self): self.assertEqual(1, 2)"
        },
        "AssertionError: 1 != 2",
        "change",
    ),
    "gtest": Broken(
        NINJA + " && ctest --test-dir b --output-on-failure",
        cmake(
            "CXX",
            "enable_testing()\nadd_executable(a a.cpp)\n"
            "target_link_libraries(a gtest gtest_main)\nadd_test(a a)",
            a_cpp=GTEST.format("EXPECT_EQ(1, 2);"),
        ),
        "Expected equality",
        "change",
    ),
    "ctest retry": Broken(
        NINJA + " && ctest --test-dir b --repeat until-pass:2; false",
        cmake("NONE", 'enable_testing()\nadd_test(a sh -c "test -e m || ! touch m")'),
        "***Failed",
        "flaky",
    ),
    "ruff": Broken(
        f"{VENV}/bin/ruff check --isolated --no-cache a.py",
        {"a.py": "import os\n"},
        "imported but unused",
        "change",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_broken_build(name):
    assert_explained(CASES[name])


def test_gpu_causes_lead_to_our_other_commands():
    def next_step(name):
        return triaged(CASES[name])["next"]

    assert "gpuship plan" in next_step("old target")
    assert "gpuship link OBJECTS ARCHIVES --arch sm_90" in next_step("device link")
    assert "gpuship size" in next_step("overflow")


def test_a_template_backtrace_is_one_line_of_the_context():
    log = triaged(CASES["template"])
    [before] = [each for each in log["context"] if "required from here" in each["text"]]
    assert before["lines"] >= 3 and len(log["context"]) <= 8
