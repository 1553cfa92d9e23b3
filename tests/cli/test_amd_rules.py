import zipfile

import pytest
from hip import aks2, code_object, emptied_library, hip, kpack
from packages import saved, zipped
from program import Checked, run, run_json
from toolchain import library, source, unit


@pytest.mark.parametrize(
    ("held", "gpu", "verdict"),
    [
        ("gfx1030", "rx6800", "native"),
        ("gfx1030", "gfx1031", "none"),
        ("gfx90a", "gfx90a:xnack+", "native"),
        ("gfx90a:xnack+", "mi210", "none"),
        ("gfx90a:xnack+", "gfx90a:xnack+", "native"),
        ("gfx90a:xnack-", "AMD Instinct MI250X", "native"),
        ("gfx906:sramecc-", "mi50", "none"),
        ("gfx906:sramecc-", "gfx906", "unknown"),
        ("gfx906:sramecc- gfx906:sramecc+", "gfx906", "native"),
        ("gfx11-generic", "AMD Radeon RX 7900 XTX", "native"),
        ("gfx11-generic", "Ryzen AI Max+ 395", "native"),
        ("gfx11-generic", "rx9070", "none"),
        ("gfx9-generic", "mi50", "native"),
        ("gfx9-generic", "mi100", "none"),
        ("gfx9-4-generic", "mi355x", "native"),
        ("gfx11-generic", "gfx1199", "unknown"),
        ("gfx1250", "gfx1250", "native"),
    ],
)
def test_which_entries_load(held, gpu, verdict):
    assert Checked(hip("fill", held), gpu).verdict == verdict


def test_one_source_of_three_lacks_the_chip():
    path = library(
        hip("fill", "gfx90a gfx942"), hip("forgotten", "gfx90a"), hip("other", "gfx90a gfx942")
    )
    checked = Checked(path, "mi300x")
    assert (checked.verdict, checked.codes, checked.exit_code) == ("partial", ["module-gap"], 1)
    assert "forgotten" in checked.errors[0]["message"]
    assert "--offload-arch=gfx942" in checked.errors[0]["fix"]


def test_the_override_is_offered_but_never_counts_as_running():
    checked = Checked(hip("fill", "gfx1030"), "rx6700xt")
    assert checked.verdict == "none"
    assert "HSA_OVERRIDE_GFX_VERSION=10.3.0" in checked.errors[0]["fix"]
    assert "HSA_OVERRIDE" not in Checked(hip("fill", "gfx1100"), "rx6700xt").errors[0]["fix"]


def test_a_stated_rocm():
    path = hip("fill", "gfx11-generic")
    assert [Checked(path, "gfx1100", "--rocm", rocm).codes for rocm in ("6.3.3", "6.4", "6")] == [
        ["driver-too-old"],
        [],
        [],
    ]
    assert Checked(path, "gfx1100").result["min_driver_reason"] == "generic target"
    assert run("check", path, "--rocm", "570.26").returncode == 2


def test_each_vendors_gpus_are_judged_on_its_own_code(tmp_path):
    cuda, rocm = library(unit("k", "sm_90")), library(hip("fill"))
    both = saved(
        tmp_path, "p.whl", zipped({"cuda.so": cuda.read_bytes(), "rocm.so": rocm.read_bytes()})
    )
    assert Checked(both, "h100,mi210").verdicts == ["native", "native"]
    assert (Checked(cuda, "mi210").verdict, Checked(rocm, "h100").codes) == ("none", ["no-code"])
    surveyed = [result["gpu"] for result in run_json("check", rocm)[1]["results"]]
    assert "gfx942" in surveyed
    assert "sm_90" not in surveyed


def test_loose_code_objects_are_alternatives(tmp_path):
    for chip in ["gfx90a", "gfx1100"]:
        saved(tmp_path, f"k_{chip}.hsaco", code_object(chip).read_bytes())
    checked = Checked(tmp_path, "mi210,rx7900xt", "--strict")
    assert (checked.verdicts, checked.exit_code) == (["native", "native"], 0)


@pytest.mark.parametrize("scheme", ["none", "zstd-per-kernel"])
def test_kpack_archives_are_joined_to_their_library(scheme, tmp_path):
    keys = ["lib/libk.so#0", "lib/libk.so#1"]
    host = {"lib/libk.so": emptied_library("lib/libk.so", "../.kpack/k_@GFXARCH@.kpack", 2)}
    archives = {
        f".kpack/k_{chip}.kpack": kpack(chip, held, scheme)
        for chip, held in [("gfx942", keys), ("gfx1100", keys[:1]), ("gfx11-generic", keys)]
    }
    checked = Checked(
        saved(tmp_path, "all.whl", zipped(host | archives)), "mi300x,gfx1100,gfx1101,mi210"
    )
    assert checked.verdicts == ["native", "native", "native", "none"]
    assert [result["min_rocm"] for result in checked.results] == ["7.13", "7.15", "7.13", None]
    assert (checked.result["modules"]["native"], checked.result["min_rocm"]) == (2, "7.13")
    alone = Checked(saved(tmp_path, "host.whl", zipped(host)), "mi300x")
    assert (alone.verdict, alone.codes) == ("unknown", ["not-understood"])
    assert Checked(saved(tmp_path, "device.whl", zipped(archives)), "mi300x,mi210").verdicts == [
        "native",
        "none",
    ]


