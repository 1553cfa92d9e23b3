"""One function for each command. A keyword is the flag of that name, and `**flags` takes the rest,
as in `limit_file="1GiB"` or `catalog=path`."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from typing import Any

from gpuship import reports
from gpuship._run import GpushipError, Names, Path, Paths, raise_unless_done, report, run


def check(
    inputs: Paths = (),
    gpus: Names | None = None,
    *,
    driver: str | None = None,
    rocm: str | None = None,
    policy: Path | None = None,
    expect: str | None = None,
    max_size: str | int | None = None,
    kernels: bool = False,
    deps: bool = False,
    device_only: bool = False,
    strict: bool = False,
    **flags: object,
) -> reports.Check:
    """Does it run on these GPUs, from which driver, and if not, why?"""
    flags |= {"gpus": gpus, "driver": driver, "rocm": rocm, "policy": policy, "expect": expect}
    flags |= {"max_size": max_size, "kernels": kernels, "deps": deps}
    flags |= {"device_only": device_only, "strict": strict}
    return report(reports.Check, "check", inputs, flags)


def _check_one(
    inputs: Paths, gpus: Names | None, flags: dict[str, Any]
) -> reports.Check | GpushipError:
    try:
        return check(inputs, gpus, **flags)
    except GpushipError as error:
        return error


def check_many(
    inputs: Iterable[Paths],
    gpus: Names | None = None,
    *,
    executor: Executor | None = None,
    **flags: object,
) -> list[reports.Check | GpushipError]:
    """One `check` for each input, on the executor or else in turn. The results are in the inputs'
    order, with the error in the place of one that could not be done."""
    if isinstance(inputs, str):
        raise TypeError("check_many takes a list of inputs")
    # An iterator would serve only the first check, and cannot be sent to a worker.
    gpus = gpus if gpus is None or isinstance(gpus, str) else list(gpus)
    flags = {k: list(v) if isinstance(v, Iterator) else v for k, v in flags.items()}
    if executor is None:
        return [_check_one(each, gpus, flags) for each in inputs]
    futures = [executor.submit(_check_one, each, gpus, flags) for each in inputs]
    return [future.result() for future in futures]


def find(
    name: str,
    gpus: Names | None = None,
    *,
    driver: str | None = None,
    prefix: Path | None = None,
    index_url: Names | None = None,
    **flags: object,
) -> reports.Find:
    """Which release of this package runs on these GPUs? `best` is None if none does."""
    flags |= {"gpus": gpus, "driver": driver, "prefix": prefix, "index_url": index_url}
    return report(reports.Find, "find", name, flags)


def doctor(
    environment: Path | None = None,
    gpus: Names | None = None,
    *,
    driver: str | None = None,
    **flags: object,
) -> reports.Doctor:
    """Will this environment run here, and if not, what do I type? `commands` has the lines."""
    flags |= {"gpus": gpus, "driver": driver}
    return report(reports.Doctor, "doctor", environment or (), flags)


def list_code(inputs: Paths, *, kernels: bool = False, **flags: object) -> reports.List:
    """Which GPU code is inside? This is `gpuship list`."""
    return report(reports.List, "list", inputs, flags | {"kernels": kernels})


def diff(old: Path, new: Path, gpus: Names | None = None, **flags: object) -> reports.Diff:
    """What did this release lose, gain or grow?"""
    return report(reports.Diff, "diff", [old, new], flags | {"gpus": gpus})


def size(
    inputs: Paths, gpus: Names | None = None, *, by: str | None = None, **flags: object
) -> reports.Size:
    """Where do the bytes go, and what would each cut save and cost?"""
    return report(reports.Size, "size", inputs, flags | {"gpus": gpus, "by": by})


def slim(
    artifact: Path,
    output: Path | None = None,
    gpus: Names | None = None,
    *,
    compress: str | None = None,
    dry_run: bool = False,
    **flags: object,
) -> reports.Slim:
    """Writes the same artifact, smaller."""
    flags |= {"output": output, "gpus": gpus, "compress": compress, "dry_run": dry_run}
    return report(reports.Slim, "slim", artifact, flags)


def split(
    wheel: Path,
    output: Path | None = None,
    groups: Iterable[Names] = (),
    *,
    mark: str | None = None,
    **flags: object,
) -> reports.Split:
    """Writes one wheel for each group of GPUs. `mark` is `--as`."""
    if isinstance(groups, str):
        groups = [groups]
    lists = [each if isinstance(each, str) else ",".join(each) for each in groups]
    return report(
        reports.Split, "split", wheel, flags | {"output": output, "gpu": lists, "as": mark}
    )


def link(
    inputs: Paths,
    arch: Names | None = None,
    *,
    nvlink: str | None = None,
    emit_guard: Path | None = None,
    **flags: object,
) -> reports.Link:
    """Will the device link succeed for each target?"""
    flags |= {"arch": arch, "nvlink": nvlink, "emit_guard": emit_guard}
    return report(reports.Link, "link", inputs, flags)


def abi(
    library: Paths,
    header: Paths,
    *,
    enums: Names | None = None,
    probe: bool = False,
    assertions: Names | None = None,
    compiler_flags: Names = (),
    **flags: object,
) -> reports.Abi:
    """Does this header agree with this library? `probe` and `assertions` run the library's code."""
    flags |= {"header": header, "enum": enums, "probe": probe, "assert": assertions}
    return report(reports.Abi, "abi", library, flags, compiler_flags)


