import json
import socket
import subprocess
from pathlib import Path
from unittest.mock import MagicMock

import pytest

distributed = pytest.importorskip("distributed")

WORKER = """
import asyncio, sys
from distributed import Worker

async def work():
    async with Worker(sys.argv[1], host="127.0.0.1", nthreads=1, local_directory=".", dashboard=False,
                      dashboard_address="127.0.0.1:0", preload=["tests.batch.scripted"]) as worker:
        await worker.finished()

asyncio.run(work())
"""


@pytest.fixture
def cluster():
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        yield cluster


def test_a_killed_worker_costs_no_row(cervix, photos, written, processes, other_models, cluster, tmp_path, monkeypatch):
    photos(40)
    Path("in/empty.jpg").touch()
    Path("in/large.jpg").write_bytes(bytes(11_000_000))
    # Neither the photographs nor the models can be found from the workers' folder.
    (tmp_path / "far").mkdir()
    address = cluster.scheduler_address
    workers = [processes.start("-c", WORKER, address, cwd=tmp_path / "far", stderr=subprocess.DEVNULL) for _ in "ab"]
    processes.wait_until(lambda: len(cluster.scheduler.workers) == 2)
    arguments = ["in", "missing.jpg", "--acetic", "--models", other_models]
    run = processes.report(*arguments, "--out", "out", "--scheduler", address)
    processes.wait_until(lambda: processes.screened_by(workers[0]) > 8 or run.poll() is not None)
    workers[0].kill()
    said = run.communicate(timeout=120)[1]
    assert "40 read" in said
    assert "large graph" not in said
    assert processes.screened_by(run) == 0 < processes.screened_by(workers[1])
    cervix(*arguments, "--out", "local")
    assert written() == written("local")
    assert written()[0]["models"]["via"] == "adapted"
    assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("cervix")]

    status, out, _ = cervix("in/0/0.jpg", "--json", "--scheduler", address)
    assert (status, json.loads(out)["models"]["via"]) == (0, "scripted")

    monkeypatch.setattr("cervix_models.batch.cluster.__version__", "0.0")
    status, _, err = cervix("in", "--scheduler", address)
    assert status == 2
    assert "Install the same" in err


def test_losing_the_scheduler_keeps_what_was_done(cervix, photos, written, processes, cluster, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "4s")
    names = photos(100)
    worker = processes.start("-c", WORKER, cluster.scheduler_address, stderr=subprocess.DEVNULL)
    run = processes.report("in", "--out", "out", "--scheduler", cluster.scheduler_address)
    processes.wait_until(lambda: processes.screened_by(worker) > 20 or run.poll() is not None)
    cluster.close()
    assert "Lost the scheduler" in run.communicate(timeout=120)[1].splitlines()[-1]
    assert cervix("in", "--out", "out")[0] == 0
    assert [report["file"] for report in written()] == names


def test_a_cluster_without_workers_says_so(cervix, photos, cluster, monkeypatch):
    monkeypatch.setattr("cervix_models.batch.cluster.WAIT_FOR_WORKERS", 0.2)
    status, _, err = cervix(*photos(1), "--scheduler", cluster.scheduler_address)
    assert status == 2
    assert "dask worker" in err


def test_a_scheduler_that_does_not_answer_says_so(cervix, photos):
    import dask

    with socket.socket() as unused, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        unused.bind(("127.0.0.1", 0))
        status, _, err = cervix(*photos(1), "--scheduler", f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    assert status == 2
    assert "Cannot reach" in err


@pytest.fixture
def pretended(monkeypatch):
    """Stands in for Dask's client, so that no address here is ever contacted."""
    client = MagicMock()
    client.return_value.__enter__.return_value = client.return_value
    monkeypatch.setattr("cervix_models.batch.cluster.Client", client)
    monkeypatch.setattr("cervix_models.batch.cluster.Security", MagicMock())
    return client


@pytest.mark.parametrize(
    ("arguments", "connects"),
    [
        (["tcp://192.0.2.1:8786"], False),
        (["gpu.example:8786"], False),
        (["ws://127.0.0.1.example:8786"], False),
        (["tcp://0.0.0.0:8786"], False),
        (["tls://gpu.example:8786"], True),
        (["localhost:8786"], True),
        (["tcp://[::1]:8786"], True),
        (["tcp://192.0.2.1:8786", "--allow-unencrypted"], True),
    ],
)
def test_tls_is_required_beyond_loopback(cervix, photos, pretended, arguments, connects):
    pretended.side_effect = OSError
    status, _, err = cervix(*photos(1), "--scheduler", *arguments)
    assert (status, pretended.called, "unencrypted" in err) == (2, connects, not connects)


@pytest.mark.parametrize(("scheduler", "worker"), [("192.0.2.1", "127.0.0.1"), ("127.0.0.1", "192.0.2.1")])
def test_a_local_address_does_not_excuse_a_cluster_on_the_network(cervix, photos, pretended, scheduler, worker):
    client = pretended.return_value
    client.__exit__.return_value = False
    client.scheduler_info.return_value = {"address": f"tcp://{scheduler}:8786"}
    client.nthreads.return_value = {f"tcp://{worker}:1": 1}
    assert "unencrypted to tcp://192.0.2.1" in cervix(*photos(1), "--scheduler", "tcp://127.0.0.1:8786")[2]
    assert not client.submit.called


def test_tls_without_certificates_says_so(cervix, photos):
    assert "no certificates" in cervix(*photos(1), "--scheduler", "tls://127.0.0.1:0")[2]
