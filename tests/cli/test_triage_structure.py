"""`triage` on the shapes that logs have: what ended a job, and which line says why."""

import pytest
from program import run, run_json

EXIT = "##[error]Process completed with exit code 1.\n"
NETWORK = "curl: (6) Could not resolve host: files.example\n"
ERROR = "a.c:1:1: error: unknown type name 'flot'\n"
MAKE = ERROR + "make: *** [a.o] Error 1\n"
TOO_LARGE = "The wheel exceeds the limit by 3 MB\n"
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\n    fail("error: no")\n'
TRAVIS = 'travis_time:start:1\r$ {0}\n{1}travis_time:end:1\rThe command "{0}" exited with {2}.\n'
DONE = "Done. Your build exited with {}.\n"


def triage(text, *flags):
    code, document = run_json("triage", *flags, input=text)
    assert code == 0
    return document["logs"][0]


def step(title, output=""):
    return f"##[group]Run {title}\n##[endgroup]\n{output}"


@pytest.mark.parametrize(
    "text",
    [
        TRAVIS.format("make\n", MAKE, 2) + DONE.format(1),
        TRAVIS.format('if a; then\n echo "error: b"\nfi', MAKE, 2) + DONE.format(1),
        TRAVIS.format("yarn", f"$ make\n{MAKE}$ ls\n", 2) + DONE.format(1),
        "travis_time:start:1\r$ make\n" + MAKE + DONE.format(1),
        "Finished: SUCCESS\n" + MAKE,
        MAKE + "Finished: FAILURE\nFinished: SUCCESS\n",
        step("a", "Job succeeded\n" + ERROR + EXIT) + "Cleaning up orphan processes\n",
        step("a") + "Cleaning up orphan processes\n" + step("b", MAKE),
        step("a", ERROR + "Error: Process completed with exit code 2.\n") + "Post job cleanup.\n",
    ],
    ids=range(9),
)
def test_a_failed_job_is_never_called_passed(text):
    assert triage(text)["cause"]["text"] == ERROR.strip()


def test_only_evidence_makes_a_job_passed():
    def verdict(text):
        return run("triage", input=text).stdout.split(": ")[1].split(";")[0].strip()

    assert verdict(TRAVIS.format("make ||\n true", MAKE, 0) + DONE.format(0)) == "passed"
    assert verdict('<testsuite><testcase name="a"/></testsuite>') == "passed"
    assert verdict('<testsuite errors="1"/>') == "unknown"
    assert verdict(step("a", "[log truncated]\n") + "Post job cleanup.\n") == "unknown"


