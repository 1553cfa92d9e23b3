"""slim loses nothing: not to a bad result, a kill, a second run, or other tools afterwards."""

import fcntl
import itertools
import os
import shutil
import signal
import stat
import struct
import subprocess
import sys
import zipfile

import pytest
from hip import aks2, code_object, hip
from packages import saved, zipped
from program import (
    EMULATED,
    ENVIRONMENT,
    GPUSHIP,
    UNDER_WINE,
    Checked,
    files,
    needs_modes,
    not_under_wine,
    run,
    run_json,
)
from slimming import containers, held, quiet, registered, runtime, slim
from toolchain import VENV, library, make, shared, source, unit

WIDE = "sm_75 sm_80 sm_90 sm_100 sm_120 compute_75"
preloads = pytest.mark.skipif(EMULATED or UNDER_WINE, reason="LD_PRELOAD cannot reach this program")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")

# Stands between gpuship and the disk. It swaps each file that was written for another, or stops the
# process at that point.
FAULTY_DISK = r"""#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>
extern "C" int ftruncate(int file, off_t size) {
  static std::atomic<bool> sent;  // a second signal means "now", and leaves no time to tidy
  const char* signal = getenv("STOP_WITH");
  if (signal && !sent.exchange(true)) kill(getpid(), atoi(signal));
  if (const char* other = getenv("SWAP_FOR")) {
    lseek(file, 0, SEEK_SET);
    size = sendfile(file, open(other, O_RDONLY), nullptr, 1 << 30);
  }
  return syscall(SYS_ftruncate, file, size);
}"""


def faulty(**variables):
    preload = str(shared("libfaulty.so", text=FAULTY_DISK))
    options = ENVIRONMENT["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": preload, "ASAN_OPTIONS": options} | variables


def code(*names, targets=WIDE):
    return [unit(name, targets) for name in names or ("first", "second", "third")]


