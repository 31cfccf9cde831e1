"""Builds the image and drives the real Compose stack, with the manual's own commands. Takes several minutes."""

import json
import os
import re
import secrets
import shutil
import subprocess
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from tests.support.harness import ROOT, until
from tests.support.postgres import free_port
from tests.support.service_problems import DECAY

MANUAL = (ROOT / "docs" / "cluster.md").read_text()
SMALL = {"FOLDER": "problems", "PROBLEM": "decay.toml", "SPACE": "hybrid", "TRIALS": "2", "BUDGET": "0.2"}
HELD = {"FOLDER": "problems", "PROBLEM": "held.py:objective", "TRIALS": "4", "OPTIONS": "--direction maximize"}
HELD_OBJECTIVE = """
import os, time

def objective(trial):
    x = trial.suggest_float("x", 0, 1)
    open("/tmp/began", "w").close()
    while not os.path.exists("/tmp/go"):
        time.sleep(0.2)
    return x
"""


def documented(part):
    """The manual's block of commands that holds this text."""
    (block,) = (block for block in re.findall(r"```sh\n(.*?)```", MANUAL, re.S) if part in block)
    return block


class Stack:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        for name in ".dockerignore", "Dockerfile", "docker-compose.yml", *(ROOT / ".dockerignore").read_text().split():
            if (source := ROOT / name.removeprefix("!")).exists():
                (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / source.name)
        (folder / "problems").mkdir()
        (folder / "problems" / "decay.toml").write_text(DECAY)
        (folder / "problems" / "held.py").write_text(HELD_OBJECTIVE)
        project = f"COMPOSE_PROJECT_NAME=pinnsmith-test-{secrets.token_hex(4)}"
        (folder / ".env").write_text(f"{project}\nPINNSMITH_PORT={self.port}\nPINNSMITH_ALLOW_HOST=proxy.invalid\n")

    def run(self, commands, fails=False, **variables):
        env = {name: value for name, value in os.environ.items() if not name.startswith(("PINNSMITH", "COMPOSE"))}
        env |= {f"PINNSMITH_{name}": value for name, value in variables.items()}
        ran = subprocess.run(["bash", "-ec", commands], cwd=self.folder, env=env, capture_output=True, text=True)
        assert bool(ran.returncode) == fails, ran.stdout + ran.stderr
        return ran.stderr if fails else ran.stdout

    def containers(self, service=""):
        return json.loads(self.run(f"docker inspect $(docker compose ps --all --quiet {service})"))

    def log(self, service):
        return self.run(f"docker compose logs --no-log-prefix {service} 2>&1")

    def searched(self, status=0):
        until(lambda: self.containers("search")[0]["State"]["Status"] == "exited", 900)
        assert self.containers("search")[0]["State"]["ExitCode"] == status, self.log("")
        return self.log("search")

    def studies(self):
        listed = json.loads(self.run("docker compose exec -T dashboard pinnsmith studies --json"))
        return {study["name"]: study["complete"] + study["pruned"] for study in listed}

    def status_for(self, host):
        try:
            return urlopen(Request(f"http://127.0.0.1:{self.port}/dashboard", headers={"Host": host})).status
        except HTTPError as refusal:
            return refusal.status


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """With one finished study."""
    if subprocess.run("docker compose version && docker info", shell=True, capture_output=True).returncode:
        pytest.skip("no Docker engine")
    stack = Stack(tmp_path_factory.mktemp("stack"))
    try:
        stack.run("docker compose up --detach", **SMALL)
        stack.first_log = stack.searched()
        yield stack
    finally:
        stack.run("docker compose down --volumes --rmi local")


