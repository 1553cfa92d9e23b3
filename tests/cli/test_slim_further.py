"""slim --host-picked, --strip-host and --drop, links between equal files, and ROCm's leftovers."""

import random
import shutil
import zipfile

import pytest
from environments import EVERYWHERE, code, conda_install, install, wheel
from hip import aks2, code_object, hip
from packages import saved, zipped, zstd
from program import NO_LINKS, UNDER_WINE, Checked, needs_links, run, run_json, skip_under_wine
from slimming import held, quiet, registered, runtime, slim
from toolchain import VENV, cubin, library, make, shared, source, unit

TARGETS = ["75", "80", "90", "100", "120"]
# Prints the text around the cubins, and a sum of the bytes of each.
READER = """#include <cstdio>
extern "C" const unsigned char *const starts[], *const ends[];
extern "C" const char before[], after[];
extern "C" long zero;
static struct Reader {{ Reader() {{
  printf("%s %s %ld\\n", before, after, zero);
  for (int index = 0; index < {}; ++index) {{
    unsigned long sum = 0;
    for (auto byte = starts[index]; byte < ends[index]; ++byte) sum += *byte;
    printf("cubin %d %lu\\n", index, sum);
  }}
}} }} reader;
"""


def with_bare_cubins(section=".rodata", packed=False, pointers=0, copies=1, targets=TARGETS):
    """Host code picks among these, as in cuBLASLt."""
    names = [f"kernel_number_{index}" for index in range(150)]
    files = [cubin(target, kernels=names) for target in targets] * copies
    if packed:
        files = [source("k.zst", zstd(path.read_bytes(), "--fast=9999")) for path in files]
    lines = [f".section {section}", ".globl before, after, zero", 'before: .asciz "before"']
    for index, path in enumerate(files):
        lines += [".balign 64", f's{index}: .incbin "{path}"', f"e{index}:"]
        lines += [".balign 8", "zero: .quad 0"] if index == 0 else []
    lines += ['after: .asciz "after"', ".section .data.rel.ro", ".globl starts, ends"]
    for name in ("starts", "ends"):
        lines += [f"{name}:", *(f".quad {name[0]}{index}" for index in range(len(files)))]
    lines += [f".rept {pointers}", ".quad e0", ".endr", '.section .note.GNU-stack,""']
    inputs = [source("bare.s", "\n".join(lines) + "\n"), unit("own", "sm_80 sm_90"), runtime()]
    return shared("libbare.so", *inputs, text=READER.format(len(files)))


def whole_cubins(path, original):
    """Their numbers, by what the loaded library finds in its memory."""
    same = set(registered(path)) & set(registered(original))
    assert "before after 0" in same
    return {int(line.split()[1]) for line in same if line.startswith("cubin")}


@pytest.mark.parametrize("section", [".rodata", ".data"])
@pytest.mark.parametrize("packed", [False, True])
def test_bare_cubins_are_cut_from_the_file(section, packed, tmp_path):
    path, output = with_bare_cubins(section, packed), tmp_path / "out.so"
    left = slim(path, output, "--gpu", "h100")
    assert (whole_cubins(output, path), left["not_verified"]) == ({0, 1, 2, 3, 4}, [])
    report = slim(path, output, "--gpu", "h100", "--host-picked")
    assert (held(output), report["not_verified"]) == (["sm_90"] * 2, ["host-picked"])
    saved_bytes = left["bytes_after"] - output.stat().st_size
    assert saved_bytes > left["files"][0]["host_picked_bytes"] - 5 * 4096 > 0
    for tool in (["true"], [VENV / "bin/patchelf", "--set-rpath", "/x" * 99], ["strip"]):
        quiet(*tool, output)
        assert whole_cubins(output, path) == {2}


def test_relocations_that_make_way_for_many_holes_cost_nothing(tmp_path):
    path, output = with_bare_cubins(pointers=8000, copies=12), tmp_path / "out.so"
    other_gpus = slim(path, output, "--gpu", "h100")["files"][0]["host_picked_bytes"]
    report = slim(path, output, "--gpu", "h100", "--host-picked", "--strip-host")
    assert report["bytes_before"] - report["bytes_after"] > other_gpus - 13 * 3 * 4096
    for tool in (["true"], [VENV / "bin/patchelf", "--set-rpath", "/x" * 99], ["strip"]):
        quiet(*tool, output)
        assert whole_cubins(output, path) == set(range(2, 60, 5))


