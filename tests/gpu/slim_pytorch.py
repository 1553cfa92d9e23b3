"""Slims PyTorch for this machine's GPU, and compares its results with the original's."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from arguments import gpuship_and_torch

HERE = Path(__file__).parent
PACKAGES = ("torch", "nvidia")
FURTHER = ["--host-picked", "--strip-host"]
# The flags of each, and whether it drops what `size` finds unused.
CUTS = {
    "gpu": ([], False),
    "further": (FURTHER, False),
    "dropped": (FURTHER, True),
    "zstd": ([*FURTHER, "--compress", "zstd:19"], True),
}


def mebibytes(root: Path) -> int:
    files = [path for name in PACKAGES for path in (root / name).rglob("*") if path.is_file()]
    return sum({path.stat().st_ino: path.stat().st_size for path in files}.values()) >> 20


def copy_packages(site: Path, root: Path) -> None:
    for name in PACKAGES:
        shutil.copytree(site / name, root / name)
        for record in site.glob(f"{name}[-_]*.dist-info"):
            shutil.copytree(record, root / record.name)


def unused_libraries(gpuship: str, root: Path) -> list[str]:
    spare = json.loads(subprocess.check_output([gpuship, "size", "--json", root]))["spare_files"]
    return [file["path"] for file in spare if file["kind"] == "unused"]


def operations(root: Path, loading: str, library_path: str = "") -> dict[str, str]:
    settings = {
        "PYTHONPATH": str(root),
        "CUDA_MODULE_LOADING": loading,
        "LD_LIBRARY_PATH": library_path,
    }
    command = [sys.executable, str(HERE / "operations.py")]
    with tempfile.TemporaryDirectory() as cache:
        settings |= {"TORCHINDUCTOR_CACHE_DIR": cache, "TRITON_CACHE_DIR": cache}
        result = json.loads(subprocess.check_output(command, env=os.environ | settings))
    libraries = ("libtorch_cuda", "libcublas", "libcudnn", "libcufft", "libcusolver", "libcurand")
    for name in libraries:
        paths = [path for path in result["loaded"] if f"/{name}" in path]
        if not paths or not all(path.startswith(str(root)) for path in paths):
            raise RuntimeError(f"{name} did not come from {root}: {paths}")
    return dict(result["digests"])


def modules(gpuship: str, root: Path) -> Any:
    listing = subprocess.check_output([gpuship, "list", "--json", *(root / p for p in PACKAGES)])
    command = [sys.executable, str(HERE / "load_modules.py")]
    return json.loads(subprocess.check_output(command, input=listing))


def main() -> int:
    gpuship, torch = gpuship_and_torch(__doc__)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(12) as pool:
        original = Path(scratch, "original")
        copy_packages(torch.parent, original)
        unused = unused_libraries(gpuship, original)
        print("unused:", unused)
        references = [pool.submit(operations, original, "LAZY") for _ in range(2)]
        reference_modules = pool.submit(modules, gpuship, original)
        runs, loads = {}, {}
        for name, (flags, drops) in CUTS.items():
            root = Path(scratch, name)
            dropped = [f"--drop=/{path}" for path in unused if drops]
            command = [gpuship, "slim", "--gpu", "local", "--strict", *flags, *dropped]
            subprocess.run([*command, original, "-o", root], check=True, stdout=subprocess.DEVNULL)
            print(f"{name}: {mebibytes(original)} -> {mebibytes(root)} MiB", flush=True)
            runs[name] = pool.submit(operations, root, "LAZY")
            runs[f"{name}, eager"] = pool.submit(operations, root, "EAGER")
            if not flags:
                loads[name] = pool.submit(modules, gpuship, root)
        first, second = (reference.result() for reference in references)
        steady = {k: v for k, v in first.items() if v == second[k] and not v.startswith("failed")}
        print("deterministic:", dict(Counter(name.split()[0] for name in steady)))
        print("left out:", {k: v[:90] for k, v in first.items() if k not in steady}, flush=True)
        agreed = len(steady) >= 200 and all(
            name in steady for name in first if name.startswith(("transformer", "compiled"))
        )
        for name, run in runs.items():
            differing = [key for key, value in steady.items() if run.result()[key] != value]
            print(
                f"{name}: {len(steady) - len(differing)} of {len(steady)} equal",
                differing[:5],
                flush=True,
            )
            agreed = agreed and not differing
        before = reference_modules.result()
        for name, load in loads.items():
            pairs = list(zip(before, load.result(), strict=True))
            changes = Counter((old[0], old[1], new[1]) for old, new in pairs if old != new)
            print(
                f"{name}: modules by status {dict(Counter(new[1] for _, new in pairs))};", changes
            )
            # Without JIT, a module that cannot load may fail with another code.
            agreed = agreed and all(old == new or (old[1] and new[1]) for old, new in pairs)
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
