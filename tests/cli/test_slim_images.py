"""slim on tars, conda packages and container images, judged by the tools that read those."""

import bz2
import gzip
import hashlib
import io
import json
import lzma
import resource
import signal
import subprocess
import tarfile
import zipfile

import pytest
from container_images import docker_save, link
from environments import code, distribution
from packages import saved, tarred, zipped, zstd
from program import (
    ENVIRONMENT,
    GPUSHIP,
    NO_LINKS,
    UNDER_WINE,
    Checked,
    needs_links,
    run,
    skip_under_wine,
)
from registries import image, shelve, skopeo
from slimming import held, slim

CUT = ["--gpu", "h100", "--strip-host", "--drop", "libspare.so"]
BALLAST = "char ballast[1 << 20] = {1};"
SITE = "usr/lib/python3/site-packages"


def unzstd(data):
    return subprocess.check_output(["zstd", "-dqc"], input=data)


CODECS = {
    "tar": (bytes, bytes),
    "tar.gz": (gzip.compress, gzip.decompress),
    "tar.bz2": (bz2.compress, bz2.decompress),
    "tar.xz": (lzma.compress, lzma.decompress),
    "tar.zst": (zstd, unzstd),
}


def tree_of(folder):
    """Each name with its mode, and its bytes or where it leads."""
    return {
        str(path.relative_to(folder)): (
            path.lstat().st_mode,
            path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
    }


def members_of(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        return {each.name: tar.extractfile(each).read() for each in tar if each.isfile()}


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_tar_keeps_all_that_its_headers_say(suffix, form, tmp_path):
    large, deep = code("liblarge.so", text=BALLAST).read_bytes(), "./" + "é" * 70
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=form) as tar:
        for name, owner in ((f"{deep}/a.so", 7), (f"{deep}/b.so", 7), ("./other.so", 8)):
            info = tarfile.TarInfo(name)
            info.size, info.mode, info.uid, info.uname, info.mtime = (
                len(large),
                0o4750,
                owner,
                "u",
                12345,
            )
            info.pax_headers = {"SCHILY.xattr.user.x": "y", "size": str(len(large))}
            tar.addfile(info, io.BytesIO(large))
    pack, unpack = CODECS[suffix]
    slim(saved(tmp_path, f"in.{suffix}", pack(buffer.getvalue())), tmp_path / "out", "--gpu=h100")
    plain = saved(tmp_path, "plain.tar", unpack((tmp_path / "out").read_bytes()))

    def facts(tar):
        return [
            (m.name, m.mode, m.uid, m.uname, m.mtime, m.pax_headers.get("SCHILY.xattr.user.x"))
            for m in tar
        ]

    with tarfile.open(plain) as now, tarfile.open(fileobj=io.BytesIO(buffer.getvalue())) as was:
        assert facts(now) == facts(was)
        assert [member.linkname for member in now] == ["", f"{deep}/a.so", ""]
    (tmp_path / "x").mkdir()
    subprocess.run(["tar", "xf", plain, "-C", tmp_path / "x"], check=True, capture_output=True)
    assert held(tmp_path / "x" / deep / "b.so") == held(tmp_path / "x/other.so") == ["sm_90"]


def conda_paths(files):
    return [
        {
            "_path": name,
            "path_type": "hardlink",
            "sha256": hashlib.sha256(data).hexdigest(),
            "size_in_bytes": len(data),
        }
        for name, data in files.items()
    ]


def conda_files():
    return {f"lib/{name}": code(name).read_bytes() for name in ("libk.so", "libspare.so")}


@pytest.mark.parametrize("suffix", ["conda", "tar.bz2"])
def test_a_conda_package_lists_its_new_files(suffix, tmp_path):
    files = conda_files()
    info = {
        "info/index.json": b"{}",
        "info/files": "".join(f"{name}\n" for name in files).encode(),
        "info/paths.json": json.dumps({"paths": conda_paths(files), "paths_version": 1}).encode(),
    }
    parts = {"pkg-k-1-0.tar.zst": zstd(tarred(files)), "info-k-1-0.tar.zst": zstd(tarred(info))}
    data = zipped({"metadata.json": b"{}"} | parts, zipfile.ZIP_STORED)
    output = tmp_path / f"out/k-1-0.{suffix}"
    slim(
        saved(tmp_path, output.name, data if suffix == "conda" else tarred(info | files, "bz2")),
        output,
        *CUT,
    )
    if suffix == "conda":
        with zipfile.ZipFile(output) as archive:
            assert {each.compress_type for each in archive.filelist} == {zipfile.ZIP_STORED}
            now = {
                k: v for name in parts for k, v in members_of(unzstd(archive.read(name))).items()
            }
    else:
        now = members_of(output.read_bytes())
    assert (held(output), now["info/files"]) == (["sm_90"], b"lib/libk.so\n")
    assert json.loads(now["info/paths.json"])["paths"] == conda_paths(
        {"lib/libk.so": now["lib/libk.so"]}
    )


@pytest.mark.parametrize("part", ["", "lib"])
def test_conda_meta_and_dpkgs_checksums_stay_right(part, tmp_path):
    files = conda_files()
    paths = [each | {"sha256_in_prefix": each["sha256"]} for each in conda_paths(files)]
    paths.append(paths[0] | {"_path": "lib/libk.so.1", "path_type": "softlink"})
    names = [each["_path"] for each in paths]
    record = {"name": "k", "version": "1", "files": names, "paths_data": {"paths": paths}}
    for name, data in files.items():
        saved(tmp_path, name, data)
    (tmp_path / "lib/libk.so.1").symlink_to("libk.so")
    meta = saved(tmp_path, "conda-meta/k-1-0.json", json.dumps(record).encode())
    sums = subprocess.check_output(["md5sum", *files], cwd=tmp_path)
    saved(tmp_path, "var/lib/dpkg/info/k.md5sums", sums)
    assert run("slim", tmp_path / part, "--in-place", *CUT).returncode == 0
    now, data = json.loads(meta.read_text()), (tmp_path / "lib/libk.so").read_bytes()
    assert now["files"] == ["lib/libk.so", "lib/libk.so.1"]
    assert [
        (each["sha256_in_prefix"], each["size_in_bytes"]) for each in now["paths_data"]["paths"]
    ] == [(hashlib.sha256(data).hexdigest(), len(data))] * 2
    if not part:
        subprocess.run(
            ["md5sum", "--quiet", "-c", "var/lib/dpkg/info/k.md5sums"], cwd=tmp_path, check=True
        )


def layers():
    """The RECORD lies in a later layer than its files, and an old libspare.so under the new one."""
    large = code("liblarge.so", text=BALLAST)
    files = {
        "p/libk.so": code("libk.so"),
        "p/libspare.so": code("libspare.so"),
        "p/a.so": large,
        "p/b.so": large,
    }
    members = {
        f"{SITE}/{name}": data for name, data in distribution("p", files, hashes=True).items()
    }
    record = {name: members.pop(name) for name in list(members) if "dist-info" in name}
    return [
        tarred({"etc/os-release": b"ID=test\n", "opt/hidden.so": code("hidden.so").read_bytes()}),
        tarred({f"{SITE}/p/libspare.so": b"older"}),
        tarred(members),
        link(f"{SITE}/p/libspare.so.1", "libspare.so", tarfile.SYMTYPE),
        tarred(record | {"opt/.wh.hidden.so": b""}),
    ]


def layout(folder):
    top, blobs = image(["A=b"], amd64=layers())
    for digest, data in blobs.items():
        saved(folder, f"blobs/{digest.replace(':', '/')}", data)
    index = json.loads(blobs[top])
    index["manifests"][0]["annotations"] = {"org.opencontainers.image.ref.name": "latest"}
    saved(folder, "index.json", json.dumps(index).encode())
    saved(folder, "oci-layout", b'{"imageLayoutVersion": "1.0.0"}')
    return folder


def unpacked(reference, folder):
    """skopeo and umoci both verify each digest. Returns the root, the config and the layers."""
    skopeo(reference, f"oci:{folder}:latest")
    command = ["umoci", "unpack", "--rootless", "--image", f"{folder}:latest", folder / "bundle"]
    subprocess.run(command, check=True, capture_output=True)
    config = json.loads(
        subprocess.check_output(["skopeo", "inspect", "--config", f"oci:{folder}:latest"])
    )
    return folder / "bundle/rootfs", config, config.pop("rootfs")["diff_ids"]


@needs_links
@pytest.mark.parametrize(
    "form", ["oci", "in place", "oci-archive", "docker-archive", "gzip", "registry"]
)
def test_a_slimmed_image_has_the_files_of_a_slimmed_folder(form, tmp_path, server, user):
    original, output = layout(tmp_path / "layout"), tmp_path / "out"
    root, config, old_layers = unpacked(f"oci:{original}", tmp_path / "before")
    slim(root, tmp_path / "folder", *CUT)
    kind = {"in place": "oci", "gzip": "docker-archive", "registry": "docker-archive"}.get(
        form, form
    )
    source = original if kind == "oci" else tmp_path / "in.tar"
    if form == "registry":
        source = shelve(server, image(["A=b"], amd64=layers()))
    elif kind != "oci":
        subprocess.run(
            ["skopeo", "--insecure-policy", "copy", "-q", f"oci:{original}", f"{kind}:{source}"],
            check=True,
        )
    if form == "gzip":
        source.write_bytes(gzip.compress(source.read_bytes()))
    where = ["--in-place"] if form == "in place" else ["-o", output]
    done = run("slim", source, *where, *CUT, "--strict", env=user.env)
    assert done.returncode == 0, done.stdout + done.stderr
    output = source if form == "in place" else output
    if form == "gzip":
        output.write_bytes(gzip.decompress(output.read_bytes()))
    now, same, new_layers = unpacked(f"{kind}:{output}", tmp_path / "after")
    assert tree_of(now) == tree_of(tmp_path / "folder")
    assert (same, held(output)) == (config, ["sm_90"] * 3)  # the package lists both a.so and b.so
    assert [old == new for old, new in zip(old_layers, new_layers, strict=True)] == [True] + [
        False
    ] * 4
    assert (now / SITE / "p/a.so").stat().st_nlink == 2
    if kind == "oci":
        assert len(list(output.glob("blobs/*/*"))) == 7  # no old layer, manifest or config is left
        shared = f"blobs/sha256/{hashlib.sha256(gzip.compress(layers()[0], mtime=0)).hexdigest()}"
        assert (output / shared).exists()


def test_each_platform_of_an_index_is_slimmed(tmp_path, server, user):
    shared = tarred({"libk.so": code("libk.so").read_bytes()})
    name = shelve(server, image(amd64=[shared], arm64=[shared, tarred({"a": b"b"})]))
    assert run("slim", name, "-o", tmp_path / "all.tar", "--gpu=h100", env=user.env).returncode == 0
    skopeo(f"oci-archive:{tmp_path}/all.tar", f"oci:{tmp_path}/copy:latest")
    # An index, and for each platform a manifest and a config. The rewritten layer is still one.
    assert (held(tmp_path / "copy"), len(list(tmp_path.glob("copy/blobs/*/*")))) == (
        ["sm_90"] * 2,
        7,
    )
    flags = ["--gpu=h100", "--platform", "linux/arm64"]
    assert run("slim", name, "-o", tmp_path / "one.tar", *flags, env=user.env).returncode == 0
    assert held(tmp_path / "one.tar") == ["sm_90"]
    for where in (["--in-place"], ["-o", f"{tmp_path}/"]):
        assert run("slim", name, *where, "--gpu=h100", env=user.env).returncode == 2


def test_an_image_below_the_top_is_named_and_left(tmp_path):
    members = docker_save([tarred({"libk.so": code("libk.so").read_bytes()})])
    tar = saved(
        tmp_path, "in.tar", tarred({f"deep/{name}": data for name, data in members.items()})
    )
    done = run("slim", tar, "-o", tmp_path / "out", "--gpu=h100")
    assert (done.returncode, "image below its top" in done.stderr) == (2, True)


@pytest.mark.parametrize("stop", [signal.SIG_IGN, signal.SIG_DFL], ids=["full disk", "kill"])
@pytest.mark.parametrize("form", ["oci", "tar", "folder"])
def test_a_write_that_cannot_end_leaves_every_file_whole(form, stop, tmp_path):
    """Past a limit on files, a write fails as on a full disk, or the process dies on the spot."""
    skip_under_wine(NO_LINKS, form == "folder")
    source = layout(tmp_path / "in")
    if form == "folder":
        source = unpacked(f"oci:{source}", tmp_path / "x")[0]
    elif form == "tar":
        source = saved(tmp_path, "t/in.tar", tarred(docker_save(layers())))
    root = source if source.is_dir() else source.parent
    before = tree_of(root)

    def limit(size):
        signal.signal(signal.SIGXFSZ, stop)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    for size in (1000, 100_000, 1_000_000):
        done = subprocess.run(
            [GPUSHIP, "slim", source, "--in-place", *CUT],
            env=ENVIRONMENT,
            preexec_fn=lambda size=size: limit(size),
            restore_signals=False,
            capture_output=True,
            check=False,
        )
        assert done.returncode in (2, -signal.SIGXFSZ), done.stderr
        assert {k: v for k, v in tree_of(root).items() if ".gpuship" not in k} == before
    assert run("slim", source, "--in-place", *CUT).returncode == 0
    assert (list(root.rglob(".gpuship*")), Checked(source, "h100").verdict) == ([], "native")


@pytest.mark.parametrize("typed", ["in/", "./in", "in/.", "in//"])
@pytest.mark.parametrize("is_image", [False, True])
def test_a_folder_is_the_same_however_it_is_typed(typed, is_image, tmp_path):
    source = layout(tmp_path / "in")
    if not is_image:
        unpacked(f"oci:{source.rename(tmp_path / 'image')}", tmp_path / "x")[0].rename(source)
    for path in source.rglob("*"):
        path.chmod(0o700)
    for name, output in (("in", "plain"), (typed, "typed")):
        assert run("slim", name, "-o", output, *CUT, "--strict", cwd=tmp_path).returncode == 0
    assert tree_of(tmp_path / "typed") == tree_of(tmp_path / "plain") != tree_of(source)
    assert UNDER_WINE or {
        path.stat().st_mode & 0o777 for path in tmp_path.glob("typed/**/*") if path.is_file()
    } == {0o700}
