"""conda:NAME=VERSION."""

import json

import msgpack
import pytest
from environments import code
from packages import conda, saved, zstd
from program import UNDER_WINE
from servers import sha256
from toolchain import ON_ARM

SUBDIR = "win-64" if UNDER_WINE else "linux-aarch64" if ON_ARM else "linux-64"
BUILDS = {
    "ops-1.9-cuda126_0": ("sm_75", {"depends": ["cuda-version >=12.6,<13"]}),
    "ops-1.10.0-cuda126_1": ("sm_80", {"build_number": 1, "depends": ["cuda-version >=12.6,<13"]}),
    "ops-1.10.0-cuda126_0": ("sm_80", {"depends": ["cuda-version >=12.6,<13"]}),
    "ops-1.10.0-cuda130_2": ("sm_90", {"build_number": 2, "depends": ["cuda-version >=13"]}),
    "ops-1.10.0-shunned_9": ("sm_100", {"build_number": 9, "track_features": "slow"}),
    "ops-2.0-py39_0": ("sm_90", {"depends": ["python >=3.9,<3.10.0a0", "libops 2.0 own_0"]}),
    "libops-2.0-own_0": ("sm_80", {"depends": ["lint >=3.3,<3.4.0-dev0", "blas * mkl"]}),
    "libops-2.0-other_1": ("sm_90", {"build_number": 1}),
    "ops-extra-3.0-0": ("sm_90", {}),
}


def fill(server, style="json", channel="/forge"):
    root, records = f"{channel}/{SUBDIR}", {}
    for stem, (images, more) in BUILDS.items():
        name = stem.rsplit("-", 2)[0]
        data = conda({f"lib/{name}.so": code("lib.so", images).read_bytes()})
        server.files[f"{'/pool' if style == 'moved' else root}/{stem}.conda"] = data
        records[f"{stem}.conda"] = {"name": name, "sha256": sha256(data), "size": len(data)} | more
    documents = {
        "v3": {
            "v3": {"conda": {name.removesuffix(".conda"): each for name, each in records.items()}}
        },
        "moved": {"packages.conda": records, "info": {"base_url": f"{server.url}/pool"}},
    }
    text = json.dumps(documents.get(style, {"packages": {}, "packages.conda": records})).encode()
    if style == "zst":
        server.files[f"{root}/repodata.json.zst"] = zstd(text)
    elif style != "shards":
        server.files[f"{root}/repodata.json"] = text
    else:
        shards = {}
        for name in {each["name"] for each in records.values()}:
            own = {
                file: each | {"sha256": bytes.fromhex(each["sha256"])}
                for file, each in records.items()
                if each["name"] == name
            }
            shard = zstd(msgpack.packb({"packages.conda": own}))
            server.files[f"{root}/shards/{sha256(shard)}.msgpack.zst"] = shard
            shards[name] = bytes.fromhex(sha256(shard))
        index = {"info": {"base_url": "", "shards_base_url": "./shards/"}, "shards": shards}
        server.files[f"{root}/repodata_shards.msgpack.zst"] = zstd(msgpack.packb(index))
    return server.url + channel


def taken(user, *arguments, **env):
    return user.check(*arguments, **env).result["artifact"].removesuffix(".conda")


@pytest.mark.parametrize("style", ["json", "zst", "shards", "v3", "moved"])
def test_each_form_of_a_channels_index(user, server, style):
    channel = fill(server, style)
    for flags in ([], ["--offline"]):
        checked = user.check("conda:ops=1.9", "--channel", channel, *flags, gpus="t4,a100")
        assert checked.verdicts == ["native", "none"]
    assert server.downloads(".conda") == ["ops-1.9-cuda126_0.conda"]


@pytest.mark.parametrize(
    ("spec", "file"),
    [
        ("ops", "ops-2.0-py39_0"),
        ("ops=1", "ops-1.10.0-cuda130_2"),
        ("OPS==1.10", "ops-1.10.0-cuda130_2"),
        ("ops=1.10=cuda126*", "ops-1.10.0-cuda126_1"),
        ("ops 1.10.0 cuda126_0", "ops-1.10.0-cuda126_0"),
        ("ops >=1.2,<1.10|>5", "ops-1.9-cuda126_0"),
    ],
)
def test_a_match_spec(user, server, spec, file):
    assert taken(user, f"conda:{fill(server)}::{spec}") == file


def test_the_python_rules_builds_out(user, server):
    assert taken(user, "conda:ops", "--channel", fill(server), "--python=3.12").startswith(
        "ops-1.10"
    )


@pytest.mark.parametrize(
    "text",
    [
        "channels:\r\n  - nodefaults\r\n  - '{url}/forge'  # ours\r\n",
        "channel_alias: {url}\nchannels: [forge, x]",
    ],
)
def test_channels_from_condarc(user, server, text):
    fill(server)
    saved(user.home, ".condarc", text.format(url=server.url).encode())
    assert taken(user, "conda:ops=1.9") == "ops-1.9-cuda126_0"


def test_a_token_is_used_and_not_shown(user, server):
    channel = fill(server, channel="/t/s3cret-0123456789abcdef/forge")
    done = user.run("find", "conda:ops", "--gpu=t4", "--channel", channel)
    assert done.returncode == 0
    assert "s3cret" not in done.stdout + done.stderr + user.refusal(
        "conda:ops=7", "--channel", channel
    )


def test_deps_follows_exact_pins(user, server):
    flags = ["conda:ops=2.0", "--channel", fill(server)]
    assert user.check(*flags, gpus="h100").exit_code == 0
    checked = user.check(*flags, "--deps", gpus="h100")
    assert (checked.exit_code, checked.only("no-code")["package"]) == (1, "libops")


def test_find_tries_a_build_for_each_toolkit(user, server):
    channel = fill(server)
    document = user.json("find", "conda:ops<2", "--gpu=a100", "--channel", channel)[1]
    assert [each["file"] for each in document["candidates"]] == [
        "ops-1.10.0-cuda130_2.conda",
        "ops-1.10.0-cuda126_1.conda",
    ]
    assert document["commands"] == [f"conda install -c {channel} ops=1.10.0=cuda126_1"]


def test_faults_are_named(user, server):
    channel = fill(server, "shards")
    assert "is no conda channel" in user.refusal("conda:ops", "--channel", server.url)
    assert "has no release =7" in user.refusal("conda:ops=7", "--channel", channel)
    path = f"/forge/{SUBDIR}/ops-1.9-cuda126_0.conda"
    server.files[path] = server.files[path][:-1] + b"?"
    assert "should have sha256:" in user.refusal("conda:ops=1.9", "--channel", channel)
    server.files |= {path: zstd(b"\x80") for path in server.files if "/shards/" in path}
    assert "hash that it is named by" in user.refusal("conda:ops=1.9", "--channel", channel)
