"""Texts that are kept in the repository. GPUSHIP_UPDATE=1 rewrites them, for review as a diff."""

import difflib
import os
from itertools import islice


def assert_pinned(path, text):
    if os.environ.get("GPUSHIP_UPDATE"):
        path.write_text(text)
    pinned = path.read_text() if path.exists() else ""
    changes = difflib.unified_diff(
        pinned.splitlines(keepends=True), text.splitlines(keepends=True), path.name, "now", n=1
    )
    shown = "".join(islice(changes, 60))
    assert not shown, f"{shown}\nIf that is meant, run the tests with GPUSHIP_UPDATE=1."
