"""Runs PyTorch operations on fixed inputs, and prints a hash of each result as JSON."""

import ctypes
import hashlib
import itertools
import json
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

DEVICE = sys.argv[1] if len(sys.argv) > 1 else "cuda"
FLOATS = [torch.float32, torch.float16, torch.bfloat16]
Operations = Iterator[tuple[str, Callable[[], Any]]]


def data(*shape: int, dtype: Any = torch.float32) -> Any:
    return torch.randn(shape, dtype=torch.complex64 if dtype.is_complex else None).to(DEVICE, dtype)


def with_gradients(function: Callable[..., Any], *inputs: Any) -> Any:
    result = function(*(tensor.requires_grad_() for tensor in inputs))
    return result, *torch.autograd.grad(result.float().square().sum(), inputs)


def cublas() -> Operations:
    def product(kind: str, m: int, k: int, n: int, dtype: Any) -> Any:
        left, right = data(m, k, dtype=dtype), data(k, n, dtype=dtype)
        if kind == "batched":
            return left.expand(3, m, k).contiguous() @ right.expand(3, k, n).contiguous()
        return left @ right if kind == "plain" else torch.addmm(data(n, dtype=dtype), left, right)

    shapes = [(1, 257, 63), (64, 64, 64), (333, 127, 1025), (2048, 1024, 512)]
    for case in itertools.product(
        ["plain", "batched", "bias"], shapes, [*FLOATS, torch.float64, torch.complex64]
    ):
        yield f"cublas {case}", partial(product, case[0], *case[1], case[2])

    def eight_bits(integer: bool) -> Any:
        left, right = data(256, 512), data(128, 512)
        if integer:
            return torch._int_mm((left * 9).char(), (right * 9).char().t())
        one, small = torch.ones((), device=DEVICE), torch.float8_e4m3fn
        return torch._scaled_mm(left.to(small), right.to(small).t(), one, one, out_dtype=torch.half)

    yield "cublas int8", partial(eight_bits, True)
    yield "cublas fp8", partial(eight_bits, False)


