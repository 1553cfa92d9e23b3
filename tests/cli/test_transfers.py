"""Servers that misbehave give a right answer or exit 2, and never spoil the cache."""

import hashlib
import io
import random
import subprocess
import threading
import time
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from environments import code
from program import ENVIRONMENT, GPUSHIP, UNDER_WINE
from servers import Server, release, sha256

NOISE = hashlib.shake_128(b"noise").digest(3_000_000)


@pytest.fixture
def wheel(server):
    library = code("_C.so", "sm_80").read_bytes() + NOISE
    name, data = release("ops", "1.0", files={"ops/_C.so": library})
    server.publish(name, data)
    return name, data


def for_wheels(server, *answers):
    """Each answers one request for a wheel. The last answers all that follow."""
    answers = list(answers)
    server.quirk = lambda h: ".whl" in h.asked.path and (
        answers.pop(0) if answers[1:] else answers[0]
    )(h)


def usual(handler):
    return handler.serve()


def drops_after(count):
    return lambda handler: handler.serve(most=count)


def whole_file(handler):
    handler.asked.headers.pop("range", None)
    return handler.serve()


def status(number, **headers):
    return lambda handler: handler.reply(number, **headers)


def runs(user, server, *flags):
    checked = user.check("ops==1.0", "--index-url", server.index, *flags)
    return (checked.exit_code, checked.verdict) == (0, "native")


def is_refused_and_recovers(user, server, cause, *flags):
    assert cause in user.refusal("ops==1.0", "--index-url", server.index, *flags)
    user.refusal("ops==1.0", "--index-url", server.index, "--offline")
    server.quirk = lambda _: False
    return runs(user, server)


def test_no_request_is_one_that_servers_get_wrong(user, server, wheel):
    """HEAD and ranges from the end fail on PyPI, Nexus, Azure, Google's registry and S3."""
    for_wheels(server, usual, usual, drops_after(1000), usual)
    assert user.run("find", "ops", "--gpu=a100", "--index-url", server.index).returncode == 0
    asked = [each for each in server.requests if ".whl" in each.path]
    assert {each.method for each in server.requests} == {"GET"}
    assert [each.headers.get("range") for each in asked][-2:] == [None, "bytes=1000-"]
    assert not any("=-" in each.headers.get("range", "") for each in asked)
    assert {each.headers["accept-encoding"] for each in asked} == {"identity"}


def test_dropped_connections_are_resumed(user, server, wheel):
    for_wheels(server, drops_after(300_000))
    assert runs(user, server)
    assert sum(size for path, size in server.sent if ".whl" in path) == len(wheel[1])


def wrong_range(handler):
    data = handler.server.files[handler.asked.path]
    return handler.reply(206, data[5:], Content_Range=f"bytes 5-{len(data) - 1}/{len(data)}")


def other_bytes(handler):
    data = handler.server.files[handler.asked.path]
    rest = f"bytes 2500000-{len(data) - 1}/{len(data)}"
    return handler.reply(206, bytes(len(data) - 2_500_000), Content_Range=rest)


@pytest.mark.parametrize(
    "to_a_range",
    [whole_file, wrong_range, other_bytes, *map(status, (400, 403, 404, 405, 416, 501))],
    ids=["200", "wrong", "other", *["400", "403", "404", "405", "416", "501"]],
)
def test_a_range_that_fails_starts_it_again(user, server, wheel, to_a_range):
    for_wheels(server, drops_after(2_500_000), to_a_range, usual)
    assert runs(user, server)


@pytest.mark.parametrize("answer", [whole_file, status(501), status(404)])
def test_a_size_that_cannot_be_asked_for_does_not_stop_a_search(user, server, wheel, answer):
    server.quirk = lambda h: "range" in h.asked.headers and answer(h)
    assert user.run("find", "ops", "--gpu=a100", "--index-url", server.index).returncode == 0


def test_nothing_is_kept_of_an_attempt_that_was_given_up(user, server):
    def wheel_of(library):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
            archive.writestr("ops/_C.so", library)
            archive.writestr("ops/data", NOISE)
        return buffer.getvalue()

    real = code("_C.so", "sm_80").read_bytes() + NOISE
    # CRC-32's own polynomial changes the bytes, and not their CRC.
    at = real.index(b"\x50\xed\x55\xba")
    mask = zip(real[at:], b"\x41\x06\x71\xdb\x01", strict=False)
    forged = real[:at] + bytes(a ^ b for a, b in mask) + real[at + 5 :]
    assert zlib.crc32(forged) == zlib.crc32(real)
    server.publish(release("ops", "1.0")[0], wheel_of(real))
    first = wheel_of(forged)
    for_wheels(
        server, lambda h: h.reply(200, first[:-9], len(first)) and not time.sleep(0.3), whole_file
    )
    assert runs(user, server)


