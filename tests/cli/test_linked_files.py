"""A file with several names gets the verdict that its copies would."""

import io
import os
import shutil
import subprocess
import tarfile

import pytest
from container_images import docker_save
from environments import EVERYWHERE, code, conda_install, distribution, install
from packages import saved, tarred
from program import NO_LINKS, Checked, files, run, run_json, skip_under_wine
from toolchain import library, shared, unit

SITE = "lib/python3.12/site-packages"
FORMS = ["folder", "tar", "image"]


def merge_equal_files(root, symbolic=False):
    firsts = {}
    for path in sorted(each for each in root.rglob("*") if each.is_file()):
        first = firsts.setdefault(path.read_bytes(), path)
        if first == path:
            continue
        path.unlink()
        if symbolic:
            path.symlink_to(os.path.relpath(first, path.parent))
        else:
            os.link(first, path)


def packed(root, form):
    if form == "folder":
        return root
    tar = subprocess.check_output(["tar", "--sort=name", "-cC", root, "."])
    return saved(root.parent, form, tar if form == "tar" else tarred(docker_save([tar])))


def outcome(path):
    checked = Checked(path, "h100")
    packages = {each["name"]: each["verdict"] for each in checked.result["packages"]}
    return checked.verdict, packages, sorted(checked.codes)


def two_packages(root, way):
    """Both have a library without code for the H100, and only the second needs it."""
    old = code("libold.so", "sm_80")
    healthy = {"__init__.py": "from . import _C\n", "libold.so": old}
    first = healthy | {"_C.so": code("_C.so"), "x.py": "def f():\n    CDLL('libold.so')"}
    second = healthy | {"_C.so": code("_C.so", EVERYWHERE, *[old] * (way == "links"))}
    if way == "loads":
        second["__init__.py"] += "CDLL('libold.so')\n"
    for name, content in (("a", first), ("b", second)):
        install(root, name, {f"{name}/{path}": data for path, data in content.items()})
    return root


