"""`check_many` gives the plain loop's answers on any executor."""

from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context

import gpuship
import pytest
from distributed import Client
from program import ENVIRONMENT, GPUSHIP, ROOT
from servers import release


@contextmanager
def dask_cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with Client(n_workers=2, **options) as client:
        yield client.get_executor(pure=False)


@pytest.mark.parametrize(
    "make",
    [ThreadPoolExecutor, lambda: ProcessPoolExecutor(2, get_context("spawn")), dask_cluster],
    ids=["threads", "processes", "dask"],
)
def test_an_executor_equals_the_plain_loop(user, server, monkeypatch, make):
    for version, images in enumerate(("sm_80", "sm_90", "sm_80 sm_90")):
        server.publish(*release("ops", version, images))
    # Only now, since the compiler does not run with this PATH.
    for name, value in (
        ENVIRONMENT | user.env | {"GPUSHIP": GPUSHIP, "PYTHONPATH": str(ROOT / "python")}
    ).items():
        monkeypatch.setenv(name, value)
    inputs = ["ops==0", "ops==1", "gone==1", "ops==2", "ops==0"]
    with make() as executor:
        results = gpuship.check_many(
            inputs, iter(["a100"]), executor=executor, index_url=server.index
        )
    assert len(server.downloads()) == 3
    assert results == gpuship.check_many(inputs, "a100", index_url=server.index)
    failure = results.pop(2)
    assert "there is no gone" in str(failure) and failure.report.exit_code == 2
    assert results == [
        gpuship.check(each, "a100", index_url=server.index) for each in inputs if "ops" in each
    ]
    assert [each.ok for each in results] == [True, False, True, True]
    assert gpuship.find("ops<2", "a100", index_url=server.index).best.version == "0"
