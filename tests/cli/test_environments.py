"""Installed packages: who owns a file, who is to blame, and what the installer is told."""

import json

import pytest
from environments import EVERYWHERE, code, conda_install, install, torch_like, wheel
from packages import saved, tarred
from program import ODD_NAME, Checked, not_under_wine, run
from toolchain import library, make, shared, source, unit

BUILD_FLAGS = ("gencode", "CMAKE", "ARCH_LIST")


def packages(checked, index=0):
    return [(p["name"], p["verdict"]) for p in checked.results[index]["packages"]]


def as_image(folder, path):
    files = {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
    manifest = [{"Config": "config.json", "Layers": ["a/layer.tar"]}]
    members = {"a/layer.tar": tarred(files), "config.json": b"{}"}
    path.write_bytes(tarred(members | {"manifest.json": json.dumps(manifest).encode()}))
    return path


@pytest.mark.parametrize("in_image", [False, True])
def test_files_belong_to_packages_by_each_installers_records(tmp_path, in_image):
    root = tmp_path / "root"
    install(
        root / "venv", "by_pip", {"a/_C.so": code("_C.so"), "../../../bin/libb.so": code("libb.so")}
    )
    conda_install(root / "conda", "by-conda", {"lib/libc1.so": code("libc1.so")}, "2.0")
    saved(root, "usr/lib/libd.so", code("libd.so").read_bytes())
    saved(root, "var/lib/dpkg/info/by-dpkg:amd64.list", b"/.\n/lib\n/lib/libd.so\n")
    saved(
        root, "var/lib/dpkg/status", b"Package: a\nVersion: 1\n\nPackage: by-dpkg\nVersion: 3.0-1\n"
    )
    saved(root, "opt/libmine.so", code("libmine.so").read_bytes())
    result = Checked(as_image(root, tmp_path / "image.tar") if in_image else root, "h100").result
    owners = {file["path"].rpartition("/")[2]: file["package"] for file in result["files"]}
    assert owners == {
        "_C.so": "by_pip",
        "libb.so": "by_pip",
        "libc1.so": "by-conda",
        "libd.so": "by-dpkg",
        "libmine.so": None,
    }
    versions = {each["name"]: each["version"] for each in result["packages"]}
    assert versions == {"by_pip": "1.0", "by-conda": "2.0", "by-dpkg": "3.0-1"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_records_as_windows_saves_them(tmp_path, encoding):
    install(tmp_path, "pkg", {"pkg/_C.so": code("_C.so")})
    for path in tmp_path.rglob("*.dist-info/*"):
        path.write_bytes(path.read_text().replace("/", "\\").replace("\n", "\r\n").encode(encoding))
    assert packages(Checked(tmp_path, "h100")) == [("pkg", "native")]


def test_a_broken_record_is_named_and_its_files_are_still_judged(tmp_path):
    conda_install(tmp_path, "pkg", {"lib/liba.so": code("liba.so", "sm_80")})
    next(tmp_path.glob("conda-meta/*")).write_text('{"name": ')
    checked = Checked(tmp_path, "h100")
    assert (checked.exit_code, checked.codes) == (1, ["no-code", "unreadable"])
    assert checked.only("unreadable")["path"].endswith("pkg-1.0-0.json")


def test_an_environment_is_none_where_what_the_others_stand_on_is(tmp_path):
    install(torch_like(tmp_path), "apart", {"apart/_C.so": code("_C.so")})
    checked = Checked(tmp_path, "t4,h100")
    assert checked.verdicts == ["none", "native"]
    assert packages(checked) == [("torch", "none"), ("vision", "none"), ("apart", "native")]
    assert checked.result["packages"][1]["follows"] == "torch"
    assert checked.result["min_driver"] is None
    assert [finding["package"] for finding in checked.errors] == ["torch"]
    first_lines = run("check", tmp_path, "--gpu", "t4").stdout.splitlines()[3:5]
    assert "torch: no code" in first_lines[1]


def test_it_is_partial_where_only_a_package_on_top_fails(tmp_path):
    install(torch_like(tmp_path), "old", {"old/_C.so": code("_C.so", "sm_80")}, requires=["torch"])
    checked = Checked(tmp_path, "h100")
    assert (checked.verdict, checked.exit_code, packages(checked)[0]) == (
        "partial",
        1,
        ("old", "none"),
    )
    assert checked.only("no-code")["fix"].startswith("Install a release or a build of old")


def test_a_driver_that_is_too_old_is_one_finding_and_names_who_sets_it(tmp_path):
    install(torch_like(tmp_path), "apart", {"apart/_C.so": code("_C.so")})
    checked = Checked(tmp_path, "h100,rtx4090", "--driver", "570")
    assert checked.verdicts == ["none", "none"]
    assert checked.result["min_driver_package"] == "torch"
    [finding] = checked.errors
    assert finding["fix"].startswith("Install driver 580.65.06 or newer, or a build of torch")
    assert "On H100, NVIDIA's forward compatibility package cuda-compat-13-0" in finding["fix"]
    assert "compat" not in Checked(tmp_path, "rtx4090", "--driver", "570").errors[0]["fix"]


def test_files_that_share_a_cause_share_a_finding_and_get_an_entry_each(tmp_path):
    path = wheel(tmp_path, {f"p/{name}.so": code(f"{name}.so", "sm_80") for name in "abc"})
    [finding] = Checked(path, "h100").errors
    assert [each[-4:] for each in finding["paths"]] == ["a.so", "b.so", "c.so"]
    assert run("check", path, "--gpu", "h100", "--accept", "x", cwd=tmp_path).returncode == 0
    assert (tmp_path / "gpuship.toml").read_text().count("[[accept]]") == 3


def test_a_builder_gets_flags_and_an_installer_none(tmp_path):
    gappy = library(unit("a", EVERYWHERE), unit("b", "sm_80"), unit("c", "compute_80"))
    files = {"p/_C.so": gappy, "p/late.so": code("late.so", "sm_100")}
    built = Checked(wheel(tmp_path, files), "h100,v100").errors
    assert all("gencode" in finding["fix"] for finding in built)
    text = run("check", install(tmp_path / "env", "p", files), "--gpu", "h100,v100", "--all").stdout
    assert "error[module-gap]" in text
    assert not any(flag in text for flag in BUILD_FLAGS)


def test_nobody_is_told_to_rebuild_a_vendors_library():
    finding = Checked(code("libcublas.so.13", "sm_80"), "h100").only("no-code")
    assert finding["fix"].startswith("Install a release or a build of cuBLAS")


def test_a_vendors_library_for_one_feature_fails_nobody(tmp_path):
    sparse = code("libcusparseLt.so.0", "sm_80 sm_90")
    install(tmp_path, "nvidia_cusparselt", {"nvidia/libcusparseLt.so.0": sparse})
    install(tmp_path, "main", {"main/_C.so": code("_C.so", EVERYWHERE, sparse)})
    checked = Checked(tmp_path, "t4")
    assert (checked.verdict, checked.exit_code) == ("native", 0)
    assert "2:4 sparse" in checked.only("no-code")["message"]
    assert Checked(sparse, "t4").exit_code == 1
    policy = saved(tmp_path, "p.toml", b'gpus = ["t4"]')
    assert Checked(tmp_path, None, "--policy", policy).exit_code == 1


def test_a_vendors_narrow_modules_are_excused_only_on_gpus_that_it_has_machine_code_for():
    modules = [unit("helper", "sm_80 sm_90 compute_90"), unit("gemm", "sm_80")]
    path = shared("libcutensor.so.2", *modules)
    assert Checked(path, "h100").verdict == "native"
    checked = Checked(path, "b200")
    assert (checked.verdict, checked.exit_code) == ("partial", 0)
    assert checked.only("module-gap")["rule"] == "vendor-library-for-others"
    plan = run("plan", "--gpu", "h100,b200", "--cuda", "13.0", "--with", f"own={path}", "--json")
    assert [gap["gpu"] for gap in json.loads(plan.stdout)["libraries"][0]["gaps"]] == ["b200"]


def test_a_little_ptx_and_a_static_archive_do_not_trouble_an_installer(tmp_path):
    archive = make("libk.a", "ar", "rcs", "OUT", unit("old", "sm_80"))
    install(torch_like(tmp_path), "tiny", {"tiny/_C.so": code("_C.so", "compute_80")})
    install(tmp_path, "devel", {"devel/libk.a": archive, "devel/libhost.so": shared("libhost.so")})
    checked = Checked(tmp_path, "h100", "--strict")
    assert (checked.verdict, checked.exit_code) == ("native", 0)


def test_a_compiler_that_bundles_a_vendors_library_is_still_a_compiler(tmp_path):
    files = {"t/libcupti.so.13": code("libcupti.so.13"), "t/a.py": "@triton.jit\ndef k(): pass\n"}
    install(torch_like(tmp_path), "triton", files)
    rows = run("check", tmp_path, "--gpu", "h100", "--all").stdout.splitlines()
    assert "run time" in next(row for row in rows if row.startswith("triton 1.0"))


def test_a_vendors_library_with_bitcode_beside_it_takes_no_blame_from_its_user(tmp_path):
    text = source("f.c", "int f(void) { return 1; }")
    bitcode = make(
        "f.bc", "clang-22", "--target=nvptx64-nvidia-cuda", "-emit-llvm", "-c", text, "-o", "OUT"
    )
    nccl = code("libnccl.so.2", "sm_80")
    install(tmp_path, "nccl", {"nvidia/libnccl.so.2": nccl, "nvidia/libnccl_device.bc": bitcode})
    install(tmp_path, "main", {"main/_C.so": code("_C.so", "sm_80", nccl)})
    checked = Checked(tmp_path, "t4")
    assert [finding["package"] for finding in checked.errors] == ["main"]


def test_an_installer_hears_what_is_missing_and_no_flags_for_it(tmp_path):
    needs = code("_C.so", EVERYWHERE, shared("libcutensor.so.2"))
    install(torch_like(tmp_path), "extra", {"extra/_C.so": needs})
    text = run("check", tmp_path, "--gpu", "h100").stdout
    assert "libcutensor.so.2 is missing. The system may have it." in text
    assert "--" not in text


def test_several_drivers_make_a_table():
    arguments = [code("liba.so"), "a100,b200", "--driver", "535, 580", "--driver", "570,580"]
    checked = Checked(*arguments)
    assert [(each["gpu"], each["driver"], each["verdict"]) for each in checked.results] == [
        (gpu, driver, "native" if driver == "580" else "none")
        for gpu in ("a100", "b200")
        for driver in ("535", "580", "570")
    ]
    [finding] = checked.errors
    assert finding["gpus"] == ["a100", "b200"]
    assert finding["message"].startswith("On driver 535 or 570,")
    text = run("check", arguments[0], "--gpu", "a100,mi300x", *arguments[2:]).stdout
    rows = [line.split()[:5] for line in text.splitlines()[4:7]]
    assert rows == [
        ["GPU", "ARCH", "535", "580", "570"],
        ["A100", "8.0", "none", "native", "none"],
        ["MI300X", "gfx942", "none", "none", "none"],
    ]
    assert run("check", arguments[0], "--driver", "535,12.8").returncode == 2


def test_a_saved_listing_gives_the_same_answer(tmp_path):
    torch_like(tmp_path / "env")
    listing = run("list", "env", "--json", cwd=tmp_path).stdout
    arguments = ["--gpu", "t4,h100", "--json"]
    direct = run("check", "env", *arguments, cwd=tmp_path).stdout
    assert run("check", "-", *arguments, input=listing, cwd=tmp_path).stdout == direct


@not_under_wine(ODD_NAME)
def test_the_page_of_an_environment_leads_with_its_worst_package(tmp_path):
    install(torch_like(tmp_path / "env"), "a<b>", {"old/_C.so": code("_C.so", "sm_80")})
    page = run("check", tmp_path / "env", "--gpu", "h100", "--format", "html").stdout
    table = page[page.index("<table") :]
    assert table.index("a&#60;b&#62; 1.0") < table.index("torch 2.14.0") < table.index("BECAUSE")