def snapshot(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def slimmed(path, folder, gpu="h100"):
    slim(path, folder / "good", "--gpu", gpu)
    return bytearray((folder / "good").read_bytes())


def section(data, name, folder):
    """Its offset and size."""
    # readelf warns of the fields that NVIDIA uses in its own way.
    headers = subprocess.check_output(["readelf", "-SW", saved(folder, "elf", data)], text=True)
    for line in headers.splitlines():
        words = line.partition("]")[2].split()
        if words[:1] == [name]:
            return int(words[3], 16), int(words[4], 16)
    raise KeyError(name)


def flipped(data, at):
    data[at] ^= 1
    return data


def changed_kernel(path, folder):
    data = slimmed(path, folder)
    image = files(folder / "good")[0]["modules"][0]["images"][0]
    cubin = data[image["offset"] :][: image["stored_bytes"]]
    return flipped(data, image["offset"] + section(cubin, ".text._Z5firstPi", folder)[0])


def swapped_wrappers(path, _):
    data = bytearray(path.read_bytes())
    one, other = (module["offset"] for module in files(path)[0]["modules"][:2])
    places = [data.index(struct.pack("<Q", address)) for address in (one, other)]
    for at, address in zip(places, (other, one), strict=True):
        struct.pack_into("<Q", data, at, address)
    return data


def changed_section(name, skip=0):
    def change(path, folder):
        data = slimmed(path, folder)
        return flipped(data, section(data, name, folder)[0] + skip)

    return change


def misaligned(data):
    loads = [at for at in range(64, 64 + 56 * data[56], 56) if data[at : at + 4] == b"\1\0\0\0"]
    return flipped(data, loads[1] + 8)


def plain():
    return library(*code())


def archive(*objects):
    return make("lib.a", "ar", "rcs", "OUT", *objects)


def host_object():
    return make("host.o", "g++", "-c", source("host.cpp", "int host;"), "-o", "OUT")


def wheel():
    return source("p.whl", zipped({"lib.so": plain().read_bytes()}, zipfile.ZIP_STORED))


# What is slimmed, what the disk holds in place of the result, and what the check must say.
WRONG_RESULTS = {
    "image": (plain, changed_kernel, "the sm_90 image differs"),
    "choice": (
        plain,
        lambda path, folder: slimmed(path, folder, "thor"),
        "would get another image",
    ),
    "count": (plain, lambda *_: library(*code("first")).read_bytes(), "1 modules instead of 3"),
    "wrapper": (plain, swapped_wrappers, "a wrapper leads to another module"),
    "code": (plain, changed_section(".text"), "section .text differs"),
    "symbol": (plain, changed_section(".dynsym", 24 + 16), "section .dynsym differs"),
    "segments": (plain, lambda *place: misaligned(slimmed(*place)), "cannot be loaded"),
    "cut": (plain, lambda *place: slimmed(*place)[:9000], "cut short"),
    "no code": (plain, lambda *_: library(host_object()).read_bytes(), "it has no GPU code"),
    "member": (
        lambda: archive(*code("first", "second")),
        lambda *_: archive(*code("first"), host_object()).read_bytes(),
        "a file has lost all its GPU code",
    ),
    "findings": (
        lambda: library(*code("first"), unit("fast", "sm_100a")),
        lambda *place: slimmed(*place).replace(b".gpuship.slim", b".gpuship.gone"),
        "`check` would judge it differently",
    ),
    "zip": (wheel, lambda *place: flipped(slimmed(*place), 5000), "a member differs"),
}


@preloads
@pytest.mark.parametrize(("build", "wrong", "cause"), WRONG_RESULTS.values(), ids=WRONG_RESULTS)
def test_a_wrong_result_never_gets_its_name(build, wrong, cause, tmp_path):
    env = faulty(SWAP_FOR=str(saved(tmp_path, "wrong", wrong(build(), tmp_path))))
    path = saved(tmp_path, f"in/{build().name}", build().read_bytes())
    for where in (["--in-place"], ["-o", tmp_path / "in/out"]):
        exit_code, report = run_json("slim", path, "--gpu", "h100", *where, env=env)
        [finding] = report["findings"]
        assert (exit_code, report["output"], finding["severity"]) == (2, None, "error")
        assert "failed its check" in finding["message"]
        assert cause in finding["message"]
        assert list(snapshot(tmp_path / "in").values()) == [build().read_bytes()]


@preloads
def test_compressing_must_keep_every_image(tmp_path):
    env = faulty(SWAP_FOR=str(saved(tmp_path, "wrong", slimmed(plain(), tmp_path))))
    done = run("slim", plain(), "--compress=zstd", "-o", tmp_path / "out", env=env)
    assert (done.returncode, "the module differs" in done.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


def linking_hip(major, *flags):
    runtime_library = shared(f"libamdhip64.so.{major}", text="int hip;")
    return shared(
        "libk.so", hip("a", "gfx906 gfx90a", "-mcode-object-version=4", *flags), runtime_library
    )


@pytest.mark.parametrize("gpus", [[], ["--gpu=mi210"]])
def test_compression_that_the_linked_runtime_cannot_read_is_refused(gpus, tmp_path):
    path = saved(tmp_path, "in/libk.so", linking_hip(5).read_bytes())
    for target in (path, path.parent):
        done = run("slim", target, "--in-place", "--compress=zstd", *gpus)
        assert (done.returncode, path.read_bytes()) == (2, linking_hip(5).read_bytes())
        assert "HIP runtime of ROCm 5" in done.stderr
    report = slim(linking_hip(6), tmp_path / "out", "--compress=zstd", *gpus)
    assert [finding["code"] for finding in report["findings"]] == ["driver-raised"]


def test_a_strict_run_in_place_is_judged_first(tmp_path):
    path = saved(tmp_path, "libk.so", linking_hip(6).read_bytes())
    done = run("slim", path, "--in-place", "--compress=zstd", "--strict")
    assert (done.returncode, path.read_bytes()) == (1, linking_hip(6).read_bytes())
    assert done.stdout.endswith("Nothing was written.\n")


@pytest.mark.parametrize("flags", [[], ["--rocm=7.0"]])
def test_check_weighs_the_linked_runtime(flags):
    checked = [
        Checked(linking_hip(major, "--offload-compress"), "mi210", *flags) for major in (5, 6, 7)
    ]
    assert [each.verdict for each in checked] == ["none", "unknown", "native"]
    assert "Link against ROCm 7.0" in checked[0].only("driver-too-old")["fix"]
    assert run("check", linking_hip(5, "--offload-compress"), *flags).returncode == 1


def test_an_input_that_cannot_be_rewritten_at_all_is_exit_2(tmp_path):
    cpio = subprocess.run(
        ["cpio", "-oH", "newc"],
        input=b"libcase.so",
        cwd=plain().parent,
        capture_output=True,
        check=True,
    )
    tar = saved(tmp_path, "in/p.cpio", cpio.stdout)
    for path in (tar, tar.parent):
        done = run("slim", path, "--gpu", "h100", "-o", tmp_path / "out")
        assert (done.returncode, list(tmp_path.iterdir())) == (2, [tar.parent])
        assert "not rewritten" in done.stderr
    saved(tmp_path, "in/lib.so", plain().read_bytes())
    for _ in range(2):
        exit_code, report = run_json("slim", tar.parent, "--gpu", "h100", "--in-place")
        assert (exit_code, [f["severity"] for f in report["findings"]]) == (0, ["warning"])


def rocm_tree(folder, more):
    saved(folder, "lib/libk.so", library(hip("a", "gfx942 gfx1100")).read_bytes())
    for name, data in more.items():
        saved(folder, name, data)
    assert run("slim", folder, "--in-place", "--gpu", "mi300x").returncode == 0
    return {name for name in more if not (folder / name).exists()}


def test_only_what_is_identified_is_removed(tmp_path):
    tensile, pack = "lib/rocblas/library", "lib/aotriton.images/amd-{}"
    ours = {
        f"{tensile}/TensileLibrary_lazy_{{}}.dat": lambda _: b"\x80",
        f"{tensile}/Kernels.so-000-{{}}.hsaco": lambda chip: code_object(chip).read_bytes(),
        f"{pack}/flash/a.aks2": aks2,
        "share/miopen/db/{}_30.db": lambda _: b"x",
    }
    users = [
        "bin/{}_runs.db",
        "bin/{}.db",
        "miopen-runs/{}.db",
        "share/miopen/db/{}_runs.db",
        f"{tensile}/TensileLibrary_lazy_{{}}.data-notes",
        f"{tensile}/TensileLibrary_mine_{{}}.co",
        f"{pack}/notes.txt",
    ]
    more = {
        name.format(chip): content(chip)
        for name, content in (ours | dict.fromkeys(users, lambda _: b"mine")).items()
        for chip in ("gfx942", "gfx1100")
    }
    more[f"{tensile}/TensileLibrary_misnamed_gfx1100.co"] = code_object("gfx942").read_bytes()
    assert rocm_tree(tmp_path, more) == {name.format("gfx1100") for name in ours}


def test_miopens_library_identifies_its_databases_in_bin(tmp_path):
    more = {"bin/gfx942130.db": b"x", "bin/gfx1100_30.db": b"x", "bin/gfx1100_runs.db": b"x"}
    more["bin/MIOpen.dll"] = shared("MIOpen.dll", text="int miopen;").read_bytes()
    assert rocm_tree(tmp_path, more) == {"bin/gfx1100_30.db"}


@pytest.mark.parametrize("in_place", [False, True])
def test_hard_links_stay_linked(in_place, tmp_path):
    root = tmp_path / "in"
    for name, data in (("lib.so", plain().read_bytes()), ("data", b"data")):
        for index in range(3):
            (root / str(index)).mkdir(parents=True, exist_ok=True)
            os.link(root / name if index else saved(root, name, data), root / f"{index}/{name}")
    result = root if in_place else tmp_path / "out"
    report = run_json("slim", root, "--gpu=h100", *(["--in-place"] if in_place else ["-o", result]))
    names = [path.stat() for path in result.rglob("*") if path.is_file()]
    assert [status.st_nlink for status in names] == [4] * 8
    assert report[1]["bytes_after"] == sum({s.st_ino: s.st_size for s in names}.values())
    assert held(result / "2/lib.so") == ["sm_90"] * 3


# user::rwx user:1234:r-x group::--- mask::r-x other::---, and cap_net_raw=ep.
ACL = struct.pack("<I" + "HHi" * 5, 2, 1, 7, -1, 2, 5, 1234, 4, 0, -1, 16, 5, -1, 32, 0, -1)
CAPABILITY = struct.pack("<5I", 0x02000001, 1 << 13, 0, 0, 0)


def attributes(folder):
    def of(path):
        status, names = path.lstat(), [] if path.is_symlink() else os.listxattr(path)
        return (
            status.st_mode,
            status.st_uid,
            status.st_gid,
            {n: os.getxattr(path, n) for n in names},
        )

    return {path.relative_to(folder): of(path) for path in [folder, *folder.rglob("*")]}


@needs_modes
@as_root
@pytest.mark.parametrize("in_place", [False, True])
def test_owners_modes_and_attributes_are_kept(in_place, tmp_path):
    root = tmp_path / "in"
    programs = [saved(root, "sub/gpu", plain().read_bytes()), saved(root, "sub/host", b"#!/bin/sh")]
    bare = saved(root, "sub/bare.so", plain().read_bytes() + bytes(8))
    os.mkfifo(root / "pipe")
    (root / "link").symlink_to("sub/gpu")
    for path in [*programs, root / "sub", root / "link"]:
        os.lchown(path, 1234, 4321)
    for path in programs:
        os.setxattr(path, "user.origin", b"vendor")
        os.setxattr(path, "system.posix_acl_access", ACL)
        os.setxattr(path, "security.capability", CAPABILITY)
        path.chmod(0o6750)
    # A file that is written there must not pick this up.
    os.setxattr(root / "sub", "system.posix_acl_default", ACL)
    (root / "sub").chmod(0o2550)
    root.chmod(0o700)
    before, result = attributes(root), root if in_place else tmp_path / "out"
    done = run("slim", root, "--gpu=h100", *(["--in-place"] if in_place else ["-o", result]))
    assert (done.returncode, attributes(result)) == (0, before)
    assert held(result / "sub/gpu") == held(result / "sub" / bare.name) == ["sm_90"] * 3


@needs_modes
@as_root
def test_set_user_id_goes_where_the_owner_cannot_be_kept(tmp_path):
    for name, data in (("gpu", plain().read_bytes()), ("host", b"#!/bin/sh")):
        os.chown(saved(tmp_path, f"in/{name}", data), 1234, 4321)
        (tmp_path / "in" / name).chmod(0o6755)
    command = [GPUSHIP, "slim", tmp_path / "in", "--gpu=h100", "-o", tmp_path / "out"]
    subprocess.run(["setpriv", "--bounding-set=-chown", *command], env=ENVIRONMENT, check=True)
    results = [path.stat() for path in (tmp_path / "out").iterdir()]
    assert [(s.st_uid, stat.S_IMODE(s.st_mode)) for s in results] == [(0, 0o755)] * 2


@preloads
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_what_a_stopped_run_leaves_is_tidied(stop, tmp_path):
    for name in ("a.so", "b.so"):
        saved(tmp_path, f"in/{name}", plain().read_bytes())
    command = [GPUSHIP, "slim", "in", "--gpu=h100", "-o", "out"]
    stopped = subprocess.run(
        command,
        cwd=tmp_path,
        env=ENVIRONMENT | faulty(STOP_WITH=str(int(stop))),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        check=False,
    )
    left = len(list(tmp_path.glob(".gpuship*")))
    assert (stopped.returncode, left) == (-stop, stop == signal.SIGKILL)
    assert run(*command[1:], cwd=tmp_path).returncode == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]


def test_a_rerun_in_place_finishes_and_tidies(tmp_path):
    members = {"p/librocblas.so": library(hip("a", "gfx90a gfx942")).read_bytes()}
    for chip in ("gfx90a", "gfx942"):
        members[f"p/rocblas/library/TensileLibrary_lazy_{chip}.dat"] = b"\x80"
        members[f"p/rocblas/library/Kernels.so-000-{chip}.hsaco"] = code_object(chip).read_bytes()
    stale = "".join(f"{name},sha256=x,{len(data)}\n" for name, data in members.items())
    stale += "p/deleted_by_the_user.py,sha256=x,1\n"
    for name, data in members.items():
        saved(tmp_path, name, data)
    record = saved(tmp_path, "p-1.dist-info/RECORD", stale.encode())
    run("slim", tmp_path, "--in-place", "--gpu", "mi300x")
    right = snapshot(tmp_path)
    assert ("gfx90a" in record.read_text(), "by_the_user" in record.read_text()) == (False, True)
    record.write_text(stale)
    saved(tmp_path, "p/.gpuship-7-7.tmp", members["p/librocblas.so"][:999])
    assert run("slim", tmp_path, "--in-place", "--gpu", "mi300x").returncode == 0
    assert snapshot(tmp_path) == right


@preloads
@pytest.mark.parametrize("second", [".", "sub", "sub/a.so"])
def test_runs_in_place_take_turns(second, tmp_path):
    path = saved(tmp_path, "sub/a.so", plain().read_bytes())

    def start(target, gpu, env):
        command = [GPUSHIP, "slim", tmp_path / target, "--in-place", "--gpu", gpu]
        return subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)

    with start("sub", "h100", ENVIRONMENT | faulty(STOP_WITH=str(int(signal.SIGSTOP)))) as first:
        os.waitpid(first.pid, os.WUNTRACED)
        with start(second, "a100", ENVIRONMENT) as later:
            said = later.stderr.readline()
            first.send_signal(signal.SIGCONT)
            later.communicate()
    assert b"waiting for another run" in said
    assert (first.returncode, later.returncode, held(path)) == (0, 2, ["sm_90"] * 3)