def test_a_first_search_ends_with_short_logs_and_commands_that_work(stack):
    assert stack.studies() == {"decay": 2}
    stack.run(re.search(r"The winning model: (docker compose .*)", stack.first_log)[1])
    assert (stack.folder / "best" / "model.safetensors").exists()
    for log in stack.first_log, stack.log("dashboard"):
        assert f"http://127.0.0.1:{stack.port}/" in log and "0.0.0.0" not in log
    assert len(stack.log("head worker").splitlines()) == 3
    assert stack.run("docker compose exec -T postgres cat /secrets/password") not in stack.log("")
    assert [stack.status_for(host) for host in ("localhost", "proxy.invalid", "elsewhere.invalid")] == [200, 200, 403]


def test_the_image_has_the_small_torch_and_passes_kuberays_check_of_the_head(stack):
    assert "nvidia" not in stack.run("docker compose exec -T head pip list")
    check = "/bin/bash -lc -- 'ray health-check --address head:6379'"
    stack.run(f"docker compose exec -T --env RAY_AUTH_MODE=token worker {check}")


def test_other_settings_start_a_new_study_on_the_edited_source_without_new_libraries(stack):
    def layers():
        return json.loads(stack.run(f"docker inspect {stack.containers('search')[0]['Image']}"))[0]["RootFS"]["Layers"]

    before = layers()
    (stack.folder / "worker" / "edited.py").touch()
    stack.run("docker compose up --detach", **SMALL | {"BUDGET": "0.3"})
    assert "--study decay-2" in stack.searched()
    assert stack.studies()["decay-2"] == 2
    stack.run("docker compose exec -T worker python -c 'import worker.edited'")
    changed = [old != new for old, new in zip(before, layers(), strict=True)]
    assert any(changed) and not any(changed[:-3])  # only those from `COPY worker` on


def test_a_wrong_folder_is_named(stack):
    assert "problemz" in stack.run("docker compose up --detach", fails=True, **SMALL | {"FOLDER": "problemz"})
    assert not (stack.folder / "problemz").exists()
    stack.run("docker compose up --detach", **SMALL | {"FOLDER": "worker"})
    assert "PINNSMITH_FOLDER, which is 'worker'" in stack.searched(status=2)


def test_a_search_outlasts_a_stop_new_workers_and_an_absent_head(stack):
    stack.run("docker compose up --detach", **HELD)
    stack.run("docker compose exec -T worker timeout 600 bash -c 'until [ -e /tmp/began ]; do sleep 1; done'")
    stack.run("docker compose stop")
    statuses = {c["Config"]["Labels"]["com.docker.compose.service"]: c["State"]["ExitCode"] for c in stack.containers()}
    assert statuses == dict.fromkeys(statuses, 0) | {"search": 143}

    stack.run("docker compose up --detach", **HELD)
    until(lambda: stack.log("search").count("Ray is ready") == 2)
    began = stack.containers("search")[0]["State"]["StartedAt"]
    stack.run(documented("--no-recreate").replace("worker=8", "worker=3"))
    stack.run("docker compose stop head")
    until(lambda: "does not answer" in stack.log("search") and "does not answer" in stack.log("worker"), 600)
    stack.run("docker compose start head")
    for index in 1, 2, 3:
        stack.run(f"docker compose exec -T --index {index} worker touch /tmp/go")
    stack.searched()
    assert stack.containers("search")[0]["State"]["StartedAt"] == began
    assert [count for name, count in stack.studies().items() if "decay" not in name] == [4]


def test_a_backup_restores_onto_a_used_or_a_new_database_and_a_damaged_one_changes_nothing(stack):
    def studies():
        stack.run("docker compose up --detach dashboard")
        return stack.studies()

    before, dump = studies(), stack.folder / "studies.dump"
    stack.run(documented("pg_dump"))
    whole = dump.read_bytes()
    dump.write_bytes(whole[: len(whole) * 2 // 3])
    stack.run(documented("pg_restore"), fails=True)
    assert studies() == before
    dump.write_bytes(whole)
    for preparation in "true", "docker compose down --volumes":
        stack.run(f"{preparation}\n{documented('pg_restore')}")
        assert studies() == before
    stack.run("docker compose exec -T dashboard pinnsmith best --study decay --out restored")
