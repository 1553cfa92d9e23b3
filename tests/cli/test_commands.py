"""The command line as people use it: flags, exit codes, text and terminals."""

import contextlib
import os
import pty
import re
import shlex
import signal
import subprocess

import pytest
from packages import saved, tarred, zipped
from program import (
    ENVIRONMENT,
    GPUSHIP,
    ROOT,
    SAMPLE,
    UNDER_WINE,
    Checked,
    images,
    run,
    run_json,
    targets,
)
from toolchain import CUOBJDUMP, cubin, fatbin, library, ptx, three_sources, unit

CATALOG = """[[capability]]
capability = "13.0"
generation = "Next"
first-cuda = "13.5"

[[product]]
names = ["X100"]
capability = "13.0"
"""


def test_results_come_in_the_order_asked_for():
    other = cubin("80")
    _, document = run_json("check", "--gpu", "RTX 4090;9.0", SAMPLE, other, "--gpu", "t4")
    assert [(r["artifact"], r["gpu"]) for r in document["results"]] == [
        (str(path), gpu) for path in (SAMPLE, other) for gpu in ("rtx4090", "sm_90", "t4")
    ]


def test_without_gpus_every_generation_is_shown_and_none_fails():
    exit_code, document = run_json("check", SAMPLE)
    verdicts = {result["gpu"]: result["verdict"] for result in document["results"]}
    assert (exit_code, document["findings"]) == (0, [])
    assert (verdicts["sm_50"], verdicts["sm_90"], verdicts["sm_107"]) == (
        "none",
        "partial",
        "native",
    )


def test_strict_fails_on_warnings():
    path = library(unit("add", "sm_80 sm_90"), unit("fast", "sm_90a"))
    assert [Checked(path, "a100", *flags).exit_code for flags in ([], ["--strict"])] == [0, 1]


def test_orin_says_on_what_it_depends():
    checked = Checked(cubin("80", "12.9"), "orin")
    assert (checked.verdict, checked.exit_code) == ("unknown", 0)
    assert "JetPack" in checked.findings[0]["message"]
    assert "JetPack 6.0" in run("check", cubin("87", "12.9"), "--gpu", "orin").stdout


def test_a_capability_in_no_table_is_judged_and_says_so():
    checked = Checked(ptx("80"), "13.0")
    assert (checked.verdict, checked.result["min_driver"]) == ("jit", None)
    assert "unknown-gpu" in [finding["code"] for finding in checked.findings]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("check x --gpu h10O", "did you mean h100?"),
        ("check x --gpu ''", "empty"),
        ("check x --driver 12.4", "driver 550.54.14"),
        ("check x --driver new", "570.86.15"),
        ("check x --stric", "did you mean --strict?"),
        ("chek x", "did you mean check?"),
        ("check", "INPUT"),
        ("list x --target hopper", "no target"),
        ("list x --jobs -1", "--jobs"),
        ("explain modul-gap", "did you mean module-gap?"),
        ("gpus h1000", "h100"),
    ],
)
def test_mistakes_on_the_command_line(arguments, hint):
    done = run(*shlex.split(arguments))
    assert (done.returncode, done.stdout) == (2, "")
    assert hint in done.stderr


def test_output_is_the_same_at_every_job_count(tmp_path):
    gappy = library(*three_sources()).read_bytes()
    members = {f"{index}.so": gappy[: 9000 if index % 5 == 0 else None] for index in range(20)}
    saved(tmp_path, "a.whl", zipped(members))
    saved(tmp_path, "b.tgz", tarred(members, "gz"))
    for command in (
        ["check", "--gpu", "h100", "--json"],
        ["list", "--kernels"],
        ["list", "--json"],
    ):
        assert len({run(*command, tmp_path, "--jobs", jobs).stdout for jobs in (1, 2, 16)}) == 1


@pytest.mark.parametrize(
    "command",
    [
        "check --gpu t4,orin,thor,h100,spark,v100,13.0 --driver 570",
        "check",
        "list",
        "list --kernels",
        "list --modules",
    ],
)
def test_text_fits_100_columns(command):
    output = run(*command.split(), SAMPLE.name, cwd=SAMPLE.parent).stdout
    assert 30 < max(map(len, output.splitlines())) <= 100


