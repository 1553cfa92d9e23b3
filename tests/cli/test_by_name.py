"""Packages by name and by URL: which file is taken, and that it gets a local file's answer."""

import gzip
import hashlib
import json
import sys

import pytest
from environments import code
from packages import saved, zipped
from program import ROOT, SAMPLE, skip_under_wine
from servers import CPU, TAG, free_port, listening, release, sha256
from toolchain import make, unit

LINUX = f"manylinux_2_28_{CPU}"


def taken(user, server, spec, *flags, **env):
    return user.check(spec, "--index-url", server.index, *flags, **env).result["artifact"]


def without_fixes(document):
    for finding in document.get("findings", []):
        del finding["fix"]
    return document


@pytest.mark.parametrize(
    "command",
    [
        "check --gpu t4,a100,h100,b200",
        "check",
        "check --gpu a100,b200 --kernels",
        "check --gpu a100 --verify",
        "list",
        "list --kernels",
        "list --target sm_80 --kernels",
        "size --gpu a100",
        f"diff {ROOT}/tests/stored/0.1.0/{SAMPLE.name} --gpu a100,h100",
    ],
)
def test_the_answer_is_that_of_the_file_fetched_or_cached(user, server, command):
    server.publish(SAMPLE.name, SAMPLE.read_bytes())
    saved(user.home, SAMPLE.name, SAMPLE.read_bytes())
    code, local = user.json(*command.split(), SAMPLE.name)
    without_fixes(local)
    flags = ["--index-url", server.index, "--platform=linux-64"]
    for _ in range(2):
        remote_code, remote = user.json(*command.split(), "sample>=0", *flags)
        assert (remote_code, without_fixes(remote)) == (code, local)
    assert len(server.downloads()) == (2 if "--target" in command else 1)


def test_its_reader_is_an_installer(user, server):
    server.publish(*release("ops", "1.0", "sm_90"))
    fix = user.check("ops==1.0", "--index-url", server.index).only("no-code")["fix"]
    assert fix.startswith("Install a release") and "`gpuship find ops --gpu a100`" in fix


def test_a_real_index(user, tmp_path):
    for version, images in (("1.0", "sm_80"), ("2.0+cu130", "sm_90")):
        saved(tmp_path / "packages", *release("my_ops", version, images))
    port = free_port()
    command = [sys.executable, "-m", "pypiserver", "run", "-i", "127.0.0.1", "-p", str(port)]
    with listening([*command, "--disable-fallback", tmp_path / "packages"], port, tmp_path / "log"):
        index = f"--index-url=http://127.0.0.1:{port}/simple"
        assert user.check("My.Ops==1.0", index).verdict == "native"
        assert user.check("my-ops==2.0", index).verdict == "none"
        assert user.json("find", "my-ops", "--gpu=a100", index)[1]["best"]["version"] == "1.0"
        assert "there is no other at" in user.refusal("other==1.0", index)


@pytest.mark.parametrize("style", ["html", "json"])
@pytest.mark.parametrize(
    ("spec", "version"),
    [
        ("ops==1.0", "1.0"),
        ("ops == 1.0.0", "1.0"),
        ("OPS>=1", "1.10"),
        ("ops<1.10", "1.9+cu126"),
        ("ops~=1.0,!=1.10", "1.9+cu126"),
        ("ops==1.9+cu92", "1.9+cu92"),
        ("ops===1.9", "1.9"),
        ("ops==1.*", "1.10"),
        ("ops[extra]==1.11", "1.11"),
        ("ops==2.0rc1", "2.0rc1"),
        ("ops>1.11", "2.0rc1"),
    ],
)
def test_a_specifier_takes_what_pip_takes(user, server, style, spec, version):
    server.style = style
    for each in ("1.0", "1.9", "1.9+cu92", "1.9+cu126", "1.10", "2.0rc1"):
        server.publish(*release("ops", each))
    server.publish(*release("ops", "1.11"), yanked="broken")
    assert taken(user, server, spec) == f"ops-{version}-{TAG}.whl"


