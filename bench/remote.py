#!/usr/bin/env python3
"""Times `check` of a wheel on an index, beside its download by curl and the check of a local copy.

Unless a path is given, torch 2.7.1 comes from PyPI through pip. The index is on the loopback
interface, at several speeds. The commands take turns, and each time is the best of its runs.
Exits 1 on a miss.
"""

import argparse
import hashlib
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from run import ROOT, seconds

ROUNDS = 5
MEGABYTES_A_SECOND = (50, 125, 300, None)
FIRST_RATIO = 1.2
AGAIN_SECONDS = 0.2
CHUNK = 1 << 20


class Index(ThreadingHTTPServer):
    def __init__(self, wheel: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        with wheel.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        self.page = f'<a href="/{wheel.name}#sha256={digest}"></a>'.encode()
        self.wheel = wheel
        self.rate: int | None = None
        self.downloads = 0
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Index

    def do_GET(self) -> None:
        index = self.server
        is_page = self.path.endswith("/")
        size = len(index.page) if is_page else index.wheel.stat().st_size
        self.send_response_only(200)
        self.send_header("Content-Length", str(size))
        self.end_headers()
        if is_page:
            self.wfile.write(index.page)
            return
        index.downloads += 1
        start = time.perf_counter()
        with index.wheel.open("rb") as file:
            for offset in range(0, size, CHUNK):
                if index.rate:
                    time.sleep(max(start + offset / index.rate / 1e6 - time.perf_counter(), 0))
                self.connection.sendfile(file, offset, CHUNK)


def fetch_torch() -> Path:
    folder = ROOT / "build/inputs/torch-2.7.1"
    if not any(folder.glob("*.whl")):
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", str(folder)]
        subprocess.run([*pip, "torch==2.7.1"], check=True)
    return next(folder.glob("*.whl"))


def race(index: Index, gpuship: Path, scratch: Path) -> bool:
    url = f"http://127.0.0.1:{index.server_port}"
    # A miss of the memory target ends the run.
    check = f"ulimit -d 1048576; no_proxy=127.0.0.1 {shlex.quote(str(gpuship))} check --gpu h100"
    folder = shlex.quote(str(scratch))
    spec = shlex.quote("==".join(index.wheel.name.split("-")[:2]))
    remote = f"{check} {spec} --index-url {url} --cache {folder}"
    commands = (
        f"curl -fsS --noproxy '*' -o {folder}/copy {url}/copy",
        f"{check} {shlex.quote(str(index.wheel))}",
        remote,
    )
    rounds = []
    for _ in range(ROUNDS):
        times = []
        for command in commands:
            shutil.rmtree(scratch)
            scratch.mkdir()
            times.append(seconds(command, runs=1))
        rounds.append(times)
    download, local, first = map(min, zip(*rounds, strict=True))
    before = index.downloads
    again = seconds(remote, runs=ROUNDS)
    ratio = first / max(download, local)
    met: bool = ratio <= FIRST_RATIO and again <= AGAIN_SECONDS and index.downloads == before
    link = f"{index.rate} MB/s" if index.rate else "no limit"
    print(
        f"{link:10}{download:9.2f}s{local:7.2f}s{first:7.2f}s{ratio:7.2f}x{again:7.2f}s",
        "" if met else "MISSED",
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuship", type=Path, default=ROOT / "build/gpuship")
    parser.add_argument("--wheel", type=Path)
    options = parser.parse_args()
    index = Index(options.wheel or fetch_torch())
    print(f"{'link':10}{'download':>10}{'local':>8}{'first':>8}{'ratio':>8}{'again':>8}")
    print(f"{'target':36}{FIRST_RATIO:7.2f}x{AGAIN_SECONDS:7.2f}s")
    met = True
    with tempfile.TemporaryDirectory() as scratch:
        for index.rate in MEGABYTES_A_SECOND:
            met &= race(index, options.gpuship, Path(scratch))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
