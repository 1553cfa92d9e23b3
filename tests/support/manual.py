"""Reads the manual's pages, and runs the commands that they show.

In a `console` block, each line that starts with `$ ` is run, and the lines up to the next one are
its output, standard error included. A line `...` stands for any number of lines. The blocks of a
page share one folder, and run in order. A comment on the line before a block changes that:

    <!-- file: NAME -->       the block, of any language, is written to that file
    <!-- not run: REASON -->  the block needs a GPU or a large download; paste real output
"""

import difflib
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass

from markdown_it import MarkdownIt
from program import ENVIRONMENT, GPUSHIP, ROOT

CUT = "..."
MARKDOWN = MarkdownIt("commonmark").enable("table")
# The reader's own catalog, rules or mirror must not change what a page shows.
PLAIN_ENVIRONMENT = {
    name: value
    for name, value in ENVIRONMENT.items()
    if not name.startswith(("GPUSHIP_", "PIP_", "UV_"))
} | {
    "LC_ALL": "C",
    "PIP_CONFIG_FILE": "/dev/null",
    "UV_NO_CONFIG": "1",
    "PROGRAM": os.path.abspath(GPUSHIP),
}
PYTHON = 'env GPUSHIP="$PROGRAM" ' + shlex.join([f"PYTHONPATH={ROOT}/python", sys.executable])


@dataclass
class Step:
    command: str
    output: list[str]


@dataclass
class Block:
    start: int  # the index of its first line of content
    language: str
    lines: list[str]
    file: str | None
    not_run: str | None

    @property
    def runs(self):
        return self.language == "console" and not self.not_run

    def steps(self):
        assert self.lines[0].startswith("$ "), f"line {self.start + 1} is no command"
        steps = []
        for line in self.lines:
            if line.startswith("$ "):
                steps.append(Step(line[2:], []))
            else:
                steps[-1].output.append(line)
        return steps


def blocks(text):
    lines = text.splitlines()
    found = []
    for token in MARKDOWN.parse(text):
        if token.type != "fence":
            continue
        fence = token.map[0]
        marks = dict(re.findall(r"^<!-- (file|not run): (.+) -->$", lines[max(fence - 1, 0)]))
        content = token.content.splitlines()
        found.append(Block(fence + 1, token.info, content, marks.get("file"), marks.get("not run")))
    return found


def outputs_of(commands, folder):
    """Runs them in one shell, so that variables and `$?` carry over."""
    script = ["exec 2>&1", 'gpuship() { "$PROGRAM" "$@"; }', f'python() {{ {PYTHON} "$@"; }}']
    for command in commands:
        script += [command, r"status=$?; printf '\0'; (exit $status)"]
    done = subprocess.run(
        ["bash", "-c", "\n".join(script)],
        cwd=folder,
        env=PLAIN_ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
        timeout=300,
    )
    return [output.splitlines() for output in done.stdout.split("\0")[:-1]]


def matches(shown, real):
    pattern = "".join(r"(?:.*\n)*?" if line == CUT else re.escape(f"{line}\n") for line in shown)
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in real)) is not None


def corrected(shown, real):
    """The real output, cut as before wherever the lines on both sides of a cut are still there."""
    if matches(shown, real):
        return shown
    lines = []
    matcher = difflib.SequenceMatcher(None, shown, real, autojunk=False)
    for _, shown_from, shown_to, real_from, real_to in matcher.get_opcodes():
        lines += [CUT] if shown[shown_from:shown_to] == [CUT] else real[real_from:real_to]
    return lines


def with_real_output(text, folder):
    """The page as it should be. It is the same text if every block is right."""
    lines = text.splitlines()
    shift = 0
    for block in blocks(text):
        if block.file:
            (folder / block.file).write_text("".join(f"{line}\n" for line in block.lines))
        if not block.runs:
            continue
        steps = block.steps()
        outputs = outputs_of([step.command for step in steps], folder)
        content = []
        for step, real in zip(steps, outputs, strict=True):
            content += [f"$ {step.command}", *corrected(step.output, real)]
        start = block.start + shift
        lines[start : start + len(block.lines)] = content
        shift += len(content) - len(block.lines)
    return "".join(f"{line}\n" for line in lines)


def anchors(text):
    """As GitHub makes them from headings."""
    tokens = MARKDOWN.parse(text)
    return {
        re.sub(r"[^\w\- ]", "", tokens[index + 1].content.lower()).replace(" ", "-")
        for index, token in enumerate(tokens)
        if token.type == "heading_open"
    }


def relative_links(text):
    targets = (
        child.attrs.get("href") or child.attrs.get("src")
        for token in MARKDOWN.parse(text)
        for child in token.children or []
    )
    return [target for target in targets if target and not re.match(r"\w+:", target)]


def broken_links(page):
    broken = []
    for link in relative_links(page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target.read_text())):
            broken.append(link)
    return broken