@pytest.mark.parametrize(
    ("flags", "tag"),
    [
        ("--python 3.12 --platform linux-64", "cp312-cp312-manylinux_2_28_x86_64"),
        ("--python cp312 --platform manylinux_2_24_x86_64", "cp312-cp312-manylinux2014_x86_64"),
        ("--python 3.12.4 --platform x86_64 --glibc 2.17", "cp312-cp312-manylinux2014_x86_64"),
        ("--python 3.11 --platform linux/amd64", "cp310-abi3-manylinux_2_28_x86_64"),
        ("--python 3.14t --platform Linux-x86_64", "cp314-cp314t-manylinux_2_28_x86_64"),
        ("--python 3.9 --platform linux-64", "py2.py3-none-any"),
        ("--python 3.12 --platform win_amd64", "cp312-cp312-win_amd64"),
        ("--python 3.12 --gpu gh200", "cp312-cp312-manylinux_2_28_aarch64"),
    ],
)
def test_python_and_platform_pick_the_wheel(user, server, flags, tag):
    for each in [
        "cp312-cp312-manylinux_2_28_x86_64",
        "cp312-cp312-manylinux2014_x86_64",
        "cp312-cp312-musllinux_1_2_x86_64",
        "cp310-abi3-manylinux_2_28_x86_64",
        "py2.py3-none-any",
        "cp314-cp314t-manylinux_2_28_x86_64",
        "cp312-cp312-win_amd64",
        "cp312-cp312-macosx_11_0_x86_64",
        "cp312-cp312-manylinux_2_28_aarch64",
        "pp311-pypy311_pp73-manylinux_2_28_x86_64",
    ]:
        server.publish(*release("ops", "1.0", tag=each))
    skip_under_wine("the GPU's CPU picks among wheels for Windows", "gh200" in flags)
    checked = user.check("ops==1.0", "--index-url", server.index, *flags.split(), gpus=None)
    assert checked.result["artifact"] == f"ops-1.0-{tag}.whl"


def test_the_active_python_is_preferred_and_another_will_do(user, server):
    saved(user.home, "env/pyvenv.cfg", b"home = /usr/bin\n")
    (user.home / "env/lib/python3.11/site-packages").mkdir(parents=True)
    for version, python in (("1.0", "cp311"), ("1.0", "cp312"), ("0.9", "cp39")):
        server.publish(*release("ops", version, tag=TAG.replace("py3-none", f"{python}-{python}")))
    server.publish(*release("ops", "1.1"), requires_python=">=3.12")
    assert "1.0-cp311" in taken(user, server, "ops>0", VIRTUAL_ENV="env")
    assert "0.9-cp39" in taken(user, server, "ops==0.9", VIRTUAL_ENV="env")
    assert "1.0-cp312" in taken(user, server, "ops==1.0")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ops==3", "ops has no release ==3; it has 2.0 and 1.0"),
        (
            "ops==1.0 --python 3.9 --platform linux-64",
            "only for Python 3.12, and not for Python 3.9 on linux",
        ),
        ("ops==1.0 --platform win-64", f"ops 1.0 is only for {LINUX}"),
        ("ops==2.0", "ops 2.0 is published only as source"),
        ("nothing==1", "there is no nothing at http://127.0.0.1"),
        ("ops==1.0 --python 2.7", "no version such as 3.12"),
        ("ops==1.0 --platform macos", 'unknown --platform "macos"'),
    ],
)
def test_what_is_not_there_is_explained(user, server, arguments, cause):
    server.publish(*release("ops", "1.0", tag=f"cp312-cp312-{LINUX}"))
    server.publish("ops-2.0.tar.gz", b"")
    assert cause in user.refusal(*arguments.split(), "--index-url", server.index)


@pytest.mark.parametrize(
    "typed",
    ["ops", "ops.whl", "dist/ops==1.0", "./ops==1.0", "ops==1.0.whl", "ops=1.0", "ops-1.0", "==1"],
)
def test_a_mistyped_path_is_never_sent(user, server, typed):
    said = user.refusal(typed, "--index-url", server.index)
    assert "No such file" in said and "NAME==1.0" in said
    assert server.requests == []


@pytest.mark.parametrize("name", ["ops==1.0", "conda:ops=1.0"])
def test_a_path_that_exists_wins(user, server, name):
    saved(user.home, name, release("ops", "1.0")[1])
    assert user.check(name, "--index-url", server.index, "--channel", server.url).exit_code == 0
    assert server.requests == []


@pytest.mark.parametrize(
    "command", ["check --deps", "list", "size", "init", "diff WHEEL", "doctor --gpu a100"]
)
def test_a_local_input_opens_no_connection_and_no_cache(user, server, command):
    wheel = saved(user.home, *release("ops", "1.0", requires=["base==1.0"]))
    words = command.replace("WHEEL", str(wheel)).split()
    done = user.run(
        *words, wheel, PIP_INDEX_URL=server.index, https_proxy=server.url, LD_DEBUG="files"
    )
    assert done.returncode == 0 and "libc.so" in done.stderr and "libcurl" not in done.stderr
    assert server.requests == [] and not user.cache.exists()


