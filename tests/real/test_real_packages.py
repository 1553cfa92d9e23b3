"""Published packages, gigabytes of them: `scripts/test tests/real -n0`. Needs micromamba."""

import mmap
import struct
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from downloads import package
from packages import saved
from program import Checked, families, files, run, run_json
from slimming import quiet, slim
from toolchain import comparable_counts, cuobjdump_counts, shared, unit

LIBTORCH = "libtorch=2.10.0=cuda130_mkl_hb2e6204_303"
LLAMA = "llama.cpp=7700=cuda129_heccb243_0"
LLAMA_13 = "llama.cpp=7700=cuda130_he6c2680_0"
XGBOOST = "libxgboost=3.2.0=cuda129_h54c741a_1"
CUBLAS, CUFFT = "nvidia-cublas==13.1.0.3", "nvidia-cufft==12.0.0.61"
CUDNN, CUSPARSE = "nvidia-cudnn-cu13==9.19.0.56", "nvidia-cusparse==12.6.3.3"
CURAND, NCCL = "nvidia-curand==10.4.0.35", "nvidia-nccl-cu13==2.28.9"
HEALTHY = [
    LIBTORCH,
    CUBLAS,
    CUFFT,
    CUDNN,
    CUSPARSE,
    "nvidia-cusolver==12.0.4.66",
    CURAND,
    NCCL,
]
ARM_CUPY = "cupy-cuda13x==14.2.0@manylinux2014_aarch64"
OTHERS = [
    LLAMA,
    XGBOOST,
    ARM_CUPY,
    "vllm==0.11.0",
    "bitsandbytes==0.50.2",
    "xgboost==3.2.0",
    "torchvision==0.29.2",
    "cusparselt=0.7.0.0",
    "cusparselt=0.8.1.1",
    "libnvjpeg=12.4.0.76",
]


CUOBJDUMP_ABORTS = ["bitsandbytes/libbitsandbytes_cuda121.so"]


def on_disk(spec, member, scratch):
    path = package(spec)
    if path.suffix == ".conda":
        return path.with_suffix("") / member
    with zipfile.ZipFile(path) as wheel:
        return wheel.extract(member, scratch)


@pytest.mark.parametrize("spec", HEALTHY + OTHERS)
def test_image_counts_equal_cuobjdumps(spec, tmp_path):
    listed = files(package(spec), validate=False)
    assert listed
    for file in listed:
        member = (file["archive"] or file["path"]).split("!")[1]
        same = [f for f in listed if (f["archive"] or f["path"]).split("!")[1] == member]
        if file is same[0]:
            theirs = cuobjdump_counts(on_disk(spec, member, tmp_path))
            if member in CUOBJDUMP_ABORTS:
                assert theirs is None
            else:
                assert comparable_counts(same) == (theirs or Counter()), member


def counts(spec, name, section):
    [file] = [f for f in files(package(spec), validate=False) if f"/{name}.so" in f["path"]]
    found = Counter(
        i["target"] for m in file["modules"] if m["section"] in section.split() for i in m["images"]
    )
    return " ".join(f"{target.removeprefix('sm_')}:{count}" for target, count in found.items())


