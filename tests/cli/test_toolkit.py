"""`toolkit`, against mirrors that these tests set up."""

import base64
import json
import random
import shutil
import subprocess
import time

import pytest
from mirrors import Link, Mirror, serving, tar_of
from program import (
    EMULATED,
    ENVIRONMENT,
    GPUSHIP,
    OTHERS_DATA,
    ROOT,
    UNDER_WINE,
    Checked,
    needs_links,
    needs_others_data,
    needs_posix_shell,
    run,
    run_json,
)
from toolchain import CUDA, ON_ARM

OWN = "linux-sbsa" if ON_ARM or EMULATED else "linux-x86_64"
NOISE = random.Random(1).randbytes(800_000)
NO_PROXY = {"no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}


@pytest.fixture
def mirror(tmp_path):
    made = Mirror(tmp_path / "mirror")
    for platform in ("linux-x86_64", "linux-sbsa"):
        made.add("12.9.1", "cuda_nvcc", platform, {"bin/ptxas": b"12", "LICENSE": b"nvcc"})
        made.add("12.9.1", "cuda_cccl", platform, {"include/nv/target": b"12"})
        runtime = {"lib/libcudart.so.12": NOISE, "lib/libcudart.so": Link("libcudart.so.12")}
        made.add("12.9.1", "cuda_cudart", platform, runtime | {"LICENSE": b"cudart"})
        for name in ("cuda_nvcc", "cuda_crt", "libnvvm", "cccl", "cuda_cudart", "libcufile"):
            made.add("13.4.1", name, platform, {f"include/{name}.h": platform.encode()})
    made.add("13.4.1", "cuda_cudart", "windows-arm64", {"lib/cudart_static.lib": b"arm"})
    made.add("13.4.1", "cuda_cudart", "windows-x86_64", {"lib/x64/cudart_static.lib": b"x64"})
    return made


class Tool:
    def __init__(self, folder, mirror):
        self.out, self.cache, self.address = folder / "out", folder / "cache", mirror.folder

    def flags(self, *arguments):
        if UNDER_WINE and not any(str(each).startswith("--platform") for each in arguments):
            arguments += ("--platform", "linux-64")
        return [*arguments, "--mirror", self.address, "--cache", self.cache, "-o", self.out]

    def make(self, *arguments):
        code, document = run_json("toolkit", *self.flags(*arguments), env=NO_PROXY)
        assert code == 0
        return document

    def components(self, *arguments):
        return [each["component"] for each in self.make(*arguments, "--dry-run")["archives"]]

    def refusal(self, *arguments):
        before = sorted(self.out.rglob("*"))
        done = run("toolkit", *self.flags(*arguments), env=NO_PROXY)
        assert (done.returncode, done.stdout) == (2, "")
        assert sorted(self.out.rglob("*")) == before
        assert list(self.out.parent.glob(".out*")) == []
        return done.stderr


@pytest.fixture
def tool(tmp_path, mirror):
    return Tool(tmp_path, mirror)


@needs_posix_shell
def test_a_toolkit_of_real_files_compiles_and_links(tmp_path):
    packed, parts = Mirror(tmp_path / "real"), {}
    owners = {"include/crt": "cuda_crt", "include/cccl": "cccl", "include/nv/": "cccl"}
    owners |= {
        "nvvm": "libnvvm",
        "bin": "cuda_nvcc",
        "include": "cuda_cudart",
        "lib": "cuda_cudart",
    }
    for path in CUDA.rglob("*"):
        name = str(path.relative_to(CUDA))
        if path.is_file() and "nvptxcompiler" not in name and "libnvvm.so" not in name:
            owner = next((owners[each] for each in owners if name.startswith(each)), "cuda_cudart")
            parts.setdefault(owner, {})[name] = path
    for owner, files in parts.items():
        packed.add("13.0.2", owner, OWN, files, mode="w" if owner != "cuda_crt" else "w:xz")
    tool = Tool(tmp_path, packed)
    with serving(packed.folder, ["drop"] * 3) as server:
        tool.address = server.url
        assert tool.make("13.0")["findings"] == []
    variables = run("toolkit", *tool.flags("13.0", "--format", "env")).stdout
    (tmp_path / "k.cu").write_text(
        "#include <cuda_fp16.h>\n__global__ void k(__half* p) { *p = __hadd(*p, *p); }\n"
        "int main() { k<<<1, 1>>>(nullptr); }\n"
    )
    script = f'set -ae\n{variables}\n[ "$(command -v nvcc)" = "$CUDACXX" ]\nnvcc -arch=sm_90 k.cu'
    subprocess.run(["bash", "-c", script], cwd=tmp_path, check=True)
    assert Checked(tmp_path / "a.out", "h100").verdict == "native"


def test_the_layout_of_each_platform(tool):
    tool.make("12.9.1", "--platform", "linux-aarch64")
    assert (tool.out / "lib64/libcudart.so").read_bytes() == NOISE
    assert UNDER_WINE or (tool.out / "bin/ptxas").stat().st_mode & 0o100
    assert (tool.out / "licenses/cuda_nvcc/LICENSE").read_text() == "nvcc"
    for platform, folder in (("win-arm64", "arm64"), ("win-64", "x64")):
        tool.make("13.4.1", "--platform", platform, "--components", "cudart")
        assert list(tool.out.rglob("*.lib")) == [tool.out / "lib" / folder / "cudart_static.lib"]
        assert not (tool.out / "lib64").exists()


def test_names_hold_across_renames_and_splits(tool):
    names = ["--components", "NVCC, cuda-cccl;libnvvm"]
    assert tool.components("12.9.1", *names) == ["cuda_cccl", "cuda_nvcc"]
    assert tool.components("13.4", *names) == ["cccl", "cuda_crt", "cuda_nvcc", "libnvvm"]
    assert "libcufile" in tool.components("13.4", "--components", "default,cufile")
    assert not tool.out.exists() and not tool.cache.exists()


def test_what_is_elsewhere_is_left_out_and_a_typo_is_refused(tool):
    made = tool.make("13.4.1", "--platform", "win-64", "--components", "cudart,cufile,nvfatbin")
    assert [f["message"] for f in made["findings"]] == [
        "CUDA 13.4.1 has no libnvfatbin.",
        "CUDA 13.4.1 has no libcufile for win-64.",
    ]
    assert 'did you mean "cudart"?' in tool.refusal("13.4.1", "--components", "nvcc,cudrat")
    assert "CUDA 13.4 is the first" in tool.refusal("12.9.1", "--platform", "win-arm64")
    assert "it has 13.4.1 and 12.9.1" in tool.refusal("12.8")


def test_products_by_variant_and_by_folder(tool, mirror):
    for variant in ("cuda12", "cuda13"):
        files = {"lib/libcutensor.so": variant.encode()}
        mirror.add("2.3.1", "libcutensor", OWN, files, "cutensor", variant)
    flat = {f"lib/{major}/libcutensor.so": major.encode() for major in ("11", "11.0", "12")}
    mirror.add("1.7.0", "libcutensor", OWN, flat, "cutensor")
    mirror.add("2.9.0", "libcutensor", OWN, {"lib/libcutensor.so": b"new"}, "cutensor", "cuda13")
    for asked, expected in (("cutensor", "cuda12"), ("cuTENSOR=1.7.0.1", "12")):
        tool.make("12.9.1", "--with", asked)
        assert (tool.out / "lib64/libcutensor.so").read_text() == expected
    assert "none for 13.4" in tool.refusal("13.4.1", "--with", "cutensor=1.7")
    assert "no build for win-arm64" in tool.refusal(
        "13.4.1", "--with=cutensor", "--platform=win-arm64"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-1] + b"!", "has the SHA-256"),
        (lambda data: data + b"!", "is longer than"),
        (lambda data: data[:-1], "it ends after"),
    ],
)
def test_a_wrong_archive_leaves_no_toolkit_and_spares_an_earlier_one(tool, mirror, change, message):
    path = mirror.add("12.9.1", "cuda_cccl", OWN, {"include/nv/target": b"12"})
    path.write_bytes(change(path.read_bytes()))
    assert message in tool.refusal("12.9.1")
    assert not tool.out.exists()
    tool.make("13.4.1")
    assert message in tool.refusal("12.9.1")


