"""The rules of docs/architecture.md, held against the source."""

import re
import subprocess
from pathlib import Path

import pytest
from program import GPUSHIP, ROOT

SOURCES = {path.relative_to(ROOT / "src"): path.read_text() for path in ROOT.glob("src/**/*.*")}
FOLDERS = re.findall(r"^\| `(\w+)/", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)


def includes():
    for path, text in SOURCES.items():
        for name in re.findall(r'^#include "(.*)"', text, re.MULTILINE):
            yield path, Path(name)


def files_with(pattern):
    """Comments apart."""
    code = {path: re.sub(r"(?m)(^|\s)//.*", "", text) for path, text in SOURCES.items()}
    return {str(path) for path, text in code.items() if re.search(pattern, text)}


def command_of(path):
    return path.parts[1] if path.parts[0] == "commands" and len(path.parts) > 2 else None


def test_the_page_lists_each_folder():
    assert sorted(FOLDERS) == sorted({path.parts[0] for path in SOURCES})
    assert len(FOLDERS) <= 12


def test_a_folder_includes_only_those_above_it():
    rank = {folder: index for index, folder in enumerate(FOLDERS)}
    assert [(a, b) for a, b in includes() if rank[b.parts[0]] > rank[a.parts[0]]] == []


def test_a_command_is_known_only_to_itself_and_to_its_row_of_the_table():
    foreign = {
        (str(a), str(b)) for a, b in includes() if command_of(b) not in (None, command_of(a))
    }
    commands = {command_of(path) for path in SOURCES} - {None}
    assert foreign == {("cli/commands.cpp", f"commands/{name}/command.h") for name in commands}


def test_flags_are_declared_among_the_commands():
    declaring = files_with(r'\.add(_operand)?\(\s*"')
    assert {name for name in declaring if not name.startswith("commands/")} == {"cli/arguments.cpp"}


def test_one_file_chooses_verdicts():
    giving = r"(return|[^=!<>]=|\?|\s:|\{)\s*(compat::)?Verdict::\w+\b(?!, Verdict)"
    # Whether a device link succeeds is another question, with a type of the same name.
    of_links = files_with(r"namespace gpuship::(nv)?link")
    # The header gives the default.
    assert files_with(giving) - of_links == {"compat/verdict.cpp", "compat/verdict.h"}


def test_no_message_steers_the_code():
    words = r"(\.|->)(message|users_see|fix|reason|because)\b"
    tests = [
        words + r"\s*(==|!=|\.(find|starts_with|ends_with)\()",
        r"(==|!=)\s*[\w.>-]*" + words,
        r"contains\([\w.>-]*" + words,
        r"&Finding::(message|users_see|fix)\b",
    ]
    assert files_with("|".join(tests)) == set()


def test_the_engine_makes_no_finding():
    assert {name for name in files_with(r"\bFinding\b") if name.startswith("compat/")} == set()


def test_only_base_calls_the_system():
    headers = r"#include <(windows|unistd|fcntl|dlfcn|spawn|dirent|poll|io|sys/(?!stat)\w+)\.h>"
    assert {str(Path(name).parent) for name in files_with(headers)} == {
        "base/linux",
        "base/windows",
    }


def test_no_thread_waits_on_an_atomic():
    """GCC 12's library loses wake-ups there, so that a run hangs now and then."""
    assert files_with(r"#include <(semaphore|latch|barrier)>") == set()


def test_inputs_are_opened_in_one_folder():
    opening = files_with(r"\b(map_file|list_folder)\(|base/input_stream\.h")
    assert {name.split("/")[0] for name in opening} == {"base", "source"}


@pytest.mark.parametrize(("code", "compiles"), [("module_gap", True), ("modul_gap", False)])
def test_a_misspelt_finding_code_does_not_compile(code, compiles):
    generated = next(Path(GPUSHIP).parent.glob("generated"), ROOT / "build/generated")
    done = subprocess.run(
        ["g++", "-std=c++20", "-fsyntax-only", f"-I{generated}", "-xc++", "-"],
        input=f'#include "model/finding_code.h"\nauto code = gpuship::FindingCode::{code};',
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode == 0, code in done.stderr) == (compiles, not compiles)


def test_the_manual_has_the_gap_rules_in_their_order():
    rules = re.findall(
        r'^    \{"([a-z-]+)", \w+, Gap::', SOURCES[Path("compat/gap_rules.cpp")], re.M
    )
    page = (ROOT / "docs/gaps.md").read_text()
    assert rules
    assert re.findall(r"^\| \d+ \| `([a-z-]+)`", page, re.MULTILINE) == rules
