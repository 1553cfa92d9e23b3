"""gpuship size."""

import pytest
from hip import hip
from packages import saved, tarred, zipped
from program import images, run, run_json
from slimming import extracted, slim
from toolchain import device_link, library, source, three_sources, unit

GROUPINGS = ["package", "file", "target", "kind", "family", "kernel"]
TEMPLATE = """template <int N> __global__ void fill(int* p) {{
      _Pragma("unroll") for (int i = 0; i < N; ++i) atomicAdd(p + i * i, i);
    }}
    void {}(int* p) {{ fill<2><<<1, 1>>>(p), fill<200><<<1, 1>>>(p); }}"""


def size(path, *arguments):
    exit_code, report = run_json("size", path, *arguments)
    assert exit_code == 0
    assert sum(row["bytes"] for row in report["rows"]) == report["total_bytes"]
    report["by_name"] = {row["name"]: row for row in report["rows"]}
    report["by_action"] = {option["action"]: option for option in report["options"]}
    return report


@pytest.mark.parametrize("by", GROUPINGS)
def test_every_byte_is_attributed_once(by, tmp_path):
    members = {
        "a.so": library(*three_sources("compute_80")).read_bytes(),
        "b.so": library(hip("b", "gfx90a gfx1100", "-g", "--offload-compress")).read_bytes(),
        "inner.tgz": tarred({"c.so": library(*three_sources()).read_bytes()}, "gz"),
        "a.py": b"pass",
    }
    path = saved(tmp_path, "p.whl", zipped(members))
    report = size(path, "--by", by)
    assert report["total_bytes"] == sum(map(len, members.values()))
    assert report["download_bytes"] == path.stat().st_size
    assert (
        max(map(len, run("size", path.name, "--by", by, cwd=tmp_path).stdout.splitlines())) <= 100
    )


def test_targets_are_exact_and_kernels_are_estimates():
    path = library(unit("a", "sm_80 sm_90 compute_90", text=TEMPLATE.format("a")))
    rows = size(path)["by_name"]
    for image in images(path):
        row = rows[image["target"]]
        assert (row["bytes"], row["decoded_bytes"], row["estimated"]) == (
            image["stored_bytes"],
            image["decoded_bytes"],
            False,
        )
    rows = size(path, "--by", "kernel")["by_name"]
    small, large = rows["void fill<2>(int*)"], rows["void fill<200>(int*)"]
    assert (large["estimated"], large["bytes"] > 5 * small["bytes"]) == (True, True)
    listed = [k for i in images(path, "--kernels") for k in i["kernels"] if "200" in k["name"]]
    assert large["code_bytes"] == sum(kernel["code_bytes"] or 0 for kernel in listed)
    assert size(path, "--by", "family")["by_name"]["fill"]["kernels"] == 2


def test_duplicates(tmp_path):
    path = library(
        *(
            unit(name, "sm_90", text=TEMPLATE.format(name) + f"__device__ int {name}_;")
            for name in "ab"
        )
    )
    assert (size(path)["duplicates"]["kernels"], size(path)["duplicates"]["images"]) == (2, 0)
    data = library(*three_sources()).read_bytes()
    twice = size(saved(tmp_path, "p.whl", zipped({"a.so": data, "b.so": data})))
    assert twice["duplicates"]["image_bytes"] * 2 == twice["gpu_bytes"]


def test_each_cut_names_its_cost():
    path = library(unit("a", "sm_75 sm_80 sm_86 sm_90 compute_90"))
    report = size(path)
    costs = {action: option["cost"] for action, option in report["by_action"].items()}
    assert costs["drop sm_75"] == "no code for 7.5"
    assert costs["drop sm_86"] == "other code, perhaps slower, on 8.6 and 8.9"
    assert costs["drop sm_90"] == "JIT on 9.0"
    assert costs["drop PTX"].startswith("no code for 10.0")
    assert "driver 550" in costs["recompress with zstd"]
    assert report["by_action"]["drop sm_80"]["saves_bytes"] == report["by_name"]["sm_80"]["bytes"]
    assert report["by_action"]["add a target"]["saves_bytes"] < 0
    assert (
        size(path, "--gpu", "h100")["by_action"]["drop sm_75"]["cost"] == "nothing on any named GPU"
    )


def test_an_unreadable_file_is_counted_and_is_exit_2(tmp_path):
    saved(tmp_path, "cut.so", library(*three_sources()).read_bytes()[:5000])
    exit_code, report = run_json("size", tmp_path)
    assert (exit_code, report["total_bytes"]) == (2, 5000)


@pytest.mark.parametrize("flags", [[], ["-G"], ["-lineinfo"]])
def test_memory_that_takes_no_room_in_a_relocatable_cubin(flags, tmp_path):
    text = """__device__ int zeros[99999];
        __shared__ int tile[9000];
        __device__ int at(int index) { return tile[index] += zeros[index]; }
        __global__ void k(int* p) { *p = at(*p); }"""
    path = unit("k", "sm_90 sm_100", "-rdc=true", *flags, text=text)
    cubins = extracted(path, tmp_path / "cubins")
    assert any(b".nv_debug.shared" in cubin for cubin in cubins)
    exit_code, report = run_json("size", path)
    assert (exit_code, report["findings"]) == (0, [])
    slim(path, tmp_path / "k.o", "--strip-debug")
    linked = device_link("sm_90", source("k.o", (tmp_path / "k.o").read_bytes()))
    assert images(linked, "--kernels")[0]["kernels"][0]["shared_bytes"] >= 36000
