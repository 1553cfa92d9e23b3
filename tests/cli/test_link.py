"""`link`: each claim about a link is also put to the real nvlink."""

import shutil
import subprocess

import pytest
from link_cases import archive, compare, image, real_link, relocatable
from packages import saved, zipped
from program import ODD_NAME, needs_links, not_under_wine, run, run_json
from toolchain import CUDA, NVCC, library, make, source, tool, unit

CALLS = """__device__ int work(int);
    __device__ __noinline__ int helper(int x) { return work(x) + 1; }
    __global__ void k(int* p) { *p = helper(*p); }
    void go() { k<<<1, 1>>>(0); }"""
WORK = "__device__ int work(int x) { return x + 1; }"


def rdc(name, images, text, *flags):
    return unit(name, images, "-rdc=true", *flags, text=text)


def caller(images="sm_80 sm_90 sm_110"):
    return rdc("caller", images, CALLS)


def vendor(images="sm_80 sm_90 sm_120 compute_120", text=WORK):
    return archive(rdc("work", images, text))


class Linked:
    def __init__(self, *arguments):
        self.exit_code, self.document = run_json("link", *arguments)
        self.results = {result["target"]: result for result in self.document["results"]}
        self.verdicts = {target: result["verdict"] for target, result in self.results.items()}
        self.findings = self.document["findings"]
        self.codes = [(f["code"], f["severity"]) for f in self.findings]


@pytest.fixture
def linked(tmp_path):
    """Predicts for one target, and holds that against nvlink 13.0."""

    def both(target, *inputs):
        ours = Linked(*inputs, "--arch", target, "--nvlink", "13.0")
        real, log = real_link(tool("nvlink"), inputs, target, tmp_path / "out.cubin")
        assert ours.verdicts == {f"sm_{target}": real.verdict}, log
        assert ours.exit_code == (real.verdict == "fails")
        return ours

    return both


@pytest.mark.parametrize("release", ["13.0", "13.5"])
@pytest.mark.parametrize("first", [0, 24])
def test_a_sample_of_generated_links_agrees_with_nvlink(release, first, tmp_path):
    nvlink = tool("nvlink", release)
    verdicts = {compare(seed, release, nvlink, tmp_path) for seed in range(first, first + 24)}
    assert {"links", "fails"} <= verdicts


def test_a_symbol_absent_for_one_target_names_the_caller_and_the_member(linked):
    assert linked("90", caller(), vendor()).findings == []
    thor = linked("110", caller(), vendor())
    [undefined] = thor.results["sm_110"]["undefined"]
    assert (undefined["name"], undefined["caller"], undefined["kernel"]) == (
        "work(int)",
        "helper(int)",
        "k(int*)",
    )
    assert undefined["absent"] == "for-target"
    assert thor.codes == [("undefined-device-symbol", "error")]
    assert (
        "libvendor.a!work.o has it only for sm_80 sm_90 compute_120 sm_120"
        in thor.findings[0]["message"]
    )


@pytest.mark.parametrize(
    ("text", "nearest"),
    [
        ("__device__ int work(int, int) { return 1; }", "work(int, int)"),
        ('extern "C" __device__ int work(int) { return 1; }', 'extern "C" work'),
        ("namespace v2 { __device__ int work(int) { return 1; } }", "v2::work(int)"),
        ("__device__ int unrelated(int) { return 1; }", None),
    ],
)
def test_a_symbol_absent_everywhere_names_the_nearest(linked, text, nearest):
    [undefined] = linked("90", caller(), vendor("sm_90", text)).results["sm_90"]["undefined"]
    assert (undefined["absent"], undefined["nearest"]) == ("everywhere", nearest)


def test_inputs_without_rdc_supply_nothing_and_are_named(linked):
    plain = archive(unit("whole", "sm_90"), name="libwhole.a")
    assert "libwhole.a" in linked("90", caller(), plain).findings[0]["message"]
    shared = library(rdc("work", "sm_90", WORK))
    assert Linked(caller(), shared, "--arch=90").verdicts == {"sm_90": "fails"}
    assert Linked(plain).codes == [("no-gpu-code", "error")]


def test_objects_give_the_targets_and_the_linker():
    result = Linked(caller(), vendor())
    assert result.verdicts == {"sm_80": "links", "sm_90": "links", "sm_110": "fails"}
    assert result.results["sm_80"]["nvlink"] == "13.0"