RETRY = "WARNING: Retrying (Retry(total={})) after connection broken by 'ReadTimeoutError(x)'\n"
NO_VERSION = (
    "ERROR: Could not find a version that satisfies the requirement b (from versions: none)\n"
)
TEST = "____ test_a ____\nE   {}\n=== 1 failed in 1.0s ===\n"
NO_RERUN = {
    "an upload after an error": (
        f"+ ./a\nerror: the table is full\n+ cleanup\n+ curl x\n{NETWORK}",
        "table is full",
    ),
    "an upload after a complaint": (f"+ ./check\n{TOO_LARGE}+ curl -T log x\n{NETWORK}", "exceeds"),
    "an announced upload": (f"{TOO_LARGE}Uploading the logs\nsending\n{NETWORK}", "exceeds"),
    "an upload after tests": (
        f"+ pytest\nFAILED a.py::test_a - assert 0\n+ codecov\n{NETWORK}",
        "test_a",
    ),
    "an upload in a later step": (
        step("make", "odd sizes\n" + EXIT) + step("./put", NETWORK),
        "odd sizes",
    ),
    "a full disk while tidying": (f"{MAKE}+ ./upload\ntar: No space left on device\n", "flot"),
    "a second try that worked": (
        f"+ curl x\n{NETWORK}+ curl x\n+ ./check\nodd sizes\n",
        "odd sizes",
    ),
    "a complaint after it": (f"{NETWORK}again\ndone\nchecking\n{TOO_LARGE}", "exceeds"),
    "much output after it": (NETWORK + "".join(f"built part {n}\n" for n in range(20)), "part 19"),
    "a retry of pip's": (RETRY.format(4) + NO_VERSION, "Could not find"),
    "a test's data": (TEST.format("assert 'Connection timed out' == 'ok'"), "assert"),
    "a test's own server": (
        TEST.format("ConnectionError: Pool(host='db'): Max retries exceeded"),
        "db",
    ),
    "one test's download of several failures": (
        "____ test_b ____\nE   ReadTimeout: Pool(host='hub.example'): Read timed out\n\n"
        + TEST.format("assert 1 == 2"),
        "1 == 2",
    ),
    "an exception that was logged": (
        f"{TRACEBACK}TimeoutError: The read operation timed out\nagain\ndone\n\n{TOO_LARGE}",
        "exceeds",
    ),
    "a server that is not up": ("psql: could not connect to server: Connection refused\n", "psql"),
    "a file that is gone": ("E: Failed to fetch http://a.example/a.deb  404  Not Found\n", "404"),
    "a certificate": (
        "SSLError: Max retries exceeded (certificate verify failed)\n",
        "certificate",
    ),
    "a probe for a GPU": (
        f"+ nvidia-smi\nNVIDIA-SMI has failed\n+ python a.py\n{TRACEBACK}Odd: state\n",
        "Odd",
    ),
    "a flaky test before a hang": (
        "a.py::test_a RERUN\na.py::test_a PASSED\na.py::test_b\n++++++ Timeout ++++++\n",
        "Timeout",
    ),
    "a flaky test before a cancellation": (
        "a.py::test_a RERUN\na.py::test_a PASSED\n##[error]The operation was canceled.\n",
        "canceled",
    ),
}
RERUN = {
    "the only step": (f"+ curl -T log x\n{NETWORK}", "resolve host"),
    "pip's last retry": (RETRY.format(1) + RETRY.format(0) + NO_VERSION, "total=0"),
    "what was not unpacked": (
        f"+ curl x\n{NETWORK}+ tar xf x\ntar: x: Cannot open: No such file or directory\n",
        "resolve host",
    ),
    "a header that was in it": (
        f"{NETWORK}gzip: stdin: unexpected end of file\ncc -c a.c\n"
        "a.c:1:1: fatal error: nccl.h: No such file or directory\ncompilation terminated.\n",
        "resolve host",
    ),
    "a test's download": (
        TEST.format("ReadTimeout: Pool(host='hub.example'): Read timed out"),
        "hub",
    ),
    "git under CMake": (
        "fatal: unable to access 'https://git.example/': Could not resolve host: git.example\n"
        "CMake Error at clone.cmake:39 (message):\n  Failed to clone repository: 'a'\n\n",
        "resolve host",
    ),
}


@pytest.mark.parametrize("name", NO_RERUN | RERUN)
def test_a_rerun_is_advised_only_if_the_network_ended_the_job(name):
    text, cause = (NO_RERUN | RERUN)[name]
    log = triage(text + EXIT)
    assert (cause in log["cause"]["text"], log["retry"]) == (True, name in RERUN), log["cause"]


