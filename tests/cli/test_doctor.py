"""Which environment `doctor` looks at, and what it tells its reader to type."""

import json
import shlex

import pytest
from environments import EVERYWHERE, conda_install, install
from extensions import (
    NCCL,
    SITE,
    built_for_older_torch,
    c10,
    c_library,
    extension,
    install_extension,
    install_torch,
    mismatched,
    static_runtime,
    virtual_environment,
)
from local_machine import loads_nvml, machine
from manual_inputs import common, module, of_modules
from packages import saved
from program import (
    UNDER_WINE,
    Checked,
    Doctored,
    as_on_linux,
    needs_ld_so,
    needs_posix_shell,
    run,
    run_json,
)
from toolchain import shared, tool, unit

NOTHING_ACTIVE = {"VIRTUAL_ENV": "", "CONDA_PREFIX": "", "LD_LIBRARY_PATH": "", "PATH": "/nowhere"}


def typed(folder, *arguments, **options):
    """In the activated environment, without the installer's name."""
    active = {"VIRTUAL_ENV": str(folder), "PATH": str(folder / "bin")}
    commands = Doctored(*arguments, env=active, **options).commands
    # Windows finds no python.exe on PATH here, and so names the environment's.
    python = f"{folder}/bin/python" if UNDER_WINE else "python"
    return [each.removeprefix(f"{python} -m pip ") for each in commands]


def test_one_command_covers_all_that_must_change(tmp_path):
    assert typed(mismatched(tmp_path)) == ["install --upgrade torchaudio torchvision torch==2.14.0"]
    text = run("doctor", tmp_path, "--gpu", "h100", "--driver", "580").stdout.splitlines()
    assert text[0] == f"{tmp_path} on H100 (9.0), driver 580: will run only in part"
    assert as_on_linux(text[-1], "command").startswith(
        f"  {tmp_path}/bin/python -m pip install --upgrade torchaudio"
    )
    assert len(text) <= 30


def test_a_bare_folder_has_no_python_to_name(tmp_path):
    [caution] = Doctored(mismatched(tmp_path) / SITE).document["cautions"]
    assert "is the active one" in caution


def test_uv(tmp_path):
    virtual_environment(mismatched(tmp_path), "home = /usr/bin\r\nUV = 0.9\r\n")
    named = f"--python {tmp_path}/bin/python " if UNDER_WINE else ""
    assert typed(tmp_path) == [
        f"uv pip install {named}--upgrade-package torchaudio --upgrade-package torchvision"
        " torchaudio torchvision torch==2.14.0"
    ]


def test_a_build_from_another_index_stays_with_it(tmp_path):
    [command] = typed(mismatched(tmp_path, version="2.14.0+cu126"))
    assert command.endswith("--extra-index-url https://download.pytorch.org/whl/cu126")


def test_a_framework_that_all_have_left_behind_is_the_one_to_change(tmp_path):
    assert typed(mismatched(tmp_path, version="2.7.0")) == ["install torch==2.8.0"]
    install(tmp_path, "trainer", {}, requires=["torch<2.8"])
    assert typed(tmp_path) == ["install --upgrade torchaudio torchvision torch==2.7.0"]


def test_an_extension_that_lacks_a_c_function_needs_a_newer_framework(tmp_path):
    calls = 'extern "C" void c10_stable_new(); auto p = c10_stable_new;'
    install_extension(
        install_torch(virtual_environment(tmp_path)), "audio", extension(c10(), calls=calls)
    )
    install_extension(tmp_path, "vision", extension(c10()), requires=["torch==2.14.0"])
    assert typed(tmp_path) == ["install --upgrade torch audio vision"]


def test_what_was_built_here_is_built_again_but_never_fetched_in_place_of_a_folder(tmp_path):
    install_torch(virtual_environment(tmp_path))
    install_extension(tmp_path, "flash", built_for_older_torch(), tag="linux_x86_64")
    flags = "--force-reinstall --no-deps --no-cache-dir --no-build-isolation --no-binary flash"
    assert typed(tmp_path) == [f"install {flags} flash"]
    saved(tmp_path / SITE, "flash-1.0.dist-info/direct_url.json", b'{"url": "file:///src"}')
    answer = Doctored(tmp_path)
    assert answer.commands == []
    assert "Build it again from there" in answer.document["cautions"][0]


