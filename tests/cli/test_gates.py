"""A gate passes only for what it judged."""

import io
import os
import stat
import tarfile
import tomllib
import zipfile

import pytest
from hip import hip
from packages import conda, saved, zipped
from program import ODD_NAME, Checked, run, run_json, skip_under_wine
from toolchain import library, shared, three_sources, unit

FULL = "sm_75 sm_80 sm_90 sm_100 sm_120"
TRITON = {"p/kernels.py": b"@triton.jit\ndef kernel(): pass\n"}


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def wheel(folder, name, *objects, more=None):
    members = {"p/_C.so": library(*objects).read_bytes()} if objects else {}
    return saved(folder, name, zipped(members | (more or {})))


def exit_code(*arguments):
    return run(*arguments).returncode


def policy(folder, text):
    saved(folder, "gpuship.toml", text.encode())


def test_a_release_that_lost_its_compiled_code_fails(tmp_path):
    good = wheel(tmp_path, "good.whl", unit("k", FULL), more=TRITON)
    lost = wheel(tmp_path, "lost.whl", more=TRITON)
    for flags in ([], ["--gpu=h100"]):
        code, diff = run_json("diff", good, lost, *flags)
        assert (code, {(f["code"], f["severity"]) for f in diff["findings"]}) == (
            1,
            {("regression", "error")},
        )
    assert Checked(lost, "h100").codes == ["no-verdict"]
    assert [exit_code("check", lost, "--gpu=h100", *f) for f in ([], ["--strict"])] == [0, 1]
    run("init", good)
    assert [exit_code("check", each) for each in (good, lost)] == [0, 1]
    assert exit_code("check", lost, "--accept", "Triton alone from now on") == 0


def test_a_wheel_does_not_pass_on_the_strength_of_its_siblings(tmp_path):
    wheel(tmp_path, "dist/p-1-cp311-cp311-linux.whl", unit("k", FULL))
    wheel(tmp_path, "dist/other-1-py3-none-any.whl", more={"other.py": b""})
    assert exit_code("check", "dist", "--gpu=h100", "--strict") == 0
    wheel(tmp_path, "dist/p-1-cp312-cp312-linux.whl", more={"p/a.py": b""})
    assert Checked("dist", "h100").only("no-gpu-code")["path"].endswith("cp312-linux.whl")
    saved(tmp_path, "dist/p-1.tar.gz", bytes(2_000_000))
    assert Checked("dist", "h100", "--max-size=1MB").only("size-limit")["path"].endswith(".gz")


@pytest.mark.parametrize("gate", ["--strict", "--gate"])
def test_a_gate_with_nothing_to_judge_is_exit_2(gate):
    path = library(unit("k", "sm_90"))
    for flags in ([], ["--kernels"], ["--rocm=6.4"]):
        done = run("check", path, gate, *flags)
        assert (done.returncode, "nothing was judged" in done.stderr) == (2, True)
    for flag in ("--gpu=h100", "--expect=sm_90", "--max-size=1MB", "--driver=580"):
        assert exit_code("check", path, gate, flag) == 0
    assert exit_code("check", path) == 0


def test_a_comparison_of_nothing_is_exit_2(tmp_path):
    for members in ({"p/a.py": b""}, TRITON):
        path = wheel(tmp_path, "p.whl", more=members)
        for flags in ([], ["--gpu=h100"]):
            done = run("diff", path, path, *flags)
            assert (done.returncode, "nothing was compared" in done.stderr) == (2, True)


def test_a_driver_that_rules_out_every_gpu_is_an_error(tmp_path):
    path = library(unit("k", FULL))
    checked = Checked(path, None, "--driver=470")
    assert (checked.codes, checked.exit_code) == (["driver-too-old"], 1)
    assert "580.65.06" in checked.errors[0]["message"]
    assert Checked(path, None, "--driver=580").codes == []
    orin = [Checked(path, "sm_87", f"--driver={driver}").verdict for driver in (540, 595)]
    assert orin == ["none", "unknown"]
    assert Checked(library(hip("a", "gfx11-generic")), None, "--rocm=6.0").exit_code == 1
    for driver, expected in (("470", 1), ("570", 1), ("580", 0)):
        policy(tmp_path, f'max-driver = "{driver}"\nmax-size = "1MB"\n')
        assert exit_code("check", path) == expected


