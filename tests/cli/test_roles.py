"""Which files of a package count, and why. docs/packages.md has the rules."""

from pathlib import Path

import pytest
from environments import EVERYWHERE, code, install, torch_like, wheel
from hip import hip
from packages import saved
from program import Checked, run
from toolchain import cubin, fatbin, library, make, shared, source, unit

NO_HOPPER = "sm_80 sm_100"
GUARDED = "try:\n    from . import extra\nexcept ImportError:\n    extra = None\n"
TRITON = "@triton.jit\ndef kernel(): pass\n"


def roles(checked, index=0):
    return {
        Path(f["path"].rpartition("!")[2]).name: f["role"] for f in checked.results[index]["files"]
    }


def two_extensions(folder, text, images=NO_HOPPER, **more):
    files = {
        "pkg/__init__.py": "from . import _C\n" + text,
        "pkg/_C.so": code("_C.so"),
        "pkg/extra.so": code("extra.so", images),
    }
    return wheel(folder, files | {f"pkg/{name}.py": each for name, each in more.items()})


@pytest.mark.parametrize("modules", [3, 20, 200])
@pytest.mark.parametrize("gap", [NO_HOPPER, "sm_75 sm_80", "sm_100"])
def test_one_source_without_the_target_is_an_error_among_any_number(modules, gap):
    objects = [unit("forgotten", gap), *[unit("healthy", EVERYWHERE)] * (modules - 1)]
    checked = Checked(library(*objects, flags=["-Wl,--allow-multiple-definition"]), "h100")
    assert checked.result["modules"]["native"] == modules - 1
    assert (checked.verdict, checked.exit_code, checked.codes) == ("partial", 1, ["module-gap"])


@pytest.mark.parametrize(
    ("text", "more"),
    [
        ("from . import extra\n", {}),
        ("", {"ops": "from . import extra\n"}),
        ("def f():\n    from . import ops\n", {"ops": "from . import extra\n"}),
        (GUARDED, {"ops": "import pkg.extra\n"}),
        ("", {}),
    ],
)
def test_a_second_extension_is_required_unless_shown_otherwise(tmp_path, text, more):
    checked = Checked(two_extensions(tmp_path, text, **more), "h100")
    assert (checked.verdict, checked.exit_code) == ("partial", 1)
    assert roles(checked) == {"_C.so": "required", "extra.so": "required"}


@pytest.mark.parametrize(
    ("text", "images", "more", "evidence"),
    [
        (GUARDED, NO_HOPPER, {}, "imported only under a try (pkg/__init__.py:3)"),
        ("def f():\n    from . import extra\n", NO_HOPPER, {}, "only within a function"),
        (
            GUARDED.replace("extra", "ops"),
            NO_HOPPER,
            {"ops": "from . import extra"},
            "pkg/ops.py:1",
        ),
        ("", "sm_100a", {}, "a or f targets alone"),
    ],
)
def test_a_gap_in_an_optional_extension_is_a_warning(tmp_path, text, images, more, evidence):
    path = two_extensions(tmp_path, text, images, **more)
    checked = Checked(path, "h100")
    assert (checked.verdict, checked.exit_code) == ("native", 0)
    finding = checked.only("no-code")
    assert (finding["severity"], finding["rule"]) == ("warning", "optional-file")
    assert finding["package"] == "pkg"
    assert roles(checked)["extra.so"] == "optional"
    assert evidence in checked.result["files"][1]["role_evidence"]
    assert evidence in run("check", path, "--gpu", "h100", "--all").stdout


def test_importing_it_plainly_outranks_its_targets(tmp_path):
    assert (
        Checked(two_extensions(tmp_path, "from . import extra", "sm_100a"), "h100").exit_code == 1
    )


def test_being_loaded_lazily_does_not_excuse_the_only_extension(tmp_path):
    bundled = code("libjpeg_gpu.so")
    files = {
        "pkg/__init__.py": GUARDED + "from . import image\n",
        "pkg/extra.so": code("extra.so", NO_HOPPER),
        "pkg/image.so": shared("image.so", bundled),
        "pkg.libs/libjpeg_gpu.so": bundled,
    }
    checked = Checked(wheel(tmp_path, files), "h100")
    assert (checked.exit_code, roles(checked)["extra.so"]) == (1, "required")
    partial = library(unit("a", EVERYWHERE), unit("b", NO_HOPPER))
    only = {"pkg/__init__.py": GUARDED, "pkg/extra.so": partial}
    checked = Checked(wheel(tmp_path, only), "h100")
    assert (checked.verdict, checked.exit_code) == ("partial", 1)
    checked = Checked(wheel(tmp_path, only | {"pkg/slow.py": TRITON}), "h100")
    assert (checked.verdict, checked.exit_code) == ("unknown", 0)
    for test in ["pkg/test_slow.py", "pkg/tests/slow.py"]:
        assert Checked(wheel(tmp_path, only | {test: TRITON}), "h100").verdict == "partial"


