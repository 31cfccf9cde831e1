"""The files in deploy/, as far as they can be checked without Kubernetes or SLURM."""

import os
import socket
import subprocess
import sys
from contextlib import suppress

import kubernetes_validate
import pytest
import typer
import yaml

from pinnsmith.cli import app
from tests.support.harness import ROOT

CLUSTER, JOB = yaml.safe_load_all((ROOT / "deploy" / "kuberay.yaml").read_text())
HEAD, (WORKERS,) = CLUSTER["spec"]["headGroupSpec"], CLUSTER["spec"]["workerGroupSpecs"]
CONTAINERS = [part["template"]["spec"]["containers"][0] for part in (HEAD, WORKERS, JOB["spec"])]


def assert_accepted(words):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    command.make_context("pinnsmith", list(words))


def test_the_manifest_fits_the_schemas_of_kubernetes_and_kuberay():
    kubernetes_validate.validate(JOB, "1.31", strict=True)
    for group in HEAD, WORKERS:
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}} | group["template"]
        kubernetes_validate.validate(pod, "1.31", strict=True)
    # The required fields in KubeRay's apis/ray/v1/raycluster_types.go, and of the optional ones `replicas`.
    assert set(CLUSTER["spec"]) == {"headGroupSpec", "workerGroupSpecs"} and set(HEAD) == {"rayStartParams", "template"}
    assert set(WORKERS) == {"groupName", "replicas", "minReplicas", "maxReplicas", "rayStartParams", "template"}
    assert WORKERS["minReplicas"] <= WORKERS["replicas"] <= WORKERS["maxReplicas"]


def test_every_pod_has_the_token_where_the_operator_copies_it_and_a_command_that_we_accept():
    assert CLUSTER["metadata"]["annotations"]["ray.io/overwrite-container-cmd"] == "true"
    for container in CONTAINERS:
        variables = {entry["name"]: entry for entry in container["env"]}
        assert variables["RAY_AUTH_TOKEN"]["valueFrom"]["secretKeyRef"] and "envFrom" not in container
        assert_accepted(container["command"][1:])
    head, worker, search = CONTAINERS
    assert {"name": "RAY_AUTH_MODE", "value": "token"} in worker["env"]
    assert all({"readinessProbe", "livenessProbe"} <= set(container) for container in (head, worker))
    assert all(f"{CLUSTER['metadata']['name']}-head-svc:6379" in each["command"] for each in (worker, search))


STAND_IN = f"""#!{sys.executable} -S
import os, socket, sys, time
print(os.path.basename(sys.argv[0]), len(os.environ["RAY_AUTH_TOKEN"]), *sys.argv[1:], sep="|", file=open("calls", "a"))
if "head" in sys.argv:
    server = socket.create_server(("127.0.0.1", int(sys.argv[-1])))
    time.sleep(600)
sys.exit(7 if "search" in sys.argv else 0)
"""


@pytest.fixture
def submit(tmp_path):
    """Runs the SLURM script with stand-ins that record their arguments."""
    for name in "pinnsmith", "srun", "scancel":
        (tmp_path / name).write_text(STAND_IN)
        (tmp_path / name).chmod(0o755)
    for job in range(10_000):  # one whose port is free
        with suppress(OSError), socket.create_server(("127.0.0.1", 20_000 + job)):
            break

    def submit(**variables):
        slurm = {"SLURM_JOB_ID": str(job), "SLURMD_NODENAME": "127.0.0.1", "SLURM_CPUS_PER_TASK": "8"}
        variables |= slurm | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        command = [ROOT / "deploy" / "slurm.sh", "my plate.toml", "--trials=3"]
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)

    return submit


def test_the_slurm_script_starts_a_head_workers_and_the_search_and_ends_with_its_status(submit, tmp_path):
    assert submit(SLURM_JOB_NUM_NODES="1").returncode == 7
    calls = [line.split("|") for line in (tmp_path / "calls").read_text().splitlines()]
    assert sorted(call[0] for call in calls) == ["pinnsmith", "pinnsmith", "scancel", "srun"]
    assert {call[1] for call in calls} == {"64"}
    ours = [call[len(call) - call[::-1].index("pinnsmith") :] for call in calls if "pinnsmith" in call]
    head, join, search = sorted([word for word in words if word != "64"] for words in ours)
    for words in head, join, search:
        assert_accepted(words)
    assert search == ["search", "my plate.toml", "--trials=3", "--ray", join[2]] and join[2].endswith(head[-1])


def test_the_slurm_script_refuses_what_cannot_work_on_several_nodes(submit):
    assert "PINNSMITH_STORAGE" in submit(SLURM_JOB_NUM_NODES="2").stderr
    assert "PINNSMITH_HEAD" in submit(SLURM_JOB_NUM_NODES="2", PINNSMITH_STORAGE="dbname=studies").stderr
