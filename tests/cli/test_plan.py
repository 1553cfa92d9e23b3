"""`plan`: arch lists, libraries, the header and the matrix."""

import json
import random
import shlex
import subprocess

import pytest
from link_cases import archive
from program import Checked, needs_posix_shell, run, run_json
from toolchain import CUDA, NVCC, gencode, kernel, library, make, source, unit

PYTORCH_ARM = ["--gpu", "a100,gh200,gb200,gb300,thor,rtx5090,spark", "--platform", "linux-aarch64"]


def value(dialect, *arguments, **options):
    done = run("plan", *arguments, "--format", dialect, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.removesuffix("\n")


def planned(*arguments, **options):
    code, document = run_json("plan", *arguments, **options)
    assert code == 0
    return document


def refusal(*arguments):
    done = run("plan", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def matrix(*arguments, **options):
    done = run("plan", *arguments, "--format", "github-matrix", **options)
    document = json.loads(done.stdout)
    assert (done.returncode, list(document), done.stdout.count("\n")) == (0, ["include"], 1)
    return document["include"], done.stderr


def test_it_gives_what_pytorch_ships():
    assert value("torch", *PYTORCH_ARM, "--cuda", "13.0") == "8.0;9.0;10.0;11.0;12.0+PTX"
    assert value("torch", *PYTORCH_ARM, "--cuda", "12.9") == "8.0;9.0;10.0;10.1;12.0+PTX"


@pytest.mark.parametrize(
    ("gpus", "cuda", "expected"),
    [
        ("rtx4090,rtx3090,t4", "13.0", "7.5;8.6"),
        ("orin,rtx4090", "12.6", "8.7;8.9"),
        ("orin,a100,l4", "12.6", "8.0;8.7"),
        ("10.1", "13.0", "11.0"),
        ("b200,b300", "12.8", "10.0"),
        ("v100,t4", "cu126", "7.0"),
    ],
)
def test_the_lowest_of_each_major_serves_it(gpus, cuda, expected):
    assert value("torch", "-g", gpus, "--cuda", cuda, "--no-ptx") == expected


@pytest.mark.parametrize("dialect", ["torch", "cmake", "nvcc", "jax", "cupy"])
@pytest.mark.parametrize("ptx", [True, False])
def test_each_dialect_asks_for_the_same_images(dialect, ptx):
    listed = value(dialect, "-g", "t4,h100,b200", "--cuda=13.0", *[] if ptx else ["--no-ptx"])
    built = library(unit("k", "sm_75 sm_90 sm_100" + " compute_100" * ptx))
    checked = Checked(built, "h100", f"--expect={listed}", "--dialect", dialect)
    assert [f for f in checked.findings if "claim" in f["code"]] == []


@pytest.mark.parametrize(
    ("gpus", "expected"),
    [
        ("sm_90a", "9.0a"),
        ("arch=sm_90a", "9.0a"),
        ("a100,9.0a", "8.0+PTX;9.0a"),
        ("9.0,9.0A,sm_90a", "9.0+PTX;9.0a"),
        ("h100,90a-real", "9.0+PTX;9.0a"),
        ("sm_100a,b300", "10.0a;10.3+PTX"),
        ("b200,sm_103a", "10.0+PTX;10.3a"),
        ("b200,b300,10.0f", "10.0f"),
        ("thor,11.0f", "11.0f"),
    ],
)
def test_a_target_keeps_its_suffix(gpus, expected):
    plan = planned("-g", gpus, "--cuda", "13.0")
    assert plan["values"]["torch"] == expected
    assert ("jax" in plan["values"]) == ("f" not in expected)
    built = library(unit("k", "", *shlex.split(plan["values"]["nvcc"])))
    for dialect, listed in plan["values"].items():
        checked = Checked(built, gpus, "--device-only", "--expect", listed, "--dialect", dialect)
        assert set(checked.verdicts) == {"native"}
        assert [f for f in checked.findings if "claim" in f["code"]] == []


def test_a_suffix_holds_under_a_new_number_in_a_policy_and_in_the_matrix(tmp_path):
    assert value("torch", "-g", "10.1a", "--cuda", "13.0") == "11.0a"
    (tmp_path / "gpuship.toml").write_text('gpus = ["a100", "sm_90a"]\n')
    cells, said = matrix("--cuda", "11.8,13.0", cwd=tmp_path)
    assert [cell["arch_list"] for cell in cells] == ["8.0+PTX", "8.0+PTX;9.0a"]
    assert "CUDA 11.8 has no sm_90a" in said


def some_gpus(seed):
    products = [
        "t4",
        "a100",
        "a10",
        "l4",
        "orin",
        "h100",
        "b200",
        "b300",
        "thor",
        "rtx5090",
        "spark",
    ]
    rng = random.Random(seed)
    return ",".join(rng.sample(products, rng.randint(1, 5)))


@pytest.mark.parametrize("seed", range(8))
def test_nvcc_builds_what_check_calls_native(seed):
    gpus = some_gpus(seed)
    plan = planned("-g", gpus, "--cuda", "13.0", *["--compress=size"] * (seed % 2))
    built = library(unit("k", "", *shlex.split(plan["values"]["nvcc"])))
    checked = Checked(built, gpus, "--device-only", "--strict")
    assert (checked.exit_code, set(checked.verdicts)) == (0, {"native"})
    assert [r["min_driver"] for r in checked.results] == [g["min_driver"] for g in plan["gpus"]]


@needs_posix_shell
@pytest.mark.parametrize("seed", [8, 9])
def test_cmake_builds_what_check_calls_native(seed, tmp_path):
    gpus = some_gpus(seed)
    (tmp_path / "k.cu").write_text(kernel("k"))
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.24)\nproject(k CUDA)\nadd_library(k SHARED k.cu)\n"
    )
    flags = f"-DCMAKE_CUDA_COMPILER={NVCC} -DCMAKE_CUDA_FLAGS=-L{CUDA}/lib"
    variables = value("env", "-g", gpus, "--cuda", "13.0")
    script = f"set -ae\n{variables}\ncmake -GNinja . {flags}\nninja"
    subprocess.run(["bash", "-c", script], cwd=tmp_path, check=True)
    assert set(Checked(tmp_path / "libk.so", gpus, "--device-only").verdicts) == {"native"}


