"""`abi` where the library has no DWARF: --probe, --assert and --emit-test."""

import hashlib
import re
import shutil
import subprocess

import pytest
from chips import (
    DRIFTED,
    FOREIGN_CXX,
    LANES,
    LIBRARY,
    MENDED,
    NUMBERED,
    OLDER,
    OWN_CXX,
    Compared,
    archive,
    header,
    member,
    wood,
)
from program import NO_ABI, not_emulated, not_under_wine, run
from toolchain import CUDA, make, source, unit

pytestmark = not_under_wine(NO_ABI)
DRIFT = [("enum-drift", "error")]
builds_for_the_host = not_emulated("these tools make code for another CPU than the program's")


def probe(library, enumerators, *arguments, **style):
    return Compared(library, header(enumerators, **style), "--probe", *arguments)


@builds_for_the_host
@pytest.mark.parametrize("level", ["-O0", "-O2", "-O3"])
@pytest.mark.parametrize("cxx", ["g++", "clang++-14"])
def test_the_probe_shows_the_drift_and_passes_the_mended_header(cxx, level):
    library = wood(level, cxx=cxx)
    drifted = probe(library, DRIFTED, "--compiler", cxx)
    assert (drifted.exit_code, drifted.codes) == (1, DRIFT)
    assert drifted.values["Yew"]["library_name"] == "willow"
    assert '4 is Yew; in the library 4 is "willow"' in drifted.only("enum-drift")["message"]

    mended = probe(library, MENDED, "--compiler", cxx, "--strict")
    assert (mended.exit_code, mended.codes) == (0, [])
    assert "Ash" in mended.named("confirmed")
    assert "4 (willow)" in mended.only("undeclared-value")["message"]
    if mended.named("unverified"):
        assert "Birch, Cedar, Elm and Yew" in mended.only("enum-unverified")["message"]


ONLY_WILLOW = LANES.replace("case Chip::Birch:", "case Chip::Ash: case Chip::Birch:")
THROW = 'throw std::runtime_error("no lanes on " + chip_name(chip));'


@pytest.mark.parametrize("labels", [str.lower, NUMBERED.get])
@pytest.mark.parametrize("otherwise", ['return "?";', 'throw std::logic_error("bad chip");'])
def test_one_message_is_enough(labels, otherwise):
    style = {"labels": labels, "otherwise": otherwise}
    library = wood("-O2", text=ONLY_WILLOW, of=header(LIBRARY, **style))
    assert probe(library, DRIFTED, **style).codes == DRIFT
    mended = probe(library, MENDED, **style)
    assert (mended.exit_code, mended.named("drift")) == (2, [])
    assert probe(library, MENDED, "--assert", "lanes(Chip::Yew)=256", **style).exit_code == 0


@pytest.mark.parametrize(
    "complaint",
    [
        'fprintf(stderr, "chip %d (%s): no lanes", (int)chip, chip_name(chip).c_str()); abort();',
        'printf("no lanes on %s\\n", chip_name(chip).c_str()); return -1;',
        "{ std::ostringstream s; s << __FILE__ << ':' << chip_name(chip); throw s.str(); }",
    ],
)
def test_other_ways_to_complain(complaint):
    library = wood("-O2", text=LANES.replace(THROW, complaint))
    assert probe(library, DRIFTED).codes == DRIFT
    assert probe(library, MENDED).exit_code == 0


NAMES = '{"Ash", "Birch", "Cedar", "Elm", "Willow", "Yew"}'
PICK = f'static const char* names[] = {NAMES}; return unsigned(c) < 6 ? names[int(c)] : "?";'


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (f"const char* name(Chip c) {{ {PICK} }}", []),
        (f"std::string_view name(const Chip& c) {{ {PICK} }}", []),
        (f"std::string name(float, int, Chip c) {{ {PICK} }}", []),
        (f"std::string name(Chip c) {{ {PICK} }}", ["-D_GLIBCXX_USE_CXX11_ABI=0"]),
        (
            f"const char* names[] = {NAMES}; const char* name(Chip c) {{ return names[int(c)]; }}",
            [],
        ),
    ],
)
def test_a_name_function_needs_none_in_the_header(text, flags):
    library = wood("-O2", *flags, text=text)

    def plain(enumerators):
        text = f"namespace wood {{ enum class Chip {{ {enumerators} }}; }}"
        return Compared(library, source("plain.h", text), "--probe")

    drifted = plain(DRIFTED)
    assert (drifted.codes, drifted.values["Yew"]["library_value"]) == (DRIFT, 5)
    assert drifted.values["Yew"]["library_name"] == "Willow"
    for enumerators in (MENDED, OLDER):
        assert plain(enumerators).enums["wood::Chip"]["verdict"] == "confirmed"


