"""DLLs, wheels and environments as they are on Windows."""

import os
import subprocess

from environments import distribution
from hip import LLVM
from packages import saved
from program import ENVIRONMENT, GPUSHIP
from toolchain import cubin, fatbin, make, source


def dll(name, text, *inputs):
    target = "--target=x86_64-pc-windows-msvc"
    code = make("dll.obj", LLVM / "clang", target, "-c", source("dll.c", text), "-o", "OUT")
    flags = ["/dll", "/noentry", "/nodefaultlib", "/out:OUT"]
    return make(name, LLVM / "lld-link", *flags, code, *inputs)


def imports_from(name, export):
    definition = source("imports.def", f"LIBRARY {name}\nEXPORTS {export}\n")
    return make(
        "imports.lib", LLVM / "llvm-dlltool", "-mi386:x86-64", "-d", definition, "-l", "OUT"
    )


def exporting(name, function="work"):
    return dll(name, f"__declspec(dllexport) void {function}(void) {{}}")


def opening(name, *others):
    """A DLL that passes those names to LoadLibrary."""
    calls = "".join(f'LoadLibraryA("{each}");' for each in others)
    text = f"""__declspec(dllimport) void* LoadLibraryA(const char*);
        __declspec(dllexport) void work(void) {{ {calls} }}"""
    return dll(name, text, imports_from("KERNEL32.dll", "LoadLibraryA"))


def extension(library):
    """With a kernel for an H100. It calls work() of that DLL."""
    code = fatbin(("sm_90", cubin("90")))
    text = f"""asm(".section .nv_fatb,\\"dr\\"\\n.balign 8\\n.incbin \\"{code}\\"\\n.text");
        __declspec(dllimport) void work(void);
        __declspec(dllexport) void PyInit__C(void) {{ work(); }}"""
    return dll("_C.pyd", text, imports_from(library, "work"))


def virtual_environment(folder):
    saved(folder.parent, "Python312/python312.dll", exporting("python312.dll").read_bytes())
    saved(folder, "pyvenv.cfg", f"home = {on_drive(folder.parent / 'Python312')}\r\n".encode())
    saved(folder, "Scripts/python.exe", exporting("python.exe").read_bytes())
    return folder


def install(folder, name, files, **more):
    for path, content in distribution(name, files, tag="win_amd64", **more).items():
        saved(folder / "Lib/site-packages", path, content)
    return folder / "Lib/site-packages"


def on_drive(path):
    """As a user of Windows would write it."""
    return "Z:" + os.fspath(path).replace("/", "\\")


def run_exe(program, *arguments, env=None):
    own = ENVIRONMENT | (env or {}) | {"GPUSHIP_PROGRAM": str(program)}
    return subprocess.run([GPUSHIP, *arguments], env=own, capture_output=True, check=False)
