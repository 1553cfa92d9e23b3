"""`triage`: CI systems, encodings, history, formats and rules."""

import csv
import gzip
import random
import tomllib
import zipfile

import pytest
from program import OTHERS_DATA, ROOT, needs_others_data, run, run_json

ERROR = 'src/sort.cu(64): error: identifier "größe" is undefined'
BUILD = f"""[1/3] Building CUDA object a.cu.o
src/a.cu(3): warning #177-D: variable "error" was declared but never referenced
FAILED: sort.cu.o
nvcc -c src/sort.cu
{ERROR}
ninja: build stopped: subcommand failed.
"""
NETWORK = "curl: (6) Could not resolve host: files.example\n"
EXIT = "##[error]Process completed with exit code 1.\n"


@pytest.fixture
def triage(tmp_path):
    def of(*texts, flags=()):
        paths = [tmp_path / f"{index}.log" for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        code, document = run_json("triage", *paths, *flags)
        assert code == 0
        return document["logs"] if len(document["logs"]) > 1 else document["logs"][0]

    return of


def step(title, output=""):
    return f"##[group]Run {title}\necho 'error: only the script'\n##[endgroup]\n{output}"


def prefixed(prefix, text=BUILD):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


@pytest.mark.parametrize(
    "saved",
    [
        BUILD,
        BUILD.replace("\n", "\r\n"),
        BUILD.replace("\n", "\r"),
        BUILD.encode("utf-8-sig"),
        BUILD.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + BUILD).encode("utf-16-be"),
        BUILD.replace("o\n", "o\ud83d\n", 1).encode("utf-16", "surrogatepass"),
        BUILD.encode("utf-16") + b"x",
        "\0" * 1000 + BUILD.replace("nvcc -c", "nvcc\0 -c"),
        gzip.compress(BUILD.encode("utf-16")),
        BUILD.replace(": error:", ": \x1b[1;31merror\x1b[0m\x1b[K:"),
        BUILD.replace("[1/3]", " 10%\r 50%\r[1/3]"),
        BUILD.replace("nvcc -c", "nvcc " + "-Da " * 3_000_000),
        prefixed("2026-01-02T03:04:05.1234567Z "),
        prefixed("build\tCompile\t2026-01-02T03:04:05.1234567Z "),
        prefixed("2026-01-02T03:04:05.123456Z 01O "),
        prefixed("[2026-01-02T03:04:05.123Z] "),
        prefixed("03:04:05  \x1b[8mha:AAAA\x1b[0m"),
        prefixed("#12 51.70   "),
        prefixed("  3>"),
        prefixed("npm error "),
    ],
    ids=range(21),
)
def test_the_same_build_however_it_was_saved(triage, saved):
    log = triage(saved)
    assert (log["cause"]["line"], log["cause"]["text"], log["cause"]["target"]) == (
        5,
        ERROR,
        "sort.cu.o",
    )
    assert (log["class"], log["retry"], log["warning_count"]) == ("change", False, 1)
    assert [each["line"] for each in log["consequences"]] == [6]


def test_utf16_characters_survive_the_edges_of_blocks(triage):
    for padding in (131_060, 131_061):
        log = triage(("x" * padding + "\na.c:1:1: error: " + "\U0001f600" * 9).encode("utf-16"))
        assert log["cause"]["text"].endswith(" " + "\U0001f600" * 9)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", [BUILD, "构建 " + BUILD, "Killed\n"], ids=range(3))
def test_a_log_in_an_encoding_that_no_mark_names_is_refused(encoding, text, tmp_path):
    (tmp_path / "log").write_bytes(text.encode(encoding))
    done = run("triage", tmp_path / "log")
    assert (done.returncode, "save it as UTF-8" in done.stdout + done.stderr) == (2, True)


def test_standard_input():
    for arguments in ([], ["-"]):
        assert run_json("triage", *arguments, input=BUILD)[1]["logs"][0]["cause"]["line"] == 5


SURVIVED = "probe.c:1:1: error: unknown type name 'x'\n"
TRAVIS = 'travis_time:start:1\r$ {}\n{}The command "x" exited with {}.\n'
GITLAB = "section_start:1:step_script\r$ {}\n{}"


