"""`find`, and `doctor --find`."""

import shlex
import subprocess
import sys

import pytest
from environments import code
from extensions import (
    SITE,
    built_for_older_torch,
    c10,
    extension,
    install_extension,
    install_torch,
    virtual_environment,
)
from mirrors import self_signed
from packages import saved
from program import ENVIRONMENT, UNDER_WINE, as_on_linux, not_under_wine
from servers import TAG, release, sha256
from toolchain import shared, unit

HISTORY = {"1.0": "sm_75 sm_80", "2.0": "sm_90", "3.0": "sm_75 sm_90", "4.0": "sm_90 sm_100"}


@pytest.fixture
def index(server):
    for version, images in HISTORY.items():
        server.publish(*release("ops", version, images))
    return server


def find(user, server, *arguments):
    return user.json("find", *arguments, "--index-url", server.index)


def outcomes(document):
    return {each["version"]: each["outcome"] for each in document["candidates"]}


@pytest.mark.parametrize(
    ("gpus", "best"),
    [("b200", "4.0"), ("t4", "3.0"), ("a100", "1.0"), ("t4,h100", "3.0"), ("a100,h100", None)],
)
def test_the_newest_release_that_runs(user, index, gpus, best):
    exit_code, document = find(user, index, "ops", "--gpu", gpus)
    assert (exit_code, document["best"] and document["best"]["version"]) == (int(not best), best)
    tried = [each for each in reversed(HISTORY) if each >= (best or "")]
    assert outcomes(document) == {each: "runs" if each == best else "fails" for each in tried}
    assert index.downloads() == [f"ops-{each}-{TAG}.whl" for each in tried]
    assert [each["version"] for each in document["untried"]] == list(reversed(HISTORY))[
        len(tried) :
    ]
    assert all(len(each["results"]) == len(gpus.split(",")) for each in document["candidates"])


def test_the_driver_counts(user, index):
    exit_code, document = find(user, index, "ops", "--gpu=h100", "--driver=570")
    assert exit_code == 1 and document["candidates"][0]["reason"].startswith("needs driver 580")


def test_it_says_what_it_skipped_and_what_it_may_download(user, index):
    index.publish(*release("ops", "5.0"), yanked="wrong sums")
    index.publish(*release("ops", "6.0rc1"))
    index.publish(*release("ops", "7.0", tag="cp312-cp312-macosx_11_0_arm64"))
    index.publish("ops-8.0.tar.gz", b"")
    done = user.run("find", "ops", "--gpu=t4", "--index-url", index.index)
    for line in (
        "8.0 (published only as source)",
        "7.0 (not for win-64" if UNDER_WINE else "7.0 (not for linux-",
        "6.0rc1 (a pre-release",
        "5.0 (yanked: wrong sums)",
    ):
        assert f"Skipped: {line}" in done.stdout
    assert "Not tried: 2.0 and 1.0" in done.stdout and "built for 9.0 and newer" in done.stdout
    total = sum(len(index.files[f"/files/ops-{each}-{TAG}.whl"]) for each in HISTORY)
    assert f"4 releases of ops to try: up to {total / 1000:.1f} kB" in done.stderr
    assert find(user, index, "ops", "--gpu=a100", "--pre")[1]["best"]["version"] == "6.0rc1"
    assert find(user, index, "ops<3", "--gpu=t4")[1]["best"]["version"] == "1.0"


def test_it_downloads_no_more_than_it_may(user, index):
    allowed = len(index.files[f"/files/ops-4.0-{TAG}.whl"]) + 100
    exit_code, document = find(user, index, "ops", "--gpu=t4", f"--max-download={allowed}")
    assert (exit_code, document["best"], outcomes(document)) == (2, None, {"4.0": "fails"})
    assert len(index.downloads()) == 1


def test_a_newer_release_that_cannot_be_read_leaves_the_job_undone(user, index):
    del index.files[f"/files/ops-4.0-{TAG}.whl"]
    exit_code, document = find(user, index, "ops", "--gpu=h100")
    assert (exit_code, outcomes(document)) == (2, {"4.0": "unreadable", "3.0": "runs"})