@not_under_wine("flock locks nothing")
def test_a_temporary_of_a_live_run_is_left_alone(tmp_path):
    with saved(tmp_path, ".gpuship-1-1.tmp", b"").open() as live:
        fcntl.flock(live, fcntl.LOCK_EX)
        slim(plain(), tmp_path / "out.so", "--gpu", "h100")
    assert (tmp_path / ".gpuship-1-1.tmp").exists()


def patch(program):
    def twice(path):
        quiet(program, "--set-soname", f"lib{'n' * (path.stat().st_size % 99)}.so", path)
        quiet(program, "--set-rpath", "$ORIGIN/" + "r" * (path.stat().st_size % 997), path)

    return twice


def repair(path):
    """Puts the library through `auditwheel repair`, which grafts in a library that it links."""
    folder = path.parent / "wheel"
    shutil.rmtree(folder, ignore_errors=True)
    tag = f"py3-none-linux_{os.uname().machine}"
    members = {
        "p/lib.so": path.read_bytes(),
        "p-1.dist-info/METADATA": b"Metadata-Version: 2.1\nName: p\nVersion: 1\n",
        "p-1.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
    }
    members["p-1.dist-info/RECORD"] = "".join(f"{name},,\n" for name in members).encode()
    command = [sys.executable, "-m", "auditwheel", "repair", "-w", folder / "out"]
    env = os.environ | {"PATH": f"{VENV}/bin:{os.environ['PATH']}"}
    whl = saved(folder, f"p-1-{tag}.whl", zipped(members))
    subprocess.run([*command, whl], env=env, check=True, capture_output=True)
    with zipfile.ZipFile(next((folder / "out").iterdir())) as repaired:
        path.write_bytes(repaired.read("p/lib.so"))
        [grafted] = [name for name in repaired.namelist() if "libextra-" in name and "libs" in name]
        saved(path.parent, "grafted/" + grafted.split("/")[1], repaired.read(grafted))


