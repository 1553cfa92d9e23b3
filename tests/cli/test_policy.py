"""The policy file, `init` and `check --accept`."""

import tomllib

import pytest
from packages import saved, zipped
from program import Checked, families, needs_links, run, run_json
from toolchain import ON_ARM, OTHER_CXX, cubin, guarded, library, three_sources, unit

FULL = "sm_80 sm_90 sm_100"
PLATFORM, OTHER_PLATFORM = (
    ("linux-aarch64", "linux-64") if ON_ARM else ("linux-64", "linux-aarch64")
)
ENTRY = """
[[accept]]
file = "pkg/_C*.so"
gpus = ["h100"]
kernels = ["forgotten"]
reason = "Never launched on Hopper"
"""
POLICY = 'gpus = ["a100", "h100"]\n' + ENTRY


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path


def wheel(project, *objects, name="pkg/_C.cpython-312-x86_64-linux-gnu.so"):
    data = library(*(objects or three_sources())).read_bytes()
    return saved(project, "dist/pkg-1.0.whl", zipped({name: data}))


def under(project, policy, *arguments, objects=()):
    (project / "gpuship.toml").write_text(policy)
    return Checked(wheel(project, *objects), None, *arguments)


def test_an_accepted_gap_passes_and_reads_as_running(project):
    checked = under(project, POLICY)
    assert (checked.exit_code, checked.codes) == (0, [])
    assert checked.verdicts == ["native", "native"]
    assert checked.results[1]["reason"] == "apart from the accepted gap in forgotten"
    [accepted] = checked.document["accepted"]
    assert (accepted["reason"], accepted["policy_line"]) == ("Never launched on Hopper", 3)
    assert "1 accepted by gpuship.toml" in run("check", wheel(project)).stdout
    assert Checked(wheel(project), "h100", "--no-policy").exit_code == 1


def test_another_module_or_another_gpu_is_a_new_finding(project):
    checked = under(project, POLICY, objects=[*three_sources(), unit("added", "sm_80 sm_100")])
    assert (checked.exit_code, families(checked.only("module-gap"))) == (1, {"added": 1})
    checked = under(project, POLICY.replace('"a100"', '"h200"'))
    assert (checked.exit_code, checked.only("module-gap")["gpus"]) == (1, ["h200"])
    assert under(project, POLICY.replace('["h100"]', '["9.0"]'), "--gpu", "h200").exit_code == 0


@pytest.mark.parametrize(
    ("pattern", "covers"),
    [
        ("pkg/sub/libk.so", True),
        ("./libk.so", True),
        ("lib?.so", True),
        ("*k.so", True),
        ("pkg/*", True),
        ("pkg/s*k.so", True),
        ("pkg-*.whl!pkg/sub/libk.so", True),
        ("*.whl!p*", True),
        ("libk", False),
        ("k.so", False),
        ("pkg/libk.so", False),
        ("sub", False),
    ],
)
def test_a_file_pattern_matches_the_end_of_the_path(pattern, covers, project):
    others = ENTRY.replace("_C*", "lib") + ENTRY.replace("_C*.so", "libk.so.1")
    (project / "gpuship.toml").write_text(POLICY.replace("pkg/_C*.so", pattern) + others)
    checked = Checked(wheel(project, name="pkg/sub/libk.so"), None)
    assert ("module-gap" not in checked.codes) == covers


@pytest.mark.parametrize("patterns", [("*", "_C*"), ("_C*", "*")])
def test_the_first_entry_that_fits_gives_the_reason(patterns, project):
    entries = "".join(ENTRY.replace("pkg/_C*.so", pattern) for pattern in patterns)
    [accepted] = under(project, 'gpus = ["h100"]\n' + entries).document["accepted"]
    assert accepted["policy_line"] == 3


def test_a_limit_on_modules(project):
    objects = [*three_sources(), unit("forgotten_too", "sm_80 sm_100")]
    policy = POLICY.replace('"forgotten"', '"forgotten*"')
    assert under(project, policy + "modules = 2", objects=objects).exit_code == 0
    checked = under(project, policy + "modules = 1", objects=objects)
    assert "accepts only 1 such module" in checked.only("module-gap")["message"]


def test_patterns_reach_template_arguments(project):
    def instance(kind):
        text = f"""template <class T> __global__ void gemm(T* p) {{ *p = 1; }}
            template __global__ void gemm({kind}*);"""
        return unit(kind, "sm_80 sm_100", text=text)

    policy = POLICY.replace('"forgotten"', '"gemm<int>"')
    assert under(project, policy, objects=[unit("a", FULL), instance("int")]).exit_code == 0
    assert under(project, policy, objects=[unit("a", FULL), instance("float")]).exit_code == 1


