"""Certificates, proxies and redirects, against servers on the loopback interface."""

import base64
import random
import subprocess

import pytest
from mirrors import Mirror, self_signed, serving
from program import UNDER_WINE, run, skip_under_wine

NOISE = random.Random(1).randbytes(800_000)
SETTINGS = ["CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"]


@pytest.fixture
def folder(tmp_path):
    mirror = Mirror(tmp_path / "mirror")
    mirror.add("12.9.1", "cuda_cudart", "linux-x86_64", {"lib/libcudart.so": NOISE})
    return mirror.folder


@pytest.fixture
def certificate(tmp_path):
    return self_signed(tmp_path / "certificates")


@pytest.fixture
def fetch(tmp_path):
    def fetched(address, **variables):
        """The refusal, or None if the file has come."""
        env = dict.fromkeys(SETTINGS, "") | {"no_proxy": "*", "PATH": ""}
        env |= {name: str(value) for name, value in variables.items()}
        flags = ["--components=cudart", "--platform=linux-64", "--mirror", address]
        flags += ["--cache", tmp_path / "cache", "-o", tmp_path / "out"]
        done = run("toolkit", "12.9.1", *flags, env=env)
        if done.returncode == 2:
            return done.stderr
        assert (tmp_path / "out/lib/libcudart.so").read_bytes() == NOISE
        return None

    return fetched


@pytest.mark.parametrize("setting", SETTINGS)
def test_https_trusts_the_users_certificates_and_resumes(fetch, folder, certificate, setting):
    skip_under_wine("no folder of certificates is read", setting == "SSL_CERT_DIR")
    subprocess.run(["openssl", "rehash", certificate.parent], check=True)
    place = certificate.parent if setting == "SSL_CERT_DIR" else certificate
    with serving(folder, ["drop", "busy", "drop"], certificate=certificate) as server:
        assert fetch(server.url, **{setting: place}) is None
    assert server.requests[-1][1] > 0


def test_a_certificate_that_is_not_trusted_is_refused_at_once(fetch, folder, certificate, tmp_path):
    other = self_signed(tmp_path / "other", "DNS:other.example")
    with serving(folder, certificate=certificate) as one, serving(folder, certificate=other) as two:
        refusals = [
            fetch(one.url, CURL_CA_BUNDLE=other, SSL_CERT_FILE=certificate),
            fetch(one.url, SSL_CERT_FILE=tmp_path / "absent.pem"),
            fetch(two.url, SSL_CERT_FILE=other),
        ]
        if not UNDER_WINE:  # Wine verifies nothing by itself, where Windows does
            refusals.append(fetch(one.url))
    assert all("certificate" in each and "attempts" not in each for each in refusals), refusals
    assert one.requests == two.requests == []


def test_a_redirect_may_lead_to_https_but_not_away_from_it(fetch, folder, certificate):
    with serving(folder, certificate=certificate) as secure, serving(folder) as plain:
        secure.moved_to = plain.url
        assert "cannot fetch" in fetch(secure.url, SSL_CERT_FILE=certificate)
        assert plain.requests == []
        secure.moved_to, plain.moved_to = None, secure.url
        assert fetch(plain.url, SSL_CERT_FILE=certificate) is None


def test_a_loop_of_redirects_ends(fetch, folder):
    with serving(folder) as server:
        server.moved_to = server.url
        assert "redirects" in fetch(server.url)


def test_a_proxy_gets_the_requests_and_its_password(fetch, folder):
    sent = set()
    with serving(folder) as origin, serving(folder) as proxy:
        proxy.on_request = lambda request: sent.add(request.headers["Proxy-Authorization"])
        address = proxy.url.replace("//", "//me:secret@")
        assert fetch(origin.url, http_proxy=address, no_proxy="", NO_PROXY="") is None
    assert (origin.requests, sent) == ([], {"Basic " + base64.b64encode(b"me:secret").decode()})