@pytest.mark.parametrize(
    "page",
    [
        "<A HREF='../../files/{name}#sha256={sha}' data-requires-python='&gt;=3'>x</A>",
        "<a\nhref=/files/{name}>x</a><!-- <a href='ops-9-py3-none-any.whl'> -->",
        '<base href="/files/"><a href="{name}?a=1&amp;b=2#md5={md5}">x</a>',
        '<a href="{other}/files/{name}#sha256={SHA}" title="a > b">x</a>',
    ],
)
def test_pages_as_servers_write_them(user, server, other, page):
    name, data = release("ops", "1.0+cu126")
    (other if "{other}" in page else server).publish(name, data)
    fields = {"sha": sha256(data), "SHA": sha256(data).upper(), "other": other.url}
    text = page.format(name=name.replace("+", "%2B"), md5=hashlib.md5(data).hexdigest(), **fields)
    server.files["/simple/ops/"] = gzip.compress(text.encode())
    assert taken(user, server, "ops>0") == name


def test_links_are_relative_to_where_the_page_moved(user, server):
    name, data = release("ops", "1.0")
    server.files = {"/new/a/ops/": f'<a href="../{name}">'.encode(), f"/new/a/{name}": data}
    server.quirk = lambda h: h.asked.path == "/simple/ops/" and h.reply(301, Location="/new/a/ops/")
    assert taken(user, server, "ops==1.0") == name


def test_a_server_cannot_name_a_file_on_this_machine(user, server):
    wheel = saved(user.home, *release("ops", "1.0"))
    server.publish(wheel.name, b"", url=wheel.as_uri(), hashes={})
    assert "no http or https address" in user.refusal("ops==1.0", "--index-url", server.index)
    member = saved(user.home, "k.o", unit("k", "sm_80").read_bytes())
    server.files["/thin.a"] = make("thin.a", "ar", "rcT", "OUT", member).read_bytes()
    assert "thin archive" in user.refusal(f"{server.url}/thin.a")


def test_a_newer_api_is_refused(user, server):
    server.files["/simple/ops/"] = json.dumps({"meta": {"api-version": "2.0"}}).encode()
    server.headers["/simple/ops/"] = {"Content-Type": "application/vnd.pypi.simple.v2+json"}
    assert "version 2.0 of the index API" in user.refusal("ops==1", "--index-url", server.index)


def test_403_is_taken_for_a_name_that_an_index_lacks(user, server, other):
    other.quirk = lambda h: h.reply(403)
    server.publish(*release("ops", "1.0"))
    assert (
        user.check("ops==1.0", "--index-url", other.index, "--index-url", server.index).exit_code
        == 0
    )
    assert "answers 403" in user.refusal("ops==1.0", "--index-url", other.index)


def test_a_url_is_any_kind_of_input(user, server):
    server.files["/a b/libk.so"] = code("libk.so", "sm_90").read_bytes()
    checked = user.check(f"{server.url}/a%20b/libk.so?token=hunter2hunter2")
    assert (checked.verdict, checked.result["artifact"]) == ("none", f"{server.url}/a%20b/libk.so")
    assert server.requests[0].query == "token=hunter2hunter2"
    server.files["/page"] = b"<html>Sign in</html>"
    assert user.refusal(f"{server.url}/page")
    assert "it is not there" in user.refusal(f"{server.url}/gone.whl")


def test_one_that_cannot_be_fetched_leaves_the_others_judged(user, server):
    server.publish(*release("ops", "1.0"))
    checked = user.check(
        "gone==1", "ops==1.0", SAMPLE, "--index-url", server.index, "--device-only"
    )
    assert (checked.exit_code, checked.verdicts) == (2, ["unknown", "native", "native"])


def test_large_members_are_unpacked_as_they_arrive_and_held_to_the_directory(user, server):
    noise = hashlib.shake_128(b"noise").digest(5_000_000)
    files = {
        f"ops/lib{each}.so": code("lib.so", each).read_bytes() + noise
        for each in ("sm_80", "sm_90")
    }
    data = zipped(files)
    server.publish(f"ops-1.0-{TAG}.whl", data)
    document = user.json("list", "ops==1.0", "--index-url", server.index)[1]
    assert [f["modules"][0]["images"][0]["target"] for f in document["files"]] == ["sm_80", "sm_90"]
    crc = data.index(b"PK\1\2", len(data) - 400) + 16
    server.publish(f"ops-2.0-{TAG}.whl", data[:crc] + b"\0\0\0\0" + data[crc + 4 :])
    assert "its CRC-32" in user.refusal("ops==2.0", "--index-url", server.index)