@pytest.mark.parametrize(
    "files",
    [
        {"../../escaped": b"x"},
        {"lib/up": Link("../../.."), "lib/up/escaped": b"x"},
        {"lib/root": Link("/tmp")},
        {"lib/here": Link("../bin"), "lib/here/deep/up": Link("../../../include")},
    ],
)
def test_nothing_leaves_the_folder(tool, mirror, tmp_path, files):
    mirror.add("12.9.1", "cuda_cccl", OWN, files)
    assert "the " in tool.refusal("12.9.1")
    assert list(tmp_path.parent.rglob("escaped")) == []


def test_a_bomb_is_refused(tool, mirror):
    mirror.add("12.9.1", "cuda_cccl", OWN, {"include/big": bytes(3_000_000)})
    assert "--limit-file" in tool.refusal("12.9.1", "--limit-file", "1MiB")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-9], "it is no JSON"),
        (lambda text: text.replace('"size": "', '"size": "-'), '"size" is no whole number'),
        (lambda text: text.replace('"cuda_nvcc/', '"../cuda_nvcc/'), "no plain one"),
        (lambda text: text.replace('"sha256": "', '"sha256": "../'), "64 hex digits"),
        (lambda _: "[" * 100_000, "nests deeper"),
    ],
)
def test_a_bad_manifest_is_named(tool, mirror, change, message):
    manifest = mirror.manifest("12.9.1")
    manifest.write_text(change(manifest.read_text()))
    refusal = tool.refusal("12.9.1")
    assert "redistrib_12.9.1.json" in refusal and message in refusal


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(tool, mirror, tmp_path, encoding):
    lock = tmp_path / "cuda.lock"
    key = tool.make("12.9.1", "--lock", lock)["key"]
    for path in (lock, mirror.manifest("12.9.1")):
        path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert tool.make("--lock", lock)["key"] == tool.make("12.9.1", "--update")["key"] == key


