"""A saved `list --json` in place of the files."""

import shutil

import pytest
from packages import saved, zipped
from program import ROOT, SAMPLE, Checked, run, run_json
from toolchain import library, make, source, unit

GPUS = "t4,a100,h100,b200"


def listing_of(path, folder, *flags, encoding="utf-8"):
    return saved(folder, "saved.json", run("list", "--json", *flags, path).stdout.encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_check_says_of_a_listing_what_it_says_of_the_package(encoding, tmp_path):
    listing = listing_of(SAMPLE, tmp_path, encoding=encoding)
    assert Checked(listing, GPUS).document == Checked(SAMPLE, GPUS).document


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_its_mark_is_named_as_the_cause(encoding, tmp_path):
    done = run("check", listing_of(SAMPLE, tmp_path, encoding=encoding))
    assert (done.returncode, "without a byte order mark" in done.stderr) == (2, True)


def test_a_listing_keeps_a_folders_packages_and_host_files(tmp_path):
    flags = ["-shared", "-Wl,-soname,libcuda.so.1", source("empty.c", "int x;"), "-o", "OUT"]
    driver = make("libcuda.so.1", "gcc", *flags)
    dist = tmp_path / "dist"
    dist.mkdir()
    shutil.copy(SAMPLE, dist)
    saved(dist, "sample-1.0-py3-none-any.whl", zipped({"libcuda.so.1": driver.read_bytes()}))
    arguments = ["a100", "--max-size", "3000"]
    checked = Checked(listing_of(dist, tmp_path), *arguments)
    assert checked.document == Checked(dist, *arguments).document
    assert set(checked.codes) == {"bundled-driver", "no-gpu-code", "size-limit"}


@pytest.mark.parametrize("flag", ["--deps", "--verify", "--kernels"])
def test_what_a_listing_cannot_show_is_refused(flag, tmp_path):
    done = run("check", listing_of(SAMPLE, tmp_path), "--gpu", "a100", flag)
    assert (done.returncode, done.stdout, "listing" in done.stderr) == (2, "", True)


@pytest.mark.parametrize("number", ["4e+117", "-1", "0.5"])
def test_a_number_that_is_no_count_is_refused(number):
    text = run("list", "--json", SAMPLE).stdout.replace('"offset":', f'"offset":{number},"was":', 1)
    done = run("check", "-", "--gpu", "a100", input=text)
    assert (done.returncode, f"{number} is no size or count" in done.stderr) == (2, True)


def test_kernels_are_checked_in_a_listing_that_has_them(tmp_path):
    text = "__global__ void k(int* p) {\n#if __CUDA_ARCH__ >= 900\n*p = 1;\n#endif\n}"
    path = library(unit("guarded", "sm_80 sm_90", text=text))
    assert Checked(listing_of(path, tmp_path, "--kernels"), "a100", "--kernels").codes == [
        "stub-kernel"
    ]


def test_a_listing_of_the_first_release_is_checked_too():
    stored = Checked(ROOT / "tests/stored/0.1.0/listing.json", GPUS)
    assert stored.verdicts == Checked(SAMPLE, GPUS).verdicts


def test_init_reads_a_listing(tmp_path):
    for name, path in [("a", SAMPLE), ("b", listing_of(SAMPLE, tmp_path))]:
        assert run_json("init", path, "-o", tmp_path / name)[0] == 0
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text()


def test_other_json_among_the_inputs_is_unreadable_and_the_rest_is_judged(tmp_path):
    other = saved(tmp_path, "build-info.json", b'{"commit": "abc"}')
    checked = Checked(SAMPLE, "a100", other)
    assert (checked.exit_code, checked.verdicts) == (2, ["native", "unknown"])
    assert "not the output of" in checked.only("unreadable")["message"]
