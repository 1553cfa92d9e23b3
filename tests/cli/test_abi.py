"""`abi` where the library has DWARF, and what it says when there is no evidence."""

import shutil
import subprocess
import zipfile

import pytest
from chips import DRIFTED, LANES, LIBRARY, MENDED, OLDER, Compared, archive, header, member, wood
from program import NO_ABI, not_under_wine, run
from toolchain import OTHER_CXX, make, source

pytestmark = not_under_wine(NO_ABI)
DRIFT = [("enum-drift", "error")]
DOUBT = [("enum-drift", "warning")]


def pair(ours, theirs, *arguments, suffix="cpp"):
    """A header, against an object that was built with another."""
    text = source(f"theirs.{suffix}", theirs)
    flags = ["-g", "-fno-eliminate-unused-debug-types"]
    built = make("theirs.o", "gcc", "-c", *flags, text, "-o", "OUT")
    return Compared(built, source("ours.h", ours), *arguments)


@pytest.mark.parametrize("level", ["-O0", "-O2", "-O3"])
@pytest.mark.parametrize("cxx", ["g++", "clang++-14"])
def test_dwarf_shows_the_drift_and_passes_the_mended_header(cxx, level):
    library = wood("-g", level, cxx=cxx)
    drifted = Compared(library, header(DRIFTED), "--enum", "Chip", "--compiler", cxx)
    assert (drifted.exit_code, drifted.codes) == (1, DRIFT)
    finding = drifted.only("enum-drift")
    assert "In the header 4 is Yew; in the library 4 is Willow and Yew is 5" in finding["message"]
    assert finding["path"].endswith("libwood.a!lanes.o")
    assert "Yew = 5 in the enum at chip.h:5" in finding["fix"]

    mended = Compared(library, header(MENDED), "--strict", "--compiler", cxx)
    assert (mended.exit_code, mended.codes) == (0, [])
    assert mended.enums["wood::Chip"]["verdict"] == "confirmed"
    assert mended.enums["wood::Chip"]["library_only"] == [{"value": 4, "name": "Willow"}]


@pytest.mark.parametrize(
    ("cxx", "flags"),
    [
        ("g++", "-gdwarf-2"),
        ("g++", "-g -gz"),
        ("g++", "-g -flto"),
        ("clang++-22", "-g"),
        (OTHER_CXX, "-g"),
    ],
)
def test_other_kinds_of_dwarf(cxx, flags):
    assert Compared(wood(*flags.split(), cxx=cxx), header(DRIFTED)).named("drift") == ["Yew"]


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("cxx", ["g++", "clang++-22"])
def test_type_units_are_read_once_they_are_linked(cxx, version):
    lanes = member("lanes", LANES, version, "-fdebug-types-section", cxx=cxx)
    shared = make("libwood.so", "g++", "-shared", lanes, "-o", "OUT")
    assert Compared(shared, header(DRIFTED)).named("drift") == ["Yew"]
    assert Compared(lanes, header(DRIFTED)).exit_code == 2