@pytest.mark.parametrize(
    ("text", "title"),
    [
        (
            step("probe", SURVIVED + "make: *** [a] Error 1\n") + step("fetch", NETWORK + EXIT),
            "fetch",
        ),
        (step("fetch", NETWORK + EXIT) + step("actions/upload-artifact", BUILD + EXIT), "fetch"),
        (step("optional", BUILD + EXIT) + step("setup") + step("fetch", NETWORK + EXIT), "fetch"),
        (
            f"##[section]Starting: probe\n{BUILD}##[section]Starting: fetch\n{NETWORK}"
            "##[error]Bash exited with code '1'.",
            "fetch",
        ),
        (TRAVIS.format("probe", BUILD, 0) + TRAVIS.format("fetch", NETWORK, 6), "fetch"),
        (
            GITLAB.format("probe", BUILD)
            + f"$ fetch\n{NETWORK}section_start:2:after_script\r$ stats\n"
            + "error: none\nERROR: Job failed: exit code 6",
            "fetch",
        ),
        (
            f"[Pipeline] {{ (Get)\n+ probe\n{SURVIVED}+ fetch\n{NETWORK}"
            "ERROR: script returned exit code 6",
            "Get > fetch",
        ),
        (
            f"#5 [2/3] RUN probe\n{prefixed('#5 1.2 ')}#5 DONE 2s\n"
            f"#6 [3/3] RUN fetch\n#6 0.1 {NETWORK}",
            "RUN fetch",
        ),
        (f"{SURVIVED}-- Configuring done\n{NETWORK}make: *** [all] Error 6", None),
    ],
    ids=range(9),
)
def test_an_error_that_the_build_survived_is_not_the_cause(triage, text, title):
    log = triage(text)
    assert (log["cause"]["text"], log["cause"]["step"]) == (NETWORK.strip(), title)
    assert (log["class"], log["retry"]) == ("infrastructure", True)


def test_powershells_remarks_do_not_break_a_block(triage):
    text = """cmake : CMake Error at CMakeLists.txt:4 (find_package):\nAt line:1 char:1\n+ cmake ..
        + CategoryInfo : NotSpecified: (CMake Error:String) [], RemoteException\n
        Could NOT find Absent (missing: ABSENT_LIBRARY)\n"""
    assert triage(text.encode("utf-16"))["cause"]["text"].startswith("Could NOT find Absent")


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("a.c:1:1: error: 'ETIMEDOUT' undeclared", "change"),
        ("a.c:1:1: error: 'ENOSPC' undeclared", "change"),
        ("a.cpp:1:1: error: 'std::bad_alloc' has not been declared", "change"),
        ("ValueError: missing labels in the batch", "change"),
        ("a.c:1:1: fatal error: b.h: Stale file handle", "infrastructure"),
        ("This pull request lacks the run-gpu label\nexit status: no", "gate"),
    ],
)
def test_words_count_by_where_they_stand(triage, line, kind):
    after = "" if kind == "gate" or "ValueError" in line else "\nc.c:1:1: error: unknown type name"
    assert triage(f"{line}{after}\nmake: *** [all] Error 1")["class"] == kind


def test_a_download_that_was_retried_is_not_the_cause(triage):
    assert triage(NETWORK + BUILD)["cause"]["text"] == ERROR


@pytest.mark.parametrize(
    "text", ["", "all is well\n", step("make", BUILD) + "Cleaning up orphan processes\n"]
)
def test_a_log_without_a_failure_has_no_cause(triage, text):
    log = triage(text)
    assert (log["cause"], log["class"], log["retry"]) == (None, "unknown", False)


def test_a_log_that_cannot_tell_says_so(triage):
    cut = triage("[... 900 lines ...]\nOutput truncated.\nninja: build stopped: subcommand failed.")
    assert (cut["class"], cut["truncated"]) == ("unknown", True)
    assert "cut off" in cut["because"]
    noise = "".join(f"line {random.Random(n).random()}\n" for n in range(9000))
    broken = triage(gzip.compress((BUILD + noise).encode())[:-999])
    assert (broken["cause"]["text"], broken["truncated"]) == (ERROR, True)
    assert not triage(BUILD)["truncated"]