def test_each_gpu_has_its_target_and_its_driver():
    plan = planned("-g", "t4,l4,a100,b200,orin", "--cuda", "12.8", "--compress", "size")
    assert [(g["target"], g["min_driver"]) for g in plan["gpus"][:4]] == [
        ("sm_75", "550.54.14"),
        ("sm_80", "550.54.14"),
        ("sm_80", "550.54.14"),
        ("sm_100", "570.26"),
    ]
    assert plan["gpus"][4]["min_jetpack"] == "6.1"
    assert plan["values"]["nvcc"].endswith(" --compress-mode=size")
    assert "needs driver 550.54.14" in plan["remarks"][0]
    older = planned("-g", "t4", "--cuda", "12.6", "--compress", "size", "--platform", "win-64")
    assert (older["compress_flag"], older["gpus"][0]["min_driver"]) == (None, "527.41")
    assert "CUDA 12.8 is the first" in older["remarks"][0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-g v100,b200 --cuda 13.0", "CUDA 12.8 to 12.9 build for all"),
        ("-g v100,t4 --cuda 13.0", "cannot build for V100 (sm_70); CUDA 12.9 is the last"),
        ("-g b300 --cuda 12.8", "CUDA 12.9 is the first"),
        ("-g thor --cuda 12.6", "(sm_101); CUDA 12.8 is the first"),
        ("-g v100,10.7 --cuda 13.0", "plan two builds"),
        ("-g sm_80a --cuda 13.0", "has no sm_80a"),
        ("-g 10.0f --cuda 12.8", "CUDA 12.8 has no sm_100f"),
        ("-g 10.0f --cuda 13.0 --format jax", "not for f targets"),
        ("-g 14.0 --cuda 13.0", "No table says"),
        ("-g mi355x --rocm 6.4", "ROCm 7.0 is the first"),
        ("-g mi300x --cuda 13.0", "needs --rocm"),
        ("-g h100 --cuda 13.0 --platform win-arm64", "CUDA 13.4 is the first"),
        ("-g gh200 --cuda 13.0 --platform linux-64", "only with an aarch64 host"),
        ("-g h100 --cuda 13.0 --platform linux64", 'did you mean "linux-64"'),
        ("-g h100 --cuda 12.9,13.0", "github-matrix"),
        ("-g h100", "name the toolkit"),
        ("-g h100 --cuda 13.0 --format hip", "not for CUDA"),
        ("-g h100 --cuda 13.0 --with nvshmen", 'did you mean "nvshmem"'),
        ("-g h100 --cuda 12.9 --with nvshmem=2.9", "name its files"),
        ("-g h100 --cuda 11.8 --with nccl", "name its files"),
        ("-g h100 --cuda 13.0 --with nccl=no/such", "neither a version nor a file"),
        ("-g h100 --cuda 13.0 --with nccl=2.28,nccl=2.29", "twice"),
        ("--cuda 13.0 --format github-matrix --python 3.1", "quote 3.10"),
        ("--cuda 13.0 --format github-matrix --platform win-arm64", "no cell is left"),
        ("--cuda 13.0 --format github-matrix -g v100,h100", "no cell builds for V100"),
    ],
)
def test_what_cannot_be_planned_is_refused(arguments, message):
    assert message in refusal(*arguments.split())