@pytest.mark.parametrize(
    "typed",
    ["80,90a", " SM_80; sm_90A ", "8.0 9.0a+PTX", "A100,90a-real", "TORCH_CUDA_ARCH_LIST=8.0;9.0a"],
)
def test_targets_as_people_type_them(typed):
    assert list(Linked(caller(), vendor(), "--arch", typed).verdicts) == ["sm_80", "sm_90a"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--arch", "h1000"], "h100"),
        (["--arch", "gfx90a"], "AMD"),
        (["--arch", ""], "no target"),
        (["--arch=-arch=all -gencode=arch=compute_90,code=sm_90"], "list the targets"),
        (["--nvlink", "latest"], "no CUDA release"),
        (["--emit-guard", "g.h", "--guard-name", "A B"], "macro"),
    ],
)
def test_bad_flags_are_refused(flags, complaint):
    done = run("link", vendor(), *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


def test_a_skipped_member_with_kernels_is_a_warning(linked):
    extra = archive(unit("extra", "sm_80", "-rdc=true"), name="libextra.a")
    result = linked("90", caller(), vendor(), extra)
    assert result.codes == [("skipped-object", "warning")]
    assert "extra(int*)" in result.findings[0]["message"]
    assert run("link", caller(), vendor(), extra, "--arch=90", "--strict").returncode == 1


def test_duplicates_but_not_an_archive_named_twice(linked):
    other = archive(rdc("again", "sm_90", WORK), name="libagain.a")
    assert linked("90", caller(), vendor(), other).codes == [("duplicate-device-symbol", "error")]
    assert linked("90", caller(), vendor(), vendor()).codes == []


@pytest.mark.parametrize("kind", ["sm", "compute"])
def test_input_newer_than_the_linker(linked, kind):
    newer = relocatable("newer", image(kind, "90", "13.5", ".visible .func f() { ret; }"))
    result = linked("90", caller(), vendor(), newer)
    assert result.codes == [("newer-than-linker", "error")]
    assert "CUDA 13.5" in result.findings[0]["message"]


def test_a_loose_cubin_must_fit(linked):
    _, loose = image("sm", "80", "13.0", ".visible .func f() { ret; }")
    assert linked("90", caller(), vendor(), loose).codes == [("wrong-target-input", "error")]


def test_a_target_that_the_linker_dropped(linked):
    assert "CUDA 12.9" in linked("70", caller(), vendor()).findings[0]["message"]


def test_a_kernel_that_nothing_launches_is_a_warning_until_a_plain_object_joins(linked):
    idle = rdc("idle", "sm_90", CALLS.replace("k<<<1, 1>>>(0);", ""))
    used = unit("used", "sm_90", "-rdc=true")
    assert linked("90", idle, used).codes == [("undefined-device-symbol", "warning")]
    plain = make("plain.o", "gcc", "-c", source("plain.c", "int x;"), "-o", "OUT")
    assert linked("90", idle, used, plain).codes == [("undefined-device-symbol", "error")]


@pytest.mark.parametrize("images", ["sm_90", "compute_80"])
def test_the_device_runtime_and_the_drivers_functions_are_there(images, tmp_path):
    text = """#include <cstdio>
        #include <cooperative_groups.h>
        __global__ void child() { printf("x"); cooperative_groups::this_grid().sync(); }
        __global__ void parent(void** p) { child<<<1, 1>>>(); cudaMalloc(p, 4); }"""
    nested = rdc("nested", images, text)
    subprocess.run(
        [NVCC, "-dlink", "-arch=sm_90", f"-L{CUDA}/lib", nested, "-o", tmp_path / "l.o"], check=True
    )
    assert Linked(nested, "--arch=90").codes == []


def test_lto_is_unknown_and_never_passes(tmp_path):
    flags = ["-rdc=true", "-gencode=arch=compute_90,code=lto_90", "-c"]
    lto = make("lto.o", NVCC, *flags, source("work.cu", WORK), "-o", "OUT")
    result = Linked(caller(), lto, "--arch=90")
    assert (result.exit_code, result.verdicts) == (2, {"sm_90": "unknown"})
    assert "LTO-IR" in result.results["sm_90"]["because"]
    guard = ["--emit-guard", tmp_path / "g.h"]
    for flags in ([], guard, [*guard, "--arch=90"]):
        assert Linked(archive(lto), *flags).exit_code == 2


def test_a_survey_is_no_strict_gate():
    assert "nothing to judge" in run("link", vendor(), "--strict").stderr
    assert Linked(vendor(), "--strict").exit_code == 2
    assert Linked(vendor(), "--strict", "--arch=90").exit_code == 0


def test_a_link_that_skips_every_object_does_not_pass(tmp_path):
    kernels = unit("only", "sm_80", "-rdc=true")
    for inputs in ([kernels], [kernels, vendor()], [archive(kernels)]):
        result = Linked(*inputs, "--arch=90")
        assert (result.exit_code, result.codes) == (1, [("skipped-object", "error")])
        assert real_link(tool("nvlink"), inputs, "90", tmp_path / "o")[0].verdict == "links"


def test_a_target_that_nvlink_may_not_have_is_unknown(tmp_path):
    portable = rdc("work", "compute_80", WORK)
    assert real_link(tool("nvlink"), [portable], "95", tmp_path / "o")[0].verdict == "fails"
    result = Linked(portable, "--arch=95")
    assert (result.exit_code, result.verdicts) == (2, {"sm_95": "unknown"})
    assert Linked(rdc("work", "sm_88", WORK)).verdicts == {"sm_88": "links"}
    assert Linked(portable, "--arch=88", "--nvlink=13.0").verdicts == {"sm_88": "links"}
    assert Linked(portable, "--arch=88", "--nvlink=12.9").verdicts == {"sm_88": "fails"}


@needs_links
def test_a_dangling_link_among_the_inputs_is_reported(tmp_path):
    shutil.copy(rdc("work", "sm_90", WORK), tmp_path)
    (tmp_path / "libgone.a").symlink_to("nowhere")
    result = Linked(tmp_path, "--strict")
    assert (result.exit_code, result.codes) == (1, [("unreadable", "warning")])


def test_an_unreadable_input_leaves_no_verdict_and_no_guard(tmp_path):
    cut = tmp_path / "libcut.a"
    cut.write_bytes(vendor().read_bytes()[:-900])
    result = Linked(caller(), vendor(), cut, "--arch=90", "--emit-guard", tmp_path / "g.h")
    assert (result.exit_code, result.verdicts) == (2, {"sm_90": "unknown"})
    assert not (tmp_path / "g.h").exists()


def test_archives_alone_show_every_target_and_fail_only_on_one_that_was_named():
    survey = Linked(vendor(), "--nvlink=13.0")
    assert survey.exit_code == 0
    served = [target for target, verdict in survey.verdicts.items() if verdict == "links"]
    assert served == ["sm_80", "sm_86", "sm_89", "sm_90", "sm_120", "sm_121"]
    assert Linked(vendor(), "--arch=thor").exit_code == 1


def test_where_linkers_differ_the_answer_is_unknown():
    result = Linked(vendor(), "--arch=87")
    assert (result.exit_code, result.verdicts) == (2, {"sm_87": "unknown"})
    assert "fails with nvlink 13.0 to 13.1" in result.results["sm_87"]["because"]
    assert Linked(vendor(), "--arch=87", "--nvlink=13.2").verdicts == {"sm_87": "links"}


def test_several_linkers_at_once_say_what_each_says_alone():
    members = archive(caller(), rdc("work", "sm_80 sm_100", WORK))
    together = Linked(members)
    alone = [Linked(members, "--nvlink", release) for release in ("13.0", "13.1", "13.2", "13.5")]
    assert set(together.verdicts.values()) == {"links", "fails", "unknown"}
    for target, verdict in together.verdicts.items():
        each = {one.verdicts[target] for one in alone if target in one.verdicts}
        assert verdict == (each.pop() if len(each) == 1 else "unknown"), target


def test_archives_in_a_package_stand_alone(tmp_path):
    members = {"libone.a": vendor().read_bytes(), "libtwo.a": vendor("sm_80").read_bytes()}
    _, document = run_json("link", saved(tmp_path, "x.whl", zipped(members)), "--arch=90")
    assert [result["verdict"] for result in document["results"]] == ["links", "fails"]


GUARDED = """#include "guard.h"
    __device__ int work(int);
    __global__ void k(int* p) {
    #if VENDOR_LINKS
      *p = work(*p);
    #endif
    }"""


@pytest.mark.parametrize(
    ("images", "release", "calling"),
    [("sm_80 sm_90", "13.0", {"86", "90", "90a"}), ("sm_90a", "13.5", {"90a"})],
)
def test_the_guard_keeps_the_calls_exactly_where_they_link(images, release, calling, tmp_path):
    flags = ["--nvlink", release, "--emit-guard", tmp_path / "guard.h", "--arch=110"]
    assert Linked(vendor(images), *flags).exit_code == 0
    targets = ["86", "90", "90a", "110"]
    codes = [f"-gencode=arch=compute_{t},code=sm_{t}" for t in targets]
    built = tmp_path / "k.o"
    compiler = [NVCC, "-rdc=true", "-c", f"-I{tmp_path}", *codes, "-o", built]
    subprocess.run([*compiler, source("k.cu", GUARDED)], check=True)
    for target in targets:
        link = (tool("nvlink", release), [built], target, tmp_path / "out.cubin")
        assert bool(real_link(*link)[0].undefined) == (target in calling)
        link[1].append(vendor(images))
        assert real_link(*link)[0].verdict == "links"


def guarded_build(folder, *flags):
    command = [NVCC, "-dc", f"-I{folder}", *flags, source("k.cu", GUARDED), "-o", folder / "k.o"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("told_by", ["flags", "object"])
@pytest.mark.parametrize(("virtual", "real", "calls"), [("90", "110", False), ("75", "80", True)])
def test_the_guard_follows_a_target_that_is_built_from_an_earlier_one(
    virtual, real, calls, told_by, tmp_path
):
    flag = f"-gencode=arch=compute_{virtual},code=sm_{real}"
    telling = f"--arch={flag}" if told_by == "flags" else rdc("caller", "", CALLS, flag)
    Linked(telling, vendor(), "--nvlink=13.0", "--emit-guard", tmp_path / "guard.h")
    assert guarded_build(tmp_path, flag).returncode == 0
    link = (tool("nvlink"), [tmp_path / "k.o"], real, tmp_path / "out.cubin")
    assert bool(real_link(*link)[0].undefined) == calls
    link[1].append(vendor())
    assert real_link(*link)[0].verdict == "links"


SHARED = "-gencode=arch=compute_90,code=[sm_90,sm_110]"


@pytest.mark.parametrize(
    ("arch", "flag", "error"),
    [
        ("110", "-gencode=arch=compute_90,code=sm_110", "from its own compute_XX"),
        ("80", "-gencode=arch=compute_75,code=sm_80", "from its own compute_XX"),
        (SHARED, SHARED, "compute_90 cannot serve both sm_90 and sm_110"),
        ("90,110", "-arch=sm_90", None),
        ("110", "-gencode=arch=compute_90a,code=sm_90a", None),
    ],
)
def test_a_guard_that_cannot_be_right_is_a_compile_error(arch, flag, error, tmp_path):
    Linked(vendor(), f"--arch={arch}", "--nvlink=13.0", "--emit-guard", tmp_path / "guard.h")
    done = guarded_build(tmp_path, flag)
    assert (done.returncode != 0) == bool(error)
    assert error in done.stderr if error else done.stderr == ""


def test_with_objects_the_guard_covers_only_what_they_use(tmp_path):
    hopper = rdc("hopper", "sm_90", "__device__ int fast() { return 1; }")
    both = archive(rdc("work", "sm_80 sm_90", WORK), hopper)
    flags = ["--nvlink=13.0", "--emit-guard", tmp_path / "g.h"]
    assert Linked(both, *flags).document["guard"]["targets"] == ["sm_90"]
    assert "sm_80" in Linked(caller("sm_90"), both, *flags).document["guard"]["targets"]


@not_under_wine(ODD_NAME)
def test_the_guard_neither_replaces_an_input_nor_takes_code_from_its_name(tmp_path):
    odd = shutil.copy(vendor(), tmp_path / "lib1\n#error x\\")
    assert run("link", odd, "--emit-guard", odd).returncode == 2
    assert odd.read_bytes() == vendor().read_bytes()
    assert run("link", odd, "--emit-guard", tmp_path / "g.h").returncode == 0
    subprocess.run(["g++", "-fsyntax-only", "-w", "-xc++", tmp_path / "g.h"], check=True)