def test_init_covers_every_architecture_that_the_build_aims_at(tmp_path):
    def build(name, targets):
        parts = [unit("fallback", FULL), unit("other", targets), unit("fast", "sm_90a")]
        return wheel(tmp_path, name, *parts)

    good, bad = build("good.whl", FULL), build("bad.whl", "sm_80 sm_90")
    run("init", good)
    named = tomllib.loads((tmp_path / "gpuship.toml").read_text())["gpus"]
    assert {"t4", "a100", "h100", "b200", "rtx5090"} <= set(named)
    assert [exit_code("check", each) for each in (good, bad)] == [0, 1]
    assert [exit_code("diff", good, each) for each in (good, bad)] == [0, 1]


def test_init_covers_ptx_targets_and_optional_files(tmp_path):
    more = {f"p/{name}.so": library(unit(name, "sm_90a")).read_bytes() for name in ("a", "b")}
    run("init", wheel(tmp_path, "p.whl", unit("k", "compute_75 sm_80 sm_90"), more=more))
    named = tomllib.loads((tmp_path / "gpuship.toml").read_text())["gpus"]
    assert ({"t4", "a100", "h100"} <= set(named), "b200" in named) == (True, False)


def test_diff_follows_the_policys_strict(tmp_path):
    old = library(hip("a", "gfx90a", "-mcode-object-version=4"))
    new = library(hip("a", "gfx90a", "-mcode-object-version=6"))
    for strict, expected in (("false", 0), ("true", 1)):
        policy(tmp_path, f'gpus = ["mi210"]\nmax-rocm = "7.0"\nstrict = {strict}\n')
        assert exit_code("diff", old, new) == expected


def test_the_headline_of_a_diff_agrees_with_its_errors(tmp_path):
    old = wheel(tmp_path, "old.whl", *three_sources())
    new = wheel(tmp_path, "new.whl", *three_sources()[:2], unit("third", "sm_80 sm_100"))
    done = run("diff", old, new, "--gpu=h100")
    assert (done.returncode, "no verdict" in done.stdout) == (1, False)
    assert done.stdout.splitlines()[4].split()[:2] == ["worse", "partial"]
    assert run_json("diff", old, new, "--gpu=h100")[1]["gpus"][0]["change"] == "worse"


@pytest.mark.parametrize(
    "arguments",
    [
        "check p.whl -g a100 --accept --strict",
        "check p.whl -g a100 --accept -j2",
        "check p.whl -g a100 --accept= --strict",
        "check -g a100 --accept p.whl p.whl",
        "check p.whl --expect --strict",
        "check p.whl --policy --no-policy",
        "slim p.whl -g h100 -o --dry-run",
        "list p.whl --extract --kernels",
        "list p.whl --name --json",
        "init p.whl -o --force",
    ],
)
def test_a_flag_is_not_taken_for_a_missing_value(arguments, tmp_path):
    wheel(tmp_path, "p.whl", unit("k", "sm_90"))
    done = run(*arguments.split())
    assert (done.returncode, done.stdout, sorted(os.listdir())) == (2, "", [".git", "p.whl"])
    assert "has no value" in done.stderr or "needs a reason" in done.stderr


def test_values_may_start_with_a_dash_where_that_is_meant(tmp_path):
    path = wheel(tmp_path, "p.whl", unit("k", "sm_90"))
    assert exit_code("check", path, "--expect", "-gencode=arch=compute_90,code=sm_90") == 0
    assert exit_code("check", path, "-g", "a100", "--accept", "- see the notes") == 0
    assert exit_code("check", path, "-g", "t4", "--accept=--later") == 0


@pytest.mark.parametrize("key", ["max-size", "max-installed-size"])
def test_an_accepted_size_cannot_grow(key, tmp_path):
    def build(padding):
        return wheel(tmp_path, "p.whl", unit("k", "sm_90"), more={"data": os.urandom(padding)})

    policy(tmp_path, f'gpus = ["h100"]\n{key} = "1kB"\n')
    assert exit_code("check", build(5000), "--accept", "Granted") == 0
    assert exit_code("check", build(4000)) == 0
    checked = Checked(build(6000), None)
    assert (checked.exit_code, "accepts only up to" in checked.errors[0]["message"]) == (1, True)
    assert exit_code("check", "p.whl", "--accept", "Granted again") == 0


def test_an_accepted_need_for_a_newer_rocm_cannot_grow(tmp_path):
    def build(*flags):
        return wheel(tmp_path, "p.whl", hip("a", "gfx90a", *flags))

    policy(tmp_path, 'gpus = ["mi210"]\nmax-rocm = "5.0"\n')
    assert exit_code("check", build("-mcode-object-version=5"), "--accept", "Known") == 0
    assert exit_code("check", build("-mcode-object-version=6")) == 1


