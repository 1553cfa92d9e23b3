"""gpuship split, variant wheels, and check --any."""

import json
import subprocess
import sys
import zipfile

import pytest
from environments import code, distribution, hash_and_size, install
from hip import hip
from packages import saved, zipped
from program import ENVIRONMENT, Checked, run, run_json
from slimming import held, slim
from toolchain import VENV, library

TAG = "py3-none-linux_x86_64"


def built(folder, images="sm_80 sm_90 sm_100", version="1.0", variant=None, label="", **more):
    files = {"my_ops/__init__.py": "", "my_ops/_C.so": code("_C.so", images)} | more
    files[f"My_Ops-{version}.data/scripts/tool"] = "#!/bin/sh\n"
    files[f"My_Ops-{version}.dist-info/WHEEL"] = (
        "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n"
    )
    if variant is not None:
        files[f"My_Ops-{version}.dist-info/variant.json"] = variant
    requires = ['my.ops[a]; extra == "all"', 'my-ops-docs; extra == "all"']
    members = distribution("My_Ops", files, version, requires, hashes=True)
    members[f"My_Ops-{version}.dist-info/RECORD"] += (
        f"My_Ops-{version}.dist-info/RECORD,,\n".encode()
    )
    return saved(folder, f"My_Ops-{version}-py3-none-any{label}.whl", zipped(members))


def split(path, folder, *flags):
    exit_code, report = run_json("split", path, "-o", folder, *flags)
    assert exit_code == 0, report["findings"]
    for each in report["wheels"]:
        with zipfile.ZipFile(each["path"]) as archive:
            [record] = [name for name in archive.namelist() if name.endswith("/RECORD")]
            rows = {
                f"{name},{hash_and_size(archive.read(name))}"
                for name in archive.namelist()
                if name != record
            }
            assert set(archive.read(record).decode().splitlines()) == rows | {f"{record},,"}
    return report


def own_file(path, name):
    with zipfile.ZipFile(path) as archive:
        return archive.read(
            next(each for each in archive.namelist() if each.endswith(f"-info/{name}"))
        ).decode()


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize(
    ("mark", "version", "wanted"),
    [
        ("local", "1.0", "my-ops==1.0+sm90.sm100"),
        ("local", "1!2.0+cu130", "my-ops==1!2.0+cu130.sm90.sm100"),
        ("name", "1.0", "my-ops-sm90-sm100"),
    ],
)
def test_installers_pick_one_by_what_users_type(installer, mark, version, wanted, tmp_path):
    split(
        built(tmp_path, version=version),
        tmp_path / "dist",
        "--gpu=a100",
        "--gpu=b200,h100",
        "--as",
        mark,
    )
    command = (
        [VENV / "bin/uv", "--no-cache", "--no-config", "pip"]
        if installer == "uv"
        else [sys.executable, "-m", "pip", "--isolated"]
    )
    flags = ["--python", sys.executable] if installer == "uv" else []
    flags += ["--no-index", "--find-links", tmp_path / "dist", "--target", tmp_path / "site"]
    subprocess.run(
        [*command, "install", *flags, wanted], env=ENVIRONMENT, check=True, capture_output=True
    )
    assert (held(tmp_path / "site"), (tmp_path / "site/bin/tool").exists()) == (
        ["sm_90 sm_100"],
        True,
    )


def test_a_new_name_keeps_the_extras_within_the_wheel(tmp_path):
    [wheel] = split(built(tmp_path), tmp_path, "--gpu=h100", "--as=name")["wheels"]
    assert own_file(wheel["path"], "METADATA").splitlines()[1:] == [
        "Name: My_Ops-sm90",
        "Version: 1.0",
        'Requires-Dist: My_Ops-sm90[a]; extra == "all"',
        'Requires-Dist: my-ops-docs; extra == "all"',
        "",
        "Name: only the description",
    ]