def test_a_library_has_the_role_of_what_links_it(tmp_path):
    kernels = code("libkernels.so", NO_HOPPER)
    files = {
        "pkg/__init__.py": "from . import _C\n" + GUARDED,
        "pkg/_C.so": code("_C.so"),
        "pkg/extra.so": shared("extra.so", kernels),
        "pkg/libkernels.so": kernels,
    }
    assert roles(Checked(wheel(tmp_path, files), "h100"))["libkernels.so"] == "optional"
    files["pkg/_C.so"] = code("_C.so", EVERYWHERE, kernels)
    checked = Checked(wheel(tmp_path, files), "h100")
    assert (roles(checked)["libkernels.so"], checked.exit_code) == ("required", 1)


def test_what_is_opened_by_name_is_optional_if_its_opener_has_kernels(tmp_path):
    opens = '#include <dlfcn.h>\nvoid* f() { return dlopen("libplugin.so", RTLD_NOW); }'
    saved(tmp_path, "libplugin.so", code("libplugin.so", NO_HOPPER).read_bytes())
    saved(tmp_path, "libmain.so", code("libmain.so", text=opens).read_bytes())
    assert Checked(tmp_path, "h100").exit_code == 0
    saved(tmp_path, "libother.so", code("libother.so").read_bytes())
    saved(tmp_path, "libmain.so", shared("libmain.so", text=opens).read_bytes())
    assert Checked(tmp_path, "h100").exit_code == 1


def test_a_static_archive_beside_a_library_is_for_building(tmp_path):
    archive = make("libk.a", "ar", "rcs", "OUT", unit("old", "sm_80"))
    checked = Checked(wheel(tmp_path, {"p/libk.a": archive, "p/libk.so": code("libk.so")}), "h100")
    assert (checked.verdict, roles(checked)["libk.a"]) == ("native", "build-time")
    assert Checked(wheel(tmp_path, {"p/libk.a": archive}), "h100").exit_code == 1


@pytest.mark.parametrize("flags", [[], ["--expect", "8.0;9.0"]])
def test_under_stated_intent_an_optional_gap_fails_until_it_is_accepted(tmp_path, flags):
    path = two_extensions(tmp_path, GUARDED)
    if not flags:
        saved(tmp_path, "gpuship.toml", b'gpus = ["a100", "h100"]\n')
    checked = Checked(path, "h100", *flags, cwd=tmp_path)
    assert (checked.verdict, checked.only("no-code")["severity"]) == ("partial", "error")
    run("check", path, "--gpu", "h100", *flags, "--accept", "Has a fallback", cwd=tmp_path)
    checked = Checked(path, "h100", *flags, cwd=tmp_path)
    assert (checked.verdict, checked.exit_code) == ("native", 0)
    assert checked.result["reason"] == "apart from the accepted gap in extra.so"


def test_init_accepts_what_only_its_own_policy_makes_an_error(tmp_path):
    path = two_extensions(tmp_path, GUARDED)
    assert run("init", path, "--gpu", "a100,h100", cwd=tmp_path).returncode == 0
    assert run("check", path, cwd=tmp_path).returncode == 0


def test_under_a_policy_a_lower_bound_is_an_error(tmp_path):
    path = library(unit("add", EVERYWHERE), unit("bf16", "sm_80 sm_90 sm_100"))
    assert Checked(path, "t4").only("module-gap")["rule"] == "newer-targets"
    saved(tmp_path, "gpuship.toml", b'gpus = ["t4"]\n')
    checked = Checked(path, None, cwd=tmp_path)
    assert (checked.exit_code, checked.only("module-gap")["rule"]) == (1, "stated-intent")


