"""Why files do not load, and what that does to verdicts."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from container_images import docker_save, link
from environments import install, wheel
from extensions import (
    NCCL,
    SITE,
    built_for_older_torch,
    c10,
    c_library,
    extension,
    install_extension,
    install_torch,
)
from hip import LLVM
from packages import saved, tarred, zipped
from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from program import OTHERS_DATA, Checked, Doctored, needs_ld_so, needs_others_data, run_json
from toolchain import CUDA, HOST, make, shared, source, tool
from windows import dll


def test_a_healthy_environment_has_no_finding(tmp_path):
    calls = "namespace c10 { void prepare(int); } void run() { c10::prepare(1); }"
    install_extension(install_torch(tmp_path), "vision", extension(c10(), calls=calls))
    for answer in (Doctored(tmp_path), Checked(tmp_path, "h100")):
        assert (answer.exit_code, answer.verdict, answer.findings) == (0, "native", [])


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("images", ["sm_90", None])
def test_an_extension_for_another_torch(guarded, images, tmp_path):
    library = built_for_older_torch(images=images)
    install_extension(
        install_torch(tmp_path), "vision", library, guarded, requires=["torch==2.8.0"]
    )
    checked = Checked(tmp_path, "h100")
    if guarded and not images:
        assert (checked.verdict, checked.codes) == ("native", ["version-conflict"])
        return
    assert (checked.verdict, checked.codes) == ("partial", ["undefined-symbol", "version-conflict"])
    finding = checked.only("undefined-symbol")
    assert "built for torch 2.8.0, and 2.14.0 is installed" in finding["message"]
    assert "libc10.so lacks c10::prepare(long)" in finding["message"]
    assert (finding["package"], len(checked.errors)) == ("vision", 2)
    assert [each["verdict"] for each in checked.result["packages"]] == ["none", "native"]
    assert Checked(tmp_path, None).exit_code == 1


@pytest.mark.parametrize(("theirs", "ours"), [(0, 1), (1, 0)])
def test_the_other_string_abi(theirs, ours, tmp_path):
    calls = 'namespace c10 { void warn(const std::string&); } void run() { c10::warn("x"); }'
    library = extension(c10(abi=ours), calls=calls, flags=[f"-D_GLIBCXX_USE_CXX11_ABI={ours}"])
    install_extension(install_torch(tmp_path, core=c10(abi=theirs)), "flash", library)
    assert (
        "other C++ string ABI than torch" in Doctored(tmp_path).only("undefined-symbol")["message"]
    )


def test_a_requirement_that_no_file_bears_out_is_a_warning(tmp_path):
    install_extension(
        install_torch(tmp_path), "vision", extension(), requires=["torch<2.9", "absent"]
    )
    checked = Checked(tmp_path, "h100")
    assert (checked.exit_code, checked.verdict, checked.codes) == (
        0,
        "native",
        ["version-conflict"],
    )
    assert "absent" not in checked.only("version-conflict")["message"]


def test_what_stands_on_a_framework_that_cannot_load_follows_it(tmp_path):
    install_extension(install_torch(tmp_path), "vision", extension(c10()))
    old = c_library("libnccl.so.2", "ncclGetVersion")
    install(tmp_path, "nvidia_nccl_cu11", {NCCL: old}, hashes=True)
    answer = Doctored(tmp_path)
    assert (answer.verdict, answer.codes) == ("none", ["undefined-symbol", "file-conflict"])
    assert "is from nvidia_nccl_cu11" in answer.only("file-conflict")["message"]
    assert answer.packages["vision"]["follows"] == "torch"
    assert "overwritten by nvidia_nccl_cu11" in answer.packages["torch"]["reason"]


def test_the_same_content_twice_is_no_conflict(tmp_path):
    same = (install_torch(tmp_path) / SITE / NCCL).read_bytes()
    install(tmp_path, "twin", {NCCL: same, "torch/version.py": "cuda = '13.0' \n"}, hashes=True)
    assert Doctored(tmp_path).codes == []


def test_a_missing_library_is_certain_only_where_the_system_is_seen(tmp_path):
    install_extension(tmp_path, "pkg", extension(c_library("libcudnn.so.7")))
    unseen, seen = Checked(tmp_path, "h100"), Doctored(tmp_path)
    assert (unseen.exit_code, unseen.codes) == (0, ["missing-library"])
    assert (seen.exit_code, seen.codes, seen.verdict) == (1, ["missing-library"], "none")
    install(tmp_path, "cudnn", {"nvidia/libcudnn.so.9": c_library("libcudnn.so.9")})
    other = Checked(tmp_path, "h100")
    assert (other.exit_code, other.verdict) == (1, "none")
    assert "needs cuDNN 7 (libcudnn.so.7), and cuDNN 9 is installed" in other.errors[0]["message"]


@needs_ld_so
def test_a_bundled_front_of_cudnn_needs_the_parts_of_its_own_release(tmp_path):
    text = """#include <dlfcn.h>
        extern "C" bool cudnnCreate() { return dlopen("libcudnn_ops_infer.so.8", RTLD_NOW); }"""
    front = shared("libcudnn-463fd6d5.so.8.9.7", text=text)
    module = extension(front, flags=["-Wl,-rpath,$ORIGIN/../pkg.libs"])
    files = {"pkg/__init__.py": "from . import _C\n", "pkg/_C.so": module}
    install(tmp_path, "pkg", files | {f"pkg.libs/{front.name}": front})

    def judged(**env):
        answer = Doctored(tmp_path, env=env)
        call = f"import ctypes; exit(ctypes.CDLL('{front}').cudnnCreate() & 1)"
        works = subprocess.run([sys.executable, "-c", call], env=env, check=False).returncode == 1
        assert answer.verdict == ("native" if works else "unknown")
        return answer

    assert "libcudnn_ops_infer.so.8 is missing" in judged().packages["pkg"]["reason"]
    install(tmp_path, "cudnn", {"nvidia/lib/libcudnn.so.9": c_library("libcudnn.so.9")})
    assert "needs cuDNN 8" in judged().packages["pkg"]["reason"]
    part = c_library("libcudnn_ops_infer.so.8")
    folder = install(tmp_path, "cudnn", {f"nvidia/lib/{part.name}": part}) / SITE / "nvidia/lib"
    assert judged().commands == [f"export LD_LIBRARY_PATH={folder}"]
    assert judged(LD_LIBRARY_PATH=str(folder)).codes == []


@needs_ld_so
def test_a_library_off_the_path_leaves_it_unknown_unless_its_package_is_required(tmp_path):
    library = c_library("libcudnn.so.7")
    install(tmp_path, "cudnn", {"nvidia/lib/libcudnn.so.7": library})
    install_extension(tmp_path, "pkg", extension(library))
    answer = Doctored(tmp_path)
    assert (answer.verdict, answer.codes) == ("unknown", ["missing-library"])
    folder = str(tmp_path / SITE / "nvidia/lib")
    assert answer.commands == [f"export LD_LIBRARY_PATH={folder}"]
    assert Doctored(tmp_path, env={"LD_LIBRARY_PATH": folder}).findings == []
    assert Checked(tmp_path, "h100", "--library-path", folder).findings == []
    assert Checked(tmp_path, "h100", "--library-path", "/other").verdict == "unknown"
    assert Checked(tmp_path, "h100").findings == []
    install_extension(tmp_path, "pkg", extension(library), requires=["cudnn"])
    assert (Doctored(tmp_path).verdict, Doctored(tmp_path).codes) == ("native", [])


def test_parts_that_a_package_does_without(tmp_path):
    files = {
        "pkg/__init__.py": "from . import _C\n",
        "pkg/_C.so": extension(),
        "pkg/tensor.py": "from .extra import _C\n",
        "pkg/extra/_C.so": extension(c_library("libcutensor.so.99")),
        "pkg/plugin_mpi.so": shared("plugin_mpi.so", c_library("libmpi.so.99")),
    }
    answer = Doctored(install(tmp_path, "pkg", files))
    assert (answer.exit_code, answer.verdict, answer.commands) == (0, "native", [])
    assert [each["severity"] for each in answer.findings] == ["warning", "note"]


def test_a_mismatch_is_never_meant(tmp_path):
    files = {"raft/__init__.py": "", "raft/fine/_C.so": extension(images=None)}
    files |= {"raft/common/__init__.py": "from . import _C\n"}
    gpu = install_torch(tmp_path) / SITE / "torch/lib/libtorch_cuda.so"
    files["raft/common/_C.so"] = built_for_older_torch(gpu, images=None)
    assert Doctored(install(tmp_path, "raft", files)).packages["raft"]["verdict"] == "partial"
    files = {"formers/__init__.py": "try: from . import _C\nexcept OSError: pass\n"}
    files |= {
        "formers/_C.so": built_for_older_torch(),
        "formers/k.py": "@triton.jit\ndef k(): pass",
    }
    for requires, verdict in [([], "unknown"), (["torch==2.8.0"], "none")]:
        install(tmp_path, "formers", files, requires=requires)
        assert Doctored(tmp_path).packages["formers"]["verdict"] == verdict


def test_one_library_that_lets_many_down_is_one_finding(tmp_path):
    install(tmp_path, "librmm", {"librmm/librmm.so": c_library("librmm.so")}, version="25.8")
    user = extension(
        c_library("librmm.so", "rmm_new"), calls='extern "C" void rmm_new(); auto p = rmm_new;'
    )
    for name in ("cudf", "cuml", "raft"):
        install_extension(tmp_path, name, user, requires=["librmm==26.10.*"])
    answer = Doctored(tmp_path)
    assert answer.codes == ["undefined-symbol", "version-conflict"]
    assert "The same cause stops cuml 1.0 and raft 1.0." in answer.errors[0]["message"]


def test_one_of_several_versions_is_enough(tmp_path):
    files = {"pkg/__init__.py": "import ctypes\nctypes.CDLL(f'libcore{n}.so')\n"}
    files |= {"pkg/libcore1.so": shared("libcore1.so", c_library("libcudnn.so.1"))}
    assert Doctored(install(tmp_path, "pkg", files)).errors[0]["code"] == "missing-library"
    files |= {"pkg/libcore2.so": c_library("libcore2.so")}
    assert Doctored(install(tmp_path, "pkg", files)).codes == ["no-gpu-code"]


@needs_ld_so
def test_torch_loads_its_own_libraries_before_the_library_path_has_a_say(tmp_path):
    install_torch(tmp_path / "env")
    saved(tmp_path, "old/libnccl.so.2", c_library("libnccl.so.2", "ncclGetVersion").read_bytes())
    path = {"LD_LIBRARY_PATH": f"/kept:{tmp_path}/old"}
    answer = Doctored(tmp_path / "env", env=path)
    assert f"found first, in {tmp_path}/old on LD_LIBRARY_PATH" in answer.errors[0]["message"]
    assert answer.commands == ["export LD_LIBRARY_PATH=/kept"]
    runtime = c_library("libcudart.so.13")
    first = shared("libtorch_global_deps.so", runtime, flags=["-Wl,-rpath,$ORIGIN"])
    for library in (runtime, first):
        saved(tmp_path / "env" / SITE, f"torch/lib/{library.name}", library.read_bytes())
    assert Doctored(tmp_path / "env", env=path).codes == []
    shutil.rmtree(tmp_path / "env" / SITE / "torch-2.14.0.dist-info")
    install_torch(tmp_path / "env", "2.8.0")
    with (tmp_path / "env" / SITE / "torch-2.8.0.dist-info/RECORD").open("a") as record:
        record.write("torch/lib/libtorch_global_deps.so,,\n")
    assert Doctored(tmp_path / "env", env=path).codes == ["undefined-symbol"]


@pytest.mark.parametrize(
    ("name", "version", "cuda", "refuses"),
    [
        ("torchaudio", "2.11.0", "13.0", False),
        ("torchaudio", "2.11.0", "13.2", True),
        ("torchaudio", "2.11.1", "13.2", False),
        ("torchvision", "0.26.0", "12.8", True),
        ("other", "1.0", "12.8", False),
    ],
)
def test_a_package_that_compares_its_cuda_with_torchs(name, version, cuda, refuses, tmp_path):
    install_extension(install_torch(tmp_path, cuda=cuda), name, extension(c10()), version=version)
    answer = Doctored(tmp_path)
    assert answer.codes == ["version-conflict"] * refuses
    assert answer.packages[name]["verdict"] == ("none" if refuses else "native")


def versioned(soname, *versions):
    script = source("v.map", "".join(f"{each} {{ global: f{each[-1]}; }};" for each in versions))
    text = "".join(f'extern "C" void f{each[-1]}() {{}}' for each in versions)
    return shared(soname, text=text, flags=[f"-Wl,--version-script={script}"])


def test_an_image_is_judged_by_its_own_system(tmp_path):
    """Its cache is the real ldconfig's, and its C library is this machine's."""
    root = tmp_path / "root"
    usr = f"usr/lib/{HOST.replace('-', '_')}-linux-gnu"
    for name in ("libc.so.6", "libm.so.6", "libgcc_s.so.1", "libstdc++.so.6"):
        saved(root, f"{usr}/{name}", Path("/", usr, name).read_bytes())
    loader = next(Path("/", usr).glob("ld-linux*"))
    saved(root, f"{usr}/{loader.name}", loader.read_bytes())
    new, old = versioned("libgomp.so.1", "GOMP_1", "GOMP_2"), versioned("libgomp.so.1", "GOMP_1")
    saved(root, "opt/new/libgomp.so.1.0", new.read_bytes())
    saved(root, "opt/old/libgomp.so.1", old.read_bytes())
    install_extension(
        root / "app", "pkg", extension(new, calls='extern "C" void f2(); auto p = f2;')
    )

    def check(*variables):
        with tarfile.open(tmp_path / "layer.tar", "w") as layer:
            layer.add(root, ".")
        layers = [(tmp_path / "layer.tar").read_bytes(), link("alias", "opt/old", tarfile.SYMTYPE)]
        image = tarred(docker_save(layers, {"config": {"Env": list(variables)}}))
        return Checked(saved(tmp_path, "image.tar", image), "h100")

    assert check().verdict == "unknown"
    saved(root, "etc/ld.so.conf", b"/opt/new\n")
    for form in ("new", "compat"):
        subprocess.run(["/sbin/ldconfig", "-r", root, "-c", form], check=True)
        assert (check().verdict, check().codes) == ("native", [])
    broken = check("LD_LIBRARY_PATH=/alias")
    assert (broken.verdict, broken.codes) == ("none", ["system-too-old"])
    assert "GOMP_2' not found" in broken.errors[0]["users_see"]
    assert Doctored(tmp_path / "image.tar", env={"LD_LIBRARY_PATH": "/opt/new"}).verdict == "none"


@pytest.mark.parametrize(
    ("tag", "warned"),
    [
        ("manylinux2014_x86_64", True),
        ("manylinux_2_17_x86_64.manylinux_2_99_x86_64", True),
        ("manylinux_2_34_x86_64", False),
        ("linux_x86_64", False),
    ],
)
def test_glibc(tag, warned, tmp_path):
    library = extension(calls="#include <dlfcn.h>\nauto p = dlsym;").read_bytes()
    path = saved(tmp_path, f"k-1-py3-none-{tag}.whl", zipped({"k/_C.so": library}))
    assert Checked(path, "h100").codes == ["platform-tag"] * warned
    old = Checked(path, "h100", "--glibc", "2.28")
    assert (old.verdict, [each["code"] for each in old.errors]) == ("none", ["system-too-old"])
    assert Checked(path, "h100", "--glibc", "2.34").errors == []


def test_a_finding_that_names_no_gpu_can_be_accepted(tmp_path):
    library = extension(calls="#include <dlfcn.h>\nauto p = dlsym;").read_bytes()
    path = saved(tmp_path, "k-1-py3-none-manylinux1_x86_64.whl", zipped({"k/_C.so": library}))
    policy = tmp_path / "gpuship.toml"
    assert run_json("init", path, "-o", policy)[0] == 0
    assert 'code = "platform-tag"' in policy.read_text()
    flags = ["--policy", policy, "--glibc", "2.28"]
    assert [each["code"] for each in Checked(path, None, *flags).errors] == ["system-too-old"]
    Checked(path, None, *flags, "--accept", "known")
    assert Checked(path, None, *flags).exit_code == 0


@pytest.mark.parametrize("export", ["work", "work @7 NONAME"])
@pytest.mark.parametrize("delayed", [False, True])
def test_windows_imports_and_exports(export, delayed, tmp_path):
    definition = source("v.def", f"LIBRARY cublas64_12.dll\nEXPORTS {export}\n")
    stub = make("v.lib", LLVM / "llvm-dlltool", "-mi386:x86-64", "-d", definition, "-l", "OUT")
    text = """__declspec(dllimport) void work(void); void __delayLoadHelper2(void) {}
        __declspec(dllexport) void PyInit__C(void) { work(); }"""
    module = dll("_C.pyd", text, stub, *["/delayload:cublas64_12.dll"] * delayed)
    with_it = dll("cublas64_12.dll", "void work(void) {}", f"/def:{definition}")
    without = dll("cublas64_12.dll", "__declspec(dllexport) void other(void) {}")

    def alarms(name, library):
        shutil.rmtree(tmp_path / "env", ignore_errors=True)
        files = {"pkg/__init__.py": "from . import _C\n", "pkg/_C.pyd": module, name: library}
        findings = Checked(install(tmp_path / "env", "pkg", files), "h100").findings
        return [(f["code"], f["severity"]) for f in findings if f["code"] != "no-gpu-code"]

    severity = "warning" if delayed else "error"
    assert alarms("pkg/bin/CUBLAS64_12.dll", with_it) == []
    assert alarms("pkg/cublas64_12.dll", without) == [("undefined-symbol", severity)]
    assert alarms("pkg/cublas64_13.dll", with_it) == [("missing-library", severity)]


def test_requirements_are_read_as_packaging_reads_them(tmp_path):
    versions = [
        "1.0",
        "1.0.0+cu126",
        "1.0.post1",
        "1.0rc1",
        "1.0.dev3",
        "1.0a2.dev1",
        "1.1",
        "1!0.5",
        "1.10.2",
        "2",
    ]
    specifiers = [
        "==1.0",
        "==1.0+cu126",
        "==1.0.*",
        "!=1.0.*",
        ">1.0",
        "<1.0",
        "<=1.0",
        ">=1.0rc1",
        "~=1.0",
        "~=1.10.1",
        ">=1.0,<2",
        "<1.0rc2",
        ">1.0a1",
        "===1.0",
        "==2.0.0",
    ]
    markers = [
        "python_version < '3.9'",
        "python_version >= '3.9' and (sys_platform == 'win32' or os_name != 'nt')",
        "'linux' not in sys_platform or platform_system == \"Windows\"",
        "'3.12' == python_version",
    ]
    expected = set()
    for number, version in enumerate(versions):
        install(tmp_path, f"v{number}", {f"v{number}/a.so": extension()}, version=version)
        for index, specifier in enumerate(specifiers):
            name = f"user-{number}-{index}"
            install(tmp_path, name.replace("-", "_"), {}, requires=[f"V{number} ({specifier})"])
            if not SpecifierSet(specifier).contains(version, prereleases=True):
                expected.add(name.replace("-", "_"))
    for index, marker in enumerate(markers):
        install(tmp_path, f"marked{index}", {}, requires=[f"v0>5.{index} ; {marker}"])
        if Marker(marker).evaluate({"python_version": "3.12"}):
            expected.add(f"marked{index}")
    assert {each["package"] for each in Checked(tmp_path, "h100").findings} == expected


def test_the_extras_that_a_package_asks_of_another_count(tmp_path):
    install_torch(tmp_path, requires=["toolkit[nccl]"])
    pins = ["nvidia-nccl-cu13==2.31.*; extra == 'nccl'", "torch<1; extra == 'other'"]
    finding = Checked(install(tmp_path, "toolkit", {}, requires=pins), "h100").findings[0]
    assert finding["message"] == "It requires nvidia-nccl-cu13==2.31.* (2.30.7 is installed)."


@pytest.mark.parametrize(
    ("gpu", "driver", "releases", "verdict", "code"),
    [
        ("h100", "580", ["11.8"], "unknown", "no-verdict"),
        ("b200", "580", ["11.8"], "none", "compiler-too-old"),
        ("b200", "580", ["11.8", "13.0"], "unknown", "no-verdict"),
        ("v100", "580", ["13.0"], "none", "compiler-too-old"),
        ("h100", "570", ["13.0"], "none", "driver-too-old"),
        ("h100", "570", ["12.9", "13.0"], "unknown", "no-verdict"),
    ],
)
def test_a_real_ptxas_against_gpu_and_driver(gpu, driver, releases, verdict, code, tmp_path):
    install(tmp_path, "triton", {f"triton/ptxas-{each}": tool("ptxas", each) for each in releases})
    checked = Checked(tmp_path, gpu, "--driver", driver)
    assert (checked.verdict, checked.codes) == (verdict, [code])
    listing = saved(tmp_path, "l.json", json.dumps(run_json("list", tmp_path)[1]).encode())
    assert Checked(listing, gpu, "--driver", driver).results == checked.results
    if verdict == "unknown":
        assert f"ptxas {releases[-1 if gpu == 'b200' else 0]} knows" in checked.result["reason"]


def test_a_compiler_that_fails_does_not_take_the_framework_with_it(tmp_path):
    install_torch(tmp_path, requires=["triton"])
    install(tmp_path, "triton", {"triton/ptxas": tool("ptxas", "11.8")})
    answer = Doctored(tmp_path, gpus="b200")
    assert (answer.verdict, answer.packages["torch"]["verdict"]) == ("partial", "native")


def test_nvrtc_only_warns(tmp_path):
    text = 'extern "C" const char* nvrtcCompileProgram() { return "%s"; }'
    nvrtc = shared("libnvrtc.so.12", text=text % "Cuda compilation tools, release 12.1, V12.1.105")
    checked = Checked(wheel(tmp_path, {"nvidia/libnvrtc.so.12": nvrtc}), "b200")
    assert (checked.exit_code, checked.only("compiler-too-old")["severity"]) == (0, "warning")


@needs_others_data
@pytest.mark.parametrize(
    ("case", "bad", "good"),
    [
        ("glibc-above-tag", (0, ["platform-tag"]), []),
        ("old-bundled-ptxas", (1, ["compiler-too-old"]), ["no-verdict"]),
        ("other-framework-build", (1, ["undefined-symbol"]), []),
        ("other-major-version", (0, ["missing-library"]), []),
        ("overwritten-library", (1, ["undefined-symbol", "file-conflict"]), []),
    ],
)
def test_reported_cases(case, bad, good, tmp_path, monkeypatch):
    folder = OTHERS_DATA / "cases" / case
    monkeypatch.setenv("PATH", str(CUDA / "bin"), prepend=":")
    monkeypatch.setenv("NVCC_APPEND_FLAGS", f"-L{CUDA / 'lib'}")
    subprocess.run(["bash", folder / "make.sh"], cwd=tmp_path, check=True)
    lines = (folder / "expected").read_text().splitlines()[:2]
    for line, expected in zip(lines, [bad, (0, good)], strict=True):
        words = [next(tmp_path.glob(word)) if "*" in word else word for word in line.split()[2:]]
        checked = Checked(words[0], None, *words[1:], cwd=tmp_path)
        assert (checked.exit_code, checked.codes) == expected
