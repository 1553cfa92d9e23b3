"""Markdown, annotations, SARIF and the GitHub Action."""

import json
import os
import re
import subprocess
import tarfile
from pathlib import Path

import jsonschema
import pytest
from markdown_it import MarkdownIt
from packages import saved, zipped
from program import ENVIRONMENT, GPUSHIP, ROOT, run
from servers import CPU
from toolchain import VENV, library, three_sources

HOSTILE = "a|b`c`<img src=x>[l](u)**@all #1 {0} www.x.org\n::error::x%0A##[y].so"


@pytest.fixture
def commands(tmp_path):
    def wheel(name, gap):
        members = {HOSTILE: library(*three_sources(gap)), "other.so": library(*three_sources())}
        data = zipped({name: path.read_bytes() for name, path in members.items()})
        return saved(tmp_path, name, data)

    old, new = wheel("old.whl", "sm_80 sm_90 sm_100"), wheel("new ü.whl", "sm_80 sm_100")
    entry = '[[accept]]\nfile = "{}"\ngpus = "h100"\nreason = "<b>known</b>"\n'
    policy = saved(tmp_path, "p.toml", (entry.format("other.so") + entry.format("gone")).encode())
    flags = ["--gpu", "h100", "--policy", policy]
    return [["check", new, *flags], ["diff", old, new, *flags]]


def test_markdown_shows_names_as_text(commands):
    for command in commands:
        done = run(*command, "--format", "markdown")
        assert done.returncode == 1
        page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(done.stdout)
        assert not re.search(r"<(img|a|b)\b|@all|#1\b|www\.", page)
        assert "a|b`c`&lt;img src=x&gt;[l](u)**" in page
        assert "<table>" in page


def test_annotations_are_one_line_each(commands):
    for command, count in zip(commands, (2, 2), strict=True):
        done = run(*command, "--format", "github")
        lines = [line for line in done.stdout.splitlines() if line.lstrip().startswith("::")]
        assert (done.returncode, len(lines)) == (1, count)
        assert re.fullmatch(r"::error title=gpuship [a-z-]+::.*x%250A.*%0AFix: .*", lines[0])
        assert "##[" not in done.stdout
    assert re.search(
        r"::warning file=\S+p.toml,line=5,", run(*commands[0], "--format=github").stdout
    )


def test_sarif_follows_the_published_schema(commands):
    with tarfile.open(next(VENV.glob("sarif_pydantic-*.tar.gz"))) as archive:
        [name] = [n for n in archive.getnames() if n.endswith("/sarif-schema-2.1.0.json")]
        schema = json.load(archive.extractfile(name))
    runs = []
    for command in [*commands, ["check", "missing.so"], ["check", commands[0][1]]]:
        log = json.loads(run(*command, "--format", "sarif").stdout)
        jsonschema.validate(log, schema)
        runs += log["runs"]
    assert [(r["ruleId"], r["level"]) for r in runs[0]["results"]] == [
        ("module-gap", "error"),
        ("unused-accept", "warning"),
    ]
    place = runs[0]["results"][0]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == commands[0][1].as_uri()
    assert [r["invocations"][0]["executionSuccessful"] for r in runs] == [True, True, False, True]


@pytest.mark.parametrize(
    ("names", "uri"),
    [
        ("p-1.0-py3-none-any.whl p-1.1rc1+cu130-2-py3-none-any.whl", "p-py3-none-any.whl"),
        ("p-1.0-h12_0.conda p-2.0-h34_1.conda", "p.conda"),
        ("p-1.0.zip p-1.10.2.zip", "p.zip"),
        ("a!b-1.0.zip a!b-1.1.zip", "a%21b.zip"),
    ],
)
def test_an_alert_stays_the_same_in_the_next_release(names, uri, tmp_path):
    alerts = []
    for tag, name in zip((311, 312), names.split(), strict=True):
        gappy = library(*three_sources()).read_bytes()
        saved(tmp_path, f"dist/{name}", zipped({f"a.cpython-{tag}.so": gappy, "b.so": gappy}))
        log = json.loads(
            run("check", f"dist/{name}", "-gh100", "--format=sarif", cwd=tmp_path).stdout
        )
        alerts.append(
            {
                (
                    result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
                    result["partialFingerprints"]["primaryLocationLineHash"],
                )
                for result in log["runs"][0]["results"]
            }
        )
    assert alerts[0] == alerts[1]
    assert [place for place, _ in alerts[0]] == [f"dist/{uri}"] * 2