def test_a_source_for_one_architecture_from_plan_to_a_passing_gate(tmp_path):
    plan = ["plan", "--gpu", "a100,h100", "--cuda", "13.0", "--format", "nvcc"]
    special = run(*plan, "--only", "9.0a")
    assert "fallback on A100" in special.stderr
    everywhere = unit("add", "", *run(*plan).stdout.split())
    path = library(everywhere, unit("fast", "", *special.stdout.split()))
    checked = Checked(path, "a100,h100")
    assert checked.verdicts == ["partial", "native"]
    assert "gencode" not in checked.only("module-gap")["fix"]
    run("check", path, "--gpu", "a100,h100", "--accept", "Has a fallback", cwd=tmp_path)
    checked = Checked(path, None, "--strict", cwd=tmp_path)
    assert (checked.verdicts, checked.exit_code) == (["native", "native"], 0)
    assert checked.result["reason"] == "apart from the accepted gap in fast"
    assert "serves none" in run(*plan, "--only", "10.0a").stderr


def built_by(release, *targets, links=()):
    """nvcc is only here in one release, so the fatbin is put into its section by hand."""
    data = fatbin(*[(f"sm_{sm}", cubin(sm, release)) for sm in targets])
    text = f'asm(".section .nv_fatbin,\\"a\\"\\n.balign 8\\n.incbin \\"{data}\\"\\n.text");'
    return shared(f"lib{release}.so", *links, text=text)


def by_toolkit():
    return {
        "pkg/libk_cuda118.so": built_by("11.8", "70", "80"),
        "pkg/libk_cuda129.so": built_by("12.9", "80", "100"),
        "pkg/libk_cuda130.so": built_by("13.0", "80", "120"),
    }


def judged_files(result):
    return [Path(f["path"]).name for f in result["files"] if not f["passed_over"]]


def test_of_one_library_for_each_cuda_the_best_that_fits_is_judged(tmp_path):
    checked = Checked(wheel(tmp_path, by_toolkit()), "v100,a100,b200,rtx5090,h100")
    assert checked.verdicts == ["native"] * 4 + ["none"]
    assert [judged_files(result)[0][9:12] for result in checked.results[:4]] == [
        "118",
        "118",
        "129",
        "130",
    ]
    assert set(roles(checked).values()) == {"alternative"}
    assert [finding["gpus"] for finding in checked.errors] == [["h100"]]
    checked = Checked(wheel(tmp_path, by_toolkit()), "a100,rtx5090", "--driver", "575")
    assert checked.verdicts == ["native", "none"]
    assert checked.codes == ["driver-too-old"]


@pytest.mark.parametrize(("cuda", "file"), [("12.9", "129"), ("12.6", "129"), ("13.0", "130")])
def test_the_installed_framework_narrows_them(tmp_path, cuda, file):
    install(torch_like(tmp_path, cuda=cuda), "pkg", by_toolkit())
    assert f"libk_cuda{file}.so" in judged_files(Checked(tmp_path, "a100").result)


def test_one_library_for_each_chip_is_a_set_and_a_bare_number_is_not(tmp_path):
    files = {f"pkg/sm{sm}/ops.so": code("ops.so", f"sm_{sm}") for sm in (80, 90)}
    assert Checked(wheel(tmp_path, files), "a100,h100,b200").verdicts == [
        "native",
        "native",
        "none",
    ]
    files = {f"pkg/ops{sm}.so": code("ops.so", f"sm_{sm}") for sm in (80, 90)}
    assert Checked(wheel(tmp_path, files), "a100,h100").verdicts == ["partial", "partial"]


def test_rocm_narrows_one_library_for_each_release(tmp_path):
    files = {
        "pkg/libk_rocm64.so": library(hip("old", "gfx942")),
        "pkg/libk_rocm70.so": library(hip("late", "gfx942 gfx950")),
    }
    path = wheel(tmp_path, files)
    assert Checked(path, "gfx950").verdict == "native"
    for rocm, name in [("6.4", "libk_rocm64.so"), ("7.1", "libk_rocm70.so")]:
        assert judged_files(Checked(path, "gfx942", "--rocm", rocm).result) == [name]


def test_a_library_for_each_chip_beside_one_for_all_is_an_optional_set(tmp_path):
    files = {
        f"lib/libMIOpenCK_{chip}.so": library(hip("conv", chip)) for chip in ("gfx90a", "gfx942")
    }
    files["lib/libMIOpen.so"] = library(hip("all", "gfx90a gfx942 gfx1100"))
    checked = Checked(wheel(tmp_path, files), "gfx942,gfx1100")
    assert (checked.verdicts, checked.exit_code) == (["native", "native"], 0)
    assert checked.only("no-code")["gpus"] == ["gfx1100"]