def test_shared_and_thin_libraries_and_packages(tmp_path):
    lanes = member("lanes", LANES, "-g", cxx="g++")
    shared = make("libwood.so", "g++", "-shared", lanes, "-o", "OUT")
    subprocess.run(["ar", "rcT", tmp_path / "thin.a", lanes], check=True)
    with zipfile.ZipFile(tmp_path / "wood.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(archive(lanes), "wood/libwood.a")
    for library in (shared, tmp_path / "thin.a", tmp_path / "wood.whl"):
        assert Compared(library, header(DRIFTED)).codes == DRIFT


def test_one_stale_member_is_enough():
    stale = member("stale", "int age(Chip c) { return c == Chip::Yew; }", "-g", of=header(DRIFTED))
    result = Compared(archive(member("lanes", LANES, "-g"), stale), header(LIBRARY))
    assert result.only("enum-drift")["path"].endswith("!stale.o")


@pytest.mark.parametrize("flags", ["-O2", "-g -gsplit-dwarf", "-flto"])
def test_a_member_without_dwarf_is_not_vouched_for_by_the_others(flags):
    text = "int age(Chip c) { return c == Chip::Yew; }"
    stale = member("stale", text, *flags.split(), of=header(DRIFTED))
    described = member("lanes", LANES, "-g")
    result = Compared(archive(described, stale), header(LIBRARY), "--strict")
    assert result.exit_code == 1
    assert "libwood.a!stale.o" in result.only("enum-unverified")["message"]
    unrelated = member("other", "int other(int x) { return x; }")
    assert Compared(archive(described, unrelated), header(LIBRARY), "--strict").exit_code == 0


def test_a_debug_file_speaks_for_its_stripped_library():
    shared = make("libwood.so", "g++", "-shared", member("l", LANES, "-g", cxx="g++"), "-o", "OUT")
    debug = make("libwood.debug", "objcopy", "--only-keep-debug", shared, "OUT")
    stripped = make("libwood.so", "objcopy", "--strip-all", shared, "OUT")
    done = run("abi", stripped, debug, "--header", header(LIBRARY), "--strict")
    assert done.returncode == 0, done.stdout


def test_each_input_must_be_read(tmp_path):
    bitcode = archive(member("lanes", LANES, "-flto", cxx="clang++-14"))
    done = run("abi", wood("-g"), bitcode, "--header", header(LIBRARY))
    assert (done.returncode, f"{bitcode} has no library" in done.stderr) == (2, True)
    shutil.copy(wood("-g"), tmp_path)
    (tmp_path / "libgone.so").symlink_to("nowhere")
    assert Compared(tmp_path, header(LIBRARY)).codes == [("unreadable", "warning")]


def test_the_header_is_read_with_the_flags_of_the_build():
    ours = "enum class E { A,\n#ifdef NEW\nB,\n#endif\nC };"
    assert pair(ours, "enum class E { A, B, C };").codes == DRIFT
    flags = ["--", "-DNEW", "-Wall", "-Werror", "-g0", "-flto", "-c", "-o", "/no/such/folder"]
    assert pair(ours, "enum class E { A, B, C };", *flags).exit_code == 0


@pytest.mark.parametrize(
    ("ours", "theirs", "codes"),
    [
        ("A, B, Count", "A, B, C, Count", []),
        ("A, B, NUM_KINDS", "A, B, C, NUM_KINDS", []),
        ("A, B, kMax", "A, B, C, kMax", DOUBT),
        ("Sum, Min, Max", "Sum, Min, Prod, Max", DRIFT),
        ("A, Count, B", "A, C, Count, B", DRIFT),
        ("A, B, C", "A, B", DOUBT),
        ("A, B, C, Count", "A, B, Count", DOUBT),
        ("A, B, C", "A, B, D", DRIFT),
        ("A, B, Default = B", "A, B", []),
        ("A, Default = A, B", "A, B, Default = B", DRIFT),
        ("A = -1, B = 1LL << 40", "A = -1, B = 1LL << 40", []),
        ("A, B = -200", "A, B = 56", DRIFT),
        ("A, B = 200, C = 65000", "A, B = 200, C = 65000", []),
    ],
)
def test_what_counts_as_drift(ours, theirs, codes):
    assert pair(f"enum E {{ {ours} }};", f"enum E {{ {theirs} }};").codes == codes


def test_a_size_that_differs_is_a_warning():
    result = pair("enum class E : char { A };", "enum class E { A };")
    assert (result.exit_code, result.codes) == (0, DOUBT)
    assert "1 byte in the header and 4" in result.findings[0]["message"]


def test_c_enums_go_by_their_typedef_or_their_enumerators():
    ours = "typedef enum { OK, BAD } status_t; enum { X, Y }; struct s { enum k { P, Q } class; };"
    theirs = "typedef enum { OK, NEW, BAD } status_t; enum { X, Y = 2 }; enum k { Q, P };"
    result = pair(ours, theirs, "--", "-x", "c", "-std=c99", suffix="c")
    assert sorted(result.named("drift")) == ["BAD", "P", "Q", "Y"]
    assert list(pair(ours, theirs, "--enum", "status_t", "--", "-xc", suffix="c").enums) == [
        "status_t"
    ]


def test_enums_of_one_name_are_told_apart_by_scope():
    ours = "namespace a { enum class E { X, Y }; struct S { enum E { Y, X }; }; }"
    result = pair(ours, ours + "namespace b { enum class E { Y, X }; }")
    assert {name: each["verdict"] for name, each in result.enums.items()} == {
        "a::E": "confirmed",
        "a::S::E": "confirmed",
    }


def test_the_enums_of_system_headers_are_no_evidence():
    system = "#include <sys/wait.h>\n#include <ios>\n"
    result = pair(system + "enum Own { A };", system)
    assert (result.exit_code, list(result.enums)) == (2, ["Own"])


@pytest.mark.parametrize("flags", ["-O2", "-O2 -g1", "-O2 -g -gsplit-dwarf"])
def test_no_dwarf_is_never_a_pass(flags):
    result = Compared(wood(*flags.split()), header(DRIFTED))
    assert (result.exit_code, result.enums["wood::Chip"]["verdict"]) == (2, "unverified")
    assert "Add --probe" in result.only("enum-unverified")["fix"]


def test_a_named_enum_without_evidence_is_unverified_though_another_is_confirmed():
    ours, theirs = "enum A { X }; enum B { Y };", "enum A { X };"
    assert pair(ours, theirs).exit_code == 0
    assert pair(ours, theirs, "--enum", "A,B").exit_code == 2


def test_damaged_dwarf_is_unreadable(tmp_path):
    junk, damaged = source("junk", b"\x30\0\0\0\x63\0" + b"\xff" * 46), tmp_path / "damaged.so"
    lanes = member("lanes", LANES, "-g", cxx="g++")
    shared = make("libwood.so", "g++", "-shared", lanes, "-o", "OUT")
    subprocess.run(["objcopy", f"--update-section=.debug_info={junk}", shared, damaged], check=True)
    done = run("abi", damaged, "--header", header(OLDER))
    assert done.returncode == 2
    assert "DWARF" in done.stderr


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (b"enum Chip { A };", ["--enum", "Chips"], "did you mean Chip?"),
        (b"#include <absent.h>", [], "absent.h"),
        ("enum Chip { A };".encode("utf-16"), [], "UTF-16"),
        ("enum Chip { A };".encode("utf-16-le"), [], "UTF-16"),
        (b"enum Chip { A };", ["--compiler", "no-such-c++"], "cannot start the compiler"),
        (b"int a;", [], "unverified"),
    ],
)
def test_a_header_that_cannot_be_used(content, arguments, message):
    done = run("abi", wood("-g"), "--header", source("bad.h", content), *arguments)
    assert done.returncode == 2
    assert message in done.stderr


def test_a_header_saved_on_windows(tmp_path):
    saved = tmp_path / "my chip.h"
    saved.write_bytes(b"\xef\xbb\xbf" + header(DRIFTED).read_bytes().replace(b"\n", b"\r\n"))
    assert Compared(wood("-g"), saved).named("drift") == ["Yew"]
