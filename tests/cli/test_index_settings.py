"""Indexes, passwords, proxies and certificates are those that the user already has."""

import base64

import pytest
from mirrors import self_signed
from packages import saved
from program import UNDER_WINE, skip_under_wine
from servers import Server, release

SECRET = "s3cr@t/word"
ENCODED = "s3cr%40t%2Fword"
LOGIN = "Basic " + base64.b64encode(f"ann:{SECRET}".encode()).decode()
WITH_FILES = {"PIP_CONFIG_FILE": "", "UV_NO_CONFIG": ""}


def lock(server):
    server.quirk = lambda h: h.asked.headers.get("authorization") != LOGIN and h.reply(401)


def with_login(url, password=ENCODED):
    return url.replace("://", f"://ann:{password}@")


def as_named_here(path):
    return path.replace(".pip/", "pip/").replace("pip.conf", "pip.ini") if UNDER_WINE else path


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".config/pip/pip.conf", "[global]\nindex-url = {url}\n"),
        (
            ".pip/pip.conf",
            "\ufeff[Global]\r\nindex_url=x\r\n; no\r\n[install]\r\nINDEX-URL: {url} \r\n",
        ),
        (
            ".config/pip/pip.conf",
            "[global]\nindex-url = {empty}\nextra-index-url =\n  {empty}\n  {url}",
        ),
        (".config/pip/pip.conf", "[global]\nno-index = true\nfind-links = {url}/ops/\n"),
        (".config/uv/uv.toml", '[[index]]\nurl = "{url}"\ndefault = true\n'),
        ("uv.toml", '[[index]]\nurl = "{url}"\n'),
        ("uv.toml", '[pip]\nindex-url = "{url}"\n'),
        (
            "pyproject.toml",
            '[tool.uv.sources]\nOps = [{{index = "own"}}]\n'
            '[[tool.uv.index]]\nname = "own"\nurl = "{url}"\nexplicit = true\n',
        ),
    ],
)
def test_an_index_from_a_file(user, server, other, path, text):
    server.publish(*release("ops", "1.0"))
    saved(user.home, as_named_here(path), text.format(url=server.index, empty=other.index).encode())
    assert user.check("ops==1.0", **WITH_FILES).verdict == "native"


@pytest.mark.parametrize("name", ["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX"])
def test_a_variable_outranks_a_file_and_a_flag_both(user, server, other, name):
    server.publish(*release("ops", "1.0", "sm_80"))
    other.publish(*release("ops", "1.0", "sm_90"))
    saved(user.home, ".pip/pip.conf", f"[global]\nindex-url = {other.index}".encode())
    settings = WITH_FILES | {name: server.index}
    assert user.check("ops==1.0", **settings).verdict == "native" and other.requests == []
    assert user.check("ops==1.0", "--index-url", other.index, **settings).verdict == "none"


def test_pip_takes_the_best_of_all_indexes_and_uv_the_first_that_has_the_name(user, server, other):
    server.publish(*release("ops", "1.0", "sm_80"))
    other.publish(*release("ops", "2.0", "sm_90"))
    assert (
        user.check("ops>0", UV_INDEX=server.index, UV_DEFAULT_INDEX=other.index).verdict == "native"
    )
    assert other.requests == []
    assert (
        user.check("ops>0", PIP_INDEX_URL=server.index, PIP_EXTRA_INDEX_URL=other.index).verdict
        == "none"
    )


def test_settings_that_pip_would_refuse_are_not_passed_over(user, server):
    path = saved(user.home, as_named_here(".pip/pip.conf"), f"index-url = {server.index}".encode())
    assert f"{path.name}: a line is no KEY = VALUE" in user.refusal("ops==1", **WITH_FILES)


def test_no_index_is_heeded(user, server):
    assert "no-index" in user.refusal("ops==1", PIP_INDEX_URL=server.index, PIP_NO_INDEX="1")
    assert server.requests == []