def cudnn() -> Operations:
    def convolution(rank: int, size: int, stride: int, groups: int, dtype: Any) -> Any:
        function = partial(getattr(functional, f"conv{rank}d"), stride=stride, groups=groups)
        image = data(4, 32, *[18] * rank, dtype=dtype)
        return with_gradients(function, image, data(64, 32 // groups, *[size] * rank, dtype=dtype))

    for rank, shape, dtype in itertools.product(
        [1, 2, 3], [(1, 1, 1), (3, 1, 1), (3, 2, 4), (5, 1, 1)], FLOATS
    ):
        yield f"cudnn conv {rank} {shape} {dtype}", partial(convolution, rank, *shape, dtype)

    def layer(name: str, dtype: Any) -> Any:
        if name == "BatchNorm2d":
            return torch.nn.BatchNorm2d(8).to(DEVICE)(data(4, 8, 9, 9, dtype=dtype))
        network = getattr(torch.nn, name)(32, 64, 2).to(DEVICE, dtype)
        return with_gradients(lambda x: network(x)[0], data(7, 4, 32, dtype=dtype))

    for name, dtype in itertools.product(["LSTM", "GRU", "RNN", "BatchNorm2d"], FLOATS[:2]):
        yield f"cudnn {name} {dtype}", partial(layer, name, dtype)


def cufft() -> Operations:
    def transform(name: str, size: int, dtype: Any) -> Any:
        return getattr(torch.fft, name)(data(6, size, dtype=dtype))

    for case in itertools.product(
        ["fft", "rfft", "irfft", "fft2"], [64, 100, 127, 4096, 30030], [torch.float, torch.double]
    ):
        yield f"cufft {case}", partial(transform, *case)


def cusolver() -> Operations:
    def decompose(name: str, size: int, dtype: Any) -> Any:
        matrix = data(size, size, dtype=dtype)
        positive = matrix @ matrix.mH + size * torch.eye(size, device=DEVICE)
        return getattr(torch.linalg, name)(positive)

    names = ["cholesky", "qr", "svd", "eigh", "inv", "lu_factor", "slogdet"]
    for case in itertools.product(names, [24, 200], [torch.float, torch.double, torch.complex64]):
        yield f"cusolver {case}", partial(decompose, *case)


def curand() -> Operations:
    """PyTorch has cuRAND's device code built in and never calls the library, so we do."""

    def generate(generator_type: int, function: str) -> Any:
        library, generator = ctypes.CDLL("libcurand.so.10"), ctypes.c_void_p()
        result = torch.zeros(4096, device=DEVICE)
        shape = [] if function == "Uniform" else [ctypes.c_float(0), ctypes.c_float(1)]
        place = [ctypes.c_void_p(result.data_ptr()), ctypes.c_size_t(len(result))]
        status = library.curandCreateGenerator(ctypes.byref(generator), generator_type)
        if status or getattr(library, f"curandGenerate{function}")(generator, *place, *shape):
            raise RuntimeError("cuRAND failed")
        return result

    for case in itertools.product([101, 121, 141, 161, 201], ["Uniform", "Normal", "LogNormal"]):
        yield f"curand {case}", partial(generate, *case)


def attention() -> Operations:
    def attend(backend: Any, width: int, causal: bool, dtype: Any) -> Any:
        with sdpa_kernel(backend):
            query, key, value = (data(2, 4, 256, width, dtype=dtype) for _ in range(3))
            return functional.scaled_dot_product_attention(query, key, value, is_causal=causal)

    backends = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]
    for case in itertools.product(
        [*backends, SDPBackend.CUDNN_ATTENTION], [64, 128], [False, True], FLOATS[1:]
    ):
        yield f"attention {case}", partial(attend, *case)


def own_kernels() -> Operations:
    def apply(name: str, dtype: Any) -> Any:
        result = getattr(torch, name)(data(300, 700, dtype=dtype), dim=1)
        # Among equal values, which one's index median gives varies from run to run.
        return result.values if name == "median" else result

    for case in itertools.product(["sort", "sum", "softmax", "logsumexp", "var", "median"], FLOATS):
        yield f"torch {case}", partial(apply, *case)


def models() -> Operations:
    def training_step(dtype: Any) -> Any:
        layer = torch.nn.TransformerEncoderLayer(256, 4, 512, batch_first=True)
        model = torch.nn.TransformerEncoder(layer, 2).to(DEVICE, dtype)
        optimiser = torch.optim.AdamW(model.parameters(), fused=True)
        # The other backends add up their gradients in any order.
        with sdpa_kernel(SDPBackend.MATH):
            loss = model(data(8, 128, 256, dtype=dtype)).float().sin().mean()
        loss.backward()
        optimiser.step()
        return loss, *model.parameters()

    def compiled(dtype: Any) -> Any:
        function = torch.compile(lambda x, w: functional.gelu(x @ w).sin() * x, fullgraph=True)
        return with_gradients(function, data(512, 512, dtype=dtype), data(512, 512, dtype=dtype))

    for dtype in (torch.float32, torch.bfloat16):
        yield f"transformer {dtype}", partial(training_step, dtype)
        yield f"compiled {dtype}", partial(compiled, dtype)


def digest(operation: Callable[[], Any]) -> str:
    torch.manual_seed(1)
    try:
        result = operation()
        tensors = result if isinstance(result, tuple) else (result,)
        parts = [t.detach().cpu().resolve_conj().flatten().contiguous() for t in tensors]
    except (RuntimeError, OSError) as error:
        return f"failed: {str(error)[:80]}"
    return hashlib.sha256(
        b"".join(t.view(torch.uint8).numpy().tobytes() for t in parts)
    ).hexdigest()


def main() -> None:
    torch.backends.cudnn.deterministic = True
    groups = [cublas, cudnn, cufft, cusolver, curand, attention, own_kernels, models]
    digests = {name: digest(operation) for group in groups for name, operation in group()}
    loaded = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    json.dump({"digests": digests, "loaded": sorted(loaded)}, sys.stdout)


if __name__ == "__main__":
    main()