def test_variantlib_reads_the_variants(tmp_path):
    both = built(tmp_path, **{"my_ops/hip.so": library(hip("a", "gfx942 gfx90a"))})
    report = split(both, tmp_path / "dist", "--gpu=a100,h100", "--gpu=mi300x", "--as=variant")
    subprocess.run(
        [VENV / "bin/variantlib", "generate-index-json", "-d", tmp_path / "dist"],
        check=True,
        capture_output=True,
    )
    [index] = (tmp_path / "dist").glob("*.json")
    assert json.loads(index.read_text())["variants"] == {
        "sm80.sm90": {
            "nvidia": {"cuda_version_lower_bound": ["13.0"], "sm_arch": ["80_real", "90_real"]}
        },
        "gfx942": {"amd": {"gfx_arch": ["gfx942"]}},
    }
    assert report["wheels"][1]["path"].endswith("/my_ops-1.0-py3-none-any-gfx942.whl")


def test_a_variant_keeps_code_for_the_gpus_that_it_cannot_turn_away(tmp_path):
    path = built(tmp_path, "sm_80 sm_86 sm_100a sm_103a")
    report = split(path, tmp_path / "dist", "--gpu=a100", "--gpu=b200", "--as=variant")
    assert [held(each["path"]) for each in report["wheels"]] == [["sm_80"], ["sm_100a sm_103a"]]
    assert [held(each["path"]) for each in split(path, tmp_path, "--gpu=b200")["wheels"]] == [
        ["sm_100a"]
    ]
    report = split(built(tmp_path, "sm_100a"), tmp_path / "alone", "--gpu=b200", "--as=variant")
    assert [(f["code"], f["severity"]) for f in report["findings"]] == [
        ("variant-mismatch", "warning")
    ]


def test_a_gap_on_the_gpu_in_a_wheels_name_is_a_warning(tmp_path):
    path = built(tmp_path, **{"my_ops/old.so": code("old.so", "sm_80")})
    report = split(path, tmp_path / "dist", "--gpu=a100", "--gpu=h100")
    assert [(f["severity"], f["gpus"]) for f in report["findings"]] == [("warning", ["h100"])]


def test_nvidias_libraries_are_passed_on_unchanged(tmp_path):
    theirs = code("libcublas-1a2b3c4d.so.13")
    path = built(tmp_path, **{f"my_ops.libs/{theirs.name}": theirs})
    report = split(path, tmp_path / "dist", "--gpu=a100", "--gpu=h100", "--strip-host")
    assert [finding["code"] for finding in report["findings"]] == ["not-slimmed"]
    with zipfile.ZipFile(report["wheels"][0]["path"]) as archive:
        assert archive.read(f"my_ops.libs/{theirs.name}") == theirs.read_bytes()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--gpu a100 --gpu t4", "has no code for t4"),
        ("--gpu h100 --gpu h200", "two of the wheels would be for sm90"),
        ("", "name the GPUs of each wheel"),
        ("--gpu a100 --as label", "--as"),
    ],
)
def test_all_wheels_are_written_or_none(flags, cause, tmp_path):
    done = run("split", built(tmp_path), "-o", tmp_path / "dist", *flags.split())
    assert (done.returncode, cause in done.stderr, list(tmp_path.glob("dist/*"))) == (2, True, [])


def test_an_earlier_result_is_replaced_only_with_force(tmp_path):
    command = ["split", built(tmp_path), "-o", tmp_path / "dist", "--gpu=h100"]
    flags = ([], [], ["--strip-host"], ["--strip-host", "--force"])
    assert [run(*command, *more).returncode for more in flags] == [0, 0, 2, 0]


