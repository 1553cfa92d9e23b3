"""slim on wheels, folders and environments."""

import base64
import csv
import hashlib
import os
import resource
import subprocess
import sys
import zipfile

import pytest
from hip import code_object, hip
from packages import saved, zipped, zstd
from program import ENVIRONMENT, GPUSHIP, Checked, needs_links, not_under_wine, run
from slimming import held, slim
from toolchain import library, make, unit

WIDE = "sm_75 sm_80 sm_90 sm_100 sm_120"
INFO = "pkg-1.0.dist-info"


def code():
    return [unit("first", WIDE), unit("second", WIDE)]


def row(name, data):
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f'"{name}",sha256={digest},{len(data)}\r\n'


def contents(**more):
    members = {
        "pkg/__init__.py": b"pass\n" * 100,
        "pkg/a,b.so": library(*code()).read_bytes(),
        "pkg/libdevice.a": make("lib.a", "ar", "rcs", "OUT", *code()).read_bytes(),
        f"{INFO}/METADATA": b"Metadata-Version: 2.1\nName: pkg\nVersion: 1.0\n",
        f"{INFO}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
    } | more
    rows = "".join(row(name, data) for name, data in members.items()) + f"{INFO}/RECORD,,\r\n"
    return members | {f"{INFO}/RECORD": rows.encode()}


def wheel(folder, **more):
    return saved(folder, "in/pkg-1.0-py3-none-any.whl", zipped(contents(**more)))


def installed(folder, **more):
    for name, data in contents(**more).items():
        saved(folder, name, data)
    return folder


def assert_record_is_right(read):
    rows = list(csv.reader(read(f"{INFO}/RECORD").decode().splitlines()))
    assert len(rows) >= 6
    for name, digest, size in rows:
        assert not digest or row(name, read(name)) == f'"{name}",{digest},{size}\r\n'