def test_numbered_files_that_link_other_versions_of_one_library_are_a_set(tmp_path):
    files = {
        f"pkg/libcore{number}.so": code("libcore.so", EVERYWHERE, shared(f"libavcodec.so.{major}"))
        for number, major in [(6, 60), (7, 61)]
    }
    assert set(roles(Checked(wheel(tmp_path, files), "h100")).values()) == {"alternative"}


def unregistered(*fatbins):
    lines = "".join(f'.balign 8\\n.incbin \\"{path}\\"\\n' for path in fatbins)
    return source("data.cpp", f'asm(".section .rodata\\n{lines}.text");')


def test_unregistered_fatbins_count_if_they_share_one_full_list():
    full = fatbin("sm_75", "sm_80", "compute_80")
    checked = Checked(library(unit("a", EVERYWHERE), unregistered(full, full)), "h100,a100")
    assert checked.verdicts == ["jit", "native"]
    assert checked.result["modules"]["jit"] == 2
    for others in ([full, fatbin("sm_75", "sm_100")], [fatbin("sm_100", "sm_120")]):
        assert (
            Checked(library(unit("a", EVERYWHERE), unregistered(*others)), "h100").verdict
            == "native"
        )


def test_stubs_in_old_ptx_are_a_warning_on_gpus_past_the_specific_code():
    text = """__global__ void attend(int* p) {
        #if __CUDA_ARCH__ >= 900
        *p = 7;
        #endif
        }"""
    checked = Checked(
        library(unit("attend", "sm_80 compute_80 sm_90a", text=text)), "a100,h100,b200"
    )
    assert checked.only("stub-kernel")["gpus"] == ["b200"]
    assert Checked(library(unit("attend", "sm_80 compute_80 sm_90a")), "b200").codes == []


def test_a_little_ptx_is_a_note_and_much_is_a_warning():
    little = Checked(library(unit("small", "compute_80")), "h100")
    assert (little.verdict, little.only("jit-only")["severity"]) == ("jit", "note")
    text = "__device__ char table[400000] = {" + "123," * 400000 + "};"
    text += "__global__ void much(int* p) { *p = table[*p]; }"
    assert Checked(library(unit("much", "compute_80", text=text)), "h100").codes == ["jit-only"]


def test_bitcode_and_a_bundled_compiler_are_compilation_at_run_time(tmp_path):
    def bitcode(target):
        text = source("f.c", "int f(void) { return 1; }")
        return make("f.bc", "clang-22", f"--target={target}", "-emit-llvm", "-c", text, "-o", "OUT")

    compiler = 'const char* names[] = {"nvptx64-nvidia-cuda", "cuModuleLoadDataEx"};'
    for files, codes in [
        ({"p/runtime.bc": bitcode("nvptx64-nvidia-cuda")}, ["no-verdict"]),
        ({"p/core.so": shared("core.so", text=compiler)}, ["no-verdict"]),
        ({"p/build.py": "load(name, sources, extra_cuda_cflags=[])"}, ["no-verdict"]),
        ({"p/runtime.bc": bitcode("x86_64-linux-gnu")}, ["no-gpu-code"]),
    ]:
        assert Checked(wheel(tmp_path, files), "h100").codes == codes


def test_bindings_leave_the_verdict_to_the_library_that_they_require(tmp_path):
    files = {"p/_impl.so": shared("_impl.so", shared("libnvcomp.so.5"))}
    checked = Checked(wheel(tmp_path, files, requires=["nvidia-libnvcomp-cu12==5.0"]), "h100")
    assert "nvidia-libnvcomp-cu12" in checked.only("no-verdict")["message"]
    by_product = {"p/_impl.so": shared("_impl.so", shared("libnvinfer.so.10"))}
    assert Checked(wheel(tmp_path, by_product, requires=["tensorrt-cu12"]), "h100").codes == [
        "no-verdict"
    ]
    other = wheel(tmp_path, files, requires=["nvidia-cuda-runtime-cu12"])
    assert Checked(other, "h100").codes == ["no-gpu-code"]


def test_a_pinned_dependency_from_before_the_gpu_is_named(tmp_path):
    files = {"p/_k.so": built_by("11.8", "80", "90", links=[shared("libtorch_cuda.so")])}
    checked = Checked(wheel(tmp_path, files, requires=["torch (==2.0.1)"]), "h100,b200")
    finding = checked.only("dependency-gap")
    assert (finding["gpus"], finding["severity"]) == (["b200"], "warning")
    assert "torch==2.0.1" in finding["message"]