def test_names_from_the_input_stay_text(tmp_path):
    gappy = library(*three_sources()).read_bytes()
    path = saved(
        tmp_path,
        "p.tar",
        tarred({"::error::a\x1b[2J\n::error::b\udcff##[error].so": gappy, "z.so": gappy}),
    )
    for command in (["check", "--gpu", "h100"], ["list"]):
        output = run(*command, path).stdout
        assert "\\x1b[2J" in output
        assert not re.search(r"\x1b|^\s*::|##\[", output, re.MULTILINE)
    assert "\x1b[2J" in Checked(path, "h100").errors[0]["path"]


def on_terminal(*arguments, **settings):
    leader, follower = pty.openpty()
    environment = ENVIRONMENT | {"TERM": "xterm", "NO_COLOR": ""} | settings
    with subprocess.Popen([GPUSHIP, *arguments], stdout=follower, stderr=follower, env=environment):
        os.close(follower)
        output = b""
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO
            while chunk := os.read(leader, 65536):
                output += chunk
    os.close(leader)
    return output.decode()


def test_colour_only_on_a_terminal_and_never_under_no_color():
    arguments = ("check", SAMPLE, "--gpu", "h100")
    assert "\x1b[1;31merror" in on_terminal(*arguments)
    assert not re.search(r"\x1b\[[0-9;]*m", on_terminal(*arguments, NO_COLOR="1"))
    assert "\x1b" not in run(*arguments).stdout