def test_unused_and_expired_entries_warn(project):
    checked = under(project, "strict = true\n" + POLICY, objects=three_sources(FULL))
    assert (checked.exit_code, checked.codes) == (0, ["unused-accept"])
    assert under(project, POLICY, "--strict", objects=three_sources(FULL)).exit_code == 1
    assert under(project, POLICY, "--gpu", "a100").codes == []
    assert under(project, POLICY + "expires = 2999-01-01").codes == []
    assert under(project, POLICY + 'expires = "2020-01-01"').codes == [
        "module-gap",
        "unused-accept",
    ]


@pytest.mark.parametrize(
    ("line", "severity", "exit_code"),
    [
        ("", "warning", 0),
        ("jit = true", "note", 0),
        ("jit = false", "error", 1),
        ("strict = true", "warning", 1),
        ('[severity]\njit-only = "error"', "error", 1),
    ],
)
def test_jit(line, severity, exit_code, project):
    checked = under(project, f'gpus = "h100"\n{line}', objects=[unit("a", "compute_80")])
    assert (checked.only("jit-only")["severity"], checked.exit_code) == (severity, exit_code)


def test_the_newest_driver_that_may_be_required(project):
    def codes(driver):
        return under(project, f'gpus = ["a100"]\nmax-driver = {driver}').codes

    assert codes('"R575"') == ["driver-too-old"]
    assert codes(580) == codes('"590.44"') == []


def test_a_gpus_own_drivers_do_not_count_against_the_limit(project):
    for gpu, target, driver in [("b200", "100", 535), ("v100", "70", 590)]:
        (project / "gpuship.toml").write_text(f'gpus = ["{gpu}"]\nmax-driver = {driver}')
        assert Checked(cubin(target, "12.9"), None).codes == []


def test_size_budgets(project):
    size = wheel(project).stat().st_size
    for path in (wheel(project), project / "dist"):
        assert Checked(path, None, "--max-size", size).codes == []
        checked = Checked(path, None, "--max-size", size - 1)
        assert (checked.exit_code, checked.only("size-limit")["path"]) == (1, str(wheel(project)))
    installed = library(*three_sources()).stat().st_size
    assert under(project, f"max-installed-size = {installed}").codes == []
    assert under(project, f"max-installed-size = {installed - 1}").codes == ["size-limit"]
    assert under(project, 'max-size = "1kB"', "--max-size", "1 MiB").codes == []


def test_each_platform_has_its_own_gpus(project):
    policy = f'[platform.{PLATFORM}]\ngpus = ["a100"]\n'
    theirs = library(unit("a", "sm_90", "-ccbin", OTHER_CXX), cxx=OTHER_CXX).read_bytes()
    other = saved(project, "dist/other.whl", zipped({"pkg/_C.so": theirs}))
    assert [r["gpu"] for r in under(project, policy).results] == ["a100"]
    done = run("check", other)
    assert done.returncode == 2
    assert f"[platform.{OTHER_PLATFORM}]" in done.stderr
    under(project, policy + f'[platform.{OTHER_PLATFORM}]\ngpus = ["h100"]')
    checked = Checked(project / "dist", None)
    assert {(r["platform"], r["gpu"], r["verdict"]) for r in checked.results} == {
        (PLATFORM, "a100", "native"),
        (OTHER_PLATFORM, "h100", "native"),
    }


def test_pyproject_is_found_from_below_and_never_beside_another_policy(project):
    text = "[project]\nname = 'pkg'\n[tool.gpuship]\n" + POLICY.replace("[[", "[[tool.gpuship.")
    (project / "pyproject.toml").write_text(text)
    checked = Checked(wheel(project), None, cwd=project / "dist")
    assert (checked.codes, checked.document["policy"]) == ([], "../pyproject.toml")
    (project / "gpuship.toml").write_text(POLICY)
    assert "both" in run("check", wheel(project)).stderr


