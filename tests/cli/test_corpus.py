"""What `check` says of real packages, from their saved listings. See tests/corpus/README.md."""

import json
import lzma

from pinned import assert_pinned
from program import ROOT, run

CORPUS = ROOT / "tests/corpus"
LISTINGS = sorted((CORPUS / "listings").glob("*.json.xz"))
NVIDIA = "gtx1080,v100,t4,a100,rtx4090,h100,b200,b300,rtx5090"
AMD = "mi100,mi210,mi300x,rx6800,rx7900xtx,rx9070xt"
OLD_SOFTWARE = ["--driver", "535", "--rocm", "6.1"]


def checked(listing, gpus, *flags):
    done = run("check", "-", "--json", "--no-policy", "--gpu", gpus, *flags, input=listing)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def finding_line(finding, gpus):
    where = "all" if finding["gpus"] == gpus.split(",") else ",".join(finding["gpus"])
    rules = " ".join(f"({name})" for name in finding.get("rules", []))
    words = [f"{finding['severity']}[{finding['code']}]", where]
    return " ".join(filter(None, [*words, finding["path"].partition("!")[2], rules]))


def section_of(path):
    listing = lzma.decompress(path.read_bytes()).decode()
    sets = [(NVIDIA, '"vendor":"nvidia"'), (AMD, '"vendor":"amd"')]
    gpus = ",".join(names for names, mark in sets if mark in listing) or NVIDIA
    new, old = checked(listing, gpus), checked(listing, gpus, *OLD_SOFTWARE)
    for report in (new, old):
        warned = {g for f in report["findings"] if f["severity"] != "note" for g in f["gpus"]}
        failed = {r["gpu"] for r in report["results"] if r["verdict"] in ("partial", "none")}
        assert failed <= warned, f"{path.name} fails without a finding"
    lines = [f"## {path.name.removesuffix('.json.xz')}", ""]
    lines.append(f"{'GPU':10} {'RUNS':8} {'FROM':10} {'ON OLD':8} BECAUSE")
    for result, on_old in zip(new["results"], old["results"], strict=True):
        since = result["min_driver"] or result["min_rocm"] or "-"
        why = "; ".join(filter(None, [result["reason"], result["min_driver_reason"]]))
        lines.append(
            f"{result['gpu']:10} {result['verdict']:8} {since:10} {on_old['verdict']:8} {why}"
        )
    lines.append("")
    for finding in new["findings"]:
        lines += [finding_line(finding, gpus), f"    {finding['message']}"]
    return "\n".join(lines).rstrip() + "\n"


def test_verdicts_and_findings_are_those_of_the_table():
    assert_pinned(CORPUS / "verdicts.txt", "\n".join(map(section_of, LISTINGS)))


def test_each_package_has_a_listing_and_all_stay_small():
    lines = (CORPUS / "packages.txt").read_text().splitlines()
    assert len(LISTINGS) == sum(not line.startswith("#") for line in lines)
    assert sum(path.stat().st_size for path in CORPUS.rglob("*")) < 15e6