def test_bare_cubins_go_where_other_code_serves_the_gpu(tmp_path):
    slim(with_bare_cubins(targets=["100", "120"]), tmp_path / "out", "--gpu=h100", "--host-picked")
    assert held(tmp_path / "out") == ["sm_90"]


def build_id(path):
    return [line for line in quiet("readelf", "-n", path).splitlines() if "Build ID" in line]


def section_names(path):
    rows = [
        line.split("]")[1].split()
        for line in quiet("readelf", "-SW", path).splitlines()
        if "] ." in line
    ]
    return {row[0] for row in rows}


HOST = """#include <cstdio>
    #include <map>
    int main() { std::map<int, int> m{{1, 7}}; printf("%d", m[1]); }"""


@pytest.mark.parametrize(
    "flags",
    ["", "-no-pie", "-static", "-Wl,--emit-relocs", "-gz", "-fuse-ld=gold", "patchelf"],
)
def test_host_symbols_go_and_the_build_id_stays(flags, tmp_path):
    own = [] if flags == "patchelf" else flags.split()
    built = make(
        "host", "g++", "-g3", "-Wl,--build-id", *own, source("host.cpp", HOST), "-o", "OUT"
    )
    path, output = shutil.copy(built, tmp_path / "in"), tmp_path / "out"
    if flags == "patchelf":
        quiet(VENV / "bin/patchelf", "--set-rpath", "/x" * 999, path)
    report = slim(path, output, "--strip-host")
    if UNDER_WINE:
        output.chmod(0o755)
    assert (quiet(output), build_id(output), report["verified"]) == (
        "7",
        build_id(path),
        ["addresses"],
    )
    quiet("strip", "-o", tmp_path / "by_gnu", path)
    assert section_names(output) == section_names(tmp_path / "by_gnu")
    assert output.stat().st_size < (tmp_path / "by_gnu").stat().st_size + 8192
    quiet("readelf", "--all", output)
    assert slim(output, tmp_path / "again", "--strip-host")["bytes_after"] == report["bytes_after"]


def test_what_needs_its_symbols_keeps_them(tmp_path):
    built = make("host", "g++", "-g3", source("host.cpp", HOST), "-o", "OUT")
    saved(tmp_path, "in/k.o", unit("k", "sm_90", "-g").read_bytes())
    saved(tmp_path, "in/with-payload", built.read_bytes() + b"an archive of its own")
    quiet("objcopy", "--only-keep-debug", built, tmp_path / "in/host.debug")
    saved(tmp_path, "in/host", built.read_bytes())
    report = slim(tmp_path / "in", tmp_path / "out", "--strip-host", left=1)
    assert [f["path"] for f in report["files"] if f["bytes_after"] < f["bytes_before"]] == [
        f"{tmp_path}/in/host"
    ]


def environment(folder):
    """`used` is linked, `named` may be opened, and nothing wants `spare`."""
    used = code("libused.so.1")
    opener = (
        'extern "C" void* dlopen(const char*, int); void* f() { return dlopen("libnamed.so", 1); }'
    )
    files = {
        "p/__init__.py": "from . import _C",
        "p/_C.so": code("_C.so", "sm_80 sm_90", used, text=opener),
        "p/libused.so.1.2": used,
        "p/libnamed.so": code("libnamed.so"),
        "p/libspare.so.1": code("libspare.so.1"),
        "p/tests/a/b.py": "",
    }
    site = install(folder, "p", files, hashes=True) / "lib/python3.12/site-packages"
    (site / "p/libused.so.1").symlink_to("libused.so.1.2")
    (site / "p/libspare.so").symlink_to("libspare.so.1")
    return site


@needs_links
@pytest.mark.parametrize("in_place", [False, True])
def test_dropped_files_go_with_their_links_folders_and_rows(in_place, tmp_path):
    site = environment(tmp_path / "in")
    where = ["--in-place"] if in_place else ["-o", tmp_path / "out"]
    flags = ["--drop", "libspare.so.?", "--drop", "p/tests/", "--strict"]
    exit_code, report = run_json("slim", tmp_path / "in", *where, *flags)
    site = site if in_place else tmp_path / "out/lib/python3.12/site-packages"
    left = {"__init__.py", "_C.so", "libused.so.1", "libused.so.1.2", "libnamed.so"}
    assert (exit_code, {path.name for path in (site / "p").iterdir()}) == (0, left)
    record = (site / "p-1.0.dist-info/RECORD").read_text()
    assert ("spare" in record, "tests" in record, "libnamed" in record) == (False, False, True)
    assert (report["verified"], report["not_verified"]) == (["unlinked"], ["unopened"])