def test_an_overwritten_library(tmp_path):
    install_torch(virtual_environment(tmp_path))
    install(tmp_path, "nvidia_nccl_cu11", {NCCL: c_library("libnccl.so.2")}, hashes=True)
    again = "install --force-reinstall --no-deps nvidia-nccl-cu13==2.30.7"
    assert typed(tmp_path) == ["uninstall -y nvidia-nccl-cu11", again]


def test_a_library_that_another_package_took_with_it(tmp_path):
    library = c_library("libcudnn.so.7")
    install(virtual_environment(tmp_path), "cudnn", {"cudnn/libcudnn.so.7": library}, hashes=True)
    install_extension(tmp_path, "pkg", extension(library), requires=["cudnn"])
    (tmp_path / SITE / "cudnn/libcudnn.so.7").unlink()
    assert typed(tmp_path) == ["install --force-reinstall --no-deps cudnn==1.0"]


def test_a_library_that_nothing_installed(tmp_path):
    library = extension(c_library("libcufft.so.10"))
    install_extension(virtual_environment(tmp_path), "pkg", library)
    assert typed(tmp_path) == ["install 'nvidia-cufft-cu11==10.*'"]
    install_extension(tmp_path, "pkg", library, requires=["nvidia-cufft-cu11>=10.9"])
    assert typed(tmp_path) == ["install 'nvidia-cufft-cu11>=10.9'"]


@pytest.mark.parametrize(
    ("gpu", "driver", "version", "command"),
    [
        ("gtx1080", "570", "2.14.0", "torch==2.14.0 torchvision --index-url {}cu126"),
        ("a100", "570", "2.14.0", "torch==2.14.0 torchvision --index-url {}cu126"),
        ("rtx5090", "580", "2.5.1", "torch torchvision --index-url {}cu130"),
        ("rtx5090", "570", "2.5.1", "torch torchvision --index-url {}cu128"),
        ("k80", "470", "2.14.0", None),
    ],
)
def test_another_build_for_the_gpu(gpu, driver, version, command, tmp_path):
    install_torch(virtual_environment(tmp_path), version, "sm_80", cuda="12.4")
    for name in ("torchvision", "flash"):
        install_extension(tmp_path, name, extension(c10()))
    found = typed(tmp_path, "--driver", driver, gpus=gpu)
    index = "https://download.pytorch.org/whl/"
    assert found == ([f"install --force-reinstall {command.format(index)}"] if command else [])
    cautions = Doctored(tmp_path, "--driver", driver, gpus=gpu).document["cautions"]
    assert [each.split()[0] for each in cautions] == ["flash"] * bool(command)


def test_a_framework_for_the_cpu_among_the_libraries_that_another_left(tmp_path):
    files = {"torch/lib/libtorch_global_deps.so": c_library("libtorch_global_deps.so")}
    install(virtual_environment(tmp_path), "torch", files, version="2.14.0+cpu")
    install(tmp_path, "cublas", {"nvidia/libcublas.so.13": extension()})
    answer = Doctored(tmp_path)
    assert (answer.verdict, answer.exit_code, answer.codes) == ("none", 1, ["no-gpu-code"])
    assert answer.commands[0].endswith(
        "torch==2.14.0 --index-url https://download.pytorch.org/whl/cu130"
    )
    answer = Doctored(install_extension(tmp_path, "jax", extension()))
    assert (answer.verdict, answer.exit_code, answer.codes) == ("native", 0, ["no-gpu-code"])


def test_packages_on_python_path(tmp_path):
    install_extension(virtual_environment(tmp_path / "env"), "vision", extension(c10()))
    assert Doctored(tmp_path / "env").codes == ["missing-library"]
    path = f"{tmp_path}{';' if UNDER_WINE else ':'}{install_torch(tmp_path / 'other') / SITE}"
    assert Doctored(tmp_path / "env", env={"PYTHONPATH": path}).codes == []


