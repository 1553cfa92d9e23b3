"""The manual shows real output, and its links lead somewhere.

tests/support/manual.py says how a page is written. With GPUSHIP_UPDATE=1, wrong output in a page
is replaced with the real one.
"""

import os

import manual
import pytest
from manual_inputs import provide
from program import EMULATED, NO_ABI, POWERSHELL, ROOT, skip_under_wine
from toolchain import ON_ARM

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
UPDATE = os.environ.get("GPUSHIP_UPDATE") == "1"


def commands_of(page):
    runnable = [block for block in manual.blocks(page.read_text()) if block.runs]
    return [step.command for block in runnable for step in block.steps()]


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.mark.skipif(ON_ARM, reason="the manual shows files that were built for x86-64")
@each_of([page for page in PAGES if commands_of(page)])
def test_the_output_is_real(page, tmp_path):
    if EMULATED and page.name == "abi.md":
        pytest.skip("under qemu, the probe's library is for another CPU than the page shows")
    skip_under_wine(NO_ABI, page.name == "abi.md")
    skip_under_wine(POWERSHELL, page.name in ("README.md", "doctor.md", "plan.md"))
    skip_under_wine(
        "the default platform is not the page's",
        page.name in ("audit-an-index.md", "find.md", "remote.md"),
    )
    shown = page.read_text()
    files = [line for block in manual.blocks(shown) if block.file for line in block.lines]
    provide(commands_of(page) + files, tmp_path)
    real = manual.with_real_output(shown, tmp_path)
    if UPDATE and real != shown:
        page.write_text(real)
    assert page.read_text() == real, "GPUSHIP_UPDATE=1 writes the real output into the page"


@each_of(PAGES)
def test_no_example_escapes_the_test(page):
    for block in manual.blocks(page.read_text()):
        prompts = [line for line in block.lines if line.startswith("$ ")]
        assert block.language == "console" or not prompts, f"line {block.start}"


@each_of(PAGES)
def test_links_resolve(page):
    assert manual.broken_links(page) == []


def test_the_index_has_every_page():
    index = ROOT / "docs/README.md"
    linked = {index.parent / link for link in manual.relative_links(index.read_text())}
    assert set(PAGES) - linked == {ROOT / "README.md", index}


@pytest.mark.parametrize(
    ("shown", "real"),
    [
        ("1\n2\n3\n4", None),
        ("1\n...\n4", None),
        ("...\n2\n...", None),
        ("1\n2\n3", "1\n2\n3\n4"),
        ("1\n2 \n3\n4", "1\n2\n3\n4"),
        ("0\n2\n...", "1\n2\n..."),
        ("1\n...\n3", "1\n...\n3\n4"),
    ],
)
def test_wrong_output_is_noticed_and_corrected(shown, real, tmp_path):
    page = "```console\n$ seq 4; false\n{}\n$ echo $?\n1\n```\n"
    assert manual.with_real_output(page.format(shown), tmp_path) == page.format(real or shown)


def test_comments_write_a_file_or_skip_a_block(tmp_path):
    page = (
        "<!-- file: a.txt -->\n```text\nsaved\n```\n\n```console\n$ cat a.txt\n{}\n```\n\n"
        "<!-- not run: it needs a GPU -->\n```console\n$ echo here\nelsewhere\n```\n"
    )
    assert manual.with_real_output(page.format("lost"), tmp_path) == page.format("saved")


def test_broken_links_are_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# The `--x` flag\n[1](#the---x-flag) [2](a.md#x) ![3](b.png) [4](https://x)")
    assert manual.broken_links(page) == ["a.md#x", "b.png"]