@pytest.mark.parametrize(
    ("specific", "general", "gpu"),
    [("gfx90a:xnack-", "gfx90a", "mi250"), ("gfx1100", "gfx11-generic", "gfx1100")],
)
def test_the_closest_kpack_archive_hides_the_rest_up_to_7_14(specific, general, gpu, tmp_path):
    keys = ["libk.so#0", "libk.so#1"]

    def verdicts(archives):
        members = {f"k_{target}.kpack": kpack(target, held) for target, held in archives.items()}
        members["libk.so"] = emptied_library("libk.so", "k_@GFXARCH@.kpack", 2)
        path = saved(tmp_path, "p.whl", zipped(members))
        return [Checked(path, gpu, "--rocm", rocm).verdict for rocm in ("7.14", "10.0")]

    assert verdicts({specific: keys[:1], general: keys}) == ["partial", "native"]
    assert verdicts({specific: keys, general: keys[:1]}) == ["native", "native"]
    assert verdicts({"gfx90a:xnack+": keys[:1], general: keys}) == ["native", "native"]


@pytest.mark.parametrize("target", ["sycl-spir64_gen", "openmp-spir64", "sycl-nvptx64-nvidia-cuda"])
def test_other_vendors_bundle_entries_change_no_amd_verdict(target, tmp_path):
    text = f'.section "__CLANG_OFFLOAD_BUNDLE__{target}","a"\n.fill 256,1,7\n'
    other = library(source("other.s", text + '.section .note.GNU-stack,"",%progbits\n'))
    saved(tmp_path, "libother.so", other.read_bytes())
    saved(tmp_path, "librocm.so", library(hip("fill", "gfx1100")).read_bytes())
    checked = Checked(tmp_path, "gfx1103,gfx1100")
    assert (checked.verdicts, checked.codes) == (["none", "native"], ["no-code"])


def tensile(folder, *chips):
    members = {f"lib/{folder}/TensileLibrary_Type_SS_fallback.dat": b"\x80"}
    for chip in chips:
        members[f"lib/{folder}/TensileLibrary_lazy_{chip}.dat"] = b"\x80"
        members[f"lib/{folder}/Kernels.so-000-{chip}.hsaco"] = code_object(chip).read_bytes()
    return members


def with_data(tmp_path, members, gpu):
    host = {
        "lib/librocblas.so.4": library(hip("fill", "gfx90a gfx942 gfx1100 gfx1101")).read_bytes()
    }
    checked = Checked(saved(tmp_path, "p.whl", zipped(host | members)), gpu)
    assert set(checked.codes) <= {"missing-kernel-data"}
    return checked.verdict, [f["severity"] for f in checked.findings if f["severity"] != "note"]


def test_rocblas_needs_its_index_and_its_kernels(tmp_path):
    data = tensile("rocblas/library", "gfx90a", "gfx942")
    assert with_data(tmp_path, data, "mi300x") == ("native", [])
    assert with_data(tmp_path, data, "gfx1100") == ("partial", ["error"])
    for name in [name for name in data if "gfx942" in name]:
        assert with_data(tmp_path, {k: v for k, v in data.items() if k != name}, "mi300x") == (
            "partial",
            ["error"],
        )
    assert with_data(tmp_path, tensile("rocblas/5.5.1/library/gfx942", "gfx942"), "mi300x") == (
        "native",
        [],
    )
    assert with_data(tmp_path, {}, "mi300x") == ("native", ["warning"])


def test_hipblaslt_is_vital_only_where_rocblas_cannot_stand_in(tmp_path):
    data = tensile("rocblas/library", "gfx90a") | tensile("hipblaslt/library", "gfx942")
    assert with_data(tmp_path, data, "mi210") == ("native", ["warning"])
    assert with_data(tmp_path, data, "gfx1100") == ("partial", ["error", "error"])


def test_miopen_and_aotriton_gaps_are_warnings(tmp_path):
    blas = tensile("rocblas/library", "gfx90a", "gfx942", "gfx1100", "gfx1101")
    miopen = blas | {
        "share/miopen/db/gfx90a6e.db": b"x",
        "share/miopen/db/gfx942130.HIP.fdb.txt": b"x",
    }
    assert [with_data(tmp_path, miopen, gpu)[1] for gpu in ("mi250", "mi300x", "gfx1100")] == [
        [],
        [],
        ["warning"],
    ]
    pack = "lib/aotriton.images/amd-gfx110x/flash/attn"
    for packed in [
        {f"{pack}/FONLY__a.aks2": aks2("gfx1100")},
        {f"{pack}.zip": zipped({"a": aks2("gfx1100")}, zipfile.ZIP_STORED)},
    ]:
        packed["lib/aotriton.images/amd-gfx11xx/__signature__"] = b'{"AOTRITON_GIT_SHA1": "0"}'
        assert with_data(tmp_path, blas | packed, "gfx1100") == ("native", [])
        assert with_data(tmp_path, blas | packed, "gfx1101") == ("native", ["warning"])


@pytest.mark.parametrize(
    ("built", "gpu", "advised"),
    [
        ("gfx90a:xnack-", "gfx90a:xnack+", "gfx90a:xnack+"),
        ("gfx906:sramecc-", "gfx906", "gfx906:sramecc+"),
        ("gfx908:xnack-", "gfx90a:xnack+", "gfx90a"),
    ],
)
def test_the_advised_target_builds_beside_the_old_one_and_closes_the_gap(built, gpu, advised):
    fix = Checked(library(hip("fill", built)), gpu).only("no-code")["fix"]
    assert f"--offload-arch={advised} " in fix
    assert Checked(library(hip("fill", f"{built} {advised}")), gpu).verdict == "native"
