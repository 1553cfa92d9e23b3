"""docker://, against Debian's docker-registry and against servers that misbehave."""

import json
import re
import tarfile
from urllib.parse import parse_qs

import pytest
from container_images import link
from environments import code, distribution
from local_machine import install_program
from mirrors import self_signed
from packages import saved, tarred
from registries import (
    AUTH,
    PASSWORD,
    USER,
    ask_for_password,
    grant_tokens,
    image,
    push,
    registry,
    shelve,
    skopeo,
)
from servers import Server, sha256
from toolchain import ON_ARM, OTHER_CXX, library, unit

OWN, FOREIGN = ("arm64", "amd64") if ON_ARM else ("amd64", "arm64")
SITE = "opt/venv/lib/python3.12/site-packages"


def layer(name, images):
    files = {f"{name}/__init__.py": "from . import _C\n", f"{name}/_C.so": code("_C.so", images)}
    return tarred({f"{SITE}/{path}": data for path, data in distribution(name, files).items()})


def two_platforms(*more):
    foreign = library(unit("k", "sm_80", "-ccbin", OTHER_CXX), cxx=OTHER_CXX).read_bytes()
    layers = [
        *(layer(name, "sm_80 sm_90") for name in ("ops", "more", "still", "again")),
        tarred({"lib/libold.so": code("libold.so", "sm_75").read_bytes()}),
        tarred({"lib/.wh.libold.so": b""}),
        link("lib/libops.so", f"/{SITE}/ops/_C.so", tarfile.SYMTYPE),
        tarred({}),
    ]
    env = ["NVIDIA_REQUIRE_CUDA=cuda>=13.1"]
    return image(env, **{OWN: [*layers, *more], FOREIGN: [tarred({"lib/libk.so": foreign})]})


def small():
    return image(**{OWN: [layer("ops", "sm_80")]})


def log_in(user, address, entry=None, path=".docker/config.json"):
    saved(user.home, path, json.dumps({"auths": {address: entry or {"auth": AUTH}}}).encode())


@pytest.mark.parametrize(("auth", "kind"), [("password", "oci"), ("tokens", "v2s2")])
def test_a_real_registry(user, server, tmp_path, auth, kind):
    settings = ask_for_password(tmp_path) if auth == "password" else grant_tokens(server, tmp_path)
    with registry(tmp_path, settings) as address:
        first, second = (f"docker://{address}/team/{name}:1" for name in ("app", "more"))
        push(tmp_path / "a", two_platforms(), first, f"--format={kind}")
        push(tmp_path / "b", two_platforms(layer("late", "sm_90")), second, f"--format={kind}")
        assert f"docker login {address}" in user.refusal(first)
        log_in(user, address, {"username": USER, "password": "wrong-s3cret"})
        assert "s3cret" not in user.refusal(first)
        log_in(user, address)
        skopeo(
            "--src-tls-verify=false",
            f"--src-creds={USER}:{PASSWORD}",
            "--format=oci",
            first,
            f"oci-archive:{user.home}/saved.tar",
        )
        for command in ("check --gpu t4,a100,h100,gh200 --driver 580,590", "list"):
            done, local = (
                user.run(*command.split(), each, "--json") for each in (first, "saved.tar")
            )
            answers = [re.sub(r'"download_bytes": ?\w+', "", each.stdout) for each in (done, local)]
            assert (done.returncode, answers[0].replace(first, "saved.tar")) == (
                local.returncode,
                answers[1],
            )
        assert user.check(first).verdict == "native"

        def fetched_blobs():
            log = (tmp_path / "registry.log").read_text()
            return re.findall(r'"GET /v2/team/more/blobs/(\S+) HTTP/1.1" 200 \d+ "" "gpuship"', log)

        assert user.check(second).verdict == "partial"
        # Its own layer, and the configuration that lists it.
        assert len(fetched_blobs()) == 2
    assert user.check(second, "--offline").verdict == "partial"


def test_a_platform_and_a_digest_pick_the_image(user, server):
    made = two_platforms()
    reference = shelve(server, made)
    checked = user.check(reference, f"--platform=linux/{FOREIGN}")
    assert [each["path"] for each in checked.result["files"]] == [f"{reference}!lib/libk.so"]
    assert len([each for each in server.requests if "/blobs/" in each.path]) == 2
    assert user.check(f"docker://{server.address}/app@{made[0]}").verdict == "native"
    assert "but only for linux/" in user.refusal(reference, "--platform=win-64")


