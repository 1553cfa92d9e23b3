"""Slims all installed packages for this machine's GPU, and compares JAX's and CuPy's results."""

import hashlib
import importlib
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from arguments import gpuship_and_torch

# Each library that a framework must have loaded from the slimmed folder.
LIBRARIES = {
    "jax": ("xla_cuda_plugin", "libcublas", "libcudnn", "libcufft", "libcusolver"),
    "cupy": ("cupy/_core", "libcublas", "libcufft", "libcusolver", "libcurand", "libnvrtc"),
}


def results_of(framework: str) -> dict[str, Any]:
    host = importlib.import_module("numpy")
    arrays = importlib.import_module("jax.numpy" if framework == "jax" else "cupy")
    results: dict[str, Any] = {}
    for kind in ("float32", "complex64"):
        x = arrays.asarray(host.random.default_rng(1).normal(size=(300, 300)).astype(kind))
        positive = x @ x.conj().T + 300 * arrays.eye(300, dtype=kind)
        results |= {
            f"product {kind}": positive,
            f"fft {kind}": arrays.fft.fft2(x),
            f"cholesky {kind}": arrays.linalg.cholesky(positive),
            f"solve {kind}": arrays.linalg.solve(positive, x),
            f"svd {kind}": arrays.linalg.svd(x)[1],
            f"sort {kind}": arrays.sort(x.real.ravel()),
            f"scan {kind}": arrays.cumsum(arrays.tanh(x), axis=1),
        }
    if framework == "cupy":
        results["random"] = arrays.random.RandomState(1).normal(size=4096)
        sparse = importlib.import_module("cupyx.scipy.sparse")
        results["sparse"] = sparse.csr_matrix(arrays.triu(x.real)).T.tocsr().toarray()
        return {name: value.get() for name, value in results.items()}
    jax = importlib.import_module("jax")
    if jax.default_backend() != "gpu":
        raise RuntimeError("JAX has found no GPU")
    image, weights = x.real.reshape(4, 25, 30, 30), x.real[:8, :225].reshape(8, 25, 3, 3)
    results["convolution"] = jax.lax.conv(image, weights, (1, 1), "SAME")
    results["gradient"] = jax.jit(jax.grad(lambda w: arrays.tanh(w @ w).sum()))(x.real)
    return {name: host.asarray(value) for name, value in results.items()}


def digests(framework: str, root: Path) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as cache:
        settings = {
            "PYTHONPATH": str(root),
            # CuPy would take a toolkit of the system first.
            "LD_LIBRARY_PATH": ":".join(map(str, root.glob("nvidia/*/lib"))),
            "CUPY_CACHE_DIR": cache,
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "XLA_FLAGS": "--xla_gpu_autotune_level=0",
        }
        command = [sys.executable, "-S", __file__, framework]
        result = json.loads(subprocess.check_output(command, env=os.environ | settings))
    for name in LIBRARIES[framework]:
        paths = [path for path in result["loaded"] if f"/{name}" in path]
        if not paths or not all(path.startswith(str(root)) for path in paths):
            raise RuntimeError(f"{name} did not come from {root}: {paths}")
    return dict(result["digests"])


def compare() -> int:
    gpuship, torch = gpuship_and_torch(__doc__)
    agreed = True
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        root = Path(scratch, "packages")
        flags = ["--gpu", "local", "--host-picked", "--strip-host"]
        subprocess.run([gpuship, "slim", torch.parent, "-o", root, *flags], check=True)
        runs = {
            framework: [pool.submit(digests, framework, each) for each in (torch.parent, root)]
            for framework in LIBRARIES
        }
        for framework, (before, after) in runs.items():
            differing = [key for key, was in before.result().items() if after.result()[key] != was]
            print(f"{framework}: {len(differing)} of {len(before.result())} differ", differing)
            agreed = agreed and not differing
    return 0 if agreed else 1


def report(framework: str) -> None:
    results = results_of(framework)
    hashes = {name: hashlib.sha256(each.tobytes()).hexdigest() for name, each in results.items()}
    loaded = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    json.dump({"digests": hashes, "loaded": sorted(loaded)}, sys.stdout)


if __name__ == "__main__":
    if sys.argv[-1] in LIBRARIES:
        report(sys.argv[-1])
    else:
        sys.exit(compare())
