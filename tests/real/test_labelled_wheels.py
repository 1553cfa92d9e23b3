"""Published wheels against labels.tsv: no error on a GPU under `runs`, one on each under `fails`.

The labels are model-labelled, from the target lists that a separate reader found in each wheel.
A GPU whose answer those lists leave open is under neither.
"""

import csv
from pathlib import Path

import pytest
from downloads import package
from program import Checked

LABELS = list(
    csv.DictReader(Path(__file__).with_name("labels.tsv").read_text().splitlines(), delimiter="\t")
)
# The GPUs on which check and the label are known to differ. docs/evidence.md says why.
DIFFER = {
    "mooncake-transfer-engine==0.3.6": {"t4", "a100", "rtx4090", "h100", "b200", "rtx5090"},
    "vllm==0.6.3.post1": {"b200", "rtx5090"},
}


@pytest.mark.parametrize("row", LABELS, ids=lambda row: row["spec"])
def test_errors_are_on_the_gpus_that_fail(row):
    runs, fails = (set(row[column].split(",")) - {"-"} for column in ("runs", "fails"))
    checked = Checked(package(row["spec"], row["python"]), ",".join(sorted(runs | fails)))
    with_error = {gpu for finding in checked.errors for gpu in finding["gpus"]}
    assert with_error ^ fails == DIFFER.get(row["spec"], set())