def test_attestations_and_other_cpus_are_not_fetched(user, server):
    made = image(
        **{OWN: [layer("ops", "sm_80")], "s390x": [tarred({"a": b"a"})], "unknown": [b"{}"]}
    )
    assert user.check(shelve(server, made)).verdict == "native"
    assert len([each for each in server.requests if "/blobs/" in each.path]) == 2


def test_a_tag_that_moves_is_followed(user, server):
    assert user.check(shelve(server, small())).verdict == "native"
    assert user.check(shelve(server, image(**{OWN: [layer("ops", "sm_90")]}))).verdict == "none"


@pytest.mark.parametrize("which", range(3))
def test_each_digest_is_verified(user, server, which):
    made = small()
    reference = shelve(server, made)
    digest, data = list(made[1].items())[which]
    server.files |= {path: data[:-1] + b" " for path in server.files if digest in path}
    assert digest in user.refusal(reference)
    assert user.check(shelve(server, made)).verdict == "native"


def test_the_digest_of_a_tag_is_verified(user, server):
    reference = shelve(server, small())
    server.headers["/v2/app/manifests/latest"] = {"Docker-Content-Digest": f"sha256:{sha256(b'')}"}
    assert "does not have the digest" in user.refusal(reference)


def with_tokens(server, realm, valid):
    def quirk(handler):
        if handler.asked.path == "/token":
            valid.append(f"t{len(valid)}")
            return handler.reply(200, json.dumps({"access_token": valid[-1]}).encode())
        challenge = f'Bearer realm="{realm}",service="a, b",scope="repository:app:pull,push"'
        is_known = valid and handler.asked.headers.get("authorization") == f"Bearer {valid[-1]}"
        return not is_known and handler.reply(401, WWW_Authenticate=challenge)

    return quirk


def test_a_token_is_renewed_and_follows_no_redirect(user, server, other):
    reference, valid = shelve(server, small()), []
    shelve(other, small())
    guard = with_tokens(server, f"{server.url}/token", valid)

    def quirk(handler):
        if guard(handler):
            return True
        valid.append("the last has run out")
        return "/blobs/" in handler.path and handler.reply(307, Location=other.url + handler.path)

    server.quirk = quirk
    assert user.check(reference).verdict == "native"
    asked = next(each for each in server.requests if each.path == "/token")
    assert parse_qs(asked.query) == {"service": ["a, b"], "scope": ["repository:app:pull"]}
    assert [each.headers.get("authorization") for each in other.requests] == [None] * 2


def test_a_host_behind_a_redirect_cannot_ask_for_the_login(user, server, other):
    reference = shelve(server, small())
    log_in(user, server.address)
    server.quirk = lambda h: "/blobs/" in h.path and h.reply(307, Location=other.url + h.path)
    other.quirk = with_tokens(other, f"{other.url}/token", [])
    assert "401" in user.refusal(reference)
    assert [each.headers.get("authorization") for each in other.requests] == [None]


# Nothing is asked of these: were the guard gone, the tests' proxy would take the request.
@pytest.mark.parametrize(
    ("realm", "cause"),
    [
        ("https://tokens.localhost/", "private address"),
        ("http://tokens.invalid/", "loopback only"),
        ("file:///etc/passwd", "no http or https"),
    ],
)
def test_the_registry_cannot_send_the_login_anywhere(user, server, other, realm, cause):
    reference = shelve(server, small())
    server.quirk = with_tokens(server, realm, [])
    assert cause in user.refusal(reference, http_proxy=other.url, https_proxy=other.url)
    assert other.requests == []


def test_plain_http_is_for_loopback_only(user, other):
    other.quirk = lambda h: h.reply(403)
    user.refusal("docker://registry.invalid:5000/app", http_proxy=other.url, https_proxy=other.url)
    assert {(each.method, each.headers["host"]) for each in other.requests} == {
        ("CONNECT", "registry.invalid:5000")
    }