@pytest.mark.parametrize("ranges", [True, False])
def test_dropped_connections_are_resumed(tool, mirror, ranges):
    faults = ["drop", "busy"] + ["drop"] * (5 if ranges else 3)
    with serving(mirror.folder, faults, ranges) as server:
        tool.address = server.url
        tool.make("12.9.1", "--components", "cudart")
    assert (tool.out / "lib/libcudart.so").read_bytes() == NOISE
    assert (server.requests[-1][1] > len(NOISE) / 2) == ranges


def test_it_gives_up_on_a_server_that_stays_busy_and_shows_no_password(tool, mirror):
    with serving(mirror.folder, ["busy"] * 9) as server:
        tool.address = server.url.replace("//", "//me:secret@")
        refusal = tool.refusal("12.9.1", "--components", "cudart", "--retries", "1")
    assert "in 2 attempts" in refusal and "503" in refusal and "secret" not in refusal


@pytest.mark.parametrize(("typed", "meant"), [("s3c%2Fret", "s3c/ret"), ('s3c"r@t\\', 's3c"r@t\\')])
def test_a_password_reaches_the_mirror_and_nothing_else(tool, mirror, tmp_path, typed, meant):
    sent = set()
    with serving(mirror.folder) as server:
        server.on_request = lambda request: sent.add(request.headers["Authorization"])
        tool.address = server.url.replace("//", f"//me:{typed}@")
        made = tool.make("12.9", "--lock", tmp_path / "cuda.lock")
    assert sent == {"Basic " + base64.b64encode(f"me:{meant}".encode()).decode()}
    assert "s3c" not in json.dumps(made) + "".join(map(str, tool.cache.rglob("*")))
    assert not any("s3c" in path.read_text() for path in tmp_path.rglob("*.lock"))


def test_a_password_does_not_follow_a_redirect_to_another_host(tool, mirror):
    sent = []
    with serving(mirror.folder) as first, serving(mirror.folder) as second:
        first.moved_to = second.url.replace("127.0.0.1", "localhost")
        second.on_request = lambda request: sent.append(request.headers["Authorization"])
        tool.address = first.url.replace("//", "//me:secret@")
        assert run("toolkit", *tool.flags("12.9.1"), env={"no_proxy": "*"}).returncode == 0
    assert set(sent) == {None}


