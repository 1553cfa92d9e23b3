#!/usr/bin/env python3
"""Prints python/gpuship/reports.py, from docs/schema.json."""

import functools
import json
import keyword
import subprocess
import sys
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
SCHEMA = json.loads((ROOT / "docs/schema.json").read_text())
SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
HEAD = '''"""What the commands return. scripts/make_reports.py writes it from docs/schema.json."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Report:
    exit_code: int
    diagnostics: str  # standard error

    @property
    def ok(self) -> bool:
        return self.exit_code == 0
'''


def class_name(key: str) -> str:
    return "".join(word.capitalize() for word in key.split("_"))


def singular(name: str) -> str:
    return name[:-3] + "y" if name.endswith("ies") else name.removesuffix("s")


class Writer:
    def __init__(self) -> None:
        self.classes: dict[str, str] = {}
        self.commands = [class_name(each["$ref"].rpartition("/")[2]) for each in SCHEMA["anyOf"]]

    def annotation(self, schema: Schema, name: str) -> str:
        if "$ref" in schema:
            keys = schema["$ref"].split("/")[2:]
            name = "".join(class_name(key) for key in keys if key != "properties")
            return self.annotation(functools.reduce(dict.__getitem__, keys, SCHEMA["$defs"]), name)
        if "allOf" in schema and name in self.commands:
            base, more = schema["allOf"]
            return self.record(more, name, self.annotation(base, ""))
        if "allOf" in schema:
            return self.record(self.merged(schema["allOf"]), name)
        if "anyOf" in schema:
            return " | ".join(self.annotation(each, name) for each in schema["anyOf"])
        # Later releases may add to an enumeration.
        if "enum" in schema or "const" in schema:
            values = schema.get("enum") or [schema["const"]]
            return " | ".join(
                dict.fromkeys("None" if v is None else type(v).__name__ for v in values)
            )
        kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        return " | ".join(self.of_kind(kind, schema, name) for kind in kinds)

    def of_kind(self, kind: str, schema: Schema, name: str) -> str:
        if kind == "array":
            return f"list[{self.annotation(schema['items'], singular(name))}]"
        if kind != "object":
            return SCALARS[kind]
        if "properties" in schema:
            return self.record(schema, name)
        return f"dict[str, {self.annotation(schema['additionalProperties'], name)}]"

    @staticmethod
    def merged(parts: list[Schema]) -> Schema:
        whole: Schema = {"properties": {}, "required": []}
        for part in parts:
            own = SCHEMA["$defs"][part["$ref"].rpartition("/")[2]] if "$ref" in part else part
            whole["properties"] |= own["properties"]
            whole["required"] += own["required"]
        return whole

    def record(self, schema: Schema, name: str, command: str = "Report") -> str:
        base = f"({command})" if name in self.commands else ""
        text = f"@dataclass(frozen=True, kw_only=True)\nclass {name}{base}:\n"
        for key, member in schema["properties"].items():
            kind = self.annotation(member, name + class_name(key))
            if key not in schema["required"]:
                kind = kind.removesuffix(" | None") + " | None = None"
            text += f"    {key}{'_' * keyword.iskeyword(key)}: {kind}\n"
        if self.classes.setdefault(name, text) != text:
            sys.exit(f"two objects would be called {name}")
        return name

    def module(self) -> str:
        for command in SCHEMA["anyOf"]:
            self.annotation(command, "")
        return "\n\n".join([HEAD, *self.classes.values()])


if __name__ == "__main__":
    formatter = [sys.executable, "-m", "ruff", "format", "--stdin-filename", "reports.py"]
    subprocess.run(formatter, input=Writer().module(), text=True, cwd=ROOT, check=True)
