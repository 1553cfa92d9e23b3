"""Puts slimmed libraries through patchelf, strip and auditwheel in every order, and runs them.

The small ones are our own. The large ones are those of PyTorch and NVIDIA that slim rewrites.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from arguments import gpuship_and_torch
from slim_libraries import build, launch, local_capability
from slim_pytorch import FURTHER, PACKAGES, operations


def output_of(*command: str | Path, library_path: str = "") -> str:
    env = os.environ | {"LD_LIBRARY_PATH": library_path}
    return subprocess.check_output(command, env=env, text=True)


def patchelf(path: Path) -> None:
    output_of("patchelf", "--set-soname", f"renamed-{path.name}", path)
    output_of("patchelf", "--add-rpath", "$ORIGIN/" + "r" * 300, path)


def strip(path: Path) -> None:
    output_of("strip", path)


def auditwheel(path: Path) -> None:
    """Has the library grafted into a wheel that links it, and takes the grafted copy back."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "empty.c").touch()
        output_of("cc", "-shared", folder / "empty.c", "-o", folder / "user.so")
        output_of("patchelf", "--add-needed", path.name, folder / "user.so")
        tag = f"py3-none-linux_{os.uname().machine}"
        wheel = folder / f"p-1-{tag}.whl"
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.write(folder / "user.so", "p/user.so")
            archive.writestr("p-1.dist-info/METADATA", "Name: p\nVersion: 1\n")
            archive.writestr("p-1.dist-info/WHEEL", f"Root-Is-Purelib: false\nTag: {tag}\n")
            archive.writestr("p-1.dist-info/RECORD", "p/user.so,,\n")
        needed = output_of("patchelf", "--print-needed", path).split()
        flags = [f"--exclude={name}" for name in needed if not name.startswith(("libc.", "ld-"))]
        repair = [sys.executable, "-m", "auditwheel", "repair", "-z0", "-w", f"{folder}/out"]
        env = os.environ | {"LD_LIBRARY_PATH": str(path.parent)}
        done = subprocess.run([*repair, *flags, wheel], env=env, capture_output=True, check=False)
        if done.returncode:
            raise RuntimeError(f"{path}: {done.stderr.decode()}")
        with zipfile.ZipFile(next((folder / "out").iterdir())) as archive:
            [grafted] = [name for name in archive.namelist() if name.startswith("p.libs/lib")]
            path.write_bytes(archive.read(grafted))


TOOLS = {tool.__name__: tool for tool in (patchelf, strip, auditwheel)}
ORDERS = list(itertools.permutations(TOOLS))


def put_through(path: Path, order: tuple[str, ...]) -> None:
    for name in order:
        TOOLS[name](path)


def slim(gpuship: str, path: Path, output: Path) -> list[Path]:
    """Returns the libraries that lost code, as they lie under `output`."""
    report = json.loads(
        output_of(gpuship, "slim", "--json", "--gpu=local", *FURTHER, path, "-o", output)
    )
    shrank = [file for file in report["files"] if file["images_removed"] > 0]
    names = [Path(file["path"]).relative_to(path) for file in shrank]
    return [output / name for name in names if ".so" in name.name]


def small_libraries_run(gpuship: str, scratch: Path, pool: ThreadPoolExecutor) -> bool:
    def runs(name: str) -> list[bool]:
        library = build(scratch / name, name, local_capability(gpuship))[0]
        results = []
        for index, order in enumerate(ORDERS):
            output = library.parent / str(index) / library.name
            slim(gpuship, library, output)
            put_through(output, order)
            results.append(launch(output) == "0")
        return results

    results = list(itertools.chain(*pool.map(runs, ("plain", "ptx", "debug", "rdc"))))
    print(f"small libraries: {sum(results)} of {len(results)} ran", flush=True)
    return all(results)


def pytorch_runs(gpuship: str, original: Path, scratch: Path, pool: ThreadPoolExecutor) -> bool:
    def results_after(order: tuple[str, ...]) -> tuple[int, dict[str, str]]:
        root = scratch / "-".join(order)
        paths = [path for name in PACKAGES for path in slim(gpuship, original / name, root / name)]
        list(pool.map(put_through, paths, itertools.repeat(order)))
        # auditwheel has replaced the run paths.
        folders = sorted({str(path.parent) for path in root.rglob("lib*.so*")})
        results = operations(root, "LAZY", ":".join(folders))
        shutil.rmtree(root)
        return len(paths), results

    references = [pool.submit(operations, original, "LAZY") for _ in range(2)]
    with ThreadPoolExecutor(len(ORDERS)) as orders:
        runs = [orders.submit(results_after, order) for order in ORDERS]
    first, second = (reference.result() for reference in references)
    steady = {k: v for k, v in first.items() if v == second[k] and not v.startswith("failed")}
    agreed = bool(steady)
    for order, run in zip(ORDERS, runs, strict=True):
        count, results = run.result()
        equal = sum(results[key] == value for key, value in steady.items())
        print(f"{', '.join(order)}: {count} libraries, {equal} of {len(steady)} operations equal")
        agreed = agreed and count > 0 and equal == len(steady)
    return agreed


def main() -> int:
    gpuship, torch = gpuship_and_torch(__doc__)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        small = small_libraries_run(gpuship, Path(scratch), pool)
        large = pytorch_runs(gpuship, torch.parent, Path(scratch), pool)
    return 0 if small and large else 1


if __name__ == "__main__":
    sys.exit(main())