@pytest.mark.parametrize("flags", [[], ["--offline"]])
@pytest.mark.parametrize(
    "start", ["htp://me:secret", "me:secret", "http://me:secret/x", "http://me:x@secret#y"]
)
def test_a_mistyped_address_is_refused_without_its_password(tool, mirror, start, flags):
    with serving(mirror.folder) as server:
        tool.address = server.url.replace("http://", start + "@")
        assert "secret" not in tool.refusal("12.9.1", *flags)
    assert server.requests == []


def test_an_object_store_forbids_what_it_does_not_have(tool, mirror):
    with serving(mirror.folder) as server:
        tool.address, server.when_absent = server.url, 403
        assert tool.make("12.9")["cuda"] == "12.9.1"
        assert "no manifest for 12.8, or does not let you read it (403)" in tool.refusal("12.8")
        mirror.add("12.9.2", "cuda_nvcc", OWN, {"bin/ptxas": b"newer"})
        server.lists, server.forbidden = True, ["redistrib_12.9.2.json"]
        assert "listed, but forbidden" in tool.refusal("12.9", "--update")


@pytest.mark.parametrize("lists", [True, False])
def test_nccl_has_a_manifest_for_each_toolkit(tool, mirror, lists):
    labels = ["2.30.7-cuda12.9", "2.30.7-cuda13.3", "2.30.7-cuda13.5", "2.29.7-cuda13.2"]
    for label in [*labels, "2.31.2-cuda13.5"]:
        mirror.add(label, "nccl", OWN, {"lib/libnccl.so": label.encode()}, "nccl")

    def taken(cuda, asked):
        tool.make(cuda, "--with", asked)
        return (tool.out / "lib/libnccl.so").read_text()

    with serving(mirror.folder) as server:
        tool.address, server.lists = server.url, lists
        assert taken("12.9.1", "nccl=2.30.7") == "2.30.7-cuda12.9"
        assert taken("13.4.1", "nccl=2.30") == "2.30.7-cuda13.3"
        refusal = tool.refusal("12.9.1", "--with", "nccl=2.29.7")
        assert ("no build for CUDA 12" if lists else "no manifest for 2.29.7") in refusal
        if lists:
            assert taken("12.9.1", "nccl") == "2.30.7-cuda12.9"
            assert taken("13.4.1", "nccl") == "2.31.2-cuda13.5"


@needs_posix_shell
@pytest.mark.parametrize("options", ["-c", "-ec"])
def test_the_manuals_recipe_stops_at_a_failed_download(tool, mirror, tmp_path, options):
    recipe = (ROOT / "docs/toolkit.md").read_text().split("```")[1].removeprefix("sh")
    script = f'gpuship() {{ "{GPUSHIP}" "$@"; }}; nvcc() {{ printenv CUDA_HOME; }}{recipe}'
    env = ENVIRONMENT | {"GPUSHIP_MIRROR": str(mirror.folder), "GPUSHIP_CACHE": str(tool.cache)}

    def outcome():
        command = ["bash", options, script]
        done = subprocess.run(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, check=False)
        return done.returncode, done.stdout.decode()

    mirror.add("13.0.2", "cuda_nvcc", OWN, {"bin/ptxas": b"13"}).unlink()
    assert outcome() == (2, "")
    mirror.add("13.0.2", "cuda_nvcc", OWN, {"bin/ptxas": b"13"})
    assert outcome() == (0, f"{tmp_path}/cuda\n")


@needs_posix_shell
@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("toolkit 13.0.2 --mirror . --cache cache -o cuda", 2),
        ("plan -g v100 --cuda 13.0", 2),
        ("plan -g thor --cuda 13.0 --with nvshmem --strict", 1),
        ("plan -g h100 --cuda 13.0", 0),
    ],
)
def test_eval_fails_as_the_command_did(tmp_path, arguments, code):
    script = f'eval "$("{GPUSHIP}" {arguments} --format env)"'
    assert subprocess.run(["bash", "-c", script], cwd=tmp_path, check=False).returncode == code


