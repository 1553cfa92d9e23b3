"""`-r` and `--deps` are judged as the environment that an installer makes. uv is the judge."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from environments import code
from extensions import built_for_older_torch, c10, c_library
from packages import saved, tarred
from program import ENVIRONMENT, UNDER_WINE
from servers import CPU, release, sha256

UV = Path(sysconfig.get_path("scripts"), "uv")
PYTHON = "{}.{}".format(*sys.version_info)
PROJECT = """\
[project]
name = "app"
version = "0"
requires-python = ">=3.10"
dependencies = ["ops[fast]", "plain", "elsewhere; sys_platform == 'win32'"]
[project.optional-dependencies]
old = ["base==1.0"]
new = ["base==2.0"]
[dependency-groups]
dev = ["tools"]
[tool.uv]
conflicts = [[{extra = "old"}, {extra = "new"}]]
"""


def publish(server, name, version, images="sm_80 sm_90", **more):
    more.setdefault("tag", f"py3-none-manylinux_2_17_{CPU}")
    files = more.pop("files", {f"{name}/lib{name}.so": code(f"lib{name}.so", images)})
    wheel = release(name, version, files=files, **more)
    server.publish(*wheel)
    return wheel


@pytest.fixture
def user(user):
    """uv judges for Linux, so the program for Windows is asked about that."""
    user.flags = ["--platform=linux-64"] * UNDER_WINE
    return user


@pytest.fixture
def index(server):
    requires = ["base>=1", "speed==1.0; extra == 'fast'", "elsewhere==1.0; os_name == 'nt'"]
    publish(server, "ops", "1.0", requires=requires)
    publish(server, "base", "1.0")
    publish(server, "base", "2.0", "sm_90")
    publish(
        server,
        "speed",
        "1.0",
        files={"speed-1.0.data/platlib/speed/libs.so": code("libs.so", "sm_90")},
    )
    publish(server, "tools", "1.0", "sm_80")
    publish(server, "plain", "1.0", files={"plain.py": ""}, tag="py3-none-any")
    publish(server, "elsewhere", "1.0", "sm_75", tag="py3-none-any")
    return server


def uv(user, server, *arguments):
    env = {key: value for key, value in (ENVIRONMENT | user.env).items() if value}
    env |= {"UV_DEFAULT_INDEX": server.index, "UV_PYTHON": sys.executable, "UV_NO_CONFIG": "0"}
    subprocess.run([UV, "-q", *arguments], cwd=user.home, env=env, check=True)


def packages_of(checked):
    return [
        {(p["name"], p["version"], p["verdict"]) for p in each["packages"]}
        for each in checked.results
    ]


def judged(user, *arguments, gpus="a100,h100", **env):
    return user.check(*arguments, gpus=gpus, **env)


@pytest.mark.parametrize("extra", ["old", "new"])
@pytest.mark.parametrize("name", ["uv.lock", "pylock.toml", "requirements.txt"])
def test_what_uv_locks_is_judged_as_what_it_installs(user, index, name, extra):
    saved(user.home, "pyproject.toml", PROJECT.encode())
    uv(user, index, "sync", "--extra", extra)
    flags = ["--extra", extra]
    if name != "uv.lock":
        uv(user, index, "export", *flags, "-o", name)
        flags = ["--index-url", index.index]
    installed = judged(user, ".venv")
    planned = judged(user, "-r" + name, f"--python={PYTHON}", *flags)
    assert len(packages_of(installed)[0]) == 4
    assert packages_of(planned) == packages_of(installed)
    assert (planned.verdicts, planned.exit_code, planned.codes) == (
        installed.verdicts,
        1,
        installed.codes,
    )


def test_extras_and_groups_of_a_pylock(user, index):
    text = 'lock-version = "1.0"\nextras = ["cu12", "cu126"]\ndefault-groups = ["dev"]\n'
    markers = {
        "ops": "'cu12' in extras",
        "base": "'cu126' in extras",
        "tools": "'dev' in dependency_groups",
    }
    for name, marker in markers.items():
        wheel = saved(user.home / "sub", *publish(index, name, "1.0"))
        text += f'[[packages]]\nname = "{name}"\nmarker = "{marker}"\n'
        digest = sha256(wheel.read_bytes())
        text += f'wheels = [{{path = "{wheel.name}", hashes = {{sha256 = "{digest}"}}}}]\n'
    saved(user.home, "sub/pylock.toml", ("# Saved with CR.\n" + text).replace("\n", "\r").encode())
    checked = judged(user, "-rsub/pylock.toml", "--extra=cu126")
    assert {name for name, _, _ in packages_of(checked)[0]} == {"base", "tools"}
    assert 'no extra "cu13"' in user.refusal("-rsub/pylock.toml", "--extra=cu13")
    wheel.write_bytes(wheel.read_bytes() + b"\0")
    assert "does not have the hash" in user.refusal("-rsub/pylock.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_users_write_it(user, index, encoding):
    digest = sha256(publish(index, "base", "1.0")[1])
    url = f"{index.url}/files/{publish(index, 'tools', '1.0')[0]}"
    text = f"""# pinned
        --index-url=${{MY_INDEX}}
        -r sub/more.txt
        -c sub/limits.txt
        Base == 1.0 \\
            --hash=sha256:{"0" * 64} \\
            --hash sha256:{digest}  # via ops
        tools @ {url} ; python_version >= "3"
        elsewhere==1.0 ; sys_platform == "win32"
        -e .
    """
    saved(user.home, "r.txt", text.replace("\n", "\r\n").encode(encoding))
    saved(user.home, "sub/more.txt", b"ops[fast]")
    saved(user.home, "sub/limits.txt", b"ops==1.0\nunused==9")
    checked = judged(user, "-rr.txt", gpus="h100", MY_INDEX=index.index)
    assert {name for name, _, _ in packages_of(checked)[0]} == {"ops", "base", "tools", "speed"}
    assert (
        checked.exit_code == 0 and "is built from a folder" in checked.only("not-judged")["message"]
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ops==1.0\nbase>=1\nplain", "base and plain have no exact version"),
        ("ops==1.0\n\nops=1.0", 'line 3: "ops=1.0" is no requirement'),
        ("base==1.0\nbase==2.0", "both base==1.0 and base==2.0"),
        ("ops==1.0\ngone==1.0", "there is no gone at"),
        ("ops==1.0 --hash=sha256:" + "0" * 64, "without a file of the hashes"),
        ("ops==1.0 --hash=sha512:" + "0" * 128, "none of the hashes"),
        ("ops==1.0\nlib @ git+https://ann:s3cret@127.0.0.1:1/lib.git", "built from a repository"),
        ("ops==1.0\nhttp://ann:s3cret#1@127.0.0.1:1/lib-1-py3-none-any.whl", "is ambiguous"),
        ("ops==1.0; platform_release > '5'", "cannot be told"),
        ("-r r.txt", "include each other"),
        ("# nothing", "names no package"),
        ('[[package]]\nname = "ops"\n', "no pylock.toml and no uv.lock"),
        ('lock-version = "2.0"', "only version 1"),
    ],
)
def test_what_cannot_be_judged_never_passes(user, index, text, cause):
    saved(user.home, "r.txt", text.encode())
    said = user.refusal("-rr.txt", "--index-url", index.index)
    assert cause in said and "s3cret" not in said


@pytest.mark.parametrize(("source", "exit_code"), [("setup.py", 0), ("kernels.cu", 2)])
def test_a_package_without_a_wheel(user, index, source, exit_code):
    index.publish("late-1.0.tar.gz", tarred({f"late-1.0/{source}": b"\n"}, "gz"))
    saved(user.home, "r.txt", b"tools==1.0\nlate==1.0")
    checked = judged(user, "-rr.txt", "--index-url", index.index, gpus="a100")
    assert checked.exit_code == exit_code and any(
        "no wheel" in f["message"] for f in checked.findings
    )


def test_one_python_is_chosen_for_all(user, server):
    for name, python in (("a", "cp310"), ("a", "cp312"), ("b", "cp310")):
        publish(server, name, "1.0", tag=f"{python}-{python}-manylinux_2_28_{CPU}")
    saved(user.home, "r.txt", b"a==1.0\nb==1.0")
    assert judged(user, "-rr.txt", "--index-url", server.index).exit_code == 0
    assert all("cp310" in each for each in server.downloads())
    assert "only for Python 3.10" in user.refusal(
        "-rr.txt", "--index-url", server.index, "--python=3.12"
    )


def test_packages_that_cannot_load_together(user, server):
    publish(
        server,
        "torch",
        "2.14.0",
        files={"torch/lib/libc10.so": c10(), "torch/libk.so": code("libk.so")},
    )
    library = built_for_older_torch(flags=["-Wl,-rpath,$ORIGIN/../torch/lib"])
    publish(
        server,
        "vision",
        "1.0",
        files={"vision/__init__.py": "from . import _C\n", "vision/_C.so": library},
    )
    for name in ("nccl_cu12", "nccl_cu13"):
        publish(
            server,
            name,
            "1.0",
            files={
                "nvidia/libnccl.so.2": code("libnccl.so.2", "sm_80", c_library("libx.so", name))
                if name.endswith("2")
                else code("libnccl.so.2", "sm_80 sm_90")
            },
        )
    saved(user.home, "a.txt", b"torch==2.14.0\nnccl-cu12==1.0")
    saved(user.home, "b.txt", b"vision==1.0\nnccl-cu13==1.0")
    checked = judged(user, "-ra.txt", "-rb.txt", "--index-url", server.index)
    assert {"undefined-symbol", "file-conflict"} <= {each["code"] for each in checked.errors}


def test_the_other_commands_take_a_file_and_fetch_only_what_changed(user, index):
    saved(user.home, "old.txt", b"ops==1.0\nbase==1.0")
    saved(user.home, "new.txt", b"ops==1.0\nbase==2.0")
    flags = ["--index-url", index.index]
    exit_code, document = user.json(
        "diff", "-rold.txt", "-rnew.txt", "--gpu=a100", "--no-kernels", *flags
    )
    assert exit_code == 1 and "regression" in {each["code"] for each in document["findings"]}
    assert len(user.json("list", "-rnew.txt", *flags)[1]["files"]) == 2
    assert len(index.downloads()) == 3
    assert user.run("size", "-rnew.txt", *flags).returncode == 0
    assert "two inputs" in user.run("diff", "a", "b", "-rnew.txt").stderr


def test_deps_follows_exact_pins_and_no_others(user, index):
    requires = ["ops[fast]==1.0", "tools<=1.0,>=1.0", "base>=1", "gone==1"]
    publish(index, "top", "1.0", requires=requires)
    flags = ["top==1.0", "--index-url", index.index]
    assert judged(user, *flags).exit_code == 0
    checked = judged(user, *flags, "--deps", gpus="a100")
    assert {name for name, _, _ in packages_of(checked)[0]} == {"top", "ops", "speed", "tools"}
    assert (checked.exit_code, checked.only("no-code")["package"]) == (1, "speed")
    assert "gone==1 is left out" in checked.only("not-judged")["message"]
    assert judged(user, *flags, "--deps", "--offline", gpus="a100").document == checked.document
