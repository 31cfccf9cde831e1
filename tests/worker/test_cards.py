"""How jobs are spread over cores and cards. No card is needed: Ray is told of some that are not there."""

import secrets
import sys

import pytest
import torch

from solvers.compute.card import card_obstacle
from solvers.recipe import Recipe
from study.devices import SHARE_VARIABLE, DeviceRace
from tests.support.harness import PINNSMITH
from tests.support.postgres import free_port
from worker.cards import WorkerResources, gpu_share
from worker.messages import Placement

JOBS = """
import sys
from solvers.errors import InputError
from worker.messages import Placement
from worker.pool import Pool
from worker.retries import run_batch
from tests.support.sleeping import tell_device

try:
    with Pool(Placement(sys.argv[1], device="cuda"), 60) as pool:
        pool.start(None)
except InputError as error:
    print(error)
with Pool(Placement(sys.argv[1], gpu_share=1, mixed=True, own_code=True), 60) as pool:
    pool.start(sys.argv[2])
    print(sorted({outcome.value for _, outcome in run_batch(pool, [tell_device] * 6)}))
"""


@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a GPU that torch cannot use")
def test_a_card_that_torch_cannot_use_is_refused_and_cores_work_beside_a_full_card(bench):
    port, token = free_port(), {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
    bench.start(PINNSMITH, "cluster", "head", "--host=127.0.0.1", f"--port={port}", env=token).says("head is ready")
    bench.start(PINNSMITH, "cluster", "join", f"127.0.0.1:{port}", "--cpus=2", "--gpus=1", env=token).says("Joined")
    run = bench.start(sys.executable, "-c", JOBS, f"127.0.0.1:{port}", bench.folder, env=token)
    run.wait()
    refusal, devices = run.out.read_text().splitlines()
    assert f"cannot be used: {card_obstacle()}" in refusal
    assert devices == str([("auto", "0", "1"), ("cpu", "", "")])


def test_a_card_without_a_kernel_is_known_by_trying_one(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with more flags.")

    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert card_obstacle.__wrapped__() == "CUDA error: no kernel image is available"


@pytest.mark.parametrize(
    ("needs", "seats"),
    [
        (WorkerResources(0, False, None), (26, 0)),
        (WorkerResources(0.25, True, None), (26, 6)),
        (WorkerResources(0.25, False, None), (6, 6)),
        (WorkerResources(0.25, True, 3), (3, 3)),
    ],
)
def test_adding_a_card_takes_no_worker_from_a_search(needs, seats):
    nodes = [{"CPU": 16, "GPU": 1}, {"CPU": 8}, {"CPU": 2, "GPU": 2}]
    assert needs.seats([{"Resources": node} for node in nodes]) == seats


def test_a_trial_goes_to_the_card_only_where_that_is_faster_and_few_are_timed():
    race, timed = DeviceRace(), []

    def chosen(width):
        return race.faster(
            Recipe(model="network", width=width),
            lambda device: timed.append(width) or (1 if device == "cpu" else 20 / width),
        )

    assert [chosen(width) for width in (10, 40, 8, 64, 30, 32)] == ["cpu", "cuda", "cpu", "cuda", "cuda", "cuda"]
    assert set(timed) == {10, 40, 30}


def test_a_worker_keeps_to_its_share_of_the_cards_memory(monkeypatch):
    held = []
    monkeypatch.setenv(SHARE_VARIABLE, "0.25")
    monkeypatch.setattr(torch.cuda, "set_per_process_memory_fraction", held.append)
    assert [DeviceRace().choose(device, None, Recipe(), 1) for device in ("cpu", "cuda")] == ["cpu", "cuda"]
    assert held == [0.25]


@pytest.mark.parametrize(
    ("placement", "gpus", "share"),
    [
        (Placement(), 0, 0),
        (Placement(), 2, 0.25),
        (Placement(device="cpu"), 2, 0),
        (Placement(workers=5), 2, 0.3333),
        (Placement(workers=1), 2, 1),
        (Placement(gpu_share=0.5), 1, 0.5),
    ],
)
def test_cards_are_shared_so_that_all_workers_fit(placement, gpus, share):
    assert gpu_share(placement, gpus) == share