@pytest.mark.parametrize("name", [b"lib\xff\xfe.so", b"lib\\x.so", b"lib\x1b.so", b" lib.so"])
def test_accepting_a_file_with_an_odd_name(name, tmp_path):
    skip_under_wine(ODD_NAME, b"\x1b" in name)
    saved(tmp_path, "in/" + os.fsdecode(name), library(*three_sources()).read_bytes())
    policy(tmp_path, 'gpus = ["h100"]\n')
    assert exit_code("check", "in", "--accept", "Known") == 0
    assert exit_code("check", "in", "--strict") == 0


@pytest.mark.parametrize(
    "name", [".gpuship.toml", "GPUship.toml", "gpuship.toml.txt", "gpuship.yml"]
)
def test_a_misnamed_policy_is_not_passed_over(name, tmp_path):
    skip_under_wine("that is the policy's name", name.lower() == "gpuship.toml")
    path = library(*three_sources())
    saved(tmp_path, name, b'gpus = ["h100"]\n')
    done = run("check", path)
    assert (done.returncode, name in done.stderr) == (2, True)
    assert [exit_code("check", path, flag) for flag in (f"--policy={name}", "--no-policy")] == [
        1,
        0,
    ]


def test_files_with_cr_line_ends(tmp_path):
    catalog = saved(
        tmp_path, "c.toml", b'# Ours\r[[product]]\rnames = ["X1"]\rcapability = "9.0"\r'
    )
    policy(tmp_path, '# Ours\rgpus = ["x1"]\r')
    command = ["check", library(*three_sources()), "--catalog", catalog]
    assert [exit_code(*command, *flags) for flags in ([], ["--accept=Known"], [])] == [1, 0, 0]
    assert b"\n" not in (tmp_path / "gpuship.toml").read_bytes()


@pytest.mark.parametrize("flag", ["--max-size", "--limit-file", "--limit-image"])
def test_all_sizes_are_read_alike(flag):
    path = library(unit("k", "sm_90"))
    assert [exit_code("check", path, flag, size) for size in ("1.5 MB", "100MiB")] == [0, 0]
    done = run("check", path, flag, "100M")
    assert (done.returncode, "write 100MB or 100MiB" in done.stderr) == (2, True)


def with_links(form, members, links):
    buffer = io.BytesIO()
    if form == "zip":
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, data in (members | links).items():
                info = zipfile.ZipInfo(name)
                info.external_attr = (stat.S_IFLNK if name in links else stat.S_IFREG) << 16
                archive.writestr(info, data)
        return buffer.getvalue()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
        for name, target in links.items():
            info = tarfile.TarInfo(name)
            info.type, info.linkname = tarfile.SYMTYPE, target
            archive.addfile(info)
    return buffer.getvalue()


@pytest.mark.parametrize("form", ["tar", "zip"])
def test_a_dangling_link_in_an_archive_is_reported(form, tmp_path):
    members = {"./lib/libk.so.1.0": library(unit("k", "sm_90")).read_bytes()}
    sound = {"lib/libk.so.1": "libk.so.1.0", "lib64": "lib", "libk.so": "/lib64/../lib/libk.so.1"}
    broken = {"lib/libmain.so": "libmain.so.1", "lib/libloop.so": "libloop.so", "notes": "gone"}
    path = saved(tmp_path, "p", with_links(form, members, sound | broken))
    checked = Checked(path, "h100", "--strict")
    assert (checked.exit_code, [f["path"].split("!")[1] for f in checked.findings]) == (
        1,
        ["lib/libmain.so", "lib/libloop.so"],
    )


def test_links_of_a_system_package_may_lead_into_another(tmp_path):
    members = {"lib/libk.so": library(unit("k", "sm_90")).read_bytes(), "info/index.json": b"{}"}
    path = saved(tmp_path, "p.tar", with_links("tar", members, {"lib/libdev.so": "libdev.so.1"}))
    assert Checked(path, "h100").codes == []
    assert Checked(saved(tmp_path, "p.conda", conda(members)), "h100").codes == []


def test_following_dependencies_does_not_pass_one_that_was_not_found(tmp_path):
    blas = shared("libcublas.so.13", unit("gemm", "sm_90"))
    path = saved(tmp_path, "libk.so", shared("libk.so", unit("k", "sm_90"), blas).read_bytes())
    assert Checked(path, "h100").codes == Checked(path, "h100", "--prefix", blas.parent).codes == []
    checked = Checked(path, "h100", "--deps", "--strict")
    assert (checked.codes, checked.exit_code) == (["missing-library"], 1)
