"""`triage` on broken builds of tools other than CMake and pip, and in other languages."""

import subprocess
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
    log_of,
    named,
    nvcc,
    triaged,
)
from program import ROOT, run_json
from toolchain import NVCC, VENV

GERMAN, CHINESE = (f"export LC_ALL=C.UTF-8 LANGUAGE={each}; " for each in ("de", "zh_CN"))
UV = f"{VENV}/bin/uv --offline --no-cache --no-config"
UV_BUILD = f"{UV} build --wheel --no-index --python {sys.executable}"
UV_LOCK = f"{UV} pip compile --no-index --python {sys.executable} requirements.txt"
MESON = "meson setup b && meson compile -C b && meson test -C b --print-errorlogs"
AUTOTOOLS = "autoreconf -i && ./configure && make check"
MAIN = "int main(void) { return 0; }"


def cargo(command, code, cause, kind, manifest="", **files):
    package = '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'
    sources = {"Cargo.toml": package + manifest, "src/main.rs": code, **named(**files)}
    return Broken(f"cargo {command} --offline", sources, cause, kind)


def meson(body, cause, kind, languages="'c'", **files):
    sources = {"meson.build": f"project('a', {languages})\n{body}", **named(**files)}
    return Broken(MESON, sources, cause, kind)


def autotools(checks, rules, cause, kind, **files):
    script = (
        f"AC_INIT([a], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n{checks}\n"
        "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT"
    )
    sources = {"configure.ac": script, "Makefile.am": rules, **named(**files)}
    return Broken(AUTOTOOLS, sources, cause, kind)


def rpm(sections, cause, kind, **files):
    spec = f"Name: a\nVersion: 1\nRelease: 1\nSummary: a\nLicense: MIT\n{sections}"
    command = 'rpmbuild -bb -D "_topdir $PWD/top" -D "_sourcedir $PWD" -D "_dbpath $PWD/db" a.spec'
    return Broken(command, {"a.spec": spec, **named(**files)}, cause, kind)


def python(code, cause, kind, flags=""):
    return Broken(f"{PYTEST} {flags}", {"test_a.py": "import pytest\n" + code}, cause, kind)


def script(text, cause, kind, **files):
    return Broken("bash build.sh", {"build.sh": text, **named(**files)}, cause, kind)