def test_what_cannot_be_judged_is_never_the_answer(user, server):
    server.publish(
        *release("ops", "2.0", files={"ops/k.py": "import triton\n@triton.jit\ndef k(): pass\n"})
    )
    server.publish(*release("ops", "1.0", files={"ops/_C.so": shared("_C.so", text="int cpu;")}))
    exit_code, document = find(user, server, "ops", "--gpu=a100")
    assert (exit_code, document["best"]) == (1, None) and "runs" not in outcomes(document).values()


@not_under_wine("the pip of Linux takes no wheel for Windows")
@pytest.mark.parametrize("gpus", ["t4", "b200"])
def test_pip_installs_what_the_command_names(user, server, other, gpus):
    server.publish(*release("ops", "2.0", "sm_100"))
    server.publish(*release("ops", "2.0+cu130", "sm_90"))
    other.publish(*release("ops", "2.0+cu126", "sm_75"))
    other.publish(*release("ops", "1.0", "sm_75 sm_100"))
    document = find(user, server, "ops", "--gpu", gpus, "--index-url", other.index)[1]
    assert document["best"]["version"] == {"t4": "2.0+cu126", "b200": "2.0"}[gpus]
    words = shlex.split(document["commands"][0].replace("install", "download", 1))
    env = {key: value for key, value in (ENVIRONMENT | user.env).items() if value}
    subprocess.run([sys.executable, "-m", *words, "-q"], cwd=user.home, env=env, check=True)
    assert [each.name for each in user.home.glob("*.whl")] == [document["best"]["file"]]


def test_a_frameworks_own_indexes_are_asked_only_beside_pypi(user, server, other, tmp_path):
    certificate = self_signed(tmp_path, "DNS:pypi.org,DNS:download.pytorch.org")
    server.publish(*release("torch", "2.0+cu126", "sm_75"))
    server.files["/whl/cu126/torch/"] = server.files["/simple/torch/"].replace(b"../../", b"/")
    server.projects.clear()
    for each in (server, other):
        each.publish(*release("torch", "2.0", "sm_90"))
    server.quirk = lambda h: (
        h.stand_in(certificate)
        if h.command == "CONNECT"
        else h.asked.path not in server.files and h.reply(403)
    )
    env = {"https_proxy": server.url, "PIP_CERT": certificate}
    assert user.json("find", "torch", "--gpu=t4", PIP_INDEX_URL=other.index, **env)[0] == 1
    assert server.requests == []
    assert user.json("find", "torch", "--gpu=h100", **env)[1]["commands"] == [
        "pip install torch==2.0"
    ]
    assert user.json("find", "torch", "--gpu=t4", **env)[1]["commands"] == [
        "pip install torch==2.0+cu126 --index-url https://download.pytorch.org/whl/cu126"
    ]


def torch_wheel(version, images, core):
    gpu = shared("libtorch_cuda.so", unit("k_torch", images), core)
    files = {"torch/__init__.py": "from torch._C import *\n", "torch/_C.so": shared("_C.so", gpu)}
    return release(
        "torch", version, files=files | {f"torch/lib/{each.name}": each for each in (gpu, core)}
    )


def vision(version, library, *requires):
    files = {"vision/__init__.py": "from . import _C\n", "vision/_C.so": library}
    return release("vision", version, files=files, requires=requires)


def built_for_newer_torch():
    return extension(
        c10(), calls="namespace c10 { void prepare(int); } void run() { c10::prepare(1); }"
    )


@pytest.fixture
def two_series(server):
    server.publish(*torch_wheel("2.14.0", "sm_90", c10()))
    server.publish(*torch_wheel("2.8.0", "sm_75 sm_90", c10("long")))
    server.publish(*vision("2.0", built_for_newer_torch(), "torch==2.14.0"))
    server.publish(*vision("1.0", built_for_older_torch(), "torch==2.8.0"))
    return server