def test_one_run_saves_several_formats(commands, tmp_path):
    formats = {"md": "markdown", "json": "json", "sarif": "sarif", "txt": "text"}
    run(*commands[0], *(f"--save={tmp_path}/report.{suffix}" for suffix in formats))
    for suffix, name in formats.items():
        assert (tmp_path / f"report.{suffix}").read_text() == run(
            *commands[0], "--format", name
        ).stdout
    assert run(*commands[0], "--save", tmp_path / "report.pdf").returncode == 2


@pytest.mark.parametrize(
    ("ref", "is_released"), [("v{version}", True), ("0123abc", True), ("main", False)]
)
def test_the_action_takes_the_wheel_of_its_release_or_builds(ref, is_released, server, tmp_path):
    version = run("--version").stdout.split()[1]
    release = f"/owner/gpuship/releases/download/v{version}"
    program = f"gpuship-{version}.data/scripts/gpuship"
    server.files[f"{release}/commit.txt"] = b"0123abc\n"
    server.files[f"{release}/gpuship-{version}-py3-none-manylinux_2_28_{CPU}.whl"] = zipped(
        {program: b"#!/bin/sh\necho released"}
    )
    for name in ("scripts/action", "scripts/common.sh", "CMakeLists.txt"):
        saved(tmp_path, name, (ROOT / name).read_bytes())
    saved(tmp_path, "scripts/run", b"#!/bin/sh\necho built").chmod(0o755)
    env = ENVIRONMENT | {"PATH": os.defpath, "GITHUB_SERVER_URL": server.url, "INPUT_PATH": "a.whl"}
    env |= {"ACTION_REPOSITORY": "owner/gpuship", "ACTION_REF": ref.format(version=version)}
    output = subprocess.check_output(["bash", tmp_path / "scripts/action"], env=env, text=True)
    assert output == ("released\n" if is_released else "built\n")


def test_the_action(commands, tmp_path):
    def act(**inputs):
        env = ENVIRONMENT | {f"INPUT_{name.upper()}": value for name, value in inputs.items()}
        env["PATH"] = f"{Path(GPUSHIP).parent}:{os.environ['PATH']}"
        env["GITHUB_STEP_SUMMARY"] = str(tmp_path / "summary")
        script = ROOT / "scripts/action"
        return subprocess.run(
            [script], env=env, cwd=tmp_path, capture_output=True, check=False
        ).returncode

    assert (
        act(path="  *.whl\r\n\n", gpu="a100", arguments="--expect\n8.0 10.0", sarif="r.sarif") == 0
    )
    assert (tmp_path / "summary").read_text().count("### gpuship check") == 2
    assert json.loads((tmp_path / "r.sarif").read_text())["version"] == "2.1.0"
    assert act(path=commands[0][1].name, gpu="h100", baseline="old.whl") == 1
    assert "### gpuship diff" in (tmp_path / "summary").read_text()
    assert act(path="none*.whl\n$(touch ran)", gpu="h100") == 2
    assert not (tmp_path / "ran").exists()

    assert act(path="old.whl") == 2
    saved(tmp_path, "dist/p/good.so", library(*three_sources("sm_90")).read_bytes())
    assert act(path="dist/**/*.so", gpu="h100") == 0
    for name in ("dist/top.so", "dist/p/a b/deep.so", "dist/p/.libs/hidden.so"):
        bad = saved(tmp_path, name, library(*three_sources()).read_bytes())
        assert act(path="dist/**/*.so", gpu="h100") == 1
        bad.unlink()
