"""--gpu local, against stand-ins for NVML, nvidia-smi and the KFD topology."""

import pytest
from hip import hip
from local_machine import loads_nvml, machine, program_that_prints
from packages import saved
from program import EMULATED, Checked, run
from toolchain import library, shared, three_sources


def check(env, path=None):
    # Under qemu the machine is an Arm one, and the library is not.
    flags = ["--device-only"] if EMULATED else []
    return Checked(path or library(*three_sources()), "local", *flags, env=env)


@loads_nvml
def test_nvml(tmp_path):
    checked = check(machine(tmp_path))
    assert [(r["gpu"], r["local_driver"]) for r in checked.results] == [("h100", "580.82.07")]
    assert checked.codes == ["module-gap"]


@loads_nvml
def test_the_installed_driver_is_judged(tmp_path):
    whole = library(*three_sources("sm_90"))
    assert check(machine(tmp_path, driver="570.26", cuda=12080), whole).codes == ["driver-too-old"]
    forward_compatible = machine(tmp_path, driver="570.26", cuda=13000)
    assert check(forward_compatible, whole).codes == []


@loads_nvml
@pytest.mark.parametrize("number", [11, 14, 99, 0xFFFFFFFF])
def test_an_unknown_architecture_is_judged_by_its_capability(number, tmp_path):
    env = machine(tmp_path, name="NVIDIA Z1", architecture=number, major=10)
    assert check(env).verdict == "native"
    for command in (["check", library(*three_sources()), "--gpu"], ["gpus"]):
        assert f"UNKNOWN({number})" in run(*command, "local", env=env).stdout
    assert check(machine(tmp_path, architecture=number, major=14)).verdict == "none"


def test_nvidia_smi_where_nvml_fails(tmp_path):
    lines = "NVIDIA A100-SXM4-40GB, 8.0, 580.65.06\r\nSomething New, 9.0, 580.65.06"
    program_that_prints(tmp_path, "nvidia-smi", lines)
    checked = check(machine(tmp_path, status=9))
    assert [(r["gpu"], r["verdict"]) for r in checked.results] == [
        ("a100", "native"),
        ("sm_90", "partial"),
    ]
    program_that_prints(tmp_path, "nvidia-smi", "Driver/library version mismatch", 18)
    done = run("check", "x", "--gpu", "local", env=machine(tmp_path, status=18))
    assert done.returncode == 2
    assert "version mismatch" in done.stderr


def test_kfd(tmp_path):
    saved(tmp_path, "nodes/0/properties", b"cpu_cores_count 64\ngfx_target_version 0\n")
    saved(tmp_path, "nodes/1/properties", b"gfx_target_version 90010\ncapability 67108864\n")
    env = machine(tmp_path, status=9)
    path = library(hip("a", "gfx90a:sramecc+:xnack+"))
    assert (check(env, path).result["gpu"], check(env, path).verdict) == ("gfx90a", "none")
    assert check(env | {"HSA_XNACK": "1"}, path).verdict == "native"


def ryzen(folder, rocm="6.4.1-83"):
    saved(folder, "nodes/1/properties", b"gfx_target_version 100306\n")
    saved(folder, "rocm/.info/version", f"{rocm}\n".encode())
    return {"ROCM_PATH": str(folder / "rocm")}


@loads_nvml
def test_a_vendor_without_code_is_passed_over_if_another_is_served(tmp_path):
    env, cuda = machine(tmp_path) | ryzen(tmp_path), library(*three_sources("sm_80 sm_90"))
    checked = check(env, cuda)
    assert ([r["gpu"] for r in checked.results], checked.exit_code) == (["h100"], 0)
    assert "gfx1036 was passed over" in checked.only("not-judged")["message"]
    for command in (["diff", cuda, cuda], ["slim", cuda, "--dry-run"]):
        assert run(*command, "--gpu=local", env=env).returncode == 0
    assert Checked(cuda, "local,mi300x", env=env).verdicts == ["native", "none"]
    assert check(machine(tmp_path, status=9) | ryzen(tmp_path), cuda).exit_code == 1


def test_the_installed_rocm_is_judged_unless_the_input_brings_its_own(tmp_path):
    path = saved(tmp_path, "in/libk.so", library(hip("a", "gfx10-3-generic")).read_bytes())
    assert check(machine(tmp_path, status=9) | ryzen(tmp_path), path).codes == []
    env = machine(tmp_path, status=9) | ryzen(tmp_path, "6.2.4-139")
    assert check(env, path).codes == ["driver-too-old"]
    saved(tmp_path, "in/libamdhip64.so", shared("libamdhip64.so.6", text="int hip;").read_bytes())
    assert check(env, path.parent).codes == []
