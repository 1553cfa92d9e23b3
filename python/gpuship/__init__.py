"""Tells you which GPUs your package runs on, with no GPU at hand.

Each function runs the command of its name and returns its JSON as the dataclasses of
`gpuship.reports`. Findings raise nothing: look at `exit_code`, `ok` and `findings`. A job that
could not be done, or only in part, raises `GpushipError`.
"""

from gpuship._commands import (
    abi,
    check,
    check_many,
    diff,
    doctor,
    explain,
    find,
    gpus,
    init,
    link,
    list_code,
    matrix,
    plan,
    plan_header,
    size,
    slim,
    split,
    toolkit,
    triage,
)
from gpuship._run import GpushipError, executable

__all__ = [
    "GpushipError",
    "abi",
    "check",
    "check_many",
    "diff",
    "doctor",
    "executable",
    "explain",
    "find",
    "gpus",
    "init",
    "link",
    "list_code",
    "matrix",
    "plan",
    "plan_header",
    "size",
    "slim",
    "split",
    "toolkit",
    "triage",
]
