"""ROCm and Windows packages, and HIP's own choice of image. See test_real_packages.py."""

import ctypes
import itertools
import re
import subprocess
import zipfile
from collections import Counter

import pytest
from downloads import INPUTS, debian_package, package
from hip import LLVM, code_object, plain_bundle
from packages import saved
from program import Checked, files, run, run_json
from slimming import slim
from toolchain import comparable_counts, cuobjdump_counts, library, source


@pytest.mark.parametrize(
    ("name", "objects", "kernels"), [("librocrand1", 7, 80), ("librocsparse0", 777, 12591)]
)
def test_debians_rocm_libraries(name, objects, kernels):
    path = debian_package(name)
    [file] = files(path, "--kernels", validate=False)
    found = [image for module in file["modules"] for image in module["images"]]
    per_target = Counter(image["target"] for image in found for _ in image["kernels"])
    assert (len(found), list(per_target.values())) == (objects, [kernels] * 7)
    assert Checked(path, "mi100,mi300x").verdicts == ["native", "none"]


def unpacked(wheel, folder):
    with zipfile.ZipFile(wheel) as archive:
        for file in files(wheel, validate=False):
            yield file, archive.extract(file["path"].split("!")[1], folder)


@pytest.mark.parametrize(
    ("spec", "verdicts"),
    [
        ("cupy-rocm-7-0==14.2.0", "native native native"),
        ("jax-rocm7-pjrt==0.12.0", "native native native"),
        ("cyllama-rocm==0.7.0@manylinux_2_35_x86_64", "native native native"),
        ("pennylane-lightning-amdgpu==0.45.0@manylinux_2_28_x86_64", "none native none"),
    ],
)
def test_rocm_wheels_match_llvm_readobj(spec, verdicts, tmp_path):
    assert Checked(package(spec), "mi210,mi300x,rx7900xtx").verdicts == verdicts.split()
    for file, path in unpacked(package(spec), tmp_path):
        listing = subprocess.check_output([LLVM / "llvm-readobj", "--offloading", path], text=True)
        theirs = Counter(re.findall(r"amdhsa-\w*-(gfx[\w:+-]+|amdgcnspirv)", listing))
        assert (
            Counter(
                i["target"]
                for m in file["modules"]
                for i in m["images"]
                if m["section"] == ".hip_fatbin"
            )
            == theirs
        )


@pytest.mark.parametrize(
    ("spec", "driver"),
    [
        ("cupy-cuda12x==14.3.0", "527.41"),
        ("nvidia-curand-cu12==10.3.10.19", "527.41"),
        ("xgboost==3.4.1", "580"),
    ],
)
def test_windows_wheels_match_cuobjdump(spec, driver, tmp_path):
    wheel = package(f"{spec}@win_amd64")
    result = Checked(wheel, "h100").result
    assert (result["verdict"], result["min_driver"]) == ("native", driver)
    for file, path in unpacked(wheel, tmp_path):
        # cuobjdump for Linux reads no PE, so LLVM cuts the section out for an ELF file.
        section = tmp_path / "section"
        subprocess.run(
            [LLVM / "llvm-objcopy", f"--dump-section=.nv_fatb={section}", path, tmp_path / "copy"],
            check=True,
        )
        blob = source("blob", section.read_bytes()[: module_end(section.read_bytes())])
        text = f'.section .nv_fatbin,"a"\n.balign 8\n.incbin "{blob}"\n'
        text += '.section .note.GNU-stack,"",%progbits\n'
        assert comparable_counts([file]) == cuobjdump_counts(library(source("blob.s", text)))


def module_end(section):
    """Where the last container ends, before the padding of the PE section."""
    end = at = 0
    while (at := section.find(b"\x50\xed\x55\xba\x01\x00", end)) >= 0:
        end = at + 16 + int.from_bytes(section[at + 8 : at + 16], "little")
    return end


class Query(ctypes.Structure):
    _fields_ = (("isa", ctypes.c_char_p), ("size", ctypes.c_size_t), ("offset", ctypes.c_uint64))


def comgr_choice(comgr, bundle, device):
    data = ctypes.c_uint64()
    assert comgr.amd_comgr_create_data(0x10, ctypes.byref(data)) == 0
    assert comgr.amd_comgr_set_data(data, ctypes.c_size_t(len(bundle)), bundle) == 0
    query = Query(f"amdgcn-amd-amdhsa--{device}".encode())
    assert comgr.amd_comgr_lookup_code_object(data, ctypes.byref(query), ctypes.c_size_t(1)) == 0
    comgr.amd_comgr_release_data(data)
    return query.offset if query.size else None


def target_ids(chips, modes):
    features = {
        "gfx906": "sramecc xnack",
        "gfx908": "sramecc xnack",
        "gfx90a": "sramecc xnack",
        "gfx942": "sramecc xnack",
        "gfx900": "xnack",
        "gfx1010": "xnack",
    }
    for chip in chips:
        choices = [
            [f":{name}{mode}" if mode else "" for mode in modes]
            for name in features.get(chip, "").split()
        ]
        yield from (chip + "".join(chosen) for chosen in itertools.product(*choices))