def test_conda(tmp_path):
    files = {f"{SITE}/pkg/__init__.py": "from . import _C\n"}
    conda_install(
        tmp_path, "pkg", files | {f"{SITE}/pkg/_C.so": extension(c_library("libcufft.so.10"))}
    )
    saved(tmp_path, "conda-meta/history", b"==> 2026 <==\n# cmd: /bin/micromamba create -n x\n")
    mismatched(tmp_path / "envs/other")
    answer = Doctored(env={"CONDA_PREFIX": str(tmp_path)})
    assert (answer.document["machine"]["kind"], list(answer.packages)) == ("conda", ["pkg"])
    assert answer.commands == [
        f"micromamba install --prefix {tmp_path} -c conda-forge 'libcufft=10.*'"
    ]


@needs_posix_shell
def test_names_stay_text(tmp_path):
    folder = mismatched(tmp_path / "it's $(here)")
    install_extension(folder, "x", built_for_older_torch())
    saved(folder / SITE, "x-1.0.dist-info/METADATA", b"Name: x @ https://a.test/;rm\x1b[2J\n")
    [command] = Doctored(folder).commands
    assert shlex.split(command)[0] == str(folder / "bin/python")
    assert "a.test" not in command
    assert "\x1b" not in run("doctor", folder, "--gpu", "h100").stdout


def test_markdown_masks_the_home_folder(tmp_path):
    home = tmp_path / "some_one"
    env = {"HOME": str(home), "LD_LIBRARY_PATH": f"{home}/lib"}
    flags = ["--gpu", "h100", "--format", "markdown", "--all"]
    text = run("doctor", mismatched(home / "env"), *flags, env=env).stdout
    assert "some" not in text.replace("something", "")
    assert "\n    ~/env/bin/python -m pip install --upgrade" in as_on_linux(text, "command")


def test_which_environment(tmp_path):
    def found(**variables):
        document = run_json(
            "doctor", "--gpu", "h100", env=NOTHING_ACTIVE | variables, cwd=tmp_path
        )[1]
        return document["machine"]["environment"]

    done = run("doctor", "--gpu", "h100", env=NOTHING_ACTIVE, cwd=tmp_path)
    assert (done.returncode, "no environment is active" in done.stderr) == (2, True)
    for name in (".venv", "on-path", "active"):
        virtual_environment(tmp_path / name)
    assert found() == ".venv"
    if not UNDER_WINE:  # tests/windows has a python.exe
        assert found(PATH=str(tmp_path / "on-path/bin")) == str(tmp_path / "on-path")
    assert found(VIRTUAL_ENV=str(tmp_path / "active")) == str(tmp_path / "active")
    assert Doctored(tmp_path / "active/bin/python").document["machine"]["kind"] == "venv"
    assert run("doctor", tmp_path / "typo", "--gpu", "h100").returncode == 2


def test_a_system_python_and_the_packages_that_a_venv_hides(tmp_path):
    python = saved(tmp_path, "usr/bin/python3.12", b"")
    install_torch(tmp_path / "usr")
    install_extension(tmp_path / "usr/local", "vision", built_for_older_torch())
    env = {"HOME": str(tmp_path)}
    assert Doctored(python, env=env).packages["vision"]["verdict"] == "none"
    saved(tmp_path, "env/pyvenv.cfg", b"include-system-site-packages = true\n")
    (tmp_path / "env/bin").mkdir()
    (tmp_path / "env/bin/python").symlink_to(python)
    assert Doctored(tmp_path / "env", env=env).packages["vision"]["verdict"] == "none"
    install_extension(tmp_path / "env", "vision", extension(c10()))
    answer = Doctored(tmp_path / "env", env=env)
    assert (answer.codes, sorted(answer.packages)) == ([], ["torch", "vision"])


def test_without_a_gpu_it_still_says_what_does_not_load_and_never_passes(tmp_path):
    env = machine(tmp_path, status=9)
    healthy = run("doctor", install_torch(tmp_path / "good"), env=env)
    assert (healthy.returncode, "no GPU was judged" in healthy.stdout) == (2, True)
    code, document = run_json("doctor", mismatched(tmp_path / "bad"), env=env)
    assert (code, document["results"], len(document["commands"])) == (1, [], 1)