RUST_TESTS = """fn main() {{}}
#[test] fn fine() {{}}
#[test] #[should_panic] fn refuses() {{ panic!("expected failure") }}
#[test] #[ignore] fn slow() {{}}
#[test] fn sums() {{ {} }}"""
AROUND = """
@pytest.mark.xfail(reason="error in the driver")
def test_known(): assert False
@pytest.mark.skip(reason="CUDA error: no GPU is available")
def test_gpu(): pass
"""
WGMMA = KERNEL.format('asm volatile("wgmma.fence.sync.aligned;");')
TCGEN = KERNEL.format('asm volatile("tcgen05.fence::before_thread_sync;");')
CASES = {
    "cargo type": cargo(
        "build", 'fn main() { let x = 1; let n: i32 = "a"; }', "mismatched types", "change"
    ),
    "cargo syntax": cargo(
        "build", "fn main() { let x = 1 let y = 2; }", "expected one of", "change"
    ),
    "cargo test": cargo(
        "test",
        RUST_TESTS.format("assert_eq!(1 + 1, 3);"),
        "left == right",
        "change",
    ),
    "cargo build script": cargo(
        "build",
        "fn main() {}",
        "Could not find a cuda installation",
        "environment",
        build_rs='fn main() { println!("cargo:rerun-if-env-changed=CUDA_PATH");\n'
        'panic!("Could not find a cuda installation"); }',
    ),
    "cargo library": cargo(
        "build",
        '#[link(name = "absent")] extern "C" { fn f(); }\nfn main() { unsafe { f() } }',
        "-labsent",
        "environment",
    ),
    "cargo crate": cargo(
        "build",
        "fn main() {}",
        "no matching package named",
        "environment",
        '[dependencies]\nabsent-crate = "1"',
    ),
    "meson dependency": meson(
        "dependency('optional-one', required: false)\ndependency('absent')",
        '"absent" not found',
        "environment",
    ),
    "meson syntax": meson("executable('a', sources)", 'Unknown variable "sources"', "change"),
    "meson header": meson(
        "executable('a', 'a.c')", "numa_absent.h", "environment", a_c="#include <numa_absent.h>"
    ),
    "meson test": meson(
        "test('known', executable('k', 'k.c'), should_fail: true)\n"
        "test('skipped', executable('s', 's.c'))\ntest('sum', executable('a', 'a.c'))",
        "Assertion `1 + 1 == 3' failed",
        "change",
        k_c="int main(void) { return 1; }",
        s_c="int main(void) { return 77; }",
        a_c="#include <assert.h>\nint main(void) { assert(1 + 1 == 3); }",
    ),
    "meson compiler": Broken(
        "CC=/no/gcc-99 " + MESON, {"meson.build": "project('a', 'c')"}, "/no/gcc-99", "environment"
    ),
    "autotools library": autotools(
        "AC_CHECK_HEADERS([error.h absent.h])\n"
        "AC_CHECK_LIB([absent], [f], [], [AC_MSG_ERROR([please install libabsent])])",
        "",
        "please install libabsent",
        "environment",
    ),
    "autotools macro": autotools(
        "AX_ABSENT_MACRO([17], [noext])", "", "syntax error near", "change"
    ),
    "autotools test": autotools(
        "",
        "check_PROGRAMS = a k\nTESTS = k a\nXFAIL_TESTS = k",
        "FAIL: a",
        "change",
        a_c="int main(void) { return 1; }",
        k_c="int main(void) { return 1; }",
    ),
    "automake": autotools("", "lib_LIBRARIES = liba.a", "'RANLIB' is undefined", "change"),
    "rpm file": rpm(
        "%description\n%install\nmkdir -p %{buildroot}/usr/bin\n%files\n/usr/bin/a",
        "File not found",
        "change",
    ),
    "rpm unpackaged": rpm(
        "%description\n%install\ninstall -D /dev/null %{buildroot}/usr/share/a\n%files",
        "Installed (but unpackaged)",
        "change",
    ),
    "rpm requirement": rpm(
        "BuildRequires: cuda-nvcc-13-0\n%description", "cuda-nvcc-13-0 is needed", "environment"
    ),
    "rpm script": rpm(
        "%description\n%install\ninstall -D liba.so %{buildroot}/usr/lib/liba.so",
        "cannot stat 'liba.so'",
        "change",
    ),
    "rpm own message": rpm(
        "%description\n%build\nsh %{_sourcedir}/check.sh",
        "needs at least 8 GB",
        "unknown",
        check_sh="echo 'This kernel set needs at least 8 GB of shared storage.'\n"
        "echo 'See the manual for details.'\nexit 1",
    ),
    "uv solver": Broken(
        UV_LOCK, {"requirements.txt": "torch==9.9"}, "torch was not found", "environment"
    ),
    "uv import": Broken(
        UV_BUILD, backend("import torch_absent"), "No module named 'torch_absent'", "environment"
    ),
    "uv compile": Broken(
        UV_BUILD,
        backend(
            f"subprocess.run(['{NVCC}', '-c', 'a.cu'], check=True)", a_cu=KERNEL.format("*p = n;")
        ),
        '"n" is undefined',
        "change",
    ),
    "uv toml": Broken(
        UV_BUILD,
        {"pyproject.toml": '[project]\nname = "a\nversion = "1"'},
        "TOML parse error at line 2",
        "change",
    ),
    "german compile": Broken(
        GERMAN + MAKE,
        cmake(
            "CXX",
            "add_library(a a.cpp)\nadd_compile_options(-Wall)",
            a_cpp="int g() {}\nint f() { return n; }",
        ),
        "nicht definiert",
        "change",
    ),
    "german header": Broken(
        GERMAN + "make",
        {"Makefile": "a.o: a.c", "a.c": "#include <zstd_absent.h>"},
        "zstd_absent.h",
        "environment",
    ),
    "german library": Broken(
        GERMAN + "make LDLIBS=-labsent a", {"a.c": MAIN}, "-labsent", "environment"
    ),
    "german rule": Broken(GERMAN + "make", {"Makefile": "a: lost.c"}, "lost.c", "change"),
    "german program": Broken(
        GERMAN + "bash -ex build.sh",
        {"build.sh": "echo start\nprotoc-absent a.proto"},
        "nicht gefunden",
        "environment",
    ),
    "chinese compile": Broken(
        CHINESE + NINJA,
        cmake("C", "add_library(a a.c)", a_c="int f(void) { return n; }"),
        "未声明",
        "change",
    ),
    "chinese link": Broken(
        CHINESE + "make a", {"a.c": "int f(void); int main(void) { return f(); }"}, "`f'", "change"
    ),
    "chinese disk": Broken(
        CHINESE + "g++ -S a.cpp -o /dev/full", {"a.cpp": "int a;"}, "/dev/full", "environment"
    ),
    "wgmma": nvcc("-c -arch=sm_90", WGMMA, "wgmma.fence", "change"),
    "tcgen05": Broken("CUDAARCHS=100 " + NINJA, cuda("", TCGEN), "tcgen05.fence", "change"),
    "no host compiler": nvcc("-c -ccbin /no/g++-13", "", "/no/g++-13", "environment"),
    "no compiler": Broken(
        "cmake -B b -DCMAKE_CUDA_COMPILER=/no/cuda/bin/nvcc .",
        cuda("", ""),
        "Failed to detect",
        "environment",
    ),
    "missing object": script(
        f"{NVCC} -c a.cu -o a.o\ng++ -shared a.o -o a.so",
        '"n" is undefined',
        "change",
        a_cu=KERNEL.format("*p = n;"),
    ),
    "fetch": Broken(
        NINJA,
        cmake(
            "NONE",
            "include(FetchContent)\n"
            "FetchContent_Declare(d GIT_REPOSITORY ${CMAKE_SOURCE_DIR}/no.git)\n"
            "FetchContent_MakeAvailable(d)",
        ),
        "does not exist",
        "environment",
    ),
    "clean-up": script(
        "set -ex\ntrap 'rm b/a.tmp || echo \"upload: Connection timed out\"' EXIT\npython3 gen.py",
        "KeyError: 'sm_90'",
        "change",
        gen_py="print({}['sm_90'])",
    ),
    "several lines": script(
        "set -e\npython3 setup.py",
        "CUDA 11.4 is too old",
        "environment",
        setup_py="raise RuntimeError('\\nCUDA 11.4 is too old: 12.0 or newer is required.')",
    ),
    "bare assertion": Broken(
        f"{sys.executable} -m unittest -v",
        {
            "test_a.py": "import unittest\nclass A(unittest.TestCase):\n"
            " @unittest.expectedFailure\n def test_a(self): self.fail()\n"
            " def test_b(self): raise AssertionError('\\nArrays are not equal\\n\\n x: 1\\n y: 2')"
        },
        "Arrays are not equal",
        "change",
    ),
    "expected failures": python(
        AROUND + "def test_b(): raise AssertionError('\\nNot equal to tolerance rtol=1e-07')",
        "Not equal to tolerance",
        "change",
        "-rA",
    ),
    "mocked timeout": python(
        AROUND + "def test_b():\n print('WARNING: Connection timed out, retrying')\n"
        " assert 'Connection reset by peer' == 'ok'",
        "assert 'Connection reset by peer' == 'ok'",
        "change",
    ),
    "doctest": python(
        'def f():\n """\n >>> 1 + 1\n 3\n """', "Expected: 3 Got: 2", "change", "--doctest-modules"
    ),
    "gpu memory": python(
        "def test_b(): raise RuntimeError('CUDA out of memory. Tried to allocate 20.00 GiB')",
        "CUDA out of memory",
        "environment",
        "-n1",
    ),
    "flaky and timeout": Broken(
        NINJA + " && ctest --test-dir b --repeat until-pass:2 --timeout 1",
        cmake(
            "NONE",
            'enable_testing()\nadd_test(a sh -c "test -e m || ! touch m")\nadd_test(b sleep 5)',
        ),
        "***Timeout",
        "unknown",
    ),
    "mypy": Broken(
        f"{VENV}/bin/mypy --cache-dir /dev/null a.py",
        {"a.py": "n: int = 'a'"},
        "Incompatible types",
        "change",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_broken_build(name):
    assert_explained(CASES[name])


@pytest.mark.parametrize(
    ("name", "code", "target"), [("wgmma", WGMMA, "90a"), ("tcgen05", TCGEN, "100a")], ids=range(2)
)
def test_the_advice_for_a_specific_target_mends_the_build(tmp_path, name, code, target):
    words = triaged(CASES[name])["next"].replace(", ", " ").split()
    flags = words[words.index("-gencode") :][:2]
    assert flags[1].endswith(target)
    (tmp_path / "a.cu").write_text(code)
    subprocess.run([NVCC, "-c", *flags, "a.cu"], cwd=tmp_path, check=True, capture_output=True)


def test_a_compiler_that_is_not_there_is_named_as_such():
    assert triaged(CASES["no host compiler"])["because"] == "the compiler /no/g++-13 does not exist"
    assert triaged(CASES["meson compiler"])["because"] == "the compiler /no/gcc-99 does not exist"
    assert "path does not exist" in triaged(CASES["no compiler"])["because"]
    for setting, path in (("CUDACXX=", "/no/nvcc"), ("CXX=", "/no/g++")):
        case = Broken(f"{setting}{path} {NINJA}", cmake("CXX CUDA", ""), "", "")
        assert triaged(case)["because"] == f"the compiler {path} does not exist"
    case = Broken("cmake -B b -DCMAKE_CXX_COMPILER=/no/g++ .", cmake("CXX", ""), "", "")
    assert triaged(case)["because"] == "the compiler /no/g++ does not exist"


@pytest.mark.parametrize("flags", ["-s -w 30", "-s -w 79", "-s -w 120", "-w 79"])
@pytest.mark.parametrize("name", ["tcgen05", "uv import", "meson header", "german compile"])
def test_a_wrapped_log_gives_the_same_answer(name, flags):
    # Where the breaks fall must not depend on where this checkout is.
    text = log_of(CASES[name]).read_text().replace(str(ROOT), "/home/runner/work/project")
    wrapped = subprocess.check_output(["fold", *flags.split()], input=text, text=True)
    [log], [whole] = (run_json("triage", input=each)[1]["logs"] for each in (wrapped, text))
    assert (log["cause"]["text"], log["class"]) == (whole["cause"]["text"], whole["class"])
