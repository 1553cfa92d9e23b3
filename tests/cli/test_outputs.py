"""No output replaces an input, and each respects what is at its path."""

import json
import os
import shlex
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from packages import saved
from program import (
    ENVIRONMENT,
    GPUSHIP,
    SAMPLE,
    needs_links,
    needs_modes,
    not_under_wine,
    run,
    run_json,
    skip_under_wine,
)
from slimming import held
from toolchain import library, three_sources, unit

LOG = b"a.cpp:1:1: error: no\n"


@pytest.fixture
def place(tmp_path):
    shutil.copy(library(*three_sources("sm_80 sm_90")), tmp_path / "a.so")
    (tmp_path / "old.json").write_text(run("list", "--json", tmp_path / "a.so").stdout)
    for name in ("a.txt", "b.txt", "logs/1.txt"):
        saved(tmp_path, name, LOG)
    saved(tmp_path, "policy.txt", b'gpus = ["h100"]\n')
    saved(tmp_path, "empty.txt", b"")
    saved(tmp_path, "dist/lib.json", (tmp_path / "a.so").read_bytes())
    (tmp_path / "soft.json").symlink_to("old.json")
    (tmp_path / "up").symlink_to("logs")
    os.link(tmp_path / "old.json", tmp_path / "hard.json")
    return tmp_path