@pytest.mark.parametrize("path", ["/token", "/v2/app/manifests/latest"])
def test_an_endless_reply(user, server, path):
    reference = shelve(server, small())
    guard = with_tokens(server, f"{server.url}/token", [])
    server.quirk = lambda h: h.endless(b"{") if h.asked.path == path else guard(h)
    assert "over the limit" in user.refusal(reference)


def test_layers_survive_429_and_dropped_connections(user, server):
    reference = shelve(server, small())
    answers = [
        lambda h: h.serve(most=100),
        lambda h: h.reply(429, Retry_After="1"),
        lambda h: h.serve(),
    ]
    server.quirk = lambda h: "/blobs/" in h.path and answers and answers.pop()(h)
    assert user.check(reference).verdict == "native" and not answers


@pytest.mark.parametrize(
    "way", ["credsStore", "credHelpers", "podman", "namespace", "url", "variable"]
)
def test_where_logins_are_kept(user, server, way):
    reference = shelve(server, small())
    server.quirk = lambda h: h.asked.headers.get("authorization") != f"Basic {AUTH}" and h.reply(
        401, WWW_Authenticate='Basic realm="x"'
    )
    reply = json.dumps({"Username": USER, "Secret": PASSWORD})
    helper = f"""#include <cstdio>
        #include <cstdlib>
        #include <cstring>
        int main(int, char** words) {{
          char host[99] = "";
          if (scanf("%98s", host) != 1 || strcmp(host, getenv("HOST")) || strcmp(words[1], "get"))
            return 1;
          puts({json.dumps(reply)});
        }}"""
    install_program(user.home, "docker-credential-own", helper)
    config = {
        "credsStore": {"credsStore": "own"},
        "credHelpers": {"credHelpers": {server.address: "own"}},
    }
    keys = {"namespace": f"{server.address}/app", "url": f"https://{server.address}/v1/"}
    paths = {"podman": ".config/containers/auth.json", "variable": "own/config.json"}
    log_in(user, keys.get(way, server.address), path=paths.get(way, ".docker/config.json"))
    if way in config:
        saved(user.home, ".docker/config.json", json.dumps(config[way]).encode("utf-16"))
    env = {"DOCKER_CONFIG": "own" if way == "variable" else "", "HOST": server.address}
    assert user.check(reference, **env).verdict == "native"


def test_an_identity_token_is_posted(user, server):
    reference = shelve(server, small())
    server.quirk = with_tokens(server, f"{server.url}/token", [])
    log_in(user, server.address, {"identitytoken": "a+b"})
    assert user.check(reference).verdict == "native"
    form = parse_qs(next(each for each in server.requests if each.method == "POST").body.decode())
    assert (form["grant_type"], form["refresh_token"]) == (["refresh_token"], ["a+b"])


def test_a_registry_with_a_certificate_of_its_own(user, tmp_path):
    certificate = self_signed(tmp_path / "tls")
    with Server(certificate=certificate) as server:
        reference = shelve(server, small())
        assert "certificate" in user.refusal(reference)
        saved(user.home, f".docker/certs.d/{server.address}/ca.crt", certificate.read_bytes())
        assert user.check(reference).verdict == "native"


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("ubuntu", "registry-1.docker.io/v2/library/ubuntu/manifests/latest"),
        ("nvidia/cuda:12.8.0-base", "registry-1.docker.io/v2/nvidia/cuda/manifests/12.8.0-base"),
        ("index.docker.io/ubuntu:24.04", "registry-1.docker.io/v2/library/ubuntu/manifests/24.04"),
        ("r.invalid:5000/a/b_c/d-e", "r.invalid:5000/v2/a/b_c/d-e/manifests/latest"),
    ],
)
def test_names_as_docker_reads_them(user, name, url):
    assert f"https://{url} is not in the cache" in user.refusal(f"docker://{name}", "--offline")


@pytest.mark.parametrize(
    "name", ["", "Ubuntu", "a/../b", "ann:s3cret@r.invalid/app", "app@sha256:12"]
)
def test_a_name_that_is_none(user, name):
    said = user.refusal(f"docker://{name}", "--offline")
    assert re.search("not in the form|is no SHA-256", said) and "s3cret" not in said