# Counted by an independent reader, since cuobjdump skips this code or aborts on the file.
@pytest.mark.parametrize(
    ("spec", "name", "section", "expected"),
    [
        (
            CUFFT,
            "libcufft",
            ".ldata",
            "75:309 80:357 86:358 87:155 89:358 90:393 100:420 110:354 120:420 "
            "compute_75:7189 compute_80:583 compute_86:291 compute_90:68 lto_75:12728",
        ),
        (CUBLAS, "libcublasLt", ".cask_resource", "100a:29 100f:326 103f:12 120f:16"),
        (CUBLAS, "libcublasLt", ".ldata .data", "75:14 80:94 86:1 90:94 100:95 120:95"),
        (
            CUDNN,
            "libcudnn_engines_precompiled",
            ".cask_resource",
            "100:1 100a:5 100f:116 103:1 120:1 121:1",
        ),
        (
            CUSPARSE,
            "libcusparse",
            ".rodata",
            "70:34 80:34 90:34 100:34 compute_70:34 compute_80:34 compute_90:34 "
            "compute_100:34 lto_50:34 lto_60:34 lto_70:34 lto_80:34 lto_90:34 lto_100:34",
        ),
        ("cusparselt=0.7.0.0", "libcusparseLt", ".cask_resource", "100:3 100a:633 120:3 120a:40"),
        (
            "cusparselt=0.8.1.1",
            "libcusparseLt",
            ".cask_resource",
            "100:3 100a:42 100f:160 103:3 103a:16 120:3 120a:4 120f:25 121:3 121a:4",
        ),
        (
            "libnvjpeg=12.0.0.28",
            "libnvjpeg",
            ".nv_fatbin",
            "50:10 52:10 60:10 61:10 70:10 75:10 80:10 86:10 89:10 90:10 compute_90:9",
        ),
        (
            "cudatoolkit=11.8.0",
            "libcurand",
            ".nv_fatbin",
            "35:11 50:11 60:11 70:11 75:11 80:11 86:11 89:11 90:11 compute_90:10",
        ),
        (
            "cudatoolkit=11.8.0",
            "libcublasLt",
            ".nv_fatbin",
            "35:86 50:96 60:97 61:88 70:145 75:126 80:496 86:103 90:694 compute_90:87",
        ),
    ],
)
def test_code_that_cuobjdump_cannot_list(spec, name, section, expected):
    assert sorted(counts(spec, name, section).split()) == sorted(expected.split())


CUDA_12 = [
    "nvidia-cublas-cu12==12.8.4.1",
    "nvidia-cusparse-cu12==12.5.10.65",
    "nvidia-nccl-cu12==2.32.7",
    "nvidia-cudnn-cu12==9.29.0.40",
    "torch==2.8.0",
]


@pytest.mark.parametrize("spec", HEALTHY + CUDA_12)
def test_healthy_libraries_pass(spec):
    checked = Checked(package(spec), "t4,a100,rtx4090,h100,b200,rtx5090")
    assert (checked.exit_code, checked.errors) == (0, [])
    assert set(checked.verdicts) == {"unknown" if spec == CUFFT else "native"}


def test_llama_cpp():
    checked = Checked(package(LLAMA), "t4,a100,rtx4090,rtx5090,spark")
    assert [(r["verdict"], r["min_driver"]) for r in checked.results] == [
        ("none", None),
        ("jit", "575.51.03"),
        ("native", "550.54.14"),
        ("native", "570.26"),
        ("none", None),
    ]
    assert {(f["code"], *f["gpus"]) for f in checked.errors} == {
        ("no-code", "t4"),
        ("host-mismatch", "spark"),
    }


def test_xgboost_has_nothing_for_thor():
    checked = Checked(package(XGBOOST), "thor", "--device-only")
    assert (checked.verdict, checked.codes) == ("none", ["no-code"])


def test_an_arm_wheel_runs_on_arm_products():
    assert Checked(package(ARM_CUPY), "gh200,orin,thor,spark").verdicts == ["native"] * 4


def test_libtorch_on_a_t4_lacks_15_kernels_and_fits_one_screen():
    checked = Checked(package(LIBTORCH), "t4", "--kernels")
    assert sorted(families(checked.only("kernel-gap")).values()) == [3, 12]
    assert families(checked.only("stub-kernel"))["pytorch_flash::flash_fwd_kernel"] == 388
    assert len(run("check", package(LIBTORCH), "-g", "t4", "--kernels").stdout.splitlines()) < 45


def test_cusparselt_vetoes_thor(tmp_path):
    theirs = on_disk("cusparselt=0.7.0.0", "lib/libcusparseLt.so.0", None)
    path = shared("libapp.so", unit("own", "sm_90 sm_110"), theirs)
    flags = ["--device-only", "--prefix", theirs.parent]
    finding = Checked(path, "h100,thor", *flags).only("dependency-gap")
    assert (finding["severity"], finding["gpus"]) == ("warning", ["thor"])
    policy = saved(tmp_path, "p.toml", b'gpus = ["h100", "thor"]')
    checked = Checked(path, None, "--policy", policy, *flags)
    assert [(f["code"], f["gpus"]) for f in checked.errors] == [("dependency-gap", ["thor"])]


