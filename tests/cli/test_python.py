"""The Python API, against the real program."""

import dataclasses
import subprocess
import sys

import gpuship
import pytest
from chips import DRIFTED, header, wood
from mirrors import Mirror
from program import GPUSHIP, NO_ABI, ROOT, SAMPLE, as_on_linux, not_under_wine, run_json
from toolchain import unit


@pytest.fixture(autouse=True)
def program(monkeypatch, tmp_path):
    monkeypatch.setenv("GPUSHIP", GPUSHIP)
    monkeypatch.chdir(tmp_path)


def test_the_dataclasses_are_those_of_the_schema():
    made = subprocess.check_output([sys.executable, ROOT / "scripts/make_reports.py"], text=True)
    assert made == (ROOT / "python/gpuship/reports.py").read_text()


def keys_of(value):
    if isinstance(value, list):
        return {key for each in value for key in keys_of(each)}
    if not isinstance(value, dict):
        return set()
    filled = {key.removesuffix("_"): each for key, each in value.items() if each is not None}
    return set(filled) | {
        f"{key}.{inner}" for key, each in filled.items() for inner in keys_of(each)
    }


@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        (lambda: gpuship.check(SAMPLE, ["t4", "h100"]), ["check", SAMPLE, "-g", "t4,h100"]),
        (lambda: gpuship.list_code([SAMPLE], kernels=True), ["list", SAMPLE, "--kernels"]),
        (lambda: gpuship.diff(SAMPLE, SAMPLE), ["diff", SAMPLE, SAMPLE]),
        (lambda: gpuship.size(SAMPLE, by="kernel"), ["size", SAMPLE, "--by=kernel"]),
        (
            lambda: gpuship.slim(SAMPLE, gpus="t4", dry_run=True),
            ["slim", SAMPLE, "-g", "t4", "--dry-run"],
        ),
        (
            lambda: gpuship.plan("thor", cuda="13.0", libraries=["nvshmem"]),
            ["plan", "-g", "thor", "--cuda=13.0", "--with=nvshmem"],
        ),
        (gpuship.gpus, ["gpus"]),
        (lambda: gpuship.explain("no-code"), ["explain", "no-code"]),
    ],
)
def test_a_report_has_all_that_the_json_has(call, arguments):
    exit_code, document = run_json(*arguments)
    report = call()
    assert report.exit_code == exit_code
    assert keys_of(dataclasses.asdict(report)) == keys_of(document) | {"exit_code", "diagnostics"}


def test_findings_are_returned_and_a_job_left_undone_is_raised(tmp_path):
    report = gpuship.check(SAMPLE, ["RTX 4090", "h100"], driver="580")
    assert ([r.verdict for r in report.results], report.ok) == (["native", "partial"], False)
    assert report.findings[0].families[0].name == "leaky_relu"
    with pytest.raises(gpuship.GpushipError, match='unknown GPU "h1000"') as raised:
        gpuship.check(SAMPLE, "h1000")
    assert raised.value.report is None
    with pytest.raises(gpuship.GpushipError, match="absent") as raised:
        gpuship.check([SAMPLE, tmp_path / "absent"], "t4")
    assert raised.value.report.results[0].verdict == "native"


def test_values_stay_values(tmp_path):
    (tmp_path / "--all").write_bytes(SAMPLE.read_bytes())
    assert gpuship.check("--all", "t4").ok
    for gpus in ("", []):
        with pytest.raises(gpuship.GpushipError):
            gpuship.check(SAMPLE, gpus)


@not_under_wine(NO_ABI)
def test_abi():
    drift = gpuship.abi(wood("-g"), header(DRIFTED), enums="Chip", compiler_flags=["-DA", "-DB"])
    assert drift.enums[0].enumerators[4].library_name == "Willow"


def test_the_other_commands(tmp_path):
    assert gpuship.link(unit("k", "sm_90", "-rdc=true"), "90").results[0].verdict == "links"
    [cell] = gpuship.matrix(
        "h100", cuda=["12.9", "13.4"], platform="win-arm64", python="3.12"
    ).include
    assert (cell.cuda, cell.arch_list) == ("13.4", "9.0+PTX")
    assert "GPUSHIP_WITH_NCCL 1" in gpuship.plan_header("h100", cuda="13.0", libraries="nccl")
    Mirror(tmp_path).add("13.0.2", "cuda_nvcc", "linux-x86_64", {"bin/ptxas": b""})
    made = gpuship.toolkit("13.0", "out", platform="linux-64", mirror=tmp_path, cache="cache")
    assert (made.outcome, as_on_linux(made.variables["CUDA_HOME"], "command")) == (
        "assembled",
        str(tmp_path / "out"),
    )
    (tmp_path / "log").write_text("a.c:1:1: error: bad\n")
    [log] = gpuship.triage("log").logs
    assert (log.class_, log.cause.line) == ("change", 1)
    assert gpuship.init(SAMPLE, "t4").ok and (tmp_path / "gpuship.toml").exists()


def test_split_takes_a_group_for_each_wheel(tmp_path):
    report = gpuship.split(SAMPLE, tmp_path, ["t4", ["a100", "h100"]], mark="name")
    assert [wheel.name for wheel in report.wheels] == ["sample-sm75", "sample-sm80-sm90"]
