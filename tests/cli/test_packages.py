import gzip
import os
import shutil
import subprocess
import zipfile

import pytest
from packages import conda, saved, tarred, zipped, zstd
from program import Checked, files, needs_links, run
from toolchain import cubin, library, source, three_sources, unit

PACKERS = {
    "wheel": zipped,
    "stored zip": lambda members: zipped(members, zipfile.ZIP_STORED),
    "bzip2 zip": lambda members: zipped(members, zipfile.ZIP_BZIP2),
    "conda": conda,
    "tar": tarred,
    "tar.bz2": lambda members: tarred(members, "bz2"),
    "tar.gz": lambda members: tarred(members, "gz"),
    "tar.xz": lambda members: tarred(members, "xz"),
    "tar.zst": lambda members: zstd(tarred(members)),
}


@pytest.fixture
def gappy():
    return library(*three_sources()).read_bytes()


def paths(path, *arguments):
    return [file["path"].removeprefix(str(path)) for file in files(path, *arguments)]


@pytest.mark.parametrize("kind", PACKERS)
def test_packages_are_told_by_content_and_judged_like_the_library(kind, gappy, tmp_path):
    members = {"pkg/a.txt": b"text" * 99999, "pkg/größe.bin": gappy, "pkg/empty": b""}
    path = saved(tmp_path, "download", PACKERS[kind](members))
    assert paths(path) == ["!pkg/größe.bin"]
    checked = Checked(path, "a100,h100")
    assert checked.verdicts == ["native", "partial"]
    assert checked.errors[0]["path"] == f"{path}!pkg/größe.bin"


def test_zip64(gappy, tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    data = zipped({**{f"{index}": b"" for index in range(66000)}, "lib.so": gappy})
    assert b"PK\6\6" in data[-200:]
    assert paths(saved(tmp_path, "x.zip", data)) == ["!lib.so"]


def test_a_zip_that_was_streamed_has_its_sizes_after_the_data(gappy, tmp_path):
    path = tmp_path / "x.zip"
    with (
        path.open("wb") as out,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=out) as pipe,
        zipfile.ZipFile(pipe.stdin, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.writestr("lib.so", gappy)
    assert b"PK\7\x08" in path.read_bytes()
    assert paths(path) == ["!lib.so"]


def test_packages_nest(gappy, tmp_path):
    inner = zipped({"lib.so.gz": gzip.compress(gappy)})
    assert paths(saved(tmp_path, "all.tgz", tarred({"./dist/p.whl": inner}, "gz"))) == [
        "!dist/p.whl!lib.so.gz"
    ]


@pytest.mark.parametrize(
    "archiver",
    [
        ["ar", "rcs"],
        ["ar", "rcsT"],
        ["llvm-ar-22", "--format=bsd", "rcs"],
        ["llvm-ar-22", "--format=darwin", "rcs"],
    ],
)
def test_a_static_archive_is_one_library(archiver, tmp_path):
    names = ["odd.txt", "first.o", "a name too long for the header.o", "third.o"]
    for name, origin in zip(names, [source("odd.txt", "x"), *three_sources()], strict=True):
        shutil.copy(origin, tmp_path / name)
    subprocess.run([*archiver, "lib.a", *names], cwd=tmp_path, check=True, capture_output=True)
    assert paths(tmp_path / "lib.a") == [f"!{name}" for name in names[1:]]
    checked = Checked(tmp_path / "lib.a", "h100")
    assert (checked.verdict, checked.codes) == ("partial", ["module-gap"])
    assert checked.errors[0]["sources"] == [names[2]]


@needs_links
def test_a_folder_counts_each_file_once_under_its_real_name(gappy, tmp_path):
    root = tmp_path / "venv"
    real = saved(root, "lib/libx.so.1", gappy)
    (root / "lib/a.so").symlink_to("libx.so.1")
    os.link(real, root / "lib/z.so")
    (root / "lib64").symlink_to("lib")
    (root / "lib/loop").symlink_to("..")
    (root / "up").symlink_to(tmp_path)
    saved(tmp_path, "neighbour.so", gappy)
    (root / "outside.so").symlink_to(library(unit("k", "sm_90")))
    os.mkfifo(root / "pipe")
    saved(root, "lib/libc.so", b"/* GNU ld script */\nGROUP ( libc.so.6 )\n")
    assert paths(root) == ["/lib/libx.so.1", "/outside.so"]


@needs_links
def test_a_dangling_link_to_a_library_is_a_warning(gappy, tmp_path):
    saved(tmp_path, "liba.so", gappy)
    (tmp_path / "libb.so").symlink_to("gone")
    checked = Checked(tmp_path, "a100")
    assert (checked.verdict, checked.codes, checked.exit_code) == ("native", ["unreadable"], 0)


def test_a_package_without_gpu_code_fails(tmp_path):
    host_only = library(source("cpu.cpp", "int f() { return 1; }")).read_bytes()
    path = saved(
        tmp_path, "p.whl", zipped({"p/_C.so": host_only, "p/k.cu": b"__global__ void k();"})
    )
    checked = Checked(path, "h100")
    assert (checked.verdict, checked.codes, checked.exit_code) == ("none", ["no-gpu-code"], 1)
    assert run("list", path).returncode == 0


def test_kernels_compiled_at_run_time_are_unknown(tmp_path):
    nvrtc = source(
        "rtc.cpp", 'extern "C" int nvrtcCompileProgram(); int f() { return nvrtcCompileProgram(); }'
    )
    for name, data in [
        ("k.py", b"@triton.jit\ndef k(): ..."),
        ("_C.so", library(nvrtc).read_bytes()),
    ]:
        checked = Checked(saved(tmp_path, "p.whl", zipped({name: data})), "h100", "--strict")
        assert (checked.verdict, checked.exit_code) == ("unknown", 1)
        assert [finding["code"] for finding in checked.findings] == ["no-verdict", "not-judged"]


def test_loose_cubins_are_alternatives(tmp_path):
    for target in ["80", "90"]:
        saved(tmp_path, f"k_{target}.cubin", cubin(target).read_bytes())
    assert Checked(tmp_path, "a100,h100", "--strict").exit_code == 0
    assert Checked(tmp_path, "a100,h100,t4").verdicts == ["native", "native", "none"]
