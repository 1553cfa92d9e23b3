"""What differs on Windows: paths, the console and the shell."""

import os
import pty
import shutil
import subprocess
import zipfile

import pytest
from mirrors import Mirror, serving
from packages import saved, tarred
from program import ENVIRONMENT, GPUSHIP, NATIVE, SAMPLE, WINE_DRIVE, Checked, run, run_json
from windows import on_drive, run_exe

FOREIGN = "Übung 日本語 🙂"


def test_unicode_and_long_paths(tmp_path):
    folder = tmp_path.joinpath(*[FOREIGN + "x" * 40] * 6)
    wheel = saved(folder, SAMPLE.name, SAMPLE.read_bytes())
    assert len(on_drive(folder)) > 260
    checked = Checked(on_drive(wheel), "a100,h100")
    assert (checked.verdicts, checked.result["artifact"]) == (["native", "partial"], f"Z:{wheel}")
    assert run("list", on_drive(wheel), "--extract", on_drive(folder / FOREIGN)).returncode == 0
    assert len(list((folder / FOREIGN).rglob("*.cubin"))) == 14


@pytest.mark.parametrize("cut", [["--gpu", "a100"], ["--compress", "zstd", "--strip-host"]])
def test_slim_writes_the_bytes_that_it_writes_on_linux(cut, tmp_path):
    assert run("slim", SAMPLE, "-o", on_drive(tmp_path / FOREIGN) + "\\", *cut).returncode == 0
    assert run("slim", SAMPLE, "-o", f"{tmp_path}/linux/", *cut, program=NATIVE).returncode == 0
    here, there = (tmp_path / each / SAMPLE.name for each in (FOREIGN, "linux"))
    assert here.read_bytes() == there.read_bytes()


def test_unicode_names_inside_a_tar(tmp_path):
    library = zipfile.ZipFile(SAMPLE).read("sample/libsample.so")
    path = saved(tmp_path, "a.tar.gz", tarred({f"{FOREIGN}/lib.so": library}, "gz"))
    assert [each["path"] for each in run_json("list", path)[1]["files"]] == [
        f"{path}!{FOREIGN}/lib.so"
    ]


def test_wildcards_are_expanded_since_no_shell_does(tmp_path):
    for name in ("a.whl", "b.WHL", "c.txt"):
        saved(tmp_path, f"dist/{name}", SAMPLE.read_bytes())
    checked = Checked("dist\\*.whl", "a100", cwd=tmp_path)
    assert [each["artifact"] for each in checked.results] == ["dist/a.whl", "dist/b.WHL"]
    done = run("split", "dist\\*.whl", "--gpu=a100", "--dry-run", cwd=tmp_path)
    assert (done.returncode, "name one" in done.stderr) == (2, True)


def test_a_redirected_input_is_not_replaced(tmp_path):
    log = saved(tmp_path, "a.txt", b"error: x\n")
    program, path = on_drive(WINE_DRIVE.parents[1] / "gpuship.exe"), on_drive(log)
    done = run_exe("cmd", "/c", f"{program} triage --save {path} < {path}")
    assert (b"is an input" in done.stderr, log.read_bytes()) == (True, b"error: x\n")


def test_the_search_for_a_policy_ends_at_the_drive(tmp_path):
    shutil.copy(SAMPLE, tmp_path)
    assert run("check", SAMPLE.name, cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("wanted", [True, False])
def test_a_console_gets_colour_and_unicode(wanted, tmp_path):
    shutil.copy(SAMPLE, tmp_path / "Übung.whl")
    ours, theirs = pty.openpty()
    env = ENVIRONMENT | {"TERM": "xterm", "NO_COLOR": "" if wanted else "1"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    subprocess.run(
        [GPUSHIP, "check", "Übung.whl", "--gpu=h100"], cwd=tmp_path, env=env, check=False, **streams
    )
    shown = os.read(ours, 65536).decode()
    os.close(ours), os.close(theirs)
    assert "Übung.whl" in shown
    assert ("[1m" in shown) == wanted


def test_abi_refuses_in_one_line():
    done = run("abi", "x.lib", "--header", "x.h")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "only on Linux" in done.stderr


def test_a_toolkit_for_windows_on_arm_from_a_mirror(tmp_path):
    mirror = Mirror(tmp_path / "mirror")
    parts = {
        "cuda_nvcc": {"bin/nvcc.exe": b"nvcc", "bin/ptxas.exe": b"", "bin/nvcc.profile": b""},
        "cuda_crt": {"include/crt/host_config.h": b""},
        "libnvvm": {"nvvm/bin/cicc.exe": b"", "nvvm/libdevice/libdevice.10.bc": b""},
        "cccl": {"include/cccl/nv/target": b""},
        "cuda_cudart": {"lib/cudart_static.lib": b"arm", "include/cuda_runtime.h": b""},
    }
    for name, files in parts.items():
        mirror.add("13.4.1", name, "windows-arm64", files)
    out = tmp_path / FOREIGN
    with serving(mirror.folder, ["drop"]) as server:
        flags = ["13.4", "--platform=win-arm64", "--mirror", server.url, "-o", on_drive(out)]
        code, made = run_json("toolkit", *flags, "--cache", on_drive(tmp_path / "cache"))
    assert (code, made["findings"]) == (0, [])
    assert (out / "lib/arm64/cudart_static.lib").read_bytes() == b"arm"
    assert (out / "bin/nvcc.exe").read_bytes() == b"nvcc"