@pytest.mark.parametrize("header", ["tool.gpu-ship", "tool.GPUship", "tools.gpuship", "gpuship"])
def test_a_misspelt_table_does_not_switch_the_gate_off(header, project):
    (project / "pyproject.toml").write_text(f"[{header}]\ngpus = ['h100']")
    done = run("check", wheel(project))
    assert done.returncode == 2
    assert "[tool.gpuship]" in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('gpus = ["a', 'gpu = ["a', 'line 1: unknown key "gpu"; did you mean "gpus"?'),
        ('gpus = ["a', 'max_driver = 1\ngpus = ["a', 'did you mean "max-driver"?'),
        ('"a100"', '"a1000x"', "line 1: unknown GPU"),
        ('"a100"', "8.0", "in quotes"),
        ('["a100", "h100"]', "[]", "is empty"),
        (POLICY, "", "names no GPUs"),
        ('["forgotten"]', "[]", "is empty"),
        ('gpus = ["h100"]\n', "", 'line 3: this entry needs "gpus"'),
        ('"Never launched on Hopper"', '" "', "must not be empty"),
        ("kernels", 'code = "modul-gap"\nkernels', 'did you mean "module-gap"?'),
        ("kernels", 'expires = "30/06/2027"\nkernels', "a date such as"),
        ("\n[[", 'max-size = "100M"\n[[', "write 100MB or 100MiB"),
        ("\n[[", 'max-size = "1,5 GB"\n[[', "no size"),
        ("\n[[", 'max-driver = "12.4"\n[[', "CUDA version"),
        ("\n[[", 'jit = "no"\n[[', "true or false"),
        ("\n[[", "[platform.linux-x64]\n[[", 'did you mean "linux-64"?'),
        ("\n[[", '[severity]\nunreadable = "note"\n[[', "never passes"),
        ('"a100"', "\u201ca100\u201d", "curly quotes"),
        ("\n[[", "a." * 100_000 + "b = 1\n[[", "limit"),
    ],
    ids=lambda text: text[:30],
)
def test_mistakes_name_their_line_and_cause(old, new, cause, project):
    (project / "gpuship.toml").write_text(POLICY.replace(old, new))
    done = run("check", wheel(project))
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@needs_links
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_accept_adds_todays_findings_and_keeps_the_text(encoding, project):
    before = '# Ours, caf\u00e9.\r\ngpus = ["h100"]  # stays'
    policy = saved(project, "config/real.toml", before.encode(encoding))
    policy.chmod(0o600)
    (project / "gpuship.toml").symlink_to(policy)
    reason = 'Not "launched"\\ here\n[severity]'
    assert run("check", wheel(project), "--accept", reason).returncode == 0
    after = policy.read_bytes().decode("utf-8-sig")
    assert after.startswith(before)
    assert "\n" not in after.replace("\r\n", "")
    assert policy.stat().st_mode & 0o777 == 0o600
    [entry] = tomllib.loads(after)["accept"]
    assert (entry["file"], entry["kernels"]) == ("pkg/_C.*.so", ["forgotten"])
    assert entry["reason"].startswith('Not "launched"\\ here')
    assert Checked(wheel(project, name="pkg/_C.cpython-313-x86_64-linux-gnu.so"), None).codes == []
    assert "added 0 entries" in run("check", wheel(project), "--accept", "again").stderr


def test_accept_covers_every_kind_of_finding(project):
    stub = guarded("fast", "sm_80 sm_90", "#if __CUDA_ARCH__ >= 900\n*p = 1;\n#endif")
    members = {"a.so": stub.read_bytes(), "b.so": library(*three_sources()).read_bytes()}
    path = saved(project, "p.whl", zipped(members))
    settings = 'gpus = "t4,a100,h100,orin"\nkernels = true\nexpect = "8.0;9.0+PTX"\nmax-size = 1\n'
    (project / "pyproject.toml").write_text(f"[tool.gpuship]\n{settings}[tool.ruff]\nfix = true\n")
    assert len(set(Checked(path, None).codes)) >= 5
    assert run("check", path, "--accept", "known").returncode == 0
    assert Checked(path, None, "--strict").codes == []
    assert tomllib.loads((project / "pyproject.toml").read_text())["tool"]["ruff"] == {"fix": True}
    assert Checked(path, None, "--expect", "7.5;8.0;9.0+PTX").only("claim-mismatch")[
        "missing_targets"
    ] == ["sm_75"]


def test_accept_changes_nothing_when_it_cannot_do_all(project):
    policy = saved(project, "gpuship.toml", b'gpus = ["h100"]\naccept = []\n')
    assert run("check", wheel(project), "--accept", "x").returncode == 2
    policy.write_text('gpus = ["h100"]\n')
    broken = saved(project, "dist/broken.whl", b"PK\3\4")
    assert run("check", broken.parent, "--accept", "x").returncode == 2
    assert policy.read_text() == 'gpus = ["h100"]\n'


def test_accept_starts_a_policy_for_the_gpus_named(project):
    assert run("check", wheel(project), "--accept", "x").returncode == 2
    assert run("check", wheel(project), "--accept", "x", "--gpu", "h100").returncode == 0
    assert [result["gpu"] for result in Checked(wheel(project), None).results] == ["h100"]


def test_init_holds_the_next_release_to_this_one(project):
    assert run_json("init", wheel(project, *three_sources(FULL)))[0] == 0
    policy = tomllib.loads((project / "gpuship.toml").read_text())
    assert {"a100", "h100", "b200"} <= set(policy["gpus"])
    assert "t4" not in policy["gpus"]
    assert (policy["max-driver"], policy["max-size"]) == ("580", "100MiB")
    assert Checked(wheel(project, *three_sources(FULL)), None).exit_code == 0
    for lacking in ("sm_80 sm_100", "sm_80 sm_100 compute_80", "sm_90 sm_100"):
        assert Checked(wheel(project, *three_sources(lacking)), None).exit_code == 1
    assert run("init", wheel(project)).returncode == 2


def test_init_accepts_no_error(project):
    assert "1 error" in run("init", wheel(project), "--gpu", "h100").stdout
    assert Checked(wheel(project), None).codes == ["module-gap"]
