"""Runs gpuship as a user would, and holds its JSON against the published schema."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import jsonschema
import pytest
import seeds

ROOT = Path(__file__).resolve().parents[2]
NATIVE = str(ROOT / "build/gpuship")
GPUSHIP = os.environ.get("GPUSHIP", NATIVE)
EMULATED = Path(GPUSHIP).parent == ROOT / "tests/support/qemu"
UNDER_WINE = Path(GPUSHIP).parent == ROOT / "tests/support/wine"
WINE_DRIVE = ROOT / "build-windows/wine/drive_c"
SAMPLE = next((ROOT / "examples/sample").glob("*.whl"))
SCHEMA = json.loads((ROOT / "docs/schema.json").read_text())
# Manifests and build logs that are others' work, and so not in this repository.
OTHERS_DATA = Path(os.environ.get("GPUSHIP_TEST_DATA", ROOT.parent / "shared/data"))
needs_others_data = pytest.mark.skipif(not OTHERS_DATA.is_dir(), reason="set GPUSHIP_TEST_DATA")
# A sanitizer must not exit with a code that means a verdict.
ENVIRONMENT = os.environ | {f"{name}_OPTIONS": "exitcode=99" for name in ("ASAN", "UBSAN", "TSAN")}
# Whatever is asked of a host that no test has started goes to a port where nothing listens.
ENVIRONMENT |= dict.fromkeys(("http_proxy", "https_proxy"), "http://127.0.0.1:1")
ENVIRONMENT |= {"no_proxy": "127.0.0.1,127.0.0.2,localhost"}


def not_emulated(reason):
    return pytest.mark.skipif(EMULATED, reason=f"under qemu, {reason}")


def not_under_wine(reason):
    return pytest.mark.skipif(UNDER_WINE, reason=f"under Wine, {reason}")


def skip_under_wine(reason, condition=True):
    if UNDER_WINE and condition:
        pytest.skip(f"under Wine, {reason}")


NO_LINKS = "a symbolic link looks like the file that it leads to"
NO_MODES = "files have no modes, owners or extended attributes"
NO_ABI = "abi refuses to run"
ODD_NAME = "no file can have such a name"
POWERSHELL = "this is written for PowerShell, to which tests/windows gives it"
needs_links, needs_modes = not_under_wine(NO_LINKS), not_under_wine(NO_MODES)
needs_posix_shell = not_under_wine(POWERSHELL)
needs_ld_so = not_under_wine("this machine has no ld.so and no LD_LIBRARY_PATH")


def run(*arguments, env=None, program=GPUSHIP, **options):
    if seeds.FOLDER:
        seeds.keep_inputs(arguments, options)
    done = subprocess.run(
        [program, *map(str, arguments)],
        capture_output=True,
        text=True,
        check=False,
        timeout=300,
        env=ENVIRONMENT | (env or {}),
        **options,
    )
    assert done.returncode in (0, 1, 2), done.stderr
    return done


def is_same_everywhere(command, arguments, options):
    """It changes nothing, asks no server and no machine, and has no path of Windows."""
    reads = ("check", "diff", "explain", "gpus", "link", "list", "plan", "size", "triage")
    differs = any(
        re.match(r"--(extract|save|output)|-o$|.*://|.*\\", str(each)) for each in arguments
    )
    return command in reads and not differs and not options.get("env") and "stdin" not in options


def as_on_linux(value, key=""):
    """Without Wine's drive for /, and with slashes in the paths of commands."""
    if isinstance(value, dict):
        return {key: as_on_linux(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return [as_on_linux(each, key) for each in value]
    if not UNDER_WINE or not isinstance(value, str):
        return value
    if key in ("command", "commands"):
        value = value.replace("\\", "/")
    return value.replace("Z:/", "/")


def run_json(command, *arguments, validate=True, **options):
    done = run(command, "--json", *arguments, **options)
    assert done.stdout, done.stderr
    document = json.loads(done.stdout)
    if UNDER_WINE and is_same_everywhere(command, arguments, options):
        on_linux = run(command, "--json", *arguments, program=NATIVE, **options)
        assert as_on_linux(document) == json.loads(on_linux.stdout), (done.stdout, on_linux.stdout)
        assert done.returncode == on_linux.returncode
    if validate:
        jsonschema.Draft202012Validator(
            {"$defs": SCHEMA["$defs"], "$ref": f"#/$defs/{command}"}
        ).validate(document)
    return done.returncode, document


class Checked:
    def __init__(self, path, gpus, *arguments, **options):
        named = ["--gpu", gpus] if gpus else []
        self.take(*run_json("check", path, *named, *arguments, **options))

    def take(self, exit_code, document):
        self.exit_code = exit_code
        self.document = document
        self.results = document["results"]
        self.findings = document["findings"]
        self.result = self.results[0]
        self.verdict = self.result["verdict"]
        self.verdicts = [result["verdict"] for result in self.results]
        self.errors = [f for f in self.findings if f["severity"] == "error"]
        self.codes = [f["code"] for f in self.findings if f["severity"] != "note"]

    def only(self, code):
        [finding] = [f for f in self.findings if f["code"] == code]
        return finding


class Doctored(Checked):
    """On an H100, and without this machine's environment and library path."""

    def __init__(self, *arguments, gpus="h100", env=None, **options):
        own = {"LD_LIBRARY_PATH": "", "VIRTUAL_ENV": "", "CONDA_PREFIX": "", "PYTHONPATH": ""} | (
            env or {}
        )
        self.take(*run_json("doctor", *arguments, "--gpu", gpus, env=own, **options))
        self.commands = as_on_linux(self.document["commands"], "commands")
        self.packages = {each["name"]: each for each in self.result["packages"]}


def families(finding):
    return {family["name"]: family["kernels"] for family in finding["families"]}


def files(path, *arguments, validate=True):
    exit_code, document = run_json("list", path, *arguments, validate=validate)
    assert exit_code == 0, document["findings"]
    return document["files"]


def images(path, *arguments):
    return [i for f in files(path, *arguments) for m in f["modules"] for i in m["images"]]


def targets(path, *arguments):
    return Counter(image["target"] for image in images(path, *arguments))