def load_comgr():
    prefix = INPUTS / "comgr"
    if not prefix.exists():
        command = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge"]
        subprocess.run([*command, "hip-runtime-amd=6.3.3"], check=True)
    return ctypes.CDLL(prefix / "lib/libamd_comgr.so")


def test_our_choice_of_image_is_comgrs(tmp_path):
    comgr = load_comgr()
    chips = [
        "gfx803",
        "gfx900",
        "gfx906",
        "gfx908",
        "gfx90a",
        "gfx942",
        "gfx1010",
        "gfx1030",
        "gfx1031",
        "gfx1100",
        "gfx1101",
        "gfx1151",
        "gfx1201",
    ]
    held, devices = list(target_ids(chips, ["", "+", "-"])), list(target_ids(chips, "+-"))
    pairs = [
        pair
        for pair in itertools.permutations(held, 2)
        if len({t.split(":")[0] for t in pair}) == 1
    ]
    bundles = {}
    for index, entries in enumerate([*([target] for target in held), *pairs]):
        # The second entry is code object v6, so the ROCm floor shows which one we took.
        objects = [
            (t, code_object(t.split(":")[0], f"-mcode-object-version={version}").read_bytes())
            for t, version in zip(entries, (4, 6), strict=False)
        ]
        data = plain_bundle(objects)
        bundles[str(saved(tmp_path, str(index), data))] = data
    results = run_json("check", *bundles, "--gpu", ",".join(devices), validate=False)[1]["results"]
    assert len(results) == len(bundles) * len(devices) > 8000
    for result in results:
        offset = comgr_choice(comgr, bundles[result["artifact"]], result["gpu"])
        theirs = None if offset is None else offset > 4096
        ours = result["min_rocm"] == "6.3" if result["verdict"] == "native" else None
        assert ours == theirs, (result["gpu"], run("list", result["artifact"], "--modules").stdout)
    print(f"{len(results)} choices agree")


def comgr_unbundle(comgr, bundle, device):
    """The calls that HIP makes for a compressed bundle."""

    def call(name, *arguments):
        assert getattr(comgr, f"amd_comgr_{name}")(*arguments) == 0, name

    data, inputs, outputs, action, found = (ctypes.c_uint64() for _ in range(5))
    compressed_bundle, executable, unbundle, size = 0x14, 0x8, 0x12, ctypes.c_size_t()
    call("create_data", compressed_bundle, ctypes.byref(data))
    call("set_data", data, ctypes.c_size_t(len(bundle)), bundle)
    call("set_data_name", data, b"bundle")
    for data_set in (inputs, outputs):
        call("create_data_set", ctypes.byref(data_set))
    call("data_set_add", inputs, data)
    call("create_action_info", ctypes.byref(action))
    ids = (ctypes.c_char_p * 1)(f"hipv4-amdgcn-amd-amdhsa--{device}".encode())
    call("action_info_set_bundle_entry_ids", action, ids, ctypes.c_size_t(1))
    call("do_action", unbundle, action, inputs, outputs)
    call("action_data_get_data", outputs, executable, ctypes.c_size_t(0), ctypes.byref(found))
    call("get_data", found, ctypes.byref(size), None)
    room = ctypes.create_string_buffer(size.value)
    call("get_data", found, ctypes.byref(size), room)
    return room.raw


def test_slimming_rocsparse(tmp_path):
    subprocess.run(["dpkg-deb", "-x", debian_package("librocsparse0"), tmp_path], check=True)
    path, plain, packed = (
        next(tmp_path.rglob("librocsparse.so.0.*")),
        tmp_path / "a",
        tmp_path / "b",
    )
    assert slim(path, plain, "--strip-debug")["bytes_after"] <= 520e6
    refused = run("slim", path, "-o", packed, "--compress=zstd")
    assert (refused.returncode, "ROCm 5" in refused.stderr, packed.exists()) == (2, True, False)
    # As if it linked a runtime that reads compressed bundles.
    path.write_bytes(path.read_bytes().replace(b"libamdhip64.so.5", b"libamdhip64.so.6"))
    assert slim(path, packed, "--strip-debug", "--compress=zstd")["bytes_after"] <= 150e6
    comgr, plain_data, packed_data = load_comgr(), plain.read_bytes(), packed.read_bytes()
    modules = list(
        zip(*(files(p, validate=False)[0]["modules"] for p in (plain, packed)), strict=True)
    )
    assert len(modules) == 111
    for one, other in modules:
        [image] = [image for image in one["images"] if image["target"] == "gfx1030"]
        end = max(image["offset"] + image["stored_bytes"] for image in one["images"])
        assert (
            comgr_choice(comgr, plain_data[one["offset"] : end], "gfx1030")
            == image["offset"] - one["offset"]
        )
        size = int.from_bytes(packed_data[other["offset"] + 8 :][:4], "little")
        unpacked_code = comgr_unbundle(comgr, packed_data[other["offset"] :][:size], "gfx1030")
        assert (
            unpacked_code == plain_data[image["offset"] : image["offset"] + image["stored_bytes"]]
        )