def test_a_release_is_no_better_than_the_framework_that_it_pins(user, two_series):
    document = find(user, two_series, "vision", "--gpu=t4")[1]
    assert outcomes(document) == {"2.0": "fails", "1.0": "runs"}
    assert document["candidates"][0]["reason"] == "its torch 2.14.0: built for 9.0 and newer"
    del two_series.files["/simple/torch/"]
    assert outcomes(find(user, two_series, "vision", "--gpu=t4")[1]) == dict.fromkeys(
        ("2.0", "1.0"), "unknown"
    )


def test_other_pins_are_judged_with_deps(user, server):
    server.publish(*release("ops", "1.0", requires=["blas==1.0"]))
    server.publish(*release("blas", "1.0", "sm_90"))
    assert find(user, server, "ops", "--gpu=a100")[1]["candidates"][0]["pins_not_judged"] == [
        "blas"
    ]
    assert find(user, server, "ops", "--gpu=a100", "--deps")[0] == 1


@pytest.fixture
def environment(user):
    return install_torch(virtual_environment(user.home / "env"), "2.8.0", core=c10("long"))


@pytest.mark.parametrize("gpus", [[], ["--gpu=h100"]])
def test_with_a_prefix_the_symbols_decide(user, server, environment, gpus):
    install_extension(environment, "vision", built_for_newer_torch(), version="3.0")
    server.publish(*vision("2.0", built_for_newer_torch()))
    server.publish(*vision("1.0", built_for_older_torch()))
    exit_code, document = find(user, server, "vision", "--prefix=env", *gpus)
    assert (exit_code, outcomes(document)) == (0, {"2.0": "fails", "1.0": "runs"})
    assert document["candidates"][0]["findings"][0]["code"] == "undefined-symbol"
    assert as_on_linux(document)["commands"] == [
        f"env/bin/python -m pip install vision==1.0 --index-url {server.index}"
    ]


def test_the_files_of_the_installed_release_do_not_stand_in(user, server, environment):
    def needing(symbol):
        helper = shared("libhelp.so", text=f'extern "C" void {symbol}() {{}}')
        calls = f'extern "C" void {symbol}(); void run() {{ {symbol}(); }}'
        library = extension(helper, calls=calls, flags=["-Wl,-rpath,$ORIGIN"])
        return {
            "vision/__init__.py": "from . import _C\n",
            "vision/_C.so": library,
            "vision/libhelp.so": helper,
        }

    saved(environment / SITE, "vision/libhelp.so", needing("old")["vision/libhelp.so"].read_bytes())
    server.publish(*release("vision", "2.0", files=needing("recent")))
    assert find(user, server, "vision", "--prefix=env")[0] == 0


@pytest.mark.parametrize("key", ["core_metadata", "dist_info_metadata"])
@pytest.mark.parametrize("style", ["html", "json"])
def test_metadata_spares_the_download_of_one_for_another_torch(
    user, server, environment, key, style
):
    server.style = style
    metadata = b"Name: vision\nRequires-Dist: torch==2.14.0\n"
    for version in ("3.0", "2.0"):
        name, data = vision(version, built_for_newer_torch(), "torch==2.14.0")
        server.publish(name, data, **{key: {"sha256": sha256(metadata)}})
    server.files[f"/files/vision-3.0-{TAG}.whl.metadata"] = metadata
    exit_code, document = find(user, server, "vision", "--prefix=env")
    assert (exit_code, set(outcomes(document).values())) == (1, {"other-framework"})
    assert server.downloads() == [f"vision-2.0-{TAG}.whl"]


def test_one_for_another_patch_release_is_the_last_resort(user, server, environment):
    server.publish(*vision("1.1", built_for_older_torch(), "torch==2.8.1"))
    assert "--no-deps vision==1.1" in find(user, server, "vision", "--prefix=env")[1]["commands"][0]
    server.publish(*vision("1.0", built_for_older_torch(), "torch==2.8.0"))
    assert "install vision==1.0" in find(user, server, "vision", "--prefix=env")[1]["commands"][0]