@pytest.mark.parametrize("way", ["address", "netrc", "quoted", "default", "uv"])
def test_a_password_reaches_the_index_and_no_output_or_cache(user, server, way):
    server.publish(*release("ops", "1.0"), hashes={})
    lock(server)
    netrc = {
        "netrc": f"machine x login y\r\nmachine 127.0.0.1\r\n login ann\r\n password {SECRET}",
        "quoted": f'# mine\nmachine 127.0.0.1 login "ann" password "{SECRET}"',
        "default": f"default login ann password {SECRET}",
    }
    saved(user.home, ".netrc", netrc.get(way, "").encode())
    env = {"PIP_INDEX_URL": with_login(server.index) if way == "address" else server.index}
    if way == "uv":
        env = {"UV_DEFAULT_INDEX": f"my-own={server.index}", "UV_INDEX_MY_OWN_USERNAME": "ann"}
        env["UV_INDEX_MY_OWN_PASSWORD"] = SECRET
    for command, code in (
        ("check ops==1.0", 0),
        ("find ops", 0),
        ("find ops --json", 0),
        ("check ops==2", 2),
    ):
        done = user.run(*command.split(), "--gpu=a100", **env)
        assert done.returncode == code and "s3cr" not in done.stdout + done.stderr
    assert not any(b"s3cr" in each.read_bytes() for each in user.cache.iterdir())


@pytest.mark.parametrize("password", ["wrong-s3cr", "12/s3cr", "s3cr word", "s3cr#1", "a@s3cr"])
@pytest.mark.parametrize("form", ["text", "json", "sarif", "markdown", "github", "html"])
def test_a_password_that_fails_is_not_shown(user, server, password, form):
    lock(server)
    for inputs in (
        ["ops==1", "--index-url", with_login(server.index, password)],
        [with_login(server.url, password) + "/a.whl"],
    ):
        assert "s3cr" not in user.refusal(*inputs, "--format", form)


@pytest.mark.parametrize("way", ["address", "default"])
@pytest.mark.parametrize("by_redirect", [False, True])
def test_credentials_stay_with_their_host(user, server, other, way, by_redirect):
    url = other.publish(*release("ops", "1.0"))
    server.publish(*release("ops", "1.0"), **({} if by_redirect else {"url": url}))
    server.quirk = lambda h: ".whl" in h.path and h.reply(302, Location=url)
    if way == "default":
        saved(user.home, ".netrc", f"default login ann password {SECRET}".encode())
    index = with_login(server.index) if way == "address" else server.index
    assert user.check("ops==1.0", "--index-url", index).verdict == "native"
    assert {each.headers.get("authorization") for each in server.requests} == {LOGIN}
    assert [each.headers.get("authorization") for each in other.requests] == [None]


def test_another_port_is_another_host(user, server):
    with Server() as beside:
        url = beside.publish(*release("ops", "1.0"))
        server.quirk = lambda h: h.reply(307, Location=url)
        assert user.check(with_login(server.url) + "/ops.whl").verdict == "native"
        assert "authorization" not in beside.requests[0].headers


def test_a_refused_password_does_not_pass_the_name_on(user, server, other):
    server.quirk = lambda h: h.reply(403)
    other.publish(*release("ops", "1.0"))
    flags = ["--index-url", with_login(server.index), "--extra-index-url", other.index]
    assert "403 to the credentials" in user.refusal("ops==1.0", *flags)


@pytest.mark.parametrize(
    "name", ["PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "PIP_TRUSTED_HOST"]
)
def test_certificates(user, other, tmp_path, name):
    certificate = self_signed(tmp_path / "tls")
    with Server(certificate=certificate) as server:
        server.publish(*release("ops", "1.0"))
        assert "certificate" in user.refusal("ops==1.0", "--index-url", server.index)
        env = {name: server.address if "HOST" in name else certificate}
        assert user.check("ops==1.0", "--index-url", server.index, **env).verdict == "native"
        server.quirk = lambda h: h.reply(302, Location=other.index)
        assert "https to plain http" in user.refusal("ops==1.0", "--index-url", server.index, **env)


@pytest.mark.parametrize("name", ["http_proxy", "HTTP_PROXY", "PIP_PROXY"])
def test_a_proxy(user, server, other, name):
    server.publish(*release("ops", "1.0"))
    env = {"http_proxy": "", "no_proxy": "", "NO_PROXY": "", name: server.url}
    skip_under_wine("that is the same variable as http_proxy", name == "HTTP_PROXY")
    assert user.check("ops==1.0", "--index-url", other.index, **env).verdict == "native"
    assert other.requests == [] and server.requests[0].headers["host"] == other.address