TOOLS = {
    "patchelf": patch(VENV / "bin/patchelf"),
    "strip": lambda path: quiet("strip", path),
    "auditwheel": repair,
}


@pytest.mark.parametrize(
    "order",
    [
        *map(" ".join, itertools.permutations(TOOLS)),
        "patchelf patchelf patchelf patchelf strip",
        "old-patchelf strip patchelf strip",
        "slim patchelf patchelf strip",
        "patchelf slim patchelf strip",
    ],
)
def test_a_slimmed_library_survives_other_tools_in_any_order(order, tmp_path, monkeypatch):
    extra, path = shared("libextra.so", text="int extra;"), tmp_path / "lib.so"
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{extra.parent}:{tmp_path}/grafted")
    slim(shared("lib.so", *code(), runtime(), extra), path, "--gpu", "t4,a100,h100")
    more = {
        "old-patchelf": patch("/usr/bin/patchelf"),
        "slim": lambda _: run("slim", path, "--in-place", "--gpu", "h100"),
    }
    for name in order.split():
        (TOOLS | more)[name](path)
        assert registered(path) == containers(path), name
    assert Checked(path, "h100").codes == []


def test_check_sees_a_file_that_the_loader_refuses(tmp_path):
    for name, path in (
        ("gpu.so", library(*code(), runtime())),
        ("host.so", library(host_object())),
    ):
        broken = saved(tmp_path, name, misaligned(bytearray(path.read_bytes())))
        load = [sys.executable, "-c", f"import ctypes; ctypes.CDLL({str(broken)!r})"]
        assert b"aligned" in subprocess.run(load, capture_output=True, check=False).stderr
    checked = Checked(tmp_path, "h100")
    assert (checked.verdict, checked.exit_code) == ("none", 1)
    assert [(f["code"], f["severity"]) for f in checked.findings] == [
        ("cannot-load", "error"),
        ("cannot-load", "warning"),
    ]
    quiet("objcopy", "--only-keep-debug", library(*code()), tmp_path / "debug")
    assert "cannot-load" not in Checked(tmp_path / "debug", "h100").codes