def snapshot(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def shell(script, folder):
    command = ["bash", "-c", script.replace("gpuship", shlex.quote(GPUSHIP))]
    options = {"capture_output": True, "text": True, "timeout": 120}
    return subprocess.run(command, cwd=folder, env=ENVIRONMENT, check=False, **options)


@pytest.mark.parametrize(
    "command",
    [
        "diff old.json a.so --save old.json",
        "diff old.json a.so --save soft.json",
        "diff old.json a.so --save hard.json",
        "diff soft.json a.so --save up/../old.json",
        "triage a.txt --base b.txt --save b.txt",
        "triage a.txt --rules empty.txt --save empty.txt",
        "triage logs --save logs/1.txt",
        "triage logs --save up/1.txt",
        "triage --save a.txt < a.txt",
        "init a.so -o a.so --force",
        "init dist -o dist/lib.json --force",
        "check a.so --policy policy.txt --save policy.txt",
        "check a.so --catalog empty.txt --save empty.txt",
        "check a.so --prefix dist --save dist/lib.json",
        "size dist --save dist/lib.json",
        "slim a.so --gpu h100 -o new/../a.so",
        "slim a.so --gpu h100 -o . --force",
        "slim dist --gpu h100 -o new/../dist/inner",
    ],
)
def test_no_output_replaces_an_input(command, place):
    skip_under_wine("only cmd can redirect a file, as in tests/windows", "<" in command)
    before = snapshot(place)
    done = shell(f"gpuship {command}", place)
    assert (done.returncode, done.stdout, snapshot(place)) == (2, "", before)
    assert " input" in done.stderr
    assert not (place / "new").exists()


def test_an_extracted_image_does_not_replace_an_input(place):
    assert run("list", "dist", "--extract", "dist", cwd=place).returncode == 0
    before = snapshot(place)
    done = run("list", "dist", "--extract", "dist", cwd=place)
    assert (done.returncode, "is an input" in done.stderr) == (2, True)
    assert before.items() <= snapshot(place).items()


def test_a_report_may_lie_in_the_folder_that_it_is_about(place):
    command = ["check", "dist", "--gpu", "h100", "--save", "dist/report.md"]
    first, second = run(*command, cwd=place), run(*command, cwd=place)
    assert (first.returncode, first.stderr) == (0, "")
    assert (second.returncode, second.stderr) == (0, "gpuship: replaced dist/report.md\n")


WRITERS = {
    "save": ("check a.so --gpu h100 --save {}", b"native"),
    "init": ("init a.so --force -o {}", b"gpus = "),
    "slim": ("slim a.so --gpu h100 -o {}", b"\x7fELF"),
}


@needs_links
@pytest.mark.parametrize(("command", "mark"), WRITERS.values(), ids=WRITERS)
def test_links_pipes_and_devices_are_written_through(command, mark, place):
    def write(name):
        return run(*command.format(name).split(), cwd=place).returncode

    saved(place, "real/there.txt", b"old")
    for name in ("there.txt", "absent.txt"):
        (place / name).symlink_to(f"real/{name}")
        assert (write(name), (place / name).is_symlink()) == (0, True)
        assert mark in (place / "real" / name).read_bytes()

    os.mkfifo(place / "pipe.txt")
    with ThreadPoolExecutor() as pool:
        read = pool.submit((place / "pipe.txt").read_bytes)
        assert (write("pipe.txt"), mark in read.result(timeout=60)) == (0, True)
    assert stat.S_ISFIFO((place / "pipe.txt").lstat().st_mode)

    terminal, other_end = os.openpty()
    (place / "device.txt").symlink_to(os.ttyname(other_end))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(write, "device.txt")
        seen = b""
        os.set_blocking(terminal, False)
        while not running.done() or mark not in seen:
            try:
                seen += os.read(terminal, 65536)
            except BlockingIOError:
                assert not running.done() or running.result() == 0
    assert stat.S_ISCHR((place / "device.txt").stat().st_mode)


@not_under_wine("there are no FIFOs")
def test_a_fifo_with_nobody_at_the_other_end_does_not_hang(place):
    os.mkfifo(place / "pipe")
    os.mkfifo(place / "silent")
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(run, "check", "silent", cwd=place)
        writing = run("slim", "a.so", "--gpu=h100", "-o", "pipe", cwd=place)
    assert (writing.returncode, "nothing reads" in writing.stderr) == (2, True)
    assert (reading.result().returncode, "is empty" in reading.result().stderr) == (2, True)


@needs_modes
def test_a_replaced_file_keeps_its_mode_attributes_and_other_names(place):
    report, other = saved(place, "report.txt", b"old"), place / "other.txt"
    report.chmod(0o640)
    os.setxattr(report, "user.note", b"kept")
    for linked in (False, True):
        if linked:
            os.link(report, other)
            report.write_text("longer than any report " * 999)
        run("check", "a.so", "--gpu", "h100", "--save", report, cwd=place)
        assert report.read_text() == run("check", "a.so", "--gpu", "h100", cwd=place).stdout
        assert (report.stat().st_mode & 0o777, os.getxattr(report, "user.note")) == (0o640, b"kept")
    assert report.samefile(other)


def test_an_earlier_result_in_the_output_folder_needs_force(tmp_path):
    def slim(gpu, *flags):
        return run("slim", SAMPLE, "-o", f"{tmp_path}/", "--gpu", gpu, *flags)

    output = tmp_path / SAMPLE.name
    assert [slim("a100").returncode, slim("a100").returncode] == [0, 0]
    refused = slim("t4")
    assert (refused.returncode, "--force" in refused.stderr) == (2, True)
    assert (held(output), list(tmp_path.iterdir())) == (["sm_80"] * 3, [output])
    assert f"Replaced {output}" in slim("t4", "--force").stdout
    assert held(output) == ["sm_75"] * 3
    assert run_json("slim", SAMPLE, "-o", output, "--gpu", "a100")[1]["replaced"]


def test_reports_are_saved_when_nothing_reads_standard_output(place):
    read, write = os.pipe()
    os.close(read)
    command = [GPUSHIP, "check", "a.so", "--gpu=h100", "--save=r.json"]
    subprocess.run(command, cwd=place, stdout=write, env=ENVIRONMENT, check=False)
    assert json.loads((place / "r.json").read_text())["results"][0]["verdict"] == "native"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("gpuship diff <(gpuship list --json --kernels a.so) <(cat a.so)", "none added or removed"),
        ("cat old.json | gpuship diff - a.so", "no verdict or driver changed"),
        ("cat a.so | gpuship check /dev/stdin --policy <(cat policy.txt)", "H100   9.0  native"),
        ("gzip < a.so | gpuship size -", "sm_90"),
        ("gpuship gpus h100 --catalog <(sleep 0.2)", "Hopper"),
        ("cat a.so | gpuship slim - -g h100 -o /dev/stdout | gpuship check - -g a100,h100", "none"),
    ],
)
def test_piped_inputs(script, expected, place):
    skip_under_wine("there is no /dev/fd", "<(" in script or "/dev/" in script)
    done = shell(script, place)
    assert (done.returncode != 2, expected in done.stdout) == (True, True), done.stderr


def test_an_endless_pipe_is_refused(place):
    done = shell("yes | gpuship check - --limit-file 3MB", place)
    assert (done.returncode, "over the limit" in done.stderr) == (2, True)


@needs_links
def test_a_guard_and_a_generated_test_go_the_same_way(place):
    archive = place / "libk.a"
    subprocess.run(["ar", "rcs", archive, unit("k", "sm_90", "-rdc=true")], check=True)
    (place / "guard.h").symlink_to("real.h")
    assert run("link", archive, "--emit-guard", place / "guard.h").returncode == 0
    assert "K_LINKS" in (place / "real.h").read_text()
    saved(place, "k.h", b"enum K { one };")
    for command in (
        "link libk.a --emit-guard new/../libk.a",
        "abi libk.a --header k.h --emit-test new/../k.h",
    ):
        assert "is an input" in run(*command.split(), cwd=place).stderr