def test_a_flood_of_other_errors_does_not_push_the_cause_out(triage):
    flood = "".join(f"error: thing_{n} is odd\n" for n in range(9000))
    assert triage(flood + BUILD + flood)["cause"]["line"] == 9005


def test_githubs_zip_names_the_culprit_and_its_victims(tmp_path):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w", zipfile.ZIP_DEFLATED) as logs:
        logs.writestr("0_linux.txt", step("make", BUILD + EXIT))
        logs.writestr("linux/1_make.txt", BUILD)
        logs.writestr("arm/10_test.txt", step("test", "##[error]The operation was canceled.\n"))
        logs.writestr("arm/2_make.txt", step("make", NETWORK))
        logs.writestr("arm/system.txt", "")
    linux, arm = run_json("triage", tmp_path / "logs.zip")[1]["logs"]
    assert (linux["class"], arm["class"], arm["victim_of"]) == ("change", "unknown", linux["path"])
    assert arm["cause"]["line"] == 8


def failing(*names, passing=()):
    lines = [f"tests/test_a.py::test_{name} FAILED [ 9%]\n" for name in names]
    return "".join(lines + [f"tests/test_a.py::test_{name} PASSED [ 9%]\n" for name in passing])


def test_the_base_branch_takes_the_blame_for_what_it_has_too(triage, tmp_path):
    (tmp_path / "base").write_text(
        "x\n" + BUILD.replace("src/sort.cu(64)", "/w/sort.cu(70)") + failing("old")
    )
    flags = ["--base", tmp_path / "base"]
    old = triage(BUILD, flags=flags)
    assert (old["cause"]["on_base"], old["class"]) == (True, "environment")
    new = triage(failing("old", "new"), flags=flags)
    assert (new["cause"]["test"], new["class"]) == ("tests/test_a.py::test_new", "change")
    assert [each["on_base"] for each in new["other_failures"]] == [True]


def test_attempts_tell_flaky_from_persistent(triage):
    attempts = ["--attempts"]
    first, second = triage(failing("a"), failing("b", passing=["a"]), flags=attempts)
    assert (first["class"], first["retry"], second["attempts"]) == ("flaky", True, "varying")
    for log in triage(NETWORK, NETWORK, flags=attempts):
        assert (log["attempts"], log["retry"]) == ("persistent", False)
    assert triage(failing("a"), failing(passing=["a"]))[0]["class"] == "change"
    named = "Complete job name: unit\n"
    assert triage(named + failing("a"), named + failing(passing=["a"]))[0]["class"] == "flaky"


def test_a_few_elements_out_of_tolerance_need_another_attempt(triage):
    text = "E   AssertionError: not close\nE   \nE   Mismatched elements: 3 / 9000 ({}%)\n"
    assert [triage(text.format(share))["class"] for share in ("0.0", "40.0")] == [
        "unknown",
        "change",
    ]


def test_junit(triage):
    case = '<testcase classname="A" name="{}">{}</testcase>\n'
    flaky = case.format("again", '<flakyFailure message="once"/>')
    gpu = case.format(
        "gpu", '<error message="">\x1b\nCUDA error: no kernel image is available</error>'
    )
    log = triage(f'<?xml version="1.0"?>\n<testsuite>\n{flaky}{gpu}</testsuite>')
    assert (log["cause"]["test"], log["class"]) == ("A.gpu", "environment")
    assert "gpuship check" in log["next"]
    assert triage(f"<testsuite>{flaky}</testsuite>")["class"] == "flaky"


def test_what_cannot_be_read_is_named_and_the_rest_is_reported(tmp_path):
    (tmp_path / "good").write_text(BUILD)
    (tmp_path / "binary").write_bytes(bytes(range(1, 256)) * 9)
    (tmp_path / "cut.xml").write_text("<testsuite><testcase")
    (tmp_path / "big.gz").write_bytes(gzip.compress(b"\n" * 3_000_000))
    names = ["good", "binary", "cut.xml", "big.gz", "absent"]
    done = run("triage", *names, "--limit-file=1MiB", cwd=tmp_path)
    assert (done.returncode, ERROR in done.stdout) == (2, True)
    for cause in ("binary: it is no text", "cut.xml: line 1", "--limit-file", "absent: cannot be"):
        assert cause in done.stderr


