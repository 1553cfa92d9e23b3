"""`doctor` on Windows, held against Wine's loader."""

import pytest
from packages import saved
from program import Doctored, run_json
from toolchain import MINGW, make, source
from windows import (
    exporting,
    extension,
    install,
    on_drive,
    opening,
    run_exe,
    virtual_environment,
)

# Python opens an extension with these flags. The other arguments are for os.add_dll_directory.
IMPORT = """#include <windows.h>
int wmain(int count, wchar_t** words) {
  for (int index = 2; index < count; ++index) AddDllDirectory(words[index]);
  const DWORD flags = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
  return LoadLibraryExW(words[1], nullptr, flags) == nullptr;
}"""
PLAIN = "from . import _C\n"
ADDS = f"import os\nos.add_dll_directory(os.environ['CUDA_PATH'] + '/bin')\n{PLAIN}"


def imports(module, *folders, env):
    program = make("import.exe", MINGW, "-municode", source("import.cpp", IMPORT), "-o", "OUT")
    return run_exe(program, on_drive(module), *map(on_drive, folders), env=env).returncode == 0


@pytest.fixture
def venv(tmp_path):
    return virtual_environment(tmp_path / "my env")


@pytest.mark.parametrize(
    ("place", "text", "verdict"),
    [
        ("my env/Lib/site-packages/ops", PLAIN, "native"),
        ("nowhere", PLAIN, "none"),
        ("nowhere", ADDS, "none"),
        ("cuda/bin", ADDS, "native"),
        # Python leaves PATH out, though other code in the process may have added the folder.
        ("cuda/bin", PLAIN, "unknown"),
    ],
)
def test_the_verdict_is_the_loaders(place, text, verdict, venv, tmp_path):
    site = install(
        venv, "ops", {"ops/__init__.py": text, "ops/_C.pyd": extension("cufft64_11.dll")}
    )
    saved(tmp_path / place, "CUFFT64_11.DLL", exporting("cufft64_11.dll").read_bytes())
    toolkit = tmp_path / "cuda/bin"
    toolkit.mkdir(parents=True, exist_ok=True)
    env = {"WINEPATH": on_drive(toolkit), "CUDA_PATH": on_drive(toolkit.parent)}
    answer = Doctored(on_drive(venv), env=env)
    assert answer.verdict == verdict
    assert imports(site / "ops/_C.pyd", *[toolkit] * (text == ADDS), env=env) == (
        verdict == "native"
    )
    if verdict == "unknown":
        assert "os.add_dll_directory" in answer.only("missing-library")["fix"]


def test_the_copy_beside_an_extension_hides_a_better_one(venv, tmp_path):
    files = {"ops/__init__.py": ADDS, "ops/_C.pyd": extension("cufft64_11.dll")}
    install(venv, "ops", files | {"ops/cufft64_11.dll": exporting("cufft64_11.dll", "old")})
    saved(tmp_path, "cuda/bin/cufft64_11.dll", exporting("cufft64_11.dll").read_bytes())
    env = {"CUDA_PATH": on_drive(tmp_path / "cuda")}
    answer = Doctored(venv, env=env)
    assert (answer.verdict, answer.codes) == ("none", ["undefined-symbol"])


def test_a_front_for_another_cudnn_and_the_commands_that_mend_it(venv):
    front = opening("cudnn64_8.dll", "cudnn_ops_infer64_8.dll")
    files = {"ops/__init__.py": PLAIN, "ops/_C.pyd": extension(front.name)}
    site = install(venv, "ops", files | {f"ops/{front.name}": front})
    install(venv, "nvidia_cudnn_cu12", {"nvidia/bin/cudnn64_9.dll": exporting("cudnn64_9.dll")})
    answer = Doctored(venv)
    assert (
        "needs cuDNN 8 (cudnn_ops_infer64_8.dll), and cuDNN 9" in answer.packages["ops"]["reason"]
    )
    python = str(venv / "Scripts/python.exe").replace("/", "\\")
    assert answer.document["commands"] == [f"& '{python}' -m pip install 'nvidia-cudnn-cu13==8.*'"]

    part = exporting("cudnn_ops_infer64_8.dll")
    install(venv, "nvidia_cudnn_cu12", {f"nvidia/bin/{part.name}": part})
    folder = on_drive(site / "nvidia/bin")
    assert Doctored(venv).document["commands"] == [f"$env:PATH = '{folder};' + $env:PATH"]
    mended = Doctored(venv, env={"WINEPATH": folder})
    assert (mended.verdict, mended.codes) == ("native", [])


def test_the_active_environment_is_found_by_its_variable_or_by_path(venv):
    install(venv, "ops", {"ops/__init__.py": PLAIN, "ops/_C.pyd": extension("cufft64_11.dll")})
    assert Doctored(env={"VIRTUAL_ENV": on_drive(venv)}).verdict == "none"
    on_path = Doctored(env={"WINEPATH": on_drive(venv / "Scripts")})
    assert on_path.commands == ["python -m pip install 'nvidia-cufft-cu12==11.*'"]


def test_a_python_that_is_in_no_environment(tmp_path):
    home = virtual_environment(tmp_path / "env").parent / "Python312"
    python = saved(home, "python.exe", exporting("python.exe").read_bytes())
    install(home, "ops", {"ops/__init__.py": PLAIN, "ops/_C.pyd": extension("python312.dll")})
    code, document = run_json("doctor", on_drive(python), "--gpu", "h100")
    assert (code, [each["name"] for each in document["results"][0]["packages"]]) == (0, ["ops"])
