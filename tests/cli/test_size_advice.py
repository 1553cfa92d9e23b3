"""size --by package, the commands of its options, and --fit."""

import random
import shlex
import shutil

import pytest
from environments import code, install, wheel
from hip import hip
from program import UNDER_WINE, Checked, run, run_json
from toolchain import library, shared, unit

BALLAST = "char ballast[1 << 20] = {1};"
SITE = "lib/python3.12/site-packages"


def noisy(name, images, *flags):
    """A library whose every image has 40 kB that no codec shrinks."""
    numbers = ",".join(map(str, random.Random(name).randbytes(40_000)))
    text = f"""__device__ unsigned char t[] = {{{numbers}}};
        __global__ void {name}(int* p) {{ *p = t[*p]; }}"""
    return library(unit(name, images, *flags, text=text))


def obeyed(command, folder):
    """Runs it, and returns its report."""
    shutil.rmtree(folder / "slim", ignore_errors=True)
    exit_code, report = run_json(*shlex.split(command)[1:], cwd=folder)
    assert exit_code == 0
    return report


@pytest.mark.parametrize("padding", [0, 40 << 20], ids=["tried", "estimated"])
def test_slim_meets_each_figure(padding, tmp_path):
    images = "sm_75 sm_80 sm_90 sm_100 compute_100"
    files = {
        "a.so": noisy("a", images, "-g", "-lineinfo"),
        "b.so": noisy("b", images),
        "zeros": bytes(padding),
    }
    path = wheel(tmp_path / ("a b" if UNDER_WINE else "it's"), files)
    options = run_json("size", path.relative_to(tmp_path), "--gpu", "h100", cwd=tmp_path)[1][
        "options"
    ]
    commanded = [option for option in options if option["command"]]
    assert {
        "slim --gpu h100",
        "drop sm_75",
        "drop PTX",
        "strip host symbols",
        "recompress with zstd",
    } <= {option["action"] for option in commanded}
    for option in commanded:
        report = obeyed(option["command"], tmp_path)
        installed = report["installed_bytes_before"] - report["installed_bytes_after"]
        download = report["bytes_before"] - report["bytes_after"]
        if padding == 0:
            assert download == option["saves_download_bytes"], option
        if padding == 0 and not option["action"].startswith("drop"):
            assert installed == option["saves_bytes"], option
        # Only whole pages leave each of the two libraries.
        assert installed > option["saves_bytes"] - 2 * 8192, option
        assert download > 0.95 * option["saves_download_bytes"] - 3000, option


def test_amd_options_have_commands_too(tmp_path):
    shutil.copy(library(hip("a", "gfx90a gfx1100", "-g")), tmp_path / "a.so")
    options = run_json("size", "a.so", "--gpu", "mi210", cwd=tmp_path)[1]["options"]
    by_action = {option["action"]: option for option in options}
    for action in ("slim --gpu mi210", "recompress with zstd"):
        report = obeyed(by_action[action]["command"], tmp_path)
        assert report["bytes_before"] - report["bytes_after"] == by_action[action]["saves_bytes"]


def environment(folder):
    def large(name, *links, text=""):
        return code(name, "sm_80 sm_90", *links, text=BALLAST + text)

    helper, linked = large("libhelper.so"), large("libcublas.so.13")
    opener = 'const char* names[] = {"libopened.so", "libcudnn_%s.so"};'
    files = {
        "p/__init__.py": "from . import _C\nload('lib' + 'scripted' + '.so')",
        "p/_C.so": code("_C.so", "sm_80 sm_90", linked, text=opener),
        "p/libunused.so": large("libunused.so", helper),
        "p/libhelper.so": helper,
        "p/libcublas.so.13": linked,
        "p/unused.h": "// libunused.so",
    }
    for name in ("libopened.so", "libscripted.so", "libcudnn_adv.so", "libhidden.so"):
        files[f"p/{name}"] = large(name)
    install(folder, "p", files, hashes=True)
    (folder / SITE / "p/libopened.so.1").symlink_to("libhidden.so")
    older = large("libcublas.so.12")
    others = {"q/libcublas.so.12": older, "q/copy.so": linked, "q/q.so": shared("q.so", older)}
    return install(folder, "q", others, version="2.0")