@pytest.mark.parametrize("pattern", ["libused.so.1.2", "libused.so.1", "libused*"])
def test_a_linked_library_is_not_dropped(pattern, tmp_path):
    skip_under_wine(NO_LINKS, pattern == "libused.so.1.2")
    site = environment(tmp_path)
    done = run("slim", tmp_path, "--in-place", "--drop", pattern, "--drop", "libspare*")
    assert (done.returncode, "linked by lib/python3.12/site-packages/p/_C.so" in done.stderr) == (
        2,
        True,
    )
    assert (site / "p/libused.so.1").exists() and (site / "p/libspare.so").exists()
    assert run("slim", tmp_path, "--dry-run", "--drop", pattern, "--drop", "_C.so").returncode == 0


def test_a_copy_may_go_if_the_loader_finds_another_first(tmp_path):
    used = code("libused.so.1")
    user = shared("user.so", used, flags=["-Wl,-rpath,$ORIGIN/first:$ORIGIN/second"])
    copies = (
        "first/libused.so.1",
        "first/libused.so.1.2",
        "second/libused.so.1",
        "far/libused.so.1",
    )
    path = wheel(tmp_path, {"user.so": user} | dict.fromkeys(copies, used))
    codes = [run("slim", path, "--dry-run", "--drop", copy).returncode for copy in copies]
    assert codes == [2, 0, 0, 0]


@pytest.mark.parametrize(
    ("pattern", "gone"),
    [
        ("x.a", "x.a a/x.a a/b/x.a"),
        ("/x.a", "x.a"),
        ("./a/*.a", "a/x.a"),
        ("a/**/*.a", "a/x.a a/b/x.a"),
        ("**/b", "a/b/x.a"),
        (" a/ ", "a/x.a a/b/x.a"),
        ("in/a/b/**", "a/b/x.a"),
        ("x", ""),
        ("/", ""),
    ],
)
def test_what_a_pattern_names(pattern, gone, tmp_path):
    for name in ("x.a", "a/x.a", "a/b/x.a"):
        saved(tmp_path, f"in/{name}", b"!<arch>\n")
    report = run_json("slim", "in", "--dry-run", "--drop", pattern, cwd=tmp_path)[1]
    assert {file["path"] for file in report["files"]} == {f"in/{name}" for name in gone.split()}


def test_doubtful_drops_are_warnings(tmp_path):
    site = environment(tmp_path)
    flags = ["--drop", "libnamed.so", "--drop", "libnaemd.so", "--drop", "METADATA", "--strict"]
    exit_code, report = run_json("slim", tmp_path, "--in-place", *flags)
    codes = [finding["code"] for finding in report["findings"]]
    assert (exit_code, codes) == (1, ["nothing-dropped"] * 2 + ["still-named"])
    assert (site / "p/libnamed.so").exists()


def test_the_only_code_for_a_named_gpu_is_not_dropped(tmp_path):
    path = wheel(tmp_path, {"a.so": code("a.so", "sm_80"), "b.so": code("b.so", "sm_90")})
    done = run("slim", path, "--dry-run", "--gpu", "h100", "--drop", "b.so")
    assert (done.returncode, "what is dropped is needed" in done.stderr) == (2, True)
    assert "partial, as before" in run("slim", path, "--dry-run", "--gpu", "h100").stdout
    assert "partial -> native" in run("slim", path, "--dry-run", "--gpu=h100", "--drop=a.so").stdout


