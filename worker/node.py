"""One node of a cluster, with the same care as the private Ray: a token always, and no contact with the outside."""

import logging
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from solvers.errors import InputError
from study.errors import ServiceError
from worker import environment

_LEAVE_SECONDS = 5  # Docker kills a container after ten
_log = logging.getLogger("pinnsmith")


class NodeLost(ServiceError):
    """A node that had started has ended by itself."""


def run_head(host: str, port: int, cpus: int) -> None:
    """Returns only by an exception, as does `join`."""
    try:
        ip = socket.gethostbyname(host)
        socket.create_server((ip, port)).close()
    except (OSError, OverflowError, UnicodeError) as error:
        hint = "Give an address of this machine that the other nodes can reach, and a free port."
        raise InputError(f"cannot listen here: {error}", f"{host}:{port}", hint=hint) from None
    if ip == "0.0.0.0":
        raise InputError("the head needs one address", key="--host", hint="Give the one that the other nodes reach.")
    options = ["--head", f"--port={port}", f"--num-cpus={cpus}", "--include-dashboard=false"]
    _run_node(ip, options if cpus else [*options, "--num-gpus=0"], f"The head is ready at {host}:{port}.")


def join(head: str, cpus: int | None, gpus: int | None, wait: bool) -> None:
    counts = [f"--num-{name}={count}" for name, count in (("cpus", cpus), ("gpus", gpus)) if count is not None]
    environment.cluster_token()  # a missing one is told before any waiting
    while True:
        address, ip = environment.await_head(head) if wait else environment.reach(head)
        try:
            _run_node(ip, [f"--address={address}", *counts], f"Joined the cluster at {head}.")
        except NodeLost as loss:
            if not wait:
                raise
            _log.warning("%s Joining again.", loss)


def _run_node(ip: str, options: list[str], greeting: str) -> None:
    """Ray runs in a child, so that its advice stays out of our log and all that it starts can be ended."""
    token, home = environment.cluster_token(), environment.private_home()
    log = home / "node.log"
    with open(log, "wb") as output:
        ray = subprocess.Popen(
            environment.node_command(environment.python_in(home), ip, *options),
            stdin=subprocess.PIPE,  # it ends when this closes, even if we are killed
            stdout=output,
            stderr=output,
            cwd=home,
            env=environment.ray_environment(home, token, environment.is_loopback(ip)) | {"PYTHONUNBUFFERED": "1"},
            start_new_session=True,
        )
    try:
        while b"Ray runtime started" not in log.read_bytes():
            if ray.poll() is not None:
                raise ServiceError(f"Ray did not start: {_cause(log)}")
            time.sleep(0.2)
        _log.info(greeting)
        ray.wait()
        raise NodeLost("Ray ended on this machine: it lost its head, was killed or ran out of memory.")
    finally:
        ray.terminate()
        with suppress(subprocess.TimeoutExpired):
            ray.wait(_LEAVE_SECONDS)
        environment.end_session(ray.pid)
        ray.communicate()
        shutil.rmtree(home, ignore_errors=True)


def _cause(log: Path) -> str:
    text = log.read_text(errors="replace").strip()
    if "AuthenticationError" in text:
        return "the head refused this machine's token. Set RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH to the head's."
    lines = text.splitlines() or ["it was killed"]
    return next((line for line in reversed(lines) if "Error" in line), lines[-1])[:500]


def write_secrets(folder: Path) -> None:
    """Ray's token, a database password, and that password as libpq reads it. Those that exist are kept."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _write_once(folder / "token", secrets.token_hex(32))
        _write_once(folder / "password", secrets.token_hex(32))
        _write_once(folder / "pgpass", f"*:*:*:pinnsmith:{(folder / 'password').read_text().strip()}")
    except OSError as error:
        raise InputError(str(error.strerror), folder) from None


def _write_once(path: Path, text: str) -> None:
    if not path.exists():
        draft = path.with_suffix(".new")
        draft.touch(mode=0o600)
        draft.write_text(text)
        draft.replace(path)
