"""Debian's docker-registry, a token server for it, and images to push with skopeo."""

import base64
import gzip
import hashlib
import json
import ssl
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import parse_qs

from downloads import debian_package
from packages import saved
from program import ENVIRONMENT
from servers import free_port, listening, sha256
from toolchain import cached

USER, PASSWORD = "ann", "s3cret"
# The password, as `htpasswd -B` writes it.
HTPASSWD = b"ann:$2y$04$ZYbSBygh5CwD.d808UA2suJzUQh/Avb5ZEujKfbFUNW8.2X7TEiwS\n"
AUTH = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
OCI = "application/vnd.oci.image"


def image(env=(), **layers_by_architecture):
    """The digest of its index, and every blob by its digest."""
    blobs = {}

    def blob(content, kind, **more):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = f"sha256:{sha256(data)}"
        blobs[digest] = data
        return {"mediaType": f"{OCI}.{kind}", "digest": digest, "size": len(data)} | more

    def document(kind, members, **more):
        return blob({"schemaVersion": 2, "mediaType": f"{OCI}.{kind}"} | members, kind, **more)

    manifests = []
    for name, layers in layers_by_architecture.items():
        platform = {"os": "linux", "architecture": name}
        rootfs = {"type": "layers", "diff_ids": [f"sha256:{sha256(each)}" for each in layers]}
        members = {
            "config": blob(
                platform | {"config": {"Env": list(env)}, "rootfs": rootfs}, "config.v1+json"
            ),
            "layers": [blob(gzip.compress(each, mtime=0), "layer.v1.tar+gzip") for each in layers],
        }
        manifests.append(document("manifest.v1+json", members, platform=platform))
    return document("index.v1+json", {"manifests": manifests})["digest"], blobs


def skopeo(*arguments):
    command = ["skopeo", "--insecure-policy", "copy", "-q", "--all", *arguments]
    subprocess.run(command, env=ENVIRONMENT, check=True)


def push(folder, made, reference, *flags):
    top, blobs = made
    for digest, data in blobs.items():
        saved(folder, f"blobs/{digest.replace(':', '/')}", data)
    entry = {"mediaType": f"{OCI}.index.v1+json", "digest": top, "size": len(blobs[top])}
    saved(folder, "index.json", json.dumps({"schemaVersion": 2, "manifests": [entry]}).encode())
    saved(folder, "oci-layout", b'{"imageLayoutVersion": "1.0.0"}')
    skopeo(
        "--dest-tls-verify=false",
        f"--dest-creds={USER}:{PASSWORD}",
        *flags,
        f"oci:{folder}",
        reference,
    )


def shelve(server, made, name="app", tag="latest"):
    """Puts it on one of our own servers, which can misbehave."""
    top, blobs = made
    server.files["/v2/"] = b"{}"
    server.files[f"/v2/{name}/manifests/{tag}"] = blobs[top]
    for digest, data in blobs.items():
        server.files |= {f"/v2/{name}/{kind}/{digest}": data for kind in ("blobs", "manifests")}
    return f"docker://{server.address}/{name}:{tag}"


def grant_tokens(server, folder):
    """Makes `server` a token server, and returns the registry's settings for it."""
    key, certificate = folder / "token.key", folder / "token.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=tokens"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], capture_output=True, check=True)
    chain = [base64.b64encode(ssl.PEM_cert_to_DER_cert(certificate.read_text())).decode()]

    def encoded(part):
        data = part if isinstance(part, bytes) else json.dumps(part).encode()
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    def grant(handler):
        if handler.asked.headers.get("authorization") != f"Basic {AUTH}":
            return handler.reply(401)
        scopes = [each.split(":") for each in parse_qs(handler.asked.query).get("scope", [])]
        access = [
            {"type": kind, "name": name, "actions": acts.split(",")} for kind, name, acts in scopes
        ]
        claims = {
            "iss": "tests",
            "aud": "registry",
            "exp": int(time.time()) + 600,
            "access": access,
        }
        text = encoded({"alg": "RS256", "typ": "JWT", "x5c": chain}) + b"." + encoded(claims)
        signature = subprocess.check_output(
            ["openssl", "dgst", "-sha256", "-sign", key], input=text
        )
        return handler.reply(
            200, json.dumps({"token": (text + b"." + encoded(signature)).decode()}).encode()
        )

    server.quirk = grant
    settings = {"realm": f"{server.url}/token", "service": "registry", "issuer": "tests"}
    return {"token": settings | {"rootcertbundle": str(certificate)}}


def ask_for_password(folder):
    return {"htpasswd": {"realm": "tests", "path": str(saved(folder, "htpasswd", HTPASSWD))}}


@contextmanager
def registry(folder, auth):
    """Yields its address. Its log is registry.log."""
    # Unpacked and not installed, since the package would start a service.
    files = cached(
        "docker-registry",
        hashlib.sha256(debian_package("docker-registry").read_bytes()).hexdigest(),
        lambda path: subprocess.run(
            ["dpkg-deb", "-x", debian_package("docker-registry"), path], check=True
        ),
    )
    port = free_port()
    settings = {"version": "0.1", "auth": auth, "http": {"addr": f"127.0.0.1:{port}"}}
    settings["storage"] = {"filesystem": {"rootdirectory": str(folder / "storage")}}
    path = saved(folder, "registry.yml", json.dumps(settings).encode())
    with listening(
        [files / "usr/bin/docker-registry", "serve", path], port, folder / "registry.log"
    ):
        yield f"127.0.0.1:{port}"
