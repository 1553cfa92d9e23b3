"""Our parser of Python's statements, held against CPython's on the standard library."""

import ast
import random
import sysconfig
from pathlib import Path

import pytest
from environments import code
from packages import saved
from program import run_json

SYSTEM_WORDS = {"sys", "os", "platform", "name", "system", "machine", "version", "__name__"}
STRENGTH = ["rethrown", "under-if", "under-try"]


def uses_in(folder):
    _, document = run_json("list", folder, validate=False)
    files = document["artifacts"][0]["host_files"]
    return {Path(f["path"]).parent.name: f.get("python_use", {}).get("kind") for f in files}


def guard_of(node, field):
    """For the statements in that field. "skip" where the test may only ask for the system."""
    if isinstance(node, ast.If):
        names = {each.id for each in ast.walk(node.test) if isinstance(each, ast.Name)}
        others = {name for name in names - SYSTEM_WORDS if field == "body" or not name.isupper()}
        return "under-if" if others else "skip"
    if isinstance(node, ast.Try) and node.handlers and field != "finalbody":
        raises = all(any(isinstance(s, ast.Raise) for s in each.body) for each in node.handlers)
        return "under-if" if field != "body" else "rethrown" if raises else "under-try"
    if isinstance(node, ast.With) and "suppress" in ast.unparse(node.items):
        return "under-try"
    return "skip" if isinstance(node, ast.Match) else None


def places(node, guards=(), in_function=False):
    """Each statement, with the use that an import in front of it would be."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        guards, in_function = (), True
    for field in ("body", "orelse", "handlers", "finalbody"):
        inner = (*guards, *filter(None, [guard_of(node, field)]))
        for child in getattr(node, field, []) if "skip" not in inner else []:
            if isinstance(child, ast.stmt) and not getattr(child, "decorator_list", None):
                unguarded = "in-function" if in_function else "plain"
                strongest = max(inner, key=STRENGTH.index, default=unguarded)
                yield child, strongest.replace("rethrown", "under-try")
            yield from places(child, inner, in_function)


def test_an_import_put_into_real_source_is_found_under_the_guards_that_cpython_sees(tmp_path):
    chance, expected = random.Random(1), {}
    extension = code("probe.so").read_bytes()
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        text = path.read_text(encoding="utf-8")
        lines = text.split("\n")
        by_use = {}
        for node, use in places(ast.parse(text)):
            line = lines[node.lineno - 1]
            if not line[: node.col_offset].strip() and not line.lstrip().startswith("elif"):
                by_use.setdefault(use, []).append(node)
        for use, nodes in sorted(by_use.items()):
            node, name = chance.choice(nodes), f"p{len(expected)}"
            added = " " * node.col_offset + "from . import probe"
            changed = [*lines[: node.lineno - 1], added, *lines[node.lineno - 1 :]]
            saved(tmp_path, f"{name}/__init__.py", b"")
            saved(tmp_path, f"{name}/module.py", "\n".join(changed).encode())
            saved(tmp_path, f"{name}/probe.so", extension)
            expected[name] = use
    assert len(expected) > 300
    assert uses_in(tmp_path) == expected


@pytest.mark.parametrize(
    ("text", "use"),
    [
        ("from . import (a,\n  ext as e,  # comment\n)", "at-import"),
        ("import os; import pkg.ext", "at-import"),
        ("from \\\n  .ext import *", "at-import"),
        ("\ufeffimport pkg.ext\r\n", "at-import"),
        ("def f():\r\n\tpass\r\nfrom pkg import ext\r\n", "at-import"),
        ("if sys.platform == 'win32':\n  pass\nelse:\n  from . import ext", "at-import"),
        ("if torch.cuda.is_available(): from . import ext", "at-import"),
        ("try:\n  from . import ext\nexcept ImportError as e:\n  log(e)\n  raise", "at-import"),
        ("def load():\n  ctypes.CDLL(here / 'ext.so')\nload()", "at-import"),
        ("x = f'{d['a']!r:>{w}}'\nfrom . import ext", "at-import"),
        (":\nasync :\nfrom . import ext", "at-import"),
        ("try: from . import ext\nexcept ImportError: pass", "under-try"),
        ("try:\n  import pkg.ext\nexcept OSError:\n  if strict: raise", "under-try"),
        ("with contextlib.suppress(ImportError):\n  from . import ext", "under-try"),
        ("try:\n  load_all(glob('ex*.so'))\nexcept OSError:\n  pass", "under-try"),
        ("if USE_TRITON:\n  pass\nelse:\n  from . import ext", "at-import"),
        ("if major >= 9:\n  pass\nelse:\n  from . import ext", "under-if"),
        ("if TYPE_CHECKING:\n  from . import ext", "under-if"),
        ("if find_spec('pkg.ext'):\n  from . import ext", "under-if"),
        ("def f():\n  return import_module('pkg.ext')", "in-function"),
        ("class A:\n  def load(self):\n    from . import ext\nload()", "in-function"),
        ('"""\nfrom . import ext\n"""\n# import pkg.ext', None),
        ("x = 'from . import ext'\nimport other.ext", None),
        ("x = '''never closed\nfrom . import ext", None),
    ],
)
def test_the_ways_to_write_it(tmp_path, text, use):
    saved(tmp_path, "pkg/__init__.py", text.encode())
    saved(tmp_path, "pkg/ext.so", code("ext.so").read_bytes())
    assert uses_in(tmp_path) == {"pkg": use}