def test_a_signed_url_that_expires_is_asked_for_again(user, server, other, wheel):
    other.publish(*wheel)
    tickets = iter(range(100))
    for_wheels(server, lambda h: h.reply(302, Location=f"{other.url}{h.path}?n={next(tickets)}"))
    answers = {"n=0": drops_after(1000), "n=1": status(403)}
    other.quirk = lambda h: answers.get(h.asked.query, usual)(h)
    assert runs(user, server)


@pytest.mark.parametrize("as_date", [False, True])
def test_429_is_tried_again_no_sooner_than_asked(user, server, wheel, as_date):
    times = []

    def busy(handler):
        times.append(time.time())
        wait = formatdate(times[0] + 3, usegmt=True) if as_date else "2"
        return handler.reply(429, Retry_After=wait) if len(times) == 1 else handler.serve()

    for_wheels(server, busy)
    assert runs(user, server) and times[1] - times[0] >= 1.9


def test_a_busy_index_is_tried_again(user, server, wheel):
    answers = [status(503), status(429), drops_after(20)]
    server.quirk = lambda h: answers and answers.pop()(h)
    assert runs(user, server)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (status(429, Retry_After="86400"), "asks to wait 86,400 seconds"),
        (status(500), "in 5 attempts: the server answers 500"),
        (status(404), "it is not there"),
        (status(401), "a password goes into"),
        (lambda h: h.reply(302, Location=h.path), "more than 20 redirects"),
        (status(302, Location="file:///etc/passwd"), "no http or https address"),
        (lambda h: h.reply(200, b"<html>Sign in"), "is no zip"),
        (lambda h: h.reply(200, b"PK" + NOISE), "and should have sha256:"),
        (lambda h: h.reply(200, h.server.files[h.asked.path][:-9], False), "should have sha256:"),
        (lambda h: h.reply(200, b"PK", length=2**60), "over the limit of 17.2 GB"),
    ],
)
def test_a_failure_is_named_and_leaves_no_trace(user, server, wheel, answer, cause):
    for_wheels(server, answer)
    assert is_refused_and_recovers(user, server, cause)


def test_an_endless_file_is_cut_off(user, server, wheel):
    for_wheels(server, lambda h: h.endless())
    assert is_refused_and_recovers(user, server, "--limit-file raises it", "--limit-file=20MB")
    server.style = "json"
    server.publish(*release("ops", "1.0"))
    for_wheels(server, lambda h: h.endless())
    assert is_refused_and_recovers(user, server, "is longer than the")