CAUSES = {
    "a count of none": ("Ran 5 tests, 0 failures\n" + TOO_LARGE, TOO_LARGE),
    "advice after it": (f"\n{TOO_LARGE}\nWrote report.json\nSee the manual.\n", TOO_LARGE),
    "a silent command": ("+ cd a\n+ grep -q sm_90 list\n+ exit 1\n", "+ grep -q sm_90 list"),
    "a traced script": ("+ sh -c '\nerror: none\nfatal: none\n'\nodd sizes\n", "odd sizes"),
    "a recipe": ('if a; then \\\n  echo "error: none"; \\\n  exit 1; fi\nodd sizes\n', "odd sizes"),
    "a diff": (
        "--- a/a.c\n+++ b/a.c\n@@ -1,2 +1,2 @@\n a.c:1:1: error: quoted\n-a\n+ b\n",
        "--- a/a.c",
    ),
    "a heading": ("rake aborted!\nNo Rakefile found\n\n(See full trace)\n", "No Rakefile found"),
    "a chain": (
        f"{TRACEBACK}KeyError: 'a'\n\nDuring handling of the above exception:\n\n"
        f"{TRACEBACK}ValueError: no such tile\n",
        "ValueError: no such tile",
    ),
    "a probe": (
        f"cc -c p.c\np.c:1:1: error: probe\n1 error generated.\n"
        f"cc -c a.c\n{ERROR}1 error generated.\n",
        ERROR,
    ),
    "an allowed failure": (
        f"+ make clean\nb.c:1:1: error: probe\nmake: *** [b] Error 1\n+ true\n"
        f"+ ./check\n{TOO_LARGE}",
        TOO_LARGE,
    ),
    "a word for a skipped test": (
        "a.c:1:1: error: 'SKIP' undeclared\n",
        "a.c:1:1: error: 'SKIP' undeclared",
    ),
    "a zero in an assertion": ("Check failed: 0 < n\nstack follows\n", "Check failed: 0 < n"),
    "a Chinese linker": (
        "a.c:(.text+0x5): 对 f 未定义的引用\n链接\n",
        "a.c:(.text+0x5): 对 f 未定义的引用",
    ),
    "a missing makefile": (
        "+ ./configure\nconfigure: error: no zlib\n+ make\n"
        "make: *** No targets specified and no makefile found.  Stop.\n",
        "configure: error: no zlib",
    ),
    "a missing wheel": (
        "+ ./build\nSyntaxError: bad\n+ ls dist\n"
        "ls: cannot access 'dist': No such file or directory\n",
        "SyntaxError: bad",
    ),
    "a report under a heading": (
        "  1) Failure:\nSort#stable [a.rb:4]:\nExpected: 1\n\n2 runs, 2 assertions, 1 failures\n",
        "Sort#stable [a.rb:4]: Expected: 1",
    ),
    "a long message": (
        "\nThese links are broken\n" + "".join(f"link {n} of 30\n" for n in range(30)),
        "These links are broken",
    ),
    "a complaint before a count": (f"{TOO_LARGE}\nrake aborted!\nFailed 1 tests\n", TOO_LARGE),
    "a verdict after a count": (
        "Error:\nNameError: tile\n\n2 runs, 0 failures, 1 errors\nThe build FAILED\n",
        "NameError: tile",
    ),
    "an inner error": (
        "error: failed to get it\n\nCaused by:\n  the index is too odd\n",
        "the index is too odd",
    ),
    "a failed install": (
        f"+ pip install a\n{NO_VERSION}+ python a.py\n{TRACEBACK}"
        "ModuleNotFoundError: No module named 'b'\n",
        NO_VERSION,
    ),
    "a command that only sounds like tidying": (
        f"+ ./probe\nGPU not found\n+ python report.py\n{TRACEBACK}KeyError: 'a'\n",
        "KeyError: 'a'",
    ),
    "an open quote": (
        "+ echo a 'b\na.c:3: undefined reference to `f'\n",
        "a.c:3: undefined reference to `f'",
    ),
    "advice to type": (f"{TOO_LARGE}  $ gpuship slim a.whl\n", TOO_LARGE),
    "a fallback": (f"p.c:1:1: error: probe\nNo OpenMP; building without it\n{MAKE}", ERROR),
    "a missing object": (
        f"+ cc -c a.c\n{ERROR}+ cc a.o\nld: cannot find a.o: No such file or directory\n"
        "collect2: error: ld returned 1 exit status\n",
        ERROR,
    ),
    "a numbered report": (
        "  ✓ reports an error\n  1) sorts\n  ✓ fails well\n\n  1 failing\n\n"
        "  1) Sort sorts:\n     Error: 2 is before 1\n\nBuild failed.\n",
        "Error: 2 is before 1",
    ),
    "a report after noise": (
        "Error: 404 Not Found\n1) Sort::stable\nFailed asserting that 1 is 2.\n\n"
        "Tests: 4, Failures: 1\n",
        "Failed asserting that 1 is 2.",
    ),
    "a fatal warning": (
        "a.rst:3: WARNING: Title is too short\nwriting pages\n"
        "1 warning (with warnings treated as errors).\n",
        "a.rst:3: WARNING: Title is too short",
    ),
    "a command under ninja": (
        f"FAILED: a.stamp\ncd b && ./check\n{TOO_LARGE}ninja: build stopped: subcommand failed.\n",
        TOO_LARGE,
    ),
}


@pytest.mark.parametrize("name", CAUSES)
def test_the_line_that_says_most_is_the_cause(name):
    text, cause = CAUSES[name]
    assert triage(text + EXIT)["cause"]["text"] == cause.strip()