def test_a_kill_midway_is_resumed(tool, mirror):
    arguments = ["12.9.1", "--components", "cudart"]
    with serving(mirror.folder, ["stall"]) as server:
        tool.address = server.url
        command = [GPUSHIP, "toolkit", *map(str, tool.flags(*arguments))]
        with subprocess.Popen(command, env=ENVIRONMENT | NO_PROXY) as process:
            while sum(part.stat().st_size for part in tool.cache.rglob("*.part")) < 50_000:
                assert process.poll() is None
                time.sleep(0.01)
            process.kill()
        assert not tool.out.exists()
        (tool.out.parent / ".out.gpuship-part/left").mkdir(parents=True)
        tool.make(*arguments)
    assert server.requests[-1][1] >= 50_000
    assert (tool.out / "lib/libcudart.so").read_bytes() == NOISE
    assert not (tool.out / "left").exists() and list(tool.out.parent.glob(".out*")) == []


def test_runs_at_the_same_time_share_the_cache_and_the_folder(tool):
    command = [GPUSHIP, "toolkit", *map(str, tool.flags("12.9.1"))]
    processes = [subprocess.Popen(command, env=ENVIRONMENT) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert (tool.out / "lib/libcudart.so").read_bytes() == NOISE


def test_the_lock_file_repeats_it_offline(tool, mirror, tmp_path):
    lock = tmp_path / "cuda.lock"
    with serving(mirror.folder) as server:
        tool.address = server.url
        first = tool.make("12.9", "--lock", lock)
        assert "127.0.0.1" not in lock.read_text()
        server.requests.clear()
        assert tool.make("12.9")["outcome"] == "up-to-date"
        shutil.rmtree(tool.out)
        again = tool.make("--lock", lock, "--offline")
        assert (again["key"], again["downloaded_bytes"]) == (first["key"], 0)
        assert "--update" in tool.refusal("13.4", "--lock", lock)

        (tool.out / "bin/ptxas").unlink()
        damaged = tool.cache / "archives" / first["archives"][0]["sha256"]
        damaged.write_bytes(bytes(damaged.stat().st_size))
        assert "--offline" in tool.refusal("--lock", lock, "--offline")
        assert server.requests == []
        assert tool.make("--lock", lock)["downloaded_bytes"] == damaged.stat().st_size
    assert (tool.out / "bin/ptxas").exists()


def test_a_folder_with_other_files_is_never_replaced(tool):
    tool.make("12.9.1")
    (tool.out / "notes.txt").write_text("mine")
    assert tool.make("12.9.1")["outcome"] == "up-to-date"
    assert "notes.txt" in tool.refusal("13.4.1")


@needs_links
@pytest.mark.parametrize("release", ["12.9.1", "13.4.1"])
def test_an_edit_of_the_same_size_is_not_lost(tool, release):
    tool.make("12.9.1")
    (tool.out / "bin/ptxas").write_text("ab")
    assert "bin/ptxas" in tool.refusal(release)
    assert (tool.out / "bin/ptxas").read_text() == "ab"
    (tool.out / "bin/ptxas").write_text("12")
    (tool.out / "lib/libcudart.so").unlink()
    (tool.out / "lib/libcudart.so").symlink_to("libmine.so")
    assert "lib/libcudart.so" in tool.refusal(release)


def test_a_folder_whose_record_has_only_sizes_is_made_again_if_nothing_is_lost(tool):
    tool.make("12.9.1")
    record = tool.out / ".gpuship-files"
    names = [line.split(" ", 1)[1] for line in record.read_text().splitlines()[1:]]
    record.write_text("cuda-v1\n" + "".join(f"2 {name}\n" for name in names))
    assert "does not match" in tool.refusal("13.4.1")
    assert tool.make("12.9.1")["outcome"] == "assembled"
    assert tool.make("13.4.1")["outcome"] == "assembled"


def deb(folder, name, files, cpu="arm64"):
    parts = {"debian-binary": b"2.0\n", "data.tar.xz": tar_of(files)}
    parts["control.tar.gz"] = tar_of({"./control": f"Architecture: {cpu}\n".encode()}, "w:gz")
    for part, content in parts.items():
        (folder / part).write_bytes(content)
    subprocess.run(["ar", "rc", name, *sorted(parts, key=len)], cwd=folder, check=True)
    return folder / name


def test_a_preview_from_debs(tool, tmp_path):
    top, inner = "./usr/local/cuda-13.6", "targets/sbsa-linux"
    files = {f"{top}/include": Link(f"{inner}/include"), f"{top}/lib64": Link(f"{inner}/lib")}
    files |= {f"{top}/{inner}/lib/libcudart.so.13": b"so", "./etc/ld.so.conf.d/cuda.conf": b""}
    files |= {f"{top}/{inner}/lib/libcudart.so": Link("libcudart.so.13")}
    nvcc = {f"{top}/bin/nvcc": b"", f"{top}/{inner}/include/crt/host_config.h": b"h"}
    debs = [deb(tmp_path, "cuda-cudart-13-6.deb", files), deb(tmp_path, "cuda-nvcc-13-6.deb", nvcc)]
    made = tool.make("13.6", "--platform", "linux-aarch64", "--from", *debs)
    assert (tool.out / "lib64/libcudart.so").read_text() == "so"
    assert (tool.out / "include/crt/host_config.h").read_text() == "h"
    assert not (tool.out / "etc").exists() and not (tool.out / "include").is_symlink()
    assert "nvvm/bin/cicc" in made["findings"][0]["message"]
    assert "not for linux-64" in tool.refusal("13.6", "--platform", "linux-64", "--from", *debs)
    assert "of CUDA 13.6" in tool.refusal("13.5", "--platform", "linux-aarch64", "--from", *debs)


def test_a_preview_from_a_windows_installer(tool, tmp_path):
    places = {
        "cuda_nvcc/nvcc/bin/nvcc.exe": "bin/nvcc.exe",
        "cuda_crt/crt/include/crt/host_config.h": "include/crt/host_config.h",
        "libnvvm/nvvm/nvvm/bin/cicc.exe": "nvvm/bin/cicc.exe",
        "cuda_cudart/cudart/lib/cudart_static.lib": "lib/arm64/cudart_static.lib",
        "cuda_cudart/cudart/include/cuda_runtime.h": "include/cuda_runtime.h",
        "cccl/thrust/include/cccl/nv/target": "include/cccl/nv/target",
        "cuda_nvrtc/nvrtc_dev/lib/arm64/nvrtc.lib": "lib/arm64/nvrtc.lib",
    }
    for name in [*places, "cuda_nvcc/nvcc/nvcc.nvi", "Display.Driver/a/b/c.dll", "setup.exe"]:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(name)
    subprocess.run(["7zz", "a", "-bso0", "../in.7z", "."], cwd=tmp_path / "in", check=True)
    installer = tmp_path / "cuda_13.6.0_windows.exe"
    program = b"MZ" + NOISE + b"7z\xbc\xaf\x27\x1c" + NOISE
    installer.write_bytes(program + (tmp_path / "in.7z").read_bytes())
    arguments = ["13.6", "--platform", "win-arm64", "--from", installer]
    assert tool.make(*arguments, "--components", "default,nvrtc")["findings"] == []
    made = {str(p.relative_to(tool.out)) for p in tool.out.glob("*/**/*") if p.is_file()}
    assert {(tool.out / place).read_text(): place for place in made} == places
    installer.write_bytes(program)
    assert "no 7-Zip archive" in tool.refusal(*arguments)


PUBLISHED = sorted(OTHERS_DATA.glob("redist/*.json"))


@needs_others_data
@pytest.mark.parametrize("manifest", PUBLISHED, ids=lambda path: path.stem)
def test_nvidias_own_manifests_resolve(tool, manifest):
    for each in PUBLISHED:
        product, name = each.name.split("_", 1)
        (tool.address / product / "redist").mkdir(parents=True, exist_ok=True)
        shutil.copy(each, tool.address / product / "redist" / name)
    product, _, version = manifest.stem.split("_")
    cuda = "11.8.0" if version == "8.5.0" else "12.9.1"
    arguments = [version] if product == "cuda" else [cuda, "--with", f"{product}={version}"]
    listed = json.dumps(json.loads(manifest.read_text()))
    for platform, key in (
        ("linux-64", "linux-x86_64"),
        ("linux-aarch64", "linux-sbsa"),
        ("win-64", "windows-x86_64"),
    ):
        made = tool.make(*arguments, "--platform", platform, "--dry-run")
        own = [each for each in made["archives"] if each["product"] == product]
        assert made["findings"] == [] and own
        assert all(each["sha256"] in listed and key in each["path"] for each in own)