@pytest.mark.parametrize("in_place", [False, True])
def test_equal_files_become_links_where_that_is_safe(in_place, tmp_path):
    ballast = "char ballast[1 << 20] = {1};"
    large = code("liblarge.so", text=ballast)
    extension = shared("e.so", text=ballast + 'extern "C" void PyInit_e() {}')
    data = random.Random(1).randbytes(1 << 20)
    root = tmp_path / "in"
    for name in "abc":
        files = {
            "liblarge.so": large,
            "e.so": extension,
            "table": data,
            "small.so": code("small.so"),
        }
        conda_install(root, name, {f"{name}/{path}": content for path, content in files.items()})
        conda_install(root, f"{name}-more", {f"{name}/liblarge.so.{n}": large for n in (1, 2)})
        saved(root, f"{name}/users.db", data)
    (root / "c/liblarge.so.2").chmod(0o700)
    result = root if in_place else tmp_path / "out"
    dry = run_json("slim", root, "--gpu=h100", "--dry-run")[1]
    report = run_json(
        "slim", root, "--gpu=h100", *(["--in-place"] if in_place else ["-o", result])
    )[1]
    files = {str(p.relative_to(result)): p.stat() for p in result.rglob("*") if p.is_file()}
    assert {name: s.st_nlink for name, s in files.items() if s.st_nlink > 1} == {
        "a/liblarge.so.1": 2, "a/liblarge.so.2": 2, "b/liblarge.so.1": 2, "b/liblarge.so.2": 2,
        "a/table": 3, "b/table": 3, "c/table": 3,
    }  # fmt: skip
    on_disk = sum({status.st_ino: status.st_size for status in files.values()}.values())
    assert dry["bytes_after"] == report["bytes_after"] == on_disk
    assert held(result / "b/liblarge.so.2") == ["sm_90"]


@pytest.mark.parametrize("form", ["folder", "wheel"])
def test_nothing_is_left_of_another_chips_kernels(form, tmp_path):
    def files_of(chip):
        stem = f"TensileLibrary_Type_HH_Contraction_{chip}"
        return {
            f"lib/hipblaslt/library/{chip}/TensileLibrary_lazy_{chip}.dat": b"\x80",
            f"lib/hipblaslt/library/{chip}/TensileLiteLibrary_lazy_{chip}_Mapping.dat.zlib": b"x",
            f"lib/hipblaslt/library/{chip}/{stem}.dat": b"\x80",
            f"lib/hipblaslt/library/{chip}/{stem}.co": code_object(chip).read_bytes(),
            f"lib/hipsparselt/library/{stem}.dat": b"\x80",
            f"lib/hipsparselt/library/{stem}.co": code_object(chip).read_bytes(),
            f"lib/aotriton.images/amd-{chip}/__signature__": b"{}",
            f"lib/aotriton.images/amd-{chip}/flash/a.aks2": aks2(chip),
            f"lib/aotriton.images/amd-{chip}/flash/b.zip": zipped({"b.aks2": aks2(chip)}),
        }

    kept = files_of("gfx942") | {
        "lib/libk.so": library(hip("a", "gfx942 gfx90a")).read_bytes(),
        "lib/hipblaslt/library/TensileLibrary_Type_HH_fallback.dat": b"\x80",
    }
    members, output = kept | files_of("gfx90a"), tmp_path / "out"
    if form == "wheel":
        slim(saved(tmp_path, "in.zip", zipped(members)), output, "--gpu", "mi300x")
        with zipfile.ZipFile(output) as archive:
            assert set(archive.namelist()) == set(kept)
        return
    for name, data in members.items():
        saved(tmp_path, f"in/{name}", data)
    slim(tmp_path / "in", output, "--gpu", "mi300x")
    assert {str(p.relative_to(output)) for p in output.rglob("*") if p.is_file()} == set(kept)
    assert list(output.rglob("*gfx90a*")) == []


@pytest.mark.parametrize("way", ["loads", "links"])
def test_links_hide_no_fault_from_check(way, tmp_path):
    """A scan sees a file under one of its names, and here only the other is required."""
    old = code("libold.so", "sm_80", text="char ballast[1 << 20] = {1};")
    healthy = {"__init__.py": "from . import _C\n", "libold.so": old}
    first = healthy | {"_C.so": code("_C.so"), "x.py": "def f():\n    CDLL('libold.so')"}
    second = healthy | {"_C.so": code("_C.so", EVERYWHERE, *[old] * (way == "links"))}
    second["__init__.py"] += "CDLL('libold.so')\n" * (way == "loads")
    for name, files in (("a", first), ("b", second)):
        install(tmp_path, name, {f"{name}/{path}": content for path, content in files.items()})

    def verdicts():
        result = Checked(tmp_path, "h100").result
        return result["verdict"], {each["name"]: each["verdict"] for each in result["packages"]}

    before = verdicts()
    assert run("slim", tmp_path, "--in-place", "--strip-host").returncode == 0
    assert verdicts() == before == ("partial", {"a": "native", "b": "partial"})
