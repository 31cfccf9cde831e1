"""Fails when a release of Ray changes what worker/ray_private.py relies on. Nothing here starts Ray."""

import inspect
import re

import pytest
import ray
from ray._private import ray_constants, services
from ray._private.node import Node
from ray.scripts import scripts

from tests.support.harness import ROOT
from worker import ray_private


def test_a_head_starts_only_the_processes_that_we_know():
    """A new one might report usage, as the API server does."""
    source = inspect.getsource(Node.start_head_processes) + inspect.getsource(Node.start_ray_processes)
    kept = {"start_gcs_server", "start_raylet", "start_ray_client_server"}
    assert set(re.findall(r"self\.(start_\w+)\(", source)) == kept | set(ray_private.UNWANTED_ALONE)


def test_ray_start_still_reads_what_we_replace_and_says_when_it_is_ready():
    source = inspect.getsource(scripts)
    for text in "ray_constants.ENABLE_RAY_CLUSTER", "services.get_node_ip_address(", '"Ray runtime started."':
        assert text in source
    assert list(inspect.signature(services.get_node_ip_address).parameters) == ["address"]
    assert '"RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S"' in inspect.getsource(ray_constants)


def test_init_still_takes_its_hidden_options():
    source = inspect.getsource(ray.init)
    assert all(re.search(rf'kwargs\.pop\(\s*"{name}"', source) for name in ("_temp_dir", "_node_ip_address"))


def test_a_renamed_method_stops_the_start(monkeypatch, tmp_path):
    monkeypatch.delattr(Node, "start_api_server")
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("Ray was started"))
    with pytest.raises(AttributeError, match="start_api_server"):
        ray_private.start_alone(tmp_path)


def test_the_machine_is_measured():
    assert ray_private.cores() >= 1 and ray_private.memory() > 2**28


def test_no_other_file_reaches_into_ray():
    private = re.compile(r"\bray\.(_|scripts)|from ray[\w.]* import _|\b_temp_dir=|\b_node_ip_address=")
    files = [path for package in ("pinnsmith", "worker") for path in (ROOT / package).rglob("*.py")]
    assert [path.name for path in files if private.search(path.read_text())] == ["ray_private.py"]