@pytest.mark.parametrize(("scope", "name"), [("v2", "Chip"), ("v12345", "ChipOfTheOldBlock")])
def test_an_enum_is_found_in_a_symbol_after_a_name_that_ends_in_digits(scope, name):
    declared = f"namespace {scope} {{ enum class {name} {{ %s }}; }}"
    text = f"{declared % LIBRARY}\nconst char* name({scope}::{name} c) {{ {PICK} }}"
    library = make("libw.so", OWN_CXX, "-shared", "-fPIC", source("w.cpp", text), "-o", "OUT")
    assert Compared(library, source("w.h", declared % DRIFTED), "--probe").codes == DRIFT


@builds_for_the_host
def test_the_cuda_runtime_agrees_with_its_header_and_not_with_an_altered_one(tmp_path):
    shutil.copytree(CUDA / "include", tmp_path / "include", ignore=shutil.ignore_patterns("cccl"))
    arguments = [tmp_path / "include/cuda_runtime_api.h", "--enum", "cudaError_t", "--probe"]
    runtime = CUDA / "lib/libcudart_static.a"
    assert Compared(runtime, *arguments).enums["cudaError"]["verdict"] == "confirmed"
    types = tmp_path / "include/driver_types.h"
    types.write_text(re.sub(r"(cudaErrorNoDevice\s*=\s*)100", r"\g<1>95", types.read_text()))
    assert Compared(runtime, *arguments).named("drift") == ["cudaErrorNoDevice"]


def test_a_c_function_is_found_by_its_declaration_in_a_shared_library():
    text = """const char* wood_error(int s) {
        return s == 0 ? "WOOD_OK" : s == 1 ? "WOOD_WET" : s == 2 ? "WOOD_ROTTEN" : "?"; }"""
    library = make("libw.so", OWN_CXX, "-xc", "-shared", "-fPIC", source("w.c", text), "-o", "OUT")
    declared = "typedef enum { WOOD_OK, WOOD_ROTTEN } wood_t; const char* wood_error(wood_t);"
    result = Compared(library, source("w.h", declared), "--probe", "--", "-x", "c")
    assert (result.named("confirmed"), result.named("drift")) == (["WOOD_OK"], ["WOOD_ROTTEN"])


@pytest.mark.parametrize(
    "body",
    [
        'return c == Chip::Elm ? throw std::runtime_error("this chip is retired"), "" : "";',
        'throw std::runtime_error(c == Chip::Elm ? "retired chip" : "unknown chip");',
        'if (c < Chip::Elm) throw std::runtime_error("needs elm"); return "";',
        'return c < Chip::Elm ? "soft" : c <= Chip::Yew ? "hard" : "?";',
        'const char* n[] = {"esche", "birke", "zeder"}; return c < Chip::Elm ? n[int(c)] : "";',
        'throw std::runtime_error("bad chip " + std::to_string(int(c)));',
    ],
)
def test_words_that_are_no_names_raise_no_alarm(body):
    other = member("other", f"const char* other(Chip c) {{ {body} }}", "-O2")
    library = archive(member("lanes", LANES, "-O2"), other)
    for enumerators in (MENDED, OLDER):
        result = probe(library, enumerators)
        assert (result.exit_code, result.codes, result.named("confirmed")) == (0, [], ["Ash"])


def test_numbers_alone_prove_nothing():
    result = probe(wood("-O2", text=LANES.replace(THROW, "return 0;")), DRIFTED)
    assert result.exit_code == 2
    assert "--assert" in result.only("enum-unverified")["fix"]


def test_functions_that_hang_crash_or_cannot_load_do_not_stop_the_rest():
    library = archive(
        member("lanes", LANES, "-O2"),
        member("hangs", "void spin(Chip) { for (volatile bool b = true; b;); }"),
        member("method", "struct S { int n; int get(Chip); }; int S::get(Chip) { return n; }"),
        member("needy", "int absent(); int made = absent(); int use(Chip) { return made; }"),
    )
    result = probe(library, DRIFTED, "--timeout", "1")
    assert (result.exit_code, result.named("drift")) == (1, ["Yew"])
    assert probe(library, MENDED, "--timeout", "1").exit_code == 2


def test_a_probe_that_cannot_reach_one_library_does_not_pass_for_another():
    libraries = [wood("-O2"), wood("-O2", cxx=FOREIGN_CXX)]
    done = run("abi", *libraries, "--header", header(MENDED), "--probe")
    assert done.returncode == 2
    assert "Not compared" in done.stdout


def test_a_named_enum_with_unverified_values_fails_a_strict_gate():
    result = probe(wood("-O2"), MENDED, "--enum", "Chip")
    assert (result.exit_code, result.codes) == (0, [("enum-unverified", "warning")])
    assert probe(wood("-O2"), MENDED, "--enum", "Chip", "--strict").exit_code == 1
    assert probe(wood("-g"), MENDED, "--enum", "Chip", "--strict").exit_code == 0


@builds_for_the_host
def test_a_member_with_cuda_code_needs_no_runtime():
    text = f"""#include "{header(LIBRARY)}"
        __global__ void k() {{}}
        namespace wood {{ {LANES} }}"""
    assert probe(archive(unit("lanes", "sm_90", "-w", text=text)), DRIFTED).codes == DRIFT