def test_a_set_passes_if_each_gpu_has_a_wheel(tmp_path):
    split(built(tmp_path), tmp_path / "dist", "--gpu=a100", "--gpu=h100")
    wheels = sorted((tmp_path / "dist").iterdir())
    assert run("check", *wheels, "--gpu=a100,h100").returncode == 1
    for inputs in (wheels, [tmp_path / "dist"]):
        checked = Checked(
            inputs[0], "h100,a100", *inputs[1:], "--any", "--strict", "--driver=580,590"
        )
        served = {result["gpu"]: result["artifact"] for result in checked.results}
        assert (checked.exit_code, served) == (0, {"a100": str(wheels[0]), "h100": str(wheels[1])})
    checked = Checked(tmp_path / "dist", "a100,h100,b200", "--any")
    assert (checked.exit_code, [f["gpus"] for f in checked.errors]) == (1, [["b200"]])
    for kind in ("text", "markdown", "html", "sarif"):
        assert run("check", *wheels, "--any", "--gpu=h100", "--format", kind).returncode == 0
    assert run("check", *wheels, "--any").returncode == 2


@pytest.mark.parametrize("version", ["1.0", "1!2.0"])
def test_a_wheel_for_another_python_or_one_that_is_unreadable_fails_the_set(tmp_path, version):
    split(built(tmp_path, version=version), tmp_path / "dist", "--gpu=a100", "--gpu=h100")
    first = min((tmp_path / "dist").iterdir())
    other = saved(tmp_path, first.name.replace("py3-none", "cp312-cp312"), first.read_bytes())
    assert Checked(tmp_path / "dist", "a100,h100", other, "--any").exit_code == 1
    cut = saved(tmp_path, first.name, first.read_bytes()[:999])
    assert Checked(tmp_path / "dist", "a100,h100", cut, "--any").exit_code == 2


def variant(architectures, bound="13.0", label="gpu", schema="peps/825/v0.1.1"):
    properties = {
        "nvidia": {"sm_arch": architectures.split(), "cuda_version_lower_bound": [bound]},
        "x86_64": {"level": ["v3"]},
    }
    return json.dumps(
        {
            "$schema": f"https://variants-schema.wheelnext.dev/{schema}.json",
            "default-priorities": {"namespace": ["nvidia", "x86_64"]},
            "variants": {label: properties},
        }
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (variant("80_real 90_real 100_virtual"), None),
        ("\ufeff" + variant("90_real", "13"), None),
        (variant("75_real 90_real"), "offers it to 7.5 (none)"),
        (variant("90_real", "12"), "from CUDA 12.0 on, and its code needs one for 13.0"),
        (variant("90_real", label="other"), "the label other, and the file's name has gpu"),
        (variant("90_real", schema="v1.0.0"), "newer than this gpuship"),
        ('{"variants": {"gpu": {"nvidia": 1}}}', "malformed"),
        ("{", "no JSON"),
        ("", "no JSON"),
    ],
)
def test_check_holds_variant_json_against_the_binaries(text, said, tmp_path):
    checked = Checked(built(tmp_path, variant=text, label="-gpu"), "h100")
    assert (checked.exit_code, checked.codes) == ((1, ["variant-mismatch"]) if said else (0, []))
    assert not said or said in checked.errors[0]["message"]


def test_slim_keeps_variant_json_true(tmp_path):
    path = built(tmp_path, variant=variant("80_real 90_real 100_real", "12"), label="-gpu")
    report = slim(path, f"{tmp_path}/out/", "--gpu", "h100")
    assert [finding["code"] for finding in report["findings"]] == ["variant-changed"]
    assert json.loads(own_file(report["output"], "variant.json")) == json.loads(variant("90_real"))
    assert Checked(report["output"], "h100").codes == []
    assert slim(report["output"], tmp_path / "again.whl", "--gpu", "h100")["findings"] == []
    [again] = split(path, tmp_path / "dist", "--gpu=a100", "--as=variant")["wheels"]
    assert (
        again["path"].endswith("-any-sm80.whl") and "x86_64 :: level :: v3" in again["properties"]
    )


def test_an_installed_version_may_have_an_epoch(tmp_path):
    install(tmp_path, "p", {"p/_C.so": code("_C.so")}, version="1!2.0")
    [package] = Checked(tmp_path, "h100").result["packages"]
    assert (package["name"], package["version"], package["verdict"]) == ("p", "1!2.0", "native")