def test_the_text_of_a_log_stays_text():
    text = "/__w/r/r/src/a,b.c:7:1: error: <img src=x> @me `x` \x07 ##[group] 100%\n"
    annotation = run("triage", "--format=github", input=text).stdout.splitlines()[0]
    assert annotation.startswith("::error file=src/a%2Cb.c,line=7,title=gpuship%3A change")
    assert "##[" not in annotation and "100%25" in annotation
    markdown = run("triage", "--format=markdown", input=text).stdout
    assert not any(each in markdown for each in ("<img", "@me", " `x`", "\x07"))
    assert "\x07" not in run("triage", input=text).stdout


RULE = """[[rule]]
id = 'quota'
pattern = 'quota (?P<value>.+) is spent'
example = 'quota a is spent'
"""


def test_a_users_rule_comes_first(triage, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text(
        RULE + "class = 'Gate'\nnext = 'raise {value}'", encoding="utf-16", newline="\r\n"
    )
    log = triage("a.c:1:1: error: quota $(x) is spent", flags=["--rules", rules])
    assert (log["class"], log["cause"]["rule"], log["next"]) == ("gate", "quota", "raise '$(x)'")


def test_a_users_rule_may_be_in_another_language(triage, tmp_path):
    (tmp_path / "rules.toml").write_text(RULE.replace("'quota ", "'Fehler: Quote "))
    log = triage("a.c:1:1: Fehler: Quote a is spent", flags=["--rules", tmp_path / "rules.toml"])
    assert log["cause"]["rule"] == "quota"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RULE.replace("quota a", "quota"), "does not match its example"),
        (RULE.replace(".+", "(?=a)"), "line 3"),
        (RULE + "class = 'enviroment'", 'did you mean "environment"'),
        (RULE + RULE, "already"),
        (RULE.replace("quota (?P<value>.+) is spent", "a|"), "matches every line"),
    ],
)
def test_a_bad_rule_is_refused(tmp_path, text, message):
    (tmp_path / "rules.toml").write_text(text)
    done = run("triage", "--rules", tmp_path / "rules.toml", input="")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_each_rule_gets_its_examples(tmp_path):
    assert run("triage", "--check-rules").returncode == 0
    (tmp_path / "greedy.toml").write_text(
        RULE.replace("quota (?P<value>.+) is spent", "quota|nvcc")
    )
    assert (
        "goes to quota"
        in run("triage", "--check-rules", "--rules", tmp_path / "greedy.toml").stdout
    )

    rules = [
        r
        for path in (ROOT / "data/triage").glob("[0-9]*.toml")
        for r in tomllib.loads(path.read_text())["rule"]
    ]
    causes = [
        r
        for r in rules
        if "class" in r and "example" in r and r.get("role") not in ("hint", "meaning")
    ]
    for rule in causes:
        example = rule["example"]
        (tmp_path / f"{rule['id']}.log").write_text(
            example if isinstance(example, str) else example[0]
        )
    logs = run_json("triage", *(tmp_path / f"{rule['id']}.log" for rule in causes))[1]["logs"]
    assert [(log["cause"]["rule"], log["class"]) for log in logs] == [
        (r["id"], r["class"]) for r in causes
    ]


@needs_others_data
def test_labelled_logs():
    with (OTHERS_DATA / "logs/expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    logs = run_json("triage", *(OTHERS_DATA / "logs" / row["file"] for row in rows))[1]["logs"]
    pairs = list(zip(rows, logs, strict=True))
    assert sum(row["cause_substring"] in log["cause"]["text"] for row, log in pairs) == len(rows)
    assert sum(row["class"] == log["class"] for row, log in pairs) == len(rows)


@needs_others_data
def test_a_truncated_log_of_warnings_fits_one_screen():
    text = run("triage", "rocm-jenkins-truncated.log", cwd=OTHERS_DATA / "logs").stdout
    for part in (
        "ref_binary.cpp.o",
        "cut off",
        "24 warnings, folded into 2",
        "8 compile failures and 23 cache errors",
    ):
        assert part in text
    assert len(text.splitlines()) <= 24 and max(map(len, text.splitlines())) <= 100