def doctor(user, server, gpus):
    code, document = user.json("doctor", "env", "--gpu", gpus, "--find", PIP_INDEX_URL=server.index)
    return code, [
        each.removeprefix("env/bin/python -m pip install ")
        for each in as_on_linux(document)["commands"]
    ]


def test_doctor_names_the_release_that_fits(user, two_series, environment):
    install_extension(environment, "vision", built_for_newer_torch(), version="2.0")
    assert doctor(user, two_series, "h100") == (1, ["vision==1.0"])


def test_doctor_replaces_a_framework_and_what_is_built_against_it(user, two_series):
    environment = install_torch(virtual_environment(user.home / "env"), images="sm_90")
    install_extension(environment, "vision", built_for_newer_torch(), version="2.0")
    assert doctor(user, two_series, "t4") == (1, ["torch==2.8.0", "vision==1.0"])


def test_doctor_asks_nothing_for_a_sound_environment(user, server, environment):
    assert doctor(user, server, "h100") == (0, []) and server.requests == []


def test_doctor_falls_back_on_a_rebuild_if_no_release_fits(user, server, environment):
    install_extension(environment, "vision", built_for_newer_torch(), version="2.0")
    server.publish(*vision("2.0", built_for_newer_torch()))
    exit_code, [command] = doctor(user, server, "h100")
    assert exit_code == 1 and "--no-binary vision" in command
    server.quirk = lambda h: h.reply(401)
    assert doctor(user, server, "h100")[0] == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ops", "name yours"),
        ("gone --gpu=t4", "there is no gone"),
        ("dist/ops.whl --gpu=t4", "not in the form"),
    ],
)
def test_a_question_that_cannot_be_put(user, index, arguments, cause):
    done = user.run("find", *arguments.split(), "--index-url", index.index)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


def test_a_folder_of_wheels_is_searched_too(user):
    for version, images in HISTORY.items():
        saved(
            user.home / "wheels",
            *release("ops", version, files={"ops/libk.so": code("libk.so", images)}),
        )
    document = user.json("find", "ops", "--gpu=t4", "--no-index", "--find-links=wheels")[1]
    assert document["commands"] == ["pip install ops==3.0 --find-links wheels"]


def test_a_package_without_gpu_code_is_judged_by_what_it_pins(user, server, environment):
    for version, images in (("1.0", "sm_80"), ("2.0", "sm_90")):
        server.publish(*release("plugin", version, images))
        requires = [f"plugin=={version}; extra == 'cuda'"]
        server.publish(*release("front", version, files={"front.py": ""}, requires=requires))
    server.publish(*release("front", "3.0+cpu", files={"front.py": ""}))
    assert "'front[cuda]==1.0'" in find(user, server, "front[cuda]", "--gpu=a100")[1]["commands"][0]
    assert find(user, server, "front", "--gpu=a100")[0] == 1
    assert find(user, server, "front", "--gpu=a100", "--prefix=env")[1]["best"]["version"] == "2.0"
    assert find(user, server, "front", "--gpu=v100", "--prefix=env")[0] == 1


def test_doctor_keeps_the_framework_unless_something_has_no_release_for_it(
    user, two_series, environment
):
    for name in ("vision", "audio"):
        install_extension(
            environment, name, built_for_newer_torch(), version="2.0", requires=["torch==2.14.0"]
        )
    files = {"audio/__init__.py": "from . import _C\n", "audio/_C.so": built_for_newer_torch()}
    two_series.publish(*release("audio", "2.0", files=files, requires=["torch==2.14.0"]))
    assert doctor(user, two_series, "h100") == (1, ["torch==2.14.0"])
    two_series.publish(
        *release("audio", "1.0", files=files | {"audio/_C.so": built_for_older_torch()})
    )
    assert doctor(user, two_series, "h100") == (1, ["audio==1.0", "vision==1.0"])