def test_llama_cpp_for_cuda_13_needs_newer_drivers_and_has_the_same_kernels():
    exit_code, result = run_json("diff", package(LLAMA), package(LLAMA_13), "--gpu=h100,4090,5090")
    assert [(g["old"]["min_driver"][:3], g["new"]["min_driver"][:3]) for g in result["gpus"]] == [
        ("575", "580"),
        ("550", "580"),
        ("570", "580"),
    ]
    kernels = result["kernels"]
    assert (exit_code, kernels["added"], kernels["removed"], kernels["renamed"]) == (1, [], [], 250)


VLLM_POLICY = """gpus = ["a100", "rtx4090", "h100"]
strict = true
jit = true

[[accept]]
file = "vllm/_flashmla*"
gpus = ["a100", "rtx4090"]
reason = "An optional back end for Hopper"

[[accept]]
file = "vllm/_C*"
gpus = ["a100", "rtx4090"]
kernels = ["compute_*", "cutlass::device_kernel", "machete::*", "vllm::*fp4"]
modules = 10
reason = "Host code asks for 9.0 or later first"

[[accept]]
file = "vllm/_C*"
gpus = ["h100"]
kernels = ["allspark::*", "vllm::*fp4"]
modules = 5
reason = "For Ampere, and for Blackwell"

[[accept]]
code = "platform-tag"
reason = "It is tagged manylinux1, and readelf shows that _moe_C needs glibc 2.29"
"""


def test_vllm_passes_under_a_short_policy_until_a_module_loses_a_target(tmp_path):
    policy = ["--policy", saved(tmp_path, "p.toml", VLLM_POLICY.encode())]
    assert Checked(package("vllm==0.11.0"), None, *policy).exit_code == 0
    path = Path(on_disk("vllm==0.11.0", "vllm/_C.abi3.so", tmp_path))
    [listed] = files(path, validate=False)
    passed, tried = [], 0
    for module in listed["modules"]:
        hopper = [i for i in module["images"] if i["target"] in ("sm_90", "sm_90a")]
        if len(hopper) != 1 or any(i["kind"] == "ptx" for i in module["images"]):
            continue
        if module["content"] != "kernels":
            continue
        # Relabels the image as one for a GPU that nobody has.
        with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
            at = module["offset"] + 16
            while at + struct.unpack_from("<I", data, at + 4)[0] != hopper[0]["offset"]:
                at += sum(struct.unpack_from("<IQ", data, at + 4))
            entry = data[at : at + 64]
            struct.pack_into("<I", data, at + 28, 91)
            tried += 1
            if Checked(path, None, *policy).exit_code == 0:
                passed.append(module["kernel_symbols"][0])
            data[at : at + 64] = entry
    assert tried > 25
    # A kernel that is named for Blackwell may do without Hopper.
    assert [name for name in passed if "sm100" not in name.lower()] == []


@pytest.mark.parametrize(("flag", "most"), [("--gpu=h100", 65e6), ("--compress=zstd", 185e6)])
def test_slimming_xgboost(flag, most, tmp_path):
    path, output = on_disk(XGBOOST, "lib/libxgboost.so", None), tmp_path / "libxgboost.so"
    assert slim(path, output, flag)["bytes_after"] == output.stat().st_size <= most
    assert comparable_counts(files(output, validate=False)) == cuobjdump_counts(output)
    slim(output, tmp_path / "twice", flag)
    assert (tmp_path / "twice").read_bytes() == output.read_bytes()


@pytest.mark.parametrize(("spec", "name"), [(CURAND, "libcurand.so.10"), (NCCL, "libnccl.so.2")])
def test_slimmed_vendor_wheels_install_load_and_survive_other_tools(spec, name, tmp_path):
    report = slim(package(spec), tmp_path, "--gpu", "h100")
    assert report["installed_bytes_after"] < report["installed_bytes_before"] / 2
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index"]
    subprocess.run([*pip, "--target", tmp_path / "site", report["output"]], check=True)
    path = next(tmp_path.rglob(name))
    for tool in (["true"], ["strip"], ["patchelf", "--set-rpath", "x" * 500]):
        subprocess.run([*tool, path], check=True)
        quiet(sys.executable, "-c", f"import ctypes; ctypes.CDLL({str(path)!r})")
        quiet("readelf", "-hlSdrsW", path)
        assert comparable_counts(files(path, validate=False)) == cuobjdump_counts(path)