def snapshot(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_wheel_keeps_its_record_and_installs(tmp_path):
    path = wheel(tmp_path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(zipfile.ZipInfo("pkg/empty/"), b"")
    report = slim(path, f"{tmp_path}/out/", "--gpu", "h100")
    output = tmp_path / "out" / path.name
    assert (report["bytes_after"], held(output)) == (output.stat().st_size, ["sm_90"] * 4)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(output) as new:
        assert_record_is_right(new.read)
        assert report["installed_bytes_after"] == pytest.approx(
            sum(i.file_size for i in new.filelist), abs=4
        )
        for was, now in zip(old.filelist, new.filelist, strict=True):
            assert (was.filename, was.date_time, was.external_attr) == (
                now.filename,
                now.date_time,
                now.external_attr,
            )
        assert old.filelist[0].compress_size == new.filelist[0].compress_size
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-index",
        "--target",
        tmp_path / "site",
    ]
    subprocess.run([*pip, output], check=True)
    assert Checked(tmp_path / "site", "h100").verdict == "native"
    for source, jobs in ((path, 1), (path, 8), (output, 2)):
        slim(source, tmp_path / "again.whl", "--gpu", "h100", "--jobs", jobs)
        assert (tmp_path / "again.whl").read_bytes() == output.read_bytes()


def test_a_zip_with_more_members_than_16_bits_count(tmp_path):
    path = wheel(tmp_path, **{f"pkg/{index}": b"" for index in range(66_000)})
    slim(path, tmp_path / "out.whl", "--gpu", "h100")
    with zipfile.ZipFile(tmp_path / "out.whl") as archive:
        assert len(archive.filelist) == 66_006


def test_signed_wheels_and_other_packages_are_copied_and_named(tmp_path):
    wheel(tmp_path, **{f"{INFO}/RECORD.jws": b"{}"})
    saved(tmp_path, "in/a.so.zst", zstd(library(*code()).read_bytes()))
    saved(tmp_path, "in/lib.so", library(unit("first", "sm_90")).read_bytes())
    report = slim(tmp_path / "in", tmp_path / "out", "--gpu", "h100", left=2)
    assert [f["code"] for f in report["findings"]] == ["not-slimmed"] * 2
    assert snapshot(tmp_path / "out") == snapshot(tmp_path / "in")


@needs_links
def test_a_folder_is_copied_with_its_links_modes_and_times(tmp_path):
    root, output = installed(tmp_path / "in"), tmp_path / "out"
    (root / "pkg/link.so").symlink_to("a,b.so")
    (root / "pkg/a,b.so").chmod(0o750)
    os.link(root / "pkg/a,b.so", root / "pkg/hard.so")
    os.utime(root / "pkg/__init__.py", (1, 1))
    before = snapshot(root)
    dry = slim(root, output, "--gpu", "h100", "--dry-run")
    assert not output.exists()
    assert slim(root, output, "--gpu", "h100")["files"] == dry["files"]
    assert (snapshot(root), held(output)) == (before, ["sm_90"] * 4)
    assert os.readlink(output / "pkg/link.so") == "a,b.so"
    assert (output / "pkg/a,b.so").stat().st_mode & 0o777 == 0o750
    assert (output / "pkg/__init__.py").stat().st_mtime == 1
    assert_record_is_right(lambda name: (output / name).read_bytes())
    for taken in (output, root, root / "pkg/inner"):
        assert run("slim", root, "-o", taken, "--gpu", "h100").returncode == 2
    assert snapshot(root) == before


@pytest.mark.parametrize("part", ["", "pkg", "pkg/a,b.so"])
def test_in_place_never_writes_through_a_link_into_a_cache(part, tmp_path):
    cache, site = installed(tmp_path / "cache"), tmp_path / "site"
    before = snapshot(cache)
    for name in before:
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        os.link(cache / name, site / name)
    (site / "pkg/soft.so").symlink_to(cache / "pkg/libdevice.a")
    assert run("slim", site / part, "--in-place", "--gpu", "h100").returncode == 0
    assert (snapshot(cache), held(site / "pkg/a,b.so")) == (before, ["sm_90"] * 2)
    assert_record_is_right(lambda name: (site / name).read_bytes())


def test_running_again_mends_a_record_that_a_kill_left_behind(tmp_path):
    record = installed(tmp_path) / INFO / "RECORD"
    stale = record.read_bytes()
    run("slim", tmp_path, "--in-place", "--gpu", "h100")
    right = snapshot(tmp_path)
    record.write_bytes(stale)
    run("slim", tmp_path, "--in-place", "--gpu", "h100")
    assert snapshot(tmp_path) == right


@not_under_wine("a limit on a file's size ends the process")
@pytest.mark.parametrize("where", [["--in-place"], ["-o", "../out"]])
def test_a_full_disk_leaves_everything_as_it_was(where, tmp_path):
    site = installed(tmp_path / "site")
    before = snapshot(tmp_path)
    done = subprocess.run(
        [GPUSHIP, "slim", ".", "--gpu", "h100", *where],
        cwd=site,
        env=ENVIRONMENT,
        capture_output=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert (done.returncode, b"too large" in done.stderr) == (2, True)
    assert (snapshot(tmp_path), list(tmp_path.iterdir())) == (before, [site])


def test_an_unreadable_file_is_exit_2_and_the_rest_is_done(tmp_path):
    root = installed(tmp_path / "in", **{"pkg/cut.so": library(*code()).read_bytes()[:5000]})
    assert run("slim", root, "-o", tmp_path / "out", "--gpu", "h100").returncode == 2
    assert held(tmp_path / "out/pkg/a,b.so") == ["sm_90"] * 2
    assert run("slim", root / "pkg/cut.so", "-o", tmp_path / "one", "--gpu=h100").returncode == 2
    assert not (tmp_path / "one").exists()


@pytest.mark.parametrize("packed", [False, True])
def test_rocm_kernel_data_for_other_chips_goes(packed, tmp_path):
    more = {"pkg/librocblas.so": library(hip("a", "gfx90a gfx942")).read_bytes()}
    for chip in ("gfx90a", "gfx942"):
        more[f"pkg/rocblas/library/TensileLibrary_lazy_{chip}.dat"] = b"\x80"
        more[f"pkg/rocblas/library/Kernels.so-000-{chip}.hsaco"] = code_object(chip).read_bytes()
    more["pkg/miopen/db/gfx90a6e.kdb"] = b"x"
    path = wheel(tmp_path, **more) if packed else installed(tmp_path / "in", **more)
    slim(path, tmp_path / "out", "--gpu", "mi300x")
    root = zipfile.Path(tmp_path / "out") if packed else tmp_path / "out"
    assert ["gfx942" in file.name for file in (root / "pkg/rocblas/library").iterdir()] == [
        True
    ] * 2
    assert_record_is_right(lambda name: (root / name).read_bytes())
    assert (
        Checked(tmp_path / "out", "mi300x").codes
        == Checked(path, "mi300x").codes
        == ["missing-kernel-data"]
    )


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [("-o y", "say what to cut"), ("--gpu h100", "say where"), ("-o y --compress gzip", "zstd:22")],
)
def test_mistakes_on_the_command_line(arguments, hint):
    done = run("slim", "x", *arguments.split())
    assert (done.returncode, hint in done.stderr) == (2, True)
