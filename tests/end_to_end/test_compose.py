"""The container files, as far as they can be checked without a Docker engine."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import urllib.request
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import yaml

from pinnsmith.terminal import advice
from solvers.errors import InputError
from study.errors import ServiceError
from study.store.storage import find_study, open_storage
from tests.support.harness import PINNSMITH, ROOT, assert_whole, setbacks, until
from tests.support.postgres import Postgres, binaries, free_port
from tests.support.service_problems import DECAY

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def test_the_dockerfile_is_clean_and_copies_only_what_exists_and_is_let_in():
    subprocess.run([Path(sys.executable).with_name("hadolint"), ROOT / "Dockerfile"], check=True)
    let_in = {line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line.startswith("!")}
    copied = {source for line in re.findall(r"^COPY (?!--from)(.*)", DOCKERFILE, re.M) for source in line.split()[:-1]}
    assert copied == let_in and all((ROOT / source).exists() for source in copied)
    assert {init.parent.name for init in ROOT.glob("*/__init__.py")} - {"tests", "benchmarks"} <= copied
    assert re.search(r"^USER [1-9]", DOCKERFILE, re.M)


def test_the_services_fit_together():
    assert {service["build"]["context"] for name, service in SERVICES.items() if name != "postgres"} == {"."}
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["dashboard"]
    assert all(port.startswith("127.0.0.1:") for port in SERVICES["dashboard"]["ports"])
    assert "container_name" not in SERVICES["worker"]
    for service in SERVICES.values():
        for name, need in service.get("depends_on", {}).items():
            assert need["condition"] != "service_healthy" or "healthcheck" in SERVICES[name]
            assert need["condition"] != "service_completed_successfully" or "restart" not in SERVICES[name]
    worker = yaml.safe_load((ROOT / "docker-compose.gpu.yml").read_text())["services"]["worker"]
    (device,) = worker["deploy"]["resources"]["reservations"]["devices"]
    assert worker["build"]["args"] == {"TORCH_INDEX": ""} and re.search(r"^ARG TORCH_INDEX=.*/cpu$", DOCKERFILE, re.M)
    assert device["capabilities"] == ["gpu"]


@pytest.mark.parametrize("files", [["docker-compose.yml"], ["docker-compose.yml", "docker-compose.gpu.yml"]])
def test_compose_accepts_the_files(files):
    compose = shutil.which("docker-compose") or pytest.skip("docker-compose is not installed")
    subprocess.run([compose, *(f"--file={ROOT / name}" for name in files), "config", "-q"], check=True)


class Composition:
    """Runs the compose file's own commands, with this machine's paths and ports in place of the containers'."""

    def __init__(self, bench, variables):
        self.bench, self.variables, self.running = bench, variables, {}
        self.secrets = bench.folder / "secrets"
        self.ports = {port: str(free_port()) for port in ("6379", "8080")}

    def local(self, text):
        text = re.sub(r"\$\{(\w+):-(.*?)\}", lambda match: self.variables.get(match[1], match[2]), str(text))
        text = re.sub(r"\b(6379|8080|5432)\b", lambda match: self.ports.get(match[1], match[1]), text)
        text = re.sub(r"^/secrets", str(self.secrets), text)
        return re.sub(r"(?<=[@=/])(head|postgres)(?=[:/])|^(head(?=:)|0\.0\.0\.0)", "127.0.0.1", text)

    def words(self, words):
        words = shlex.split(self.local(words)) if isinstance(words, str) else words
        hosts = [before in ("--host", "-h") for before in ["", *words]]
        return ["127.0.0.1" if host else self.local(word) for word, host in zip(words, hosts, strict=False)]

    def environment(self, name):
        return {key: self.local(value) for key, value in SERVICES[name]["environment"].items()}

    def start(self, name):
        return self.bench.start(PINNSMITH, *self.words(SERVICES[name]["command"]), env=self.environment(name))

    def up(self, request):
        for name in TopologicalSorter(
            {name: each.get("depends_on", {}) for name, each in SERVICES.items()}
        ).static_order():
            for other, need in SERVICES[name].get("depends_on", {}).items():
                if need["condition"] == "service_completed_successfully":
                    self.running[other].wait()
                elif need["condition"] == "service_healthy":
                    check = self.words(SERVICES[other]["healthcheck"]["test"][1:])
                    until(lambda check=check: subprocess.run(check, capture_output=True).returncode == 0)
            if name == "postgres":
                settings = self.environment(name)
                password = Path(settings["POSTGRES_PASSWORD_FILE"]).read_text()
                self.postgres = Postgres(user=settings["POSTGRES_USER"], password=password)
                request.addfinalizer(self.postgres.__exit__)
                self.url = self.postgres.new_database(settings["POSTGRES_DB"])
                self.ports["5432"] = str(self.postgres.port)
            else:
                self.running[name] = self.start(name)