def test_amd_lists():
    arguments = ["-g", "rx7900xtx,mi300x,mi250,mi210", "--rocm", "6.4"]
    assert value("hip", *arguments) == value("torch", *arguments) == "gfx90a;gfx942;gfx1100"
    assert value("jax", *arguments) == "gfx90a,gfx942,gfx1100"
    assert value("hipcc", "-g", "mi100", "--rocm=6.4", "--compress=size") == (
        "--offload-arch=gfx908 --offload-compress"
    )


def test_the_policy_gives_the_gpus_of_each_platform_and_vendor(tmp_path):
    (tmp_path / "gpuship.toml").write_text(
        'gpus = ["t4", "mi300x"]\n[platform.linux-aarch64]\ngpus = ["gh200"]\n'
    )
    assert value("torch", "--cuda", "13.0", cwd=tmp_path) == "7.5+PTX"
    assert value("torch", "--cuda", "13.0", "--platform", "Linux_SBSA", cwd=tmp_path) == "9.0+PTX"
    cells, _ = matrix("--cuda", "13.0", "--rocm", "7.0", cwd=tmp_path)
    assert sorted(cell["arch_list"] for cell in cells) == ["7.5+PTX", "9.0+PTX", "gfx942"]


def test_nvshmem_is_left_out_on_thor_alone():
    plan = planned(*PYTORCH_ARM, "--cuda", "13.0", "--with", "nvshmem=3.3.24")
    targets = plan["libraries"][0]["targets"]
    assert {target: use for target, use in targets.items() if use != "yes"} == {"sm_110": "no"}
    assert "Leave NVSHMEM 3.3.24 out on sm_110." in plan["findings"][0]["message"]
    for shape in ("text", "github-matrix"):
        strict = [*PYTORCH_ARM, "--cuda=13.0", "--strict", "--format", shape]
        assert run("plan", *strict, "--with=nvshmem").returncode == 1
        assert run("plan", *strict).returncode == 0


@pytest.mark.parametrize("cuda", ["12.9", "13.0"])
def test_cusparselt_needs_an_upgrade_for_thor(cuda):
    plan = planned("-g", "a100,thor", "--cuda", cuda, "--with", "cuSPARSELt=0.7.0")
    assert "Jetson Thor needs 0.8.0." in plan["findings"][0]["message"]
    assert plan["libraries"][0]["usable"] == (cuda == "12.9")
    assert planned("-g", "a100,thor", "--cuda", cuda, "--with", "cusparselt")["findings"] == []


def test_a_release_that_dropped_this_cuda_major_names_the_last_that_has_it():
    [finding] = planned("-g", "a100", "--cuda", "12.9", "--with", "cusparselt=0.9.1")["findings"]
    assert finding["message"].endswith("it has no build for CUDA 12; 0.8.1 has.")


def test_hipblaslt_serves_mi100_from_rocm_6_3():
    def gaps(rocm):
        return planned("-g", "mi100,mi250", "--rocm", rocm, "--with=hipblaslt")["libraries"][0][
            "gaps"
        ]

    assert gaps("6.3") == []
    assert [(gap["gpu"], gap["upgrade"]) for gap in gaps("6.2")] == [("mi100", "ROCm 6.3")]


def test_a_catalog_file_adds_a_release(tmp_path):
    (tmp_path / "more.toml").write_text(
        '[[library-release]]\nlibrary = "nvshmem"\nversion = "4.0"\ncuda = "13"\n'
        'platforms = ["linux-aarch64"]\ngpus = ["11.0"]\n'
    )
    arguments = ["-g", "thor", "--cuda", "13.0", "--catalog", tmp_path / "more.toml"]
    assert "needs 4.0" in planned(*arguments, "--with=nvshmem=3.4.5")["findings"][0]["message"]


def test_files_answer_for_themselves():
    host = library(unit("k", "sm_80 sm_90"))
    device = archive(unit("w", "sm_86 sm_90", "-rdc=true", text="__device__ int w() { return 1; }"))
    arguments = ["--cuda", "13.0", "--with", f"nccl={host}", "--with", f"mine={device}"]
    nccl, mine = planned("-g", "a100,a10,h100,b200", *arguments)["libraries"]
    assert nccl["targets"] == {"sm_80": "yes", "sm_90": "yes", "sm_100": "no"}
    # A10 would run the sm_80 code, which cannot link.
    assert mine["targets"] == {"sm_80": "no", "sm_90": "yes", "sm_100": "no"}
    elsewhere = planned("-g", "h100", *arguments, "--platform", "win-64")["libraries"][0]
    assert "these files are for linux" in elsewhere["absent"]
    assert "is no library" in refusal("--cuda", "13.0", "--with", f"x={source('a.txt', 'text')}")