@needs_ld_so
@loads_nvml
@pytest.mark.parametrize(
    ("name", "hides"),
    [
        ("compat/libcuda.so.570.26", True),
        ("stubs/libcuda.so", True),
        ("compat/libcuda.so.590.1", False),
        ("lib/libcuda.so.580.82.07", False),
    ],
)
def test_this_machine_and_a_libcuda_that_hides_its_driver(name, hides, tmp_path):
    env = machine(tmp_path)
    nvml = env["LD_LIBRARY_PATH"]
    library = saved(tmp_path, name, shared("libcuda.so.1", text="int f;").read_bytes())
    library.with_name("libcuda.so.1").symlink_to(library)
    env["LD_LIBRARY_PATH"] += f":{library.parent}"
    code, document = run_json("doctor", install_torch(tmp_path / "env"), env=env)
    assert (document["machine"]["gpus"], document["machine"]["driver"]) == (["h100"], "580.82.07")
    assert (code, document["results"][0]["verdict"]) == ((1, "none") if hides else (0, "native"))
    assert document["commands"] == [f"export LD_LIBRARY_PATH={nvml}"] * hides


def test_triton_takes_the_ptxas_that_a_variable_names(tmp_path):
    install(tmp_path, "triton", {"triton/backends/nvidia/bin/ptxas": tool("ptxas", "11.8")})
    assert Doctored(tmp_path, gpus="b200").exit_code == 1
    assert (
        Doctored(tmp_path, gpus="b200", env={"TRITON_PTXAS_PATH": str(tool("ptxas"))}).exit_code
        == 0
    )


@pytest.mark.parametrize("gpu", ["t4", "a100", "h100", "b200"])
def test_reading_less_gives_the_verdicts_of_check(gpu, tmp_path):
    for_each = [module(each, f"a{each}", f"b{each}") for each in ("80", "90") for _ in range(40)]
    embedded = f'__asm__(".section .rodata\\n.incbin \\"{module("90", "k")}\\"\\n.text");'
    libraries = {
        "cublas": of_modules(*for_each, module("75 80 90", "probe"), name="libcublas.so.13"),
        "whole": of_modules(*common("75 80 90", 40), name="libwhole.so"),
        "gap": of_modules(*common("75 80 90", 40), module("80", "relu"), name="libgap.so"),
        "picks": shared(
            "libpicks.so", unit("none", EVERYWHERE, text="int x;"), static_runtime(), text=embedded
        ),
        "empty": of_modules(module("75 80 90"), module("75 80 90"), name="libempty.so"),
    }
    for name, library in libraries.items():
        install(tmp_path, name, {f"{name}/{library.name}": library})

    def verdicts(answer):
        return {
            each["name"]: (each["verdict"], each["min_driver"])
            for each in answer.result["packages"]
        }

    assert verdicts(Doctored(tmp_path, gpus=gpu)) == verdicts(Checked(tmp_path, gpu))
    assert len(verdicts(Checked(tmp_path, gpu))) == 4


def test_it_changes_nothing_and_is_the_same_at_any_number_of_jobs(tmp_path):
    def state():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    mismatched(tmp_path)
    before = state()
    answers = {json.dumps(Doctored(tmp_path, "--jobs", jobs).document) for jobs in (1, 4)}
    assert (len(answers), state()) == (1, before)


@pytest.mark.parametrize(
    ("typed_words", "code"),
    [
        (["209"], "no-code"),
        (["Error", "803:"], "bundled-driver"),
        (["RuntimeError: CUDA error: No kernel image is\navailable"], "no-code"),
        (["cudaErrorUnsupportedPtxVersion"], "driver-too-old"),
        (["libcudart.so.12: cannot open shared object file"], "missing-library"),
        (["/lib/libc.so.6: version `GLIBC_2.34' not found"], "system-too-old"),
        (["operator torchvision::nms does not exist"], "undefined-symbol"),
    ],
)
def test_explain_takes_what_users_see(typed_words, code):
    document = run_json("explain", *typed_words)[1]
    assert code in [each["code"] for each in document["codes"]]
    assert "gpuship " in document["symptom"]["next"]


def test_explain_and_triage_demangle_the_symbol(tmp_path):
    line = "ImportError: /a/_C.so: undefined symbol: _ZN3c107prepareEl"
    log = saved(tmp_path, "log", f"Traceback (most recent call last):\n{line}\n".encode())
    for text in (run("explain", line).stdout, run("triage", log).stdout):
        assert "c10::prepare(long)" in text
        assert "gpuship doctor" in " ".join(text.split())
    assert run("explain", "12345").returncode == 2