def plan(
    gpus: Names | None = None,
    *,
    cuda: str | None = None,
    rocm: str | None = None,
    platform: str | None = None,
    libraries: Names | None = None,
    **flags: object,
) -> reports.Plan:
    """Which arch list serves these GPUs? `values` has it for each build system."""
    flags |= {"gpus": gpus, "cuda": cuda, "rocm": rocm, "platform": platform, "with": libraries}
    return report(reports.Plan, "plan", (), flags)


def plan_header(
    gpus: Names | None = None, *, libraries: Names | None = None, **flags: object
) -> str:
    """The text of `plan --format header`. It takes what `plan` takes."""
    done = run("plan", (), flags | {"gpus": gpus, "with": libraries, "format": "header"})
    raise_unless_done(done)
    return done.stdout


def matrix(
    gpus: Names | None = None,
    *,
    cuda: Names | None = None,
    rocm: Names | None = None,
    platform: Names | None = None,
    python: Names | None = None,
    libraries: Names | None = None,
    **flags: object,
) -> reports.Matrix:
    """The cells of `plan --format github-matrix`. `diagnostics` explains what was dropped."""
    flags |= {"gpus": gpus, "cuda": cuda, "rocm": rocm, "platform": platform, "python": python}
    flags |= {"with": libraries, "format": "github-matrix"}
    return report(reports.Matrix, "plan", (), flags)


def toolkit(
    version: str | None = None,
    output: Path | None = None,
    *,
    platform: str | None = None,
    components: Names | None = None,
    libraries: Names | None = None,
    files: Paths | None = None,
    mirror: Path | None = None,
    dry_run: bool = False,
    **flags: object,
) -> reports.Toolkit:
    """Assembles a minimal CUDA toolkit. `files` is `--from`."""
    flags |= {"output": output, "platform": platform, "components": components, "from": files}
    flags |= {"with": libraries, "mirror": mirror, "dry_run": dry_run}
    return report(reports.Toolkit, "toolkit", version or (), flags)


def triage(
    logs: Paths,
    *,
    base: Paths | None = None,
    passed: Paths | None = None,
    attempts: bool = False,
    **flags: object,
) -> reports.Triage:
    """What really broke this build, and whose problem is it?"""
    return report(
        reports.Triage,
        "triage",
        logs,
        flags | {"base": base, "passed": passed, "attempts": attempts},
    )


def init(inputs: Paths, gpus: Names | None = None, **flags: object) -> reports.Check:
    """Writes a first policy, and returns the check under it."""
    return report(reports.Check, "init", inputs, flags | {"gpus": gpus})


def gpus(names: Names = (), **flags: object) -> reports.Gpus:
    """The GPUs that gpuship knows."""
    return report(reports.Gpus, "gpus", names, flags)


def explain(code: str | None = None) -> reports.Explain:
    """What a finding, or an error's number or message, means."""
    return report(reports.Explain, "explain", code or (), {})
