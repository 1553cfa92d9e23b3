"""Tries an installed wheel of gpuship on the sample, on any system, with nothing but Python."""

import os
import subprocess
import sys
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

import gpuship

sample = sys.argv[1]
files = {file.name: Path(str(file.locate())) for file in metadata.files("gpuship")}
windows = "gpuship.exe" in files
program = Path(os.environ.get("GPUSHIP_PROGRAM") or gpuship.executable())
if "GPUSHIP" not in os.environ:
    assert program.is_relative_to(sys.prefix), program
assert b"/ld-linux-x86-64.so.2\0" not in program.read_bytes()[:4096], "it is not static"

# The sample has a gap on purpose.
gpus = ["t4", "a100", "h100", "b200", "rtx5090"]
command = [sys.executable, "-m", "gpuship", "check", sample, "--gpu", ",".join(gpus)]
assert subprocess.run(command, check=False).returncode == 1
report = gpuship.check(sample, gpus)
assert (report.exit_code, [result.gpu for result in report.results]) == (1, gpus), report
assert gpuship.check(sample, ["a100"]).ok

with tempfile.TemporaryDirectory() as folder:
    zipfile.ZipFile(sample).extractall(folder)
    report = gpuship.doctor(folder, ["gtx1080"], driver="570")
    assert [(each.name, each.verdict) for each in report.results[0].packages] == [
        ("sample", "none")
    ], report

wanted = {"gpuship-config.cmake", "LICENSE", "LGPL-2.1", "libc6-dev.txt", "libgcc-s1.txt"}
wanted |= {"libcurl4-openssl-dev.txt", "libarchive-dev.txt", "libre2-dev.txt"}
wanted |= {"mingw-w64-common.txt"} if windows else {"gpuship.1", "libssl-dev.txt"}
assert wanted <= set(files), wanted - set(files)
