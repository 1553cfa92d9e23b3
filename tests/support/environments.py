"""Wheels and installed packages, as pip, conda and dpkg leave them."""

import base64
import hashlib
import json
from pathlib import Path

from packages import saved, zipped
from toolchain import shared, unit

EVERYWHERE = "sm_75 sm_80 sm_90 sm_100"


def code(name, images=EVERYWHERE, *links, text=""):
    """A library with one kernel, which is named after it."""
    kernel = "k_" + "".join(filter(str.isalnum, name))
    return shared(name, unit(kernel, images), *links, text=text)


def as_bytes(content):
    if isinstance(content, Path):
        return content.read_bytes()
    return content.encode() if isinstance(content, str) else content


def hash_and_size(data):
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    return f"sha256={digest},{len(data)}"


def distribution(name, files, version="1.0", requires=(), tag=None, hashes=False):
    """The members of its wheel."""
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {each}\n" for each in requires)
    members = {path: as_bytes(content) for path, content in files.items()}
    members[f"{info}/METADATA"] = f"{metadata}\nName: only the description\n".encode()
    if tag:
        members[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nTag: py3-none-{tag}\n".encode()
    rows = (f"{path},{hash_and_size(data) if hashes else ','}\n" for path, data in members.items())
    members[f"{info}/RECORD"] = "".join(rows).encode()
    return members


def wheel(folder, files, name="pkg", **more):
    return saved(folder, f"{name}-1.0-py3-none-any.whl", zipped(distribution(name, files, **more)))


def install(folder, name, files, **more):
    for path, content in distribution(name, files, **more).items():
        saved(folder / "lib/python3.12/site-packages", path, content)
    return folder


def conda_install(folder, name, files, version="1.0"):
    for path, content in files.items():
        saved(folder, path, as_bytes(content))
    record = {"name": name, "version": version, "files": list(files), "depends": ["python"]}
    saved(folder, f"conda-meta/{name}-{version}-0.json", json.dumps(record).encode())
    return folder


def torch_like(folder, images="sm_80 sm_90 sm_100", cuda="13.0"):
    """A framework, and a package that links it."""
    core = code("libtorch_cuda.so", images)
    files = {
        "torch/__init__.py": "from torch._C import *\n",
        "torch/version.py": f"from typing import Optional\ncuda: Optional[str] = '{cuda}'\n",
        "torch/_C.so": shared("_C.so", core),
        "torch/lib/libtorch_cuda.so": core,
    }
    install(folder, "torch", files, version="2.14.0")
    vision = {
        "vision/__init__.py": "from . import _C\n",
        "vision/_C.so": code("_C.so", EVERYWHERE, core),
    }
    return install(folder, "vision", vision, requires=["torch==2.14.0"])