def test_an_environment_is_shown_by_package(tmp_path):
    exit_code, report = run_json("size", environment(tmp_path))
    assert (exit_code, report["by"]) == (0, "package")
    rows = {row["name"]: row for row in report["rows"]}
    site = tmp_path / SITE
    own = [*(site / "q").iterdir(), site / "q-2.0.dist-info/METADATA"]
    assert rows["q 2.0"]["bytes"] == sum(path.stat().st_size for path in own)
    assert sum(row["bytes"] for row in report["rows"]) == report["total_bytes"]
    assert (
        sum(row["host_symbol_bytes"] for row in report["rows"]) == report["host_symbol_bytes"] > 0
    )
    spare = {
        (file["kind"], file["path"].removeprefix(f"{SITE}/")) for file in report["spare_files"]
    }
    assert spare == {
        ("unused", "p/libunused.so"),
        ("unused", "p/libhelper.so"),
        ("duplicate", "q/copy.so"),
        ("second-cuda", "q/libcublas.so.12"),
    }
    assert run_json("size", tmp_path, "--by", "target")[1]["debug_bytes"] == 0
    [option] = [each for each in report["options"] if each["action"] == "drop unused libraries"]
    done = obeyed(option["command"], tmp_path)
    assert (done["bytes_before"] - done["bytes_after"], done["findings"]) == (
        option["saves_bytes"],
        [],
    )
    assert run_json("size", site / "p")[1]["by"] == "target"


def test_fit_drops_unused_libraries_last(tmp_path):
    total = run_json("size", environment(tmp_path))[1]["total_bytes"]
    without = run_json("slim", tmp_path, "--dry-run", "--strip-host", "--compress", "zstd:19")[1]
    for limit, drops in ((total - 1, False), (without["bytes_after"] - 1, True)):
        exit_code, report = run_json("size", tmp_path, "--fit", limit)
        assert (exit_code, "--drop" in report["fit"]["command"]) == (0, drops)


@pytest.fixture
def wide(tmp_path):
    return wheel(tmp_path, {"a.so": noisy("a", "sm_75 sm_80 sm_90 sm_100 sm_120 compute_120")})


@pytest.mark.parametrize(
    ("images_over", "flags"),
    [
        (0.5, "--gpu a100,sm_100,sm_90,sm_75 --keep-ptx"),
        (2.5, "--gpu a100,sm_100 --keep-ptx"),
        (5, "--gpu a100"),
    ],
)
def test_fit_gives_up_no_more_than_it_must(images_over, flags, wide, tmp_path):
    limit = wide.stat().st_size - int(images_over * 41_000)
    exit_code, report = run_json("size", wide.name, "--fit", limit, "--gpu", "a100", cwd=tmp_path)
    fit = report["fit"]
    assert (exit_code, fit["command"]) == (0, f"gpuship slim {wide.name} -o slim/ {flags}")
    obeyed(fit["command"], tmp_path)
    assert (tmp_path / "slim" / wide.name).stat().st_size == fit["bytes"] <= limit
    assert Checked(tmp_path / "slim" / wide.name, "a100").verdict == "native"


def test_fit_says_when_nothing_is_needed_and_when_nothing_helps(wide):
    done = run("size", wide, "--fit", "100MiB")
    assert (done.returncode, "fits as it is" in done.stdout) == (0, True)
    for flags, advice in (([], "--gpu"), (["--gpu=h100"], "gpuship split")):
        done = run("size", wide, "--fit", "10kB", *flags)
        assert (done.returncode, advice in done.stdout.partition("fix:")[2]) == (1, True)
    assert run("size", wide, "--fit", "large").returncode == 2
    assert run("size", wide, wide, "--fit", "1MB").returncode == 2


def test_the_size_limit_points_to_fit(wide):
    fix = Checked(wide, "a100", "--max-size", "200kB").only("size-limit")["fix"]
    assert run(*shlex.split(fix.split("`")[1])[1:]).returncode == 0
