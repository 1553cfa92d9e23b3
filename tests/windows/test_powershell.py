"""What gpuship prints for a shell, given to PowerShell itself."""

import json
import os
import subprocess
import tempfile

import pytest
from mirrors import Mirror
from program import ROOT, SAMPLE, Doctored, run, run_json
from windows import extension, install, on_drive, virtual_environment

AWKWARD = ["a b", "it's", "it\u2019s $(exit 3) `n; #", "@x & (y) {z}, %PATH%"]


def powershell(script, printed):
    """It reads the lines as the manual says."""
    program = ROOT / "build-windows/powershell/bin/pwsh"
    start = "$lines = [Console]::In.ReadToEnd()\n"
    env = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "LANG": "C.UTF-8", "PATH": os.defpath}
    env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    # It writes a cache into its home at each start, which two at once must not share.
    with tempfile.TemporaryDirectory() as home:
        return subprocess.run(
            [program, "-NoProfile", "-NonInteractive", "-Command", start + script],
            input=printed,
            env=env | {"HOME": home},
            capture_output=True,
            text=True,
            check=False,
        )


def value_of(name, *arguments):
    printed = run(*arguments, "--format", "env").stdout
    return powershell(f"Invoke-Expression $lines; $env:{name}", printed)


def test_plan_sets_variables_and_stops_the_script_if_it_fails():
    plan = ["plan", "--cuda", "13.0", "--gpu"]
    assert value_of("TORCH_CUDA_ARCH_LIST", *plan, "a100,h100").stdout == "8.0;9.0+PTX\n"
    failed = value_of("PATH", *plan, "v100")
    assert (failed.returncode, failed.stdout) == (1, "")


@pytest.mark.parametrize("gpus", ["a100,b200", "8.0,10.0"])
def test_a_list_of_gpus_reaches_the_program_as_one_word(gpus):
    options = run_json("size", SAMPLE, "--gpu", gpus)[1]["options"]
    [command] = [each["command"] for each in options if each["action"].startswith("slim")]
    done = powershell("Invoke-Expression $lines", command.replace("gpuship", "printf '%s\\n'", 1))
    assert done.stdout.splitlines()[-2:] == ["--gpu", gpus.replace("8.0,10.0", "sm_80,sm_100")]


@pytest.mark.parametrize("name", AWKWARD)
def test_a_toolkits_folder_stays_text(name, tmp_path):
    mirror = Mirror(tmp_path / "mirror")
    mirror.add("13.4.1", "cuda_cudart", "windows-x86_64", {"bin/cudart64_13.dll": b""})
    flags = ["13.4.1", "--components=cudart", "--mirror", mirror.folder, "--cache", tmp_path / "c"]
    done = value_of("CUDA_PATH", "toolkit", *flags, "-o", tmp_path / name)
    assert done.stdout == on_drive(tmp_path / name) + "\n"


@pytest.mark.parametrize("name", AWKWARD)
def test_a_command_of_doctor_has_the_words_that_were_meant(name, tmp_path):
    venv = virtual_environment(tmp_path / name)
    install(
        venv,
        "ops",
        {"ops/__init__.py": "from . import _C", "ops/_C.pyd": extension("cufft64_11.dll")},
    )
    [command] = Doctored(on_drive(venv)).document["commands"]
    parse = """$statements = [ScriptBlock]::Create($lines).Ast.EndBlock.Statements
        $statements.PipelineElements.CommandElements |
        ForEach-Object { if ($_.ParameterName) { "$_" } else { $_.Value } } | ConvertTo-Json"""
    assert json.loads(powershell(parse, command).stdout) == [
        on_drive(venv / "Scripts/python.exe"),
        *["-m", "pip", "install", "nvidia-cufft-cu12==11.*"],
    ]
