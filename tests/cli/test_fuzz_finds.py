"""Each input that a fuzzer found is in tests/fuzz/found, in the folder of its target."""

import subprocess
from pathlib import Path

import pytest
from program import EMULATED, ENVIRONMENT, GPUSHIP, ROOT, UNDER_WINE

FOUND = sorted((ROOT / "tests/fuzz/found").glob("*/*"))


@pytest.mark.skipif(EMULATED or UNDER_WINE, reason="the fuzz targets are not cross-built")
@pytest.mark.parametrize("path", FOUND, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_find_stays_fixed(path):
    done = subprocess.run(
        [Path(GPUSHIP).parent / "tests/fuzz/fuzz", path],
        env=ENVIRONMENT | {"GPUSHIP_FUZZ": path.parent.name},
        capture_output=True,
        timeout=60,
        check=False,
    )
    assert done.returncode == 0, done.stderr