def test_the_header_guards_device_code_and_knows_every_gpu_at_run_time():
    arguments = ["--cuda", "13.0", "--with", "nvshmem=3.3.24,cutensor", "--name", "my"]
    header = source("my.h", value("header", "-g", "a100,h100,thor", *arguments))
    text = """#if defined(__CUDA_ARCH__)
        static_assert(MY_NVSHMEM_ON_TARGET == (__CUDA_ARCH__ != 1100) && MY_CUTENSOR_ON_TARGET);
        #else
        static_assert(MY_WITH_NVSHMEM && !MY_NVSHMEM_ON_TARGET);
        #endif"""
    unit("guarded", "sm_80 sm_90 sm_110", "-include", header, text=text)
    asked = [75, 80, 86, 87, 89, 90, 100, 110, 120, 150]
    calls = "".join(
        f'printf("%d", my_{name}({sm // 10}, {sm % 10}));'
        for name in ("gpu_is_supported", "nvshmem_supports")
        for sm in asked
    )
    main = source("m.c", f'#include <stdio.h>\n#include "{header}"\nint main() {{ {calls} }}')
    program = make("m", "gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", main, "-o", "OUT")
    # A 12.0 GPU gets the PTX of sm_110, from which NVSHMEM was left out.
    assert subprocess.check_output([program], text=True) == "0110110111" + "0110110000"


def test_the_header_is_right_or_no_use_for_a_build_that_differs_from_the_plan():
    arguments = ["-g", "a100,thor", "--cuda", "13.0", "--with", "nvshmem=3.3.24"]
    include = ["-include", source("plan.h", value("header", *arguments))]
    text = (
        "#ifdef __CUDA_ARCH__\nstatic_assert(GPUSHIP_NVSHMEM_ON_TARGET == (__CUDA_ARCH__ < 1100));"
    )
    uses = source("uses.cu", text + "\n#endif")
    make("added.o", NVCC, "-c", *gencode("sm_80 sm_89 sm_110"), *include, uses, "-o", "OUT")
    stand_in = [NVCC, "-c", "-gencode=arch=compute_90,code=sm_110", *include]
    make("unused.o", *stand_in, source("k.cu", kernel("k")), "-o", "OUT")
    with pytest.raises(subprocess.CalledProcessError):
        make("uses.o", *stand_in, uses, "-o", "OUT")


def test_the_amd_header_is_no_allow_list_of_the_planned_gpus():
    header = source("g.h", value("header", "-g", "mi250", "--rocm=6.3", "--with=hipblaslt"))
    names = ["gfx908:sramecc+:xnack-", "gfx90a", "gfx90", "gfx1030", "gfx11000"]
    calls = "".join(f'printf("%d", gpuship_hipblaslt_supports("{name}"));' for name in names)
    main = source("m.c", f'#include <stdio.h>\n#include "{header}"\nint main() {{ {calls} }}')
    program = make("m", "gcc", "-Wall", "-Wextra", "-Werror", main, "-o", "OUT")
    assert subprocess.check_output([program], text=True) == "11000"


def test_the_matrix_drops_what_does_not_exist_and_says_why():
    arguments = "--cuda 12.9,13.4 --platform all --python 3.10,3.11 --with cutensor"
    cells, said = matrix(*arguments.split())
    arm = [cell for cell in cells if cell["platform"] == "win-arm64"]
    assert [(c["cuda"], c["python"], c["libraries"]) for c in arm] == [("13.4", "3.11", [])]
    assert (arm[0]["runner"], arm[0]["cibw_archs"], arm[0]["cibw_build"]) == (
        "windows-11-arm",
        "ARM64",
        "cp311-win_arm64",
    )
    assert [cell["libraries"] for cell in cells if cell not in arm] == [["cutensor"]] * 12
    for reason in ("CUDA 12.9: CUDA 12.9 has no toolkit", "Python 3.10", "no build for win-arm64"):
        assert reason in said


def test_each_cell_has_the_gpus_that_it_can_serve():
    arguments = (
        "-g v100,gh200,thor --cuda 12.6,13.0 --platform linux-64,linux-aarch64 --with nvshmem"
    )
    cells, said = matrix(*arguments.split())
    assert [(c["platform"], c["cuda"], c["arch_list"], c["left_out"]) for c in cells] == [
        ("linux-64", "12.6", "7.0+PTX", {}),
        ("linux-aarch64", "12.6", "7.0;9.0+PTX", {}),
        ("linux-aarch64", "13.0", "9.0;11.0+PTX", {"nvshmem": ["sm_110"]}),
    ]
    assert "dropped linux-64, CUDA 13.0" in said