def endless_headers(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\n")
    while True:
        handler.wfile.write(b"X-More: " + b"x" * 1000 + b"\r\n")


@pytest.mark.parametrize("answer", [lambda h: h.endless(b"<a"), endless_headers])
def test_an_endless_page_is_cut_off(user, server, wheel, answer):
    server.quirk = answer
    assert is_refused_and_recovers(user, server, "over the limit of")


@pytest.mark.parametrize("spoil", [False, True])
def test_a_killed_download_is_taken_up(user, server, wheel, spoil):
    release_it = threading.Event()
    for_wheels(server, lambda h: h.serve(most=2_000_000) and release_it.wait(60), usual)
    command = [GPUSHIP, "check", "ops==1.0", "--index-url", server.index]
    with subprocess.Popen(command, env=ENVIRONMENT | user.env) as process:
        while [each.stat().st_size for each in user.cache.glob("*.part")] != [2_000_000]:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    release_it.set()
    if spoil:
        next(user.cache.glob("*.part")).write_bytes(b"PK" + bytes(1000))
    assert runs(user, server) and not list(user.cache.glob("*.part"))
    fetched = sum(size for path, size in server.sent if ".whl" in path)
    assert (fetched == len(wheel[1])) == (not spoil)


def test_a_kill_at_any_moment_leaves_a_sound_cache(user, server, wheel):
    command = [GPUSHIP, "check", "ops==1.0", "--index-url", server.index]
    moments = random.Random(17)
    for index in range(12):
        cache = f"--cache={user.home}/cache{index}"
        with subprocess.Popen(
            [*command, cache], env=ENVIRONMENT | user.env, stdout=subprocess.DEVNULL
        ) as process:
            time.sleep(moments.uniform(0.02, 0.12))
            process.kill()
        assert runs(user, server, cache)


def test_only_a_listing_is_kept_and_it_serves_offline(user, server, wheel):
    assert "--offline" in user.refusal("ops==1.0", "--index-url", server.index, "--offline")
    assert server.requests == [] and runs(user, server)
    assert sum(each.stat().st_size for each in user.cache.iterdir()) < len(wheel[1]) / 100
    assert UNDER_WINE or user.cache.stat().st_mode & 0o077 == 0
    server.requests.clear()
    for command in ("check --gpu a100 ops==1.0", "list ops>0", "find ops --gpu a100"):
        assert user.run(*command.split(), "--index-url", server.index, "--offline").returncode == 0
    assert server.requests == []


def test_a_listing_serves_every_server_that_has_the_file(user, server, other, wheel):
    url = other.publish(*wheel)
    assert runs(user, server) and runs(user, other)
    assert user.check(f"{url}#sha256={sha256(wheel[1])}").verdict == "native"
    assert other.downloads() == []


def test_a_deeper_scan_leaves_the_plain_listing_too(user, server, wheel):
    assert user.run("size", "ops==1.0", "--index-url", server.index).returncode == 0
    assert runs(user, server, "--offline")


def test_a_file_without_a_hash_is_fetched_again_only_if_it_changed(user, server):
    name, data = release("ops", "1.0", "sm_80")
    url = server.publish(name, data, hashes={})
    assert [runs(user, server), runs(user, server), runs(user, server, "--offline")] == [True] * 3
    assert user.check(url).verdict == "native" and len(server.downloads()) == 1
    server.publish(*release("ops", "1.0", "sm_90"), hashes={})
    assert user.check(url).verdict == "none" and not runs(user, server)


def test_a_file_that_nothing_identifies_is_never_pieced_together(user, server, wheel):
    url = server.publish(*wheel, hashes={})
    for_wheels(
        server, lambda h: h.reply(200, b"PK" + NOISE[:999], 5000), lambda h: h.reply(200, wheel[1])
    )
    assert [user.check(url).verdict for _ in range(2)] == ["native"] * 2
    assert [each.headers.get("range") for each in server.requests] == [None] * 3


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: data[:-1] + b"?"]
)
def test_a_damaged_entry_is_not_there(user, server, wheel, damage):
    assert runs(user, server)
    for each in user.cache.iterdir():
        each.write_bytes(damage(each.read_bytes()))
    assert runs(user, server) and len(server.downloads()) == 2


def test_the_cache_is_bounded_and_keeps_what_was_used_last(user, server):
    def ask(version, *flags):
        return user.run("check", f"ops=={version}", "--index-url", server.index, *flags).returncode

    def total():
        return sum(each.stat().st_size for each in user.cache.iterdir())

    for version in range(1, 7):
        server.publish(*release("ops", version))
    ask(1)
    bound = total() * 3
    for version in range(2, 7):
        ask(version, f"--cache-size={bound}")
        ask(1)
        assert total() <= bound
    assert [ask(version, "--offline") for version in (1, 2, 6)] == [0, 2, 0]
    mine = user.cache / "notes.txt"
    mine.write_text("mine")
    ask(2, "--cache-size=1")
    assert list(user.cache.iterdir()) == [mine]


def test_runs_that_share_a_cache_fetch_a_file_once(user, server, wheel):
    for_wheels(server, lambda h: time.sleep(0.3) or h.serve())
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(lambda _: runs(user, server, "--cache=shared"), range(6)))
    assert len(server.downloads()) == 1


def test_files_are_fetched_at_the_same_time(user):
    together = threading.Barrier(3, timeout=30)
    with Server() as server:
        for name in "abc":
            server.publish(*release(name, "1.0"))
        for_wheels(server, lambda h: together.wait() is None)
        checked = user.check("a==1.0", "b==1.0", "c==1.0", "--index-url", server.index, "-j1")
    assert checked.verdicts == ["native"] * 3 and not together.broken