def test_nothing_runs_without_being_asked_and_nothing_is_left(tmp_path):
    mark, scratch = tmp_path / "ran", tmp_path / "scratch"
    scratch.mkdir()
    text = 'auto* a = fopen("junk", "w"); auto* b = fopen(getenv("MARK"), "w");' + LANES
    options = {"env": {"MARK": str(mark), "TMPDIR": str(scratch)}, "cwd": tmp_path}
    assert Compared(wood(text=text), header(DRIFTED), **options).exit_code == 2
    assert not mark.exists()
    assert Compared(wood(text=text), header(DRIFTED), "--probe", **options).exit_code == 1
    assert sorted(tmp_path.rglob("*")) == [mark, scratch]


def test_a_library_for_another_cpu_is_unverified():
    result = probe(wood("-O2", cxx=FOREIGN_CXX), DRIFTED)
    assert result.exit_code == 2
    assert "It is built for" in result.only("enum-unverified")["fix"]


def test_an_assertion_finds_the_value_that_gives_its_answer():
    library = wood("-O2", text=LANES.replace(THROW, "return 0;"))
    drifted = Compared(library, header(DRIFTED), "--assert", "lanes(Chip::Yew)=256")
    assert (drifted.exit_code, drifted.values["Yew"]["library_value"]) == (1, 5)
    assert "it returns 0" in drifted.only("enum-drift")["message"]
    mended = Compared(library, header(MENDED), "--assert", " wood::lanes( Yew ) == 0x100 ")
    assert (mended.exit_code, mended.named("confirmed")) == (0, ["Yew"])


@pytest.mark.parametrize(
    ("assertion", "message"),
    [
        ("lanes(Chip::Yew)", "write it as"),
        ("lanes(Chip::Yew)=", "a value is missing"),
        ("lanes(Chip::Yew)=2.5", "no integer"),
        ("lanes(Chip::Yews)=1", "did you mean Yew?"),
        ("lane(Chip::Yew)=1", "did you mean lanes?"),
        ("lanes(Chip::Yew, 2)=1", "do not fit wood::lanes(wood::Chip)"),
        ("lanes(4)=1", "names no enumerator"),
    ],
)
def test_a_bad_assertion_is_refused(assertion, message):
    done = run("abi", wood("-O2"), "--header", header(MENDED), "--assert", assertion)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_an_assertion_confirms_only_a_value_that_it_tells_from_the_others():
    library = wood("-O2", text=LANES + "int same(Chip) { return 7; }")
    vague = Compared(library, header(MENDED), "--assert", "lanes(Birch)=128")
    assert (vague.exit_code, vague.named("confirmed")) == (0, [])
    assert vague.codes == [("enum-unverified", "warning")]
    assert "also holds for the value 2" in vague.only("enum-unverified")["message"]
    assert Compared(library, header(DRIFTED), "--assert", "same(Yew)=7").exit_code == 2
    exact = Compared(library, header(MENDED), "--assert", "lanes(Yew)=256", "--strict")
    assert exact.exit_code == 0


def test_an_assertion_that_crashes_is_no_verdict():
    library = wood(text="int absent(); int lanes(Chip) { return absent(); }")
    result = Compared(library, header(MENDED), "--assert", "lanes(Chip::Yew)=256")
    assert (result.exit_code, result.document["assertions"][0]["holds"]) == (2, None)


@builds_for_the_host
def test_the_emitted_test_fails_until_the_header_is_mended(tmp_path):
    more = """std::string title(Chip c) { return '"' + chip_name(c); }
        bool is_new(Chip c, int) { return c == Chip::Yew; }
        Chip newest() { return Chip::Yew; }"""
    library = wood("-O0", text=LANES + more)
    answers = ["lanes(Chip::Yew)=256", "lanes(Ash)=throws", 'title(Yew)=""yew"']
    answers += ["is_new(Yew, -1)=true", "newest()=Chip::Yew"]
    (tmp_path / "chip.h").write_bytes(header(DRIFTED).read_bytes())
    arguments = ["--emit-test", "abi_test.cpp", *(f"--assert={each}" for each in answers)]
    assert Compared(library, "chip.h", *arguments, cwd=tmp_path).exit_code == 1

    digest = hashlib.sha256(library.read_bytes()).hexdigest()
    assert digest in (tmp_path / "abi_test.cpp").read_text()

    def failures():
        build = ["g++", "-Wall", "-Werror", "abi_test.cpp", library, "-lgtest", "-lgtest_main"]
        subprocess.run(build, cwd=tmp_path, check=True)
        done = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True, check=False)
        return done.returncode, done.stdout.count("[       OK ]")

    assert failures() == (1, 1)
    (tmp_path / "chip.h").write_bytes(header(MENDED).read_bytes())
    assert failures() == (0, 6)
    assert Compared(library, "chip.h", *arguments, cwd=tmp_path).exit_code == 0