def test_the_context_has_the_whole_message():
    message = [f"part {n} of it" for n in range(9)]
    log = triage(TRACEBACK + "RuntimeError: bad tile\n" + "\n".join(message) + "\n\nlater\n")
    assert [each["text"] for each in log["context"]][-10:] == ["RuntimeError: bad tile", *message]


@pytest.mark.parametrize(
    "place", ["/deep" * 90 + "/a.cu(3)", "C:" + "\\a b" * 90 + "\\a.cu(3)"], ids=range(2)
)
def test_a_shortened_line_keeps_its_error(place):
    text = f"{place}: error: first thing is odd\n{place}: error: second thing is odd\n"
    assert triage(text)["context"][1]["text"].endswith("error: second thing is odd")
    shown = run("triage", input=text).stdout.splitlines()
    assert shown[-1].endswith("error: second thing is odd") and max(map(len, shown)) <= 100


C1189 = (
    "C:\\cuda\\crt/host_config.h(153): fatal error C1189: #error:  -- unsupported "
    "Microsoft Visual Studio version!"
)


def test_powershell_wraps_standard_error_alone():
    cut = C1189.index("Microsoft")
    text = (
        "-- " + "a long line of standard output " * 9 + "ends\n"
        f"cmake : {C1189[:cut]}\n{C1189[cut:]}\nAt line:1 char:1\n+ cmake --build b\n"
        "    + CategoryInfo : NotSpecified\n"
    )
    log = triage(text.replace("\n", "\r\n"))
    assert (log["cause"]["line"], log["cause"]["text"], log["class"]) == (2, C1189, "environment")


@pytest.mark.parametrize("rest", range(6, 11))
def test_one_break_is_enough_where_it_cuts_a_place(rest):
    line = "/home/runner/work/tiles/tiles/csrc/kernels/fused_tiles.cpp:12:18: error: no tile"
    cut = line.index("error") - rest
    assert triage(f"{line[:cut]}\n{line[cut:]}\nmake: *** [all] Error 2\n")["cause"]["text"] == line


def test_lines_of_one_length_are_not_wrapped():
    text = "".join(f"compiling the source file of unit {name}\n" for name in "abc")
    assert triage(text + "fatal: no tile\n")["cause"]["line"] == 4


@pytest.mark.parametrize(
    "line",
    [
        "cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 8,000 bytes",
        "jax.errors.JaxRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying",
        "a.cu:9: the call failed with CUDA_ERROR_OUT_OF_MEMORY",
        "a.c:1:10: fatal error: numpy/arrayobject.h: No such file or directory\n"
        ' 1 | #include "numpy/arrayobject.h"',
        "nvcc fatal   : Unsupported host compiler 'icx'",
        "Downloading six-1.0.tar.gz (3 kB)\nBuilding wheel for six (setup.py)\n" + ERROR,
        "error: Failed to build `six==1.0`\n" + ERROR,
    ],
    ids=range(7),
)
def test_what_no_change_to_the_code_mends(line):
    assert triage(line + "\n" + EXIT)["class"] == "environment"


def test_the_projects_own_wheel_is_no_published_package():
    text = "Downloading six-1.0.tar.gz (3 kB)\nBuilding wheel for ours (setup.py)\n" + ERROR
    assert triage(text)["class"] == "change"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_run_that_passed_rules_out_its_lines(tmp_path, encoding):
    noise = "ImportError: no plugin in /run/{0}/lib\n{1}Cleaning took {0} s, and could not finish\n"
    (tmp_path / "green").write_text(noise.format(17, ""), encoding=encoding, newline="\r\n")
    red = noise.format(230, "sizes are odd\n") + EXIT
    assert "plugin" in triage(red)["cause"]["text"]
    assert triage(red, "--passed", tmp_path / "green")["cause"]["text"] == "sizes are odd"


def test_a_run_that_passed_hides_no_failure(tmp_path):
    heading = "CMake Error at a.cmake:1 (message):\n  {}\n\n"
    (tmp_path / "green").write_text(heading.format("Optional part.") + MAKE + EXIT)
    flags = ("--passed", tmp_path / "green")
    assert triage(heading.format("No tile fits."), *flags)["cause"]["text"] == "No tile fits."
    assert triage(MAKE + EXIT, *flags)["cause"]["text"].startswith("make: ***")
    assert run("triage", "--passed", tmp_path / "absent", input=MAKE).returncode == 2
