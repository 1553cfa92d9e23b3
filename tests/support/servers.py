"""Servers on the loopback interface that misbehave on request, and a user who has no settings."""

import hashlib
import html
import json
import re
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote, urlsplit

import seeds
from environments import code, distribution
from packages import zipped
from program import ENVIRONMENT, UNDER_WINE, Checked, run, run_json
from toolchain import ON_ARM

CPU = "aarch64" if ON_ARM else "x86_64"
TAG = "py3-none-win_amd64" if UNDER_WINE else f"py3-none-manylinux_2_28_{CPU}"
SETTINGS = re.compile(
    r"PIP_|UV_|CONDA|DOCKER_|REGISTRY_|XDG_|GPUSHIP_|NETRC|VIRTUAL_ENV|.*_CA_BUNDLE"
)


@dataclass
class Request:
    method: str
    path: str
    query: str
    headers: dict
    body: bytes


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        self.asked = Request(self.command, unquote(url.path), url.query, headers, body)
        self.server.requests.append(self.asked)
        with suppress(OSError):
            if not self.server.quirk(self):
                self.serve()

    do_CONNECT = do_HEAD = do_POST = do_GET

    def reply(self, status, body=b"", length=True, **headers):
        """It returns True, for a quirk to pass on."""
        if seeds.FOLDER:
            seeds.keep(body)
        self.send_response(status)
        if length:
            self.send_header("Content-Length", len(body) if length is True else length)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)
        return True

    def serve(self, most=None, path=None):
        """With `most`, the connection drops after that many bytes."""
        path = path or self.asked.path
        if path not in self.server.files:
            return self.reply(404)
        data = self.server.files[path]
        headers = {"ETag": f'"{sha256(data)[:12]}"'} | self.server.headers.get(path, {})
        if self.asked.headers.get("if-none-match") == headers["ETag"]:
            return self.reply(304)
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.asked.headers.get("range", ""))
        if wanted:
            first, last = int(wanted[1]), int(wanted[2] or len(data) - 1)
            headers["Content-Range"] = f"bytes {first}-{last}/{len(data)}"
            data = data[first : last + 1]
        if len(data[:most]) > 1:
            self.server.sent.append((path, len(data[:most])))
        return self.reply(206 if wanted else 200, data[:most], len(data), **headers)

    def stand_in(self, certificate):
        """As a proxy, it answers for the host itself."""
        self.reply(200, length=False)
        with with_tls(self.connection, certificate) as inner:
            Handler(inner, self.client_address, self.server)
        return True

    def endless(self, start=b"PK"):
        self.reply(200, start, length=False)
        while True:
            self.wfile.write(b"x" * 65536)

    def log_message(self, *_):
        pass


def with_tls(plain, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return context.wrap_socket(plain, server_side=True)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


class Server(ThreadingHTTPServer):
    """`quirk` sees each request's handler first, and returns True if it has answered."""

    def __init__(self, host="127.0.0.1", certificate=None):
        super().__init__((host, 0), Handler)
        if certificate:
            self.socket = with_tls(self.socket, certificate)
        self.address = f"{host}:{self.server_port}"
        self.url = f"{'https' if certificate else 'http'}://{self.address}"
        self.index = f"{self.url}/simple"
        self.files, self.headers, self.projects = {}, {}, {}
        self.requests, self.sent = [], []
        self.quirk = lambda _: False
        self.style = "html"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass

    def downloads(self, suffix=".whl"):
        return [path.rpartition("/")[2] for path, _ in self.sent if path.endswith(suffix)]

    def publish(self, name, data, **entry):
        """`entry` overrides the file's keys, as PEP 691 has them."""
        self.files[f"/files/{name}"] = data
        project = re.sub(r"[-_.]+", "-", name.split("-")[0]).lower()
        usual = {"filename": name, "url": f"../../files/{quote(name)}", "size": len(data)}
        entry = {key.replace("_", "-"): value for key, value in entry.items()}
        entries = self.projects.setdefault(project, [])
        entries[:] = [each for each in entries if each["filename"] != name]
        entries.append(usual | {"hashes": {"sha256": sha256(data)}} | entry)
        page = f"/simple/{project}/"
        if self.style == "json":
            document = {"meta": {"api-version": "1.1"}, "files": entries}
            self.files[page] = json.dumps(document).encode()
            self.headers[page] = {"Content-Type": "application/vnd.pypi.simple.v1+json"}
        else:
            self.files[page] = "<br>\n".join(map(anchor, entries)).encode()
            self.headers[page] = {"Content-Type": "text/html"}
        return f"{self.url}/files/{quote(name)}"


def anchor(entry):
    def pairs(hashes):
        return "".join(f"{name}={value}" for name, value in hashes.items())

    attributes = {"href": f"{entry['url']}#{pairs(entry['hashes'])}"}
    for key in ("requires-python", "yanked", "core-metadata", "dist-info-metadata"):
        if key in entry:
            value = entry[key]
            attributes[f"data-{key}"] = pairs(value) if isinstance(value, dict) else str(value)
    text = " ".join(f'{key}="{html.escape(value)}"' for key, value in attributes.items())
    return f"<a {text}>{entry['filename']}</a>"


def release(name, version, images="sm_80 sm_90", tag=TAG, files=None, **more):
    """A wheel's name and bytes."""
    if files is None:
        files = {
            f"{name}/__init__.py": "from . import _C\n",
            f"{name}/_C.so": code("_C.so", images),
        }
    members = distribution(name, files, version, tag=tag.rpartition("-")[2], hashes=True, **more)
    return f"{name}-{version}-{tag}.whl", zipped(members)


class User:
    """With a home of their own, and none of this machine's settings."""

    def __init__(self, home):
        self.home = home
        self.flags = []  # for every command
        self.cache = home / ".cache/gpuship/listings"
        self.env = dict.fromkeys(filter(SETTINGS.match, ENVIRONMENT), "")
        self.env |= {"HOME": str(home), "PATH": str(home / "bin"), "LD_LIBRARY_PATH": ""}
        self.env["WINEPATH"] = self.env["PATH"]
        self.env |= {"PIP_CONFIG_FILE": "/dev/null", "UV_NO_CONFIG": "1", "PYTHONPATH": ""}

    def options(self, env):
        return {"env": self.env | {key: str(value) for key, value in env.items()}, "cwd": self.home}

    def run(self, *arguments, **env):
        return run(*arguments, *self.flags, **self.options(env))

    def json(self, *arguments, **env):
        return run_json(*arguments, *self.flags, **self.options(env))

    def check(self, what, *arguments, gpus="a100", **env):
        return Checked(what, gpus, *arguments, *self.flags, **self.options(env))

    def refusal(self, *arguments, **env):
        """All that a check says, on one line, where it cannot do its job."""
        done = self.run("check", *arguments, "--gpu=a100", **env)
        assert done.returncode == 2, done.stdout
        return " ".join((done.stdout + done.stderr).split())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def listening(command, port, log):
    """Runs a real server."""
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            for _ in range(600):
                assert server.poll() is None, log.read_text()
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield
        finally:
            server.kill()