def test_the_compose_files_commands_run_a_search_and_survive_the_loss_of_a_node(bench, request):
    if binaries() is None:
        pytest.skip("PostgreSQL's server is not installed")
    (bench.folder / "decay.toml").write_text(DECAY)
    composition = Composition(
        bench, {"PINNSMITH_PROBLEM": "decay.toml", "PINNSMITH_TRIALS": "2", "PINNSMITH_BUDGET": "0.2"}
    )
    composition.up(request)
    told = composition.running["search"].wait()
    assert_whole(composition.url, 2)
    assert "The winning model: docker compose exec" in composition.running["search"].out.read_text()
    assert composition.postgres.password not in told + str(find_study(open_storage(composition.url)).user_attrs)
    composition.running["dashboard"].says("http://")
    with urllib.request.urlopen(f"http://127.0.0.1:{composition.ports['8080']}/api/studies") as answer:
        assert [study["study_name"] for study in json.load(answer)["study_summaries"]] == ["decay"]

    secrets = {path.name: path.read_text() for path in composition.secrets.iterdir()}
    composition.start("secrets").wait()
    assert secrets == {path.name: path.read_text() for path in composition.secrets.iterdir()}
    assert all(path.stat().st_mode & 0o077 == 0 for path in composition.secrets.iterdir())

    url, head = composition.postgres.new_database(), f"--ray=127.0.0.1:{composition.ports['6379']}"
    for token, told in (("wrong", "refused this client's token"), ("", "token is missing")):
        stranger = {"RAY_AUTH_TOKEN": token, "HOME": str(bench.folder)}
        assert told in bench.start(PINNSMITH, "search", "decay.toml", head, f"--storage={url}", env=stranger).wait(2)

    bench.gate.touch()
    search = bench.sleeping(url, "--trials=6", "--grace=5", head, env=composition.environment("search"))
    search.await_(bench.began)
    late = composition.start("worker")
    search.await_(lambda: len(bench.began()) == 2)
    assert bench.began()[1] in [process.pid for process in late.family()]
    composition.running["worker"].kill()
    search.says("Trial 0 was lost")
    bench.gate.unlink()
    search.wait()
    assert len(setbacks(assert_whole(url, 6))) == 1

    for node, said in (late, "Joined the cluster"), (composition.running["head"], "The head is ready"):
        node.popen.terminate()
        assert re.fullmatch(f"{said}.*\nStopped.\n", node.wait())


def test_under_compose_messages_name_its_variables_and_a_stop_is_no_failure(monkeypatch):
    def raised(error, kind):
        with pytest.raises(kind) as caught, advice.for_compose(None):
            raise error
        return str(caught.value)

    assert raised(ServiceError("Raise --trials"), ServiceError) == "Raise --trials"
    monkeypatch.setenv("PINNSMITH_COMPOSE_DASHBOARD", "http://127.0.0.1:8080/")
    monkeypatch.setenv("PINNSMITH_FOLDER", "problems")
    assert raised(ServiceError("Raise --trials"), ServiceError) == "Raise PINNSMITH_TRIALS"
    assert "PINNSMITH_FOLDER, which is 'problems'" in raised(InputError("no such file", "plate.toml"), InputError)
    assert raised(KeyboardInterrupt(), SystemExit) == "143"
