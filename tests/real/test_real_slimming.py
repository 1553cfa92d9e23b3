"""What slim, size and split promise, on published packages and with the real installers."""

import hashlib
import json
import os
import shlex
import subprocess
import sys

import pytest
from downloads import package
from program import run_json
from slimming import held, quiet, slim
from toolchain import VENV

XGBOOST = "xgboost==3.2.0"


def test_cublaslt_loses_what_host_code_picks_for_other_gpus(tmp_path):
    flags = ["--gpu", "h100", "--host-picked"]
    report = slim(package("nvidia-cublas==13.1.0.3"), tmp_path, *flags)
    [file] = [each for each in report["files"] if "libcublasLt" in each["path"]]
    assert file["bytes_after"] <= 320e6


def test_xgboost_fits_as_predicted(tmp_path):
    report = run_json("size", package(XGBOOST), "--fit", "100MiB", "--gpu", "a100,h100")[1]
    done = run_json(*shlex.split(report["fit"]["command"])[1:], cwd=tmp_path)[1]
    assert (tmp_path / done["output"]).stat().st_size == report["fit"]["bytes"] <= 100 << 20
    for option in report["options"][:4]:
        done = run_json(*shlex.split(option["command"])[1:], "--dry-run")[1]
        assert done["bytes_before"] - done["bytes_after"] > 0.97 * option["saves_download_bytes"]


@pytest.mark.parametrize("mark", ["local", "name"])
def test_split_xgboost_installs_and_loads(mark, tmp_path):
    flags = ["--gpu=a100", "--gpu=h100", "--strip-host", "--as", mark]
    wheels = run_json("split", package(XGBOOST), "-o", tmp_path / "dist", *flags)[1]["wheels"]
    installers = {
        "sm_80": [sys.executable, "-m", "pip", "install"],
        "sm_90": [VENV / "bin/uv", "pip", "install", "--no-cache", "--python", sys.executable],
    }
    for (target, installer), wheel in zip(installers.items(), wheels, strict=True):
        site = tmp_path / target
        flags = ["--no-deps", "--no-index", "--find-links", tmp_path / "dist", "--target", site]
        subprocess.run([*installer, *flags, f"{wheel['name']}=={wheel['version']}"], check=True)
        assert set(held(site)) == {target}
        library = site / "xgboost/lib/libxgboost.so"
        quiet(sys.executable, "-c", f"import ctypes; ctypes.CDLL({str(library)!r})")


def test_micromamba_installs_a_slimmed_package(tmp_path):
    path = package("libxgboost=3.2.0=cuda129_h54c741a_1")
    report = slim(path, f"{tmp_path}/", "--gpu", "h100", "--strip-host")
    assert report["bytes_after"] < report["bytes_before"] / 3
    command = ["micromamba", "create", "-qy", "--offline", "--no-deps", "-p", tmp_path / "env"]
    settings = {"CONDA_PKGS_DIRS": str(tmp_path / "packages"), "MAMBA_EXTRA_SAFETY_CHECKS": "true"}
    # It then verifies each file's hash, and wants that of the package too.
    output = tmp_path / path.name
    address = f"{output.as_uri()}#{hashlib.md5(output.read_bytes()).hexdigest()}"
    (tmp_path / "explicit.txt").write_text(f"@EXPLICIT\n{address}\n")
    command += ["--safety-checks", "enabled", "-f", tmp_path / "explicit.txt"]
    subprocess.run(command, env=os.environ | settings, check=True)
    assert set(held(tmp_path / "env")) == {"sm_90a"}
    assert run_json("slim", tmp_path / "env", "--in-place", "--compress", "zstd:19")[0] == 0
    [record] = (tmp_path / "env/conda-meta").glob("libxgboost*.json")
    for entry in json.loads(record.read_text())["paths_data"]["paths"]:
        data = (tmp_path / "env" / entry["_path"]).read_bytes()
        assert entry["sha256_in_prefix"] == hashlib.sha256(data).hexdigest()
