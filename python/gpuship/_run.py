"""Finds the program and runs it."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from importlib import metadata
from typing import Any, TypeVar

from gpuship._convert import convert

T = TypeVar("T")
Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]
Names = str | Iterable[str]


class GpushipError(Exception):
    """The job could not be done, or only in part. `report` has that part, if there is one."""

    def __init__(self, message: str, report: Any = None) -> None:
        super().__init__(message)
        self.report = report

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GpushipError) and (self.args, self.report) == (
            other.args,
            other.report,
        )

    __hash__ = Exception.__hash__


def executable() -> str:
    """The program: $GPUSHIP, or the one that was installed with this package, or that on PATH."""
    if named := os.environ.get("GPUSHIP"):
        return named
    try:
        installed = metadata.files("gpuship") or []
    except metadata.PackageNotFoundError:
        installed = []
    for file in installed:
        is_program = file.parts[-2:] in (("bin", "gpuship"), ("Scripts", "gpuship.exe"))
        if is_program and os.path.isfile(str(file.locate())):
            return os.path.normpath(str(file.locate()))
    if found := shutil.which("gpuship"):
        return found
    raise GpushipError("the gpuship program is not installed; set GPUSHIP to its path")


def _words(value: object) -> list[str]:
    if isinstance(value, str | os.PathLike):
        return [os.fsdecode(value)]
    if isinstance(value, Iterable):
        return [word for each in value for word in _words(each)]
    return [str(value)]


def run(
    command: str, inputs: Paths, flags: Mapping[str, object], last: Names = ()
) -> subprocess.CompletedProcess[str]:
    """None and False leave a flag out, and a list repeats it."""
    arguments = [executable(), command]
    for name, value in flags.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            arguments.append(flag)
        elif value is not None and value is not False:
            # After "=" a value may start with a dash, but cannot be empty.
            # No GPUs at all would be a survey, which cannot fail.
            for word in _words(value) or [""] * (name == "gpus"):
                arguments += [f"{flag}={word}"] if word else [flag, ""]
    arguments += ["./" + word if word.startswith("-") else word for word in _words(inputs)]
    if _words(last):
        arguments += ["--", *_words(last)]
    try:
        return subprocess.run(
            arguments,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise GpushipError(f"cannot run {arguments[0]}: {error.strerror}") from error


def raise_unless_done(done: subprocess.CompletedProcess[str], partial: Any = None) -> None:
    if done.returncode not in (0, 1):
        lines = [line.removeprefix("gpuship: ") for line in done.stderr.splitlines()]
        raise GpushipError("\n".join(lines) or f"gpuship ended with {done.returncode}", partial)


def report(
    kind: type[T], command: str, inputs: Paths, flags: Mapping[str, object], last: Names = ()
) -> T:
    done = run(command, inputs, {**flags, "json": True}, last)
    result = None
    if done.stdout and done.returncode in (0, 1, 2):
        extra = {"exit_code": done.returncode, "diagnostics": done.stderr}
        result = convert(kind, json.loads(done.stdout) | extra)
    raise_unless_done(done, result)
    if result is None:
        raise GpushipError(f"gpuship {command} printed nothing")
    return result
