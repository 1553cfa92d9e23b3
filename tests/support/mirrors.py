"""Mirrors in NVIDIA's layout, as folders and on the loopback interface."""

import hashlib
import io
import json
import ssl
import subprocess
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit


class Link(str):
    """As the content of a member, its target."""


def tar_of(files, mode="w:xz"):
    out = io.BytesIO()
    options = {"preset": 0} if mode == "w:xz" else {}
    with tarfile.open(fileobj=out, mode=mode, **options) as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.mode = 0o755 if "/bin/" in name else 0o444
            if isinstance(content, Link):
                member.type, member.linkname = tarfile.SYMTYPE, content
                tar.addfile(member)
            else:
                data = content.read_bytes() if isinstance(content, Path) else content
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
    return out.getvalue()


def zip_of(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


class Mirror:
    def __init__(self, folder):
        self.folder = folder
        self.manifests = {}

    def add(self, release, component, platform, files, product="cuda", variant=None, mode="w:xz"):
        """Returns the path of the archive, in which `files` lie below one top folder."""
        top = f"{component}-{platform}-{release}{'_' + variant if variant else ''}-archive"
        members = {f"{top}/{name}": content for name, content in files.items()}
        windows = platform.startswith("windows")
        data = zip_of(members) if windows else tar_of(members, mode)
        relative = f"{component}/{platform}/{top}.{'zip' if windows else 'tar.xz'}"
        path = self.folder / product / "redist" / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        digest = hashlib.sha256(data).hexdigest()
        entry = {"relative_path": relative, "sha256": digest, "size": str(len(data))}
        manifest = self.manifests.setdefault((product, release), {"release_date": "2026-01-01"})
        row = manifest.setdefault(component, {"name": component, "version": release})
        row[platform] = row.get(platform, {}) | {variant: entry} if variant else entry
        self.manifest(release, product).write_text(json.dumps(manifest, indent=2))
        return path

    def manifest(self, release, product="cuda"):
        return self.folder / product / "redist" / f"redistrib_{release}.json"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        # A proxy is asked for the whole address.
        server, path = self.server, self.server.folder / urlsplit(self.path).path.lstrip("/")
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.ranges else 0
        server.requests.append((path.name, start))
        server.on_request(self)
        if server.moved_to:
            self.send_response(302)
            self.send_header("Location", server.moved_to + self.path)
            self.end_headers()
            return
        if server.lists and path.is_dir():
            self.send_response(200)
            self.end_headers()
            self.wfile.write("".join(f"<a href='{e.name}'>" for e in path.iterdir()).encode())
            return
        if not path.is_file() or path.name in server.forbidden:
            self.send_error(403 if path.name in server.forbidden else server.when_absent)
            return
        data = path.read_bytes()
        fault = server.faults.pop(0) if server.faults and path.suffix != ".json" else None
        if fault == "busy":
            self.send_error(503)
            return
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
        self.send_header("Content-Length", str(len(data) - start))
        self.end_headers()
        self.wfile.write(data[start : start + len(data) // 8] if fault else data[start:])
        if fault == "stall":
            server.released.wait()

    def log_message(self, *_):
        pass


def self_signed(folder, name="IP:127.0.0.1,DNS:127.0.0.1"):
    """A certificate for `serving`, with its key beside it. Windows reads only its DNS names."""
    folder.mkdir(parents=True, exist_ok=True)
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-nodes", "-subj", "/CN=mirror", "-addext", f"subjectAltName={name}"]
    command += ["-keyout", "mirror.key", "-out", "mirror.pem"]
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return folder / "mirror.pem"


@contextmanager
def serving(folder, faults=(), ranges=True, certificate=None):
    """`faults` are dealt out to requests for archives: "drop", "busy" or "stall"."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.faults, server.ranges = folder, list(faults), ranges
        server.requests, server.released = [], threading.Event()
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.when_absent, server.forbidden, server.lists = 404, [], False
        server.moved_to, server.on_request = None, lambda _: None
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()