def test_a_closed_pipe_ends_quietly_and_a_full_disk_does_not():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([GPUSHIP, "gpus"], stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (
        128 + signal.SIGPIPE if UNDER_WINE else -signal.SIGPIPE,
        b"",
    )
    with open("/dev/full", "w") as full:
        done = subprocess.run([GPUSHIP, "gpus"], stdout=full, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, b"No space left" in done.stderr) == (2, True)


def test_list_filters():
    path = fatbin("sm_80", "sm_90", "sm_90a", "compute_90")
    assert set(targets(path, "--target", "sm_90")) == {"sm_90", "sm_90a"}
    assert set(targets(path, "--target", "9.0a,sm_80")) == {"sm_90a", "sm_80"}
    assert set(targets(path, "--target", "90")) == {"sm_90", "sm_90a", "compute_90"}
    [image] = images(SAMPLE, "--name", "LEAKY*<float>", "--target", "sm_80")
    assert [k["name"] for k in image["kernels"]] == ["void leaky_relu<float>(float*, float, int)"]
    assert "nothing matches" in run("list", SAMPLE, "--name", "absent").stdout


def test_extracted_images_are_those_that_cuobjdump_extracts(tmp_path):
    path = unit("scale", "sm_80 sm_100f compute_80", "--compress-mode=size")
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    theirs.mkdir()
    subprocess.run([CUOBJDUMP, "-xelf", "all", path], cwd=theirs, check=True, capture_output=True)
    assert run("list", path, "--extract", ours).returncode == 0
    assert sorted(p.name for p in ours.iterdir()) == [
        f"scale.o.1.scale.{end}" for end in ("compute_80.ptx", "sm_100f.cubin", "sm_80.cubin")
    ]
    assert {p.read_bytes() for p in ours.glob("*.cubin")} == {
        p.read_bytes() for p in theirs.iterdir()
    }
    assert images(ours / "scale.o.1.scale.compute_80.ptx")[0]["target"] == "compute_80"


def test_extraction_stays_in_its_folder_and_loses_nothing(tmp_path):
    names = [
        "../../out.cubin",
        "/abs.cubin",
        "a b.cubin",
        "a_b.cubin",
        "x/k.cubin",
        "y/k.cubin",
        "n" * 300,
    ]
    path = saved(tmp_path, "p.tar", tarred(dict.fromkeys(names, cubin("80").read_bytes())))
    folder = tmp_path / "deep/er/out"
    assert run("list", path, "--extract", folder).returncode == 0
    written = [p for p in tmp_path.rglob("*") if p.is_file() and p != path]
    assert len(written) == len(names)
    assert all(folder in p.parents for p in written)
    blocked = run("list", path, "--extract", path / "out")
    assert (blocked.returncode, "cannot write" in blocked.stderr) == (2, True)


def test_gpus_covers_maxwell_to_rubin_and_thors_renumbering():
    gpus = {gpu["name"]: gpu for gpu in run_json("gpus")[1]["gpus"]}
    assert {gpu["generation"] for gpu in gpus.values()} >= {
        "Maxwell",
        "Pascal",
        "Volta",
        "Turing",
        "Ampere",
        "Ada",
        "Hopper",
        "Blackwell",
        "Rubin",
    }
    assert (gpus["thor"]["target"], gpus["thor"]["host"], gpus["b300"]["host"]) == (
        "sm_110",
        "aarch64",
        None,
    )
    assert "sm_101" in run("gpus", "thor").stdout
    assert max(map(len, run("gpus").stdout.splitlines())) <= 100


def test_every_finding_code_is_explained_and_documented():
    codes = [row["code"] for row in run_json("explain")[1]["codes"]]
    assert len(codes) >= 8
    for code in codes:
        assert "fix:" in run("explain", f"error[{code.upper()}]").stdout
        assert any(f"`{code}`" in page.read_text() for page in (ROOT / "docs").glob("*.md"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_catalog_adds_a_gpu(encoding, tmp_path):
    catalog = saved(tmp_path, "mine.toml", CATALOG.replace("\n", "\r\n").encode(encoding))
    result = Checked(ptx("80"), "x100", "--catalog", catalog).result
    assert (result["gpu"], result["verdict"], result["min_driver"]) == ("x100", "jit", "620")
    assert "x100" in run("gpus", env={"GPUSHIP_CATALOG": str(catalog)}).stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CATALOG.encode("utf-16-le"), "without a byte order mark"),
        (CATALOG.encode("utf-16-be"), "without a byte order mark"),
        (CATALOG.encode("utf-16") + b"#", "odd number of bytes"),
    ],
    ids=range(3),
)
def test_a_file_in_no_clear_encoding_is_refused(content, cause, tmp_path):
    done = run("gpus", "--catalog", saved(tmp_path, "mine.toml", content))
    assert (done.returncode, "mine.toml" in done.stderr, cause in done.stderr) == (2, True, True)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "first-cuda",
            "first_cuda",
            'line 4: unknown key "first_cuda"; did you mean "first-cuda"?',
        ),
        ('"13.5"', "13.10", "line 4: this value must be text in quotes"),
        ("[[product]]", "[product]", "[[product]]"),
        ('generation = "Next"', "", 'needs "generation"'),
        ('"Next"', '"Next', "line 3"),
    ],
)
def test_mistakes_in_a_catalog(old, new, cause, tmp_path):
    done = run(
        "gpus", "--catalog", saved(tmp_path, "mine.toml", CATALOG.replace(old, new).encode())
    )
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("command", [["list", SAMPLE], ["size", SAMPLE], ["gpus"], ["explain"]])
def test_every_command_takes_a_format(command):
    assert run(*command, "--format", "JSON").stdout == run(*command, "--json").stdout
    assert run(*command, "--format", "text").stdout == run(*command).stdout
    assert 'did you mean "json"?' in run(*command, "--format", "jsno").stderr
    assert "either --json or --format" in run(*command, "--format", "text", "--json").stderr


@pytest.mark.parametrize(
    "command", [["list"], ["size"], ["diff", SAMPLE], ["init"], ["slim", "-gh100", "-o", "out"]]
)
def test_a_missing_input_does_not_pass_for_an_empty_one(command, tmp_path):
    done = run(*command, "nope", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "gpuship: nope: cannot be opened: No such file or directory\n"


def test_a_finding_keeps_an_absolute_path_whole():
    assert f"[no-gpu-code] {SAMPLE}" in " ".join(run("link", SAMPLE).stdout.split())