@pytest.mark.parametrize("symbolic", [False, True], ids=["hard", "symbolic"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("way", ["loads", "links"])
def test_merging_equal_files_changes_no_verdict(way, form, symbolic, tmp_path):
    root = two_packages(tmp_path / "env", way)
    before = outcome(packed(root, form))
    assert before[:2] == ("partial", {"a": "native", "b": "partial"})
    merge_equal_files(root, symbolic)
    assert outcome(packed(root, form)) == before


def test_a_saved_listing_keeps_each_name(tmp_path):
    root = two_packages(tmp_path / "env", "loads")
    merge_equal_files(root)
    listing = saved(tmp_path, "listing.json", run("list", root, "--json").stdout.encode())
    assert outcome(listing)[:2] == ("partial", {"a": "native", "b": "partial"})


@pytest.mark.parametrize("form", FORMS)
def test_size_counts_the_bytes_once(form, tmp_path):
    root = two_packages(tmp_path / "env", "loads")
    merge_equal_files(root)

    def sizes():
        return run_json("size", packed(root, form), "--by", "target")[1] | {"options": None}

    merged = sizes()
    for name in ("libold.so", "_C.so"):
        (root / SITE / "b" / name).unlink()
    assert merged == sizes()


@pytest.mark.parametrize("form", FORMS)
def test_an_extension_that_is_a_link_is_required(form, tmp_path):
    content = {
        "p/__init__.py": "from . import _C, _ops\n",
        "p/_C.so": code("_C.so"),
        "p/libimpl.so": code("libimpl.so", "sm_80"),
    }
    root = conda_install(tmp_path / "env", "p", content | {"p/_ops.so": ""})
    (root / "p/_ops.so").unlink()
    assert outcome(packed(root, form))[0] == "native"
    (root / "p/_ops.so").symlink_to("libimpl.so")
    assert outcome(packed(root, form))[0] == "partial"


@pytest.mark.parametrize("form", FORMS)
def test_a_library_that_is_needed_by_a_links_name_is_required(form, tmp_path):
    skip_under_wine(NO_LINKS, form == "folder")
    root = tmp_path / "env"
    user = code("_C.so", EVERYWHERE, shared("libapi.so", unit("k", "sm_80")))
    saved(root, "p/__init__.py", b"from . import _C\n")
    saved(root, "p/_C.so", user.read_bytes())
    saved(root, "p/libimpl.so", library(unit("k", "sm_80")).read_bytes())
    (root / "p/libapi.so").symlink_to("libimpl.so")
    roles = {
        f["path"].rsplit("/")[-1]: f for f in Checked(packed(root, form), "h100").result["files"]
    }
    assert (roles["libapi.so"]["role"], roles["libapi.so"]["verdict"]) == ("required", "none")


@pytest.mark.parametrize("form", FORMS)
def test_the_usual_links_of_a_library_add_no_file(form, tmp_path):
    skip_under_wine(NO_LINKS, form == "folder")
    root = conda_install(tmp_path / "env", "x", {"lib/libx.so.1.2": code("libx.so.1")})
    conda_install(root, "x-dev", {"lib/libx.so": ""})
    (root / "lib/libx.so").unlink()
    for name in ("libx.so", "libx.so.1"):
        (root / "lib" / name).symlink_to("libx.so.1.2")
    path = packed(root, form)
    assert [file["path"].rsplit("/")[-1] for file in files(path)] == ["libx.so.1.2"]
    assert outcome(path) == ("native", {"x": "native"}, [])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("cache", ["cache", "uv-cache", "pkgs"])
def test_an_installers_cache_is_not_judged(cache, form, tmp_path):
    root = tmp_path / "env"
    content = {"p/__init__.py": "from . import _C\n", "p/_C.so": code("_C.so")}
    if cache == "pkgs":
        conda_install(root, "p", {f"{SITE}/{name}": data for name, data in content.items()})
        shutil.copytree(root / "lib", root / "pkgs/p-1.0-0/lib", copy_function=os.link)
    else:
        for name, data in distribution("p", content).items():
            saved(root / cache, name, data)
        install(root, "p", content | {"p-1.0.dist-info/INSTALLER": "uv"})
        merge_equal_files(root)
    path = packed(root, form)
    assert [file["path"][len(str(path)) + 1 :] for file in files(path)] == [f"{SITE}/p/_C.so"]
    assert outcome(path) == ("native", {"p": "native"}, [])


def test_python_source_in_a_cache_loads_nothing(tmp_path):
    conda_install(tmp_path, "p", {"lib/p.py": "CDLL('libold.so')\n"})
    saved(tmp_path, "app/__init__.py", b"from . import _C\n")
    saved(tmp_path, "app/x.py", b"def f():\n    CDLL('libold.so')\n")
    saved(tmp_path, "app/_C.so", code("_C.so").read_bytes())
    saved(tmp_path, "app/libold.so", code("libold.so", "sm_80").read_bytes())
    before = outcome(tmp_path)
    shutil.copytree(tmp_path / "lib", tmp_path / "pkgs/p-1.0-0/lib", copy_function=os.link)
    assert outcome(tmp_path) == before
    assert before[0] == "native"


@pytest.mark.parametrize(("count", "exit_code"), [(1000, 0), (1001, 2)])
def test_the_links_to_one_library_are_limited(count, exit_code, tmp_path):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.add(code("libk.so"), "libk.so")
        for number in range(count):
            link = tarfile.TarInfo(f"lib{number}.so")
            link.type, link.linkname = tarfile.LNKTYPE, "libk.so"
            archive.addfile(link)
    checked = Checked(saved(tmp_path, "a.tar", buffer.getvalue()), "h100")
    assert checked.exit_code == exit_code
    assert ("more than 1000 links to" in str(checked.findings)) == (exit_code == 2)
