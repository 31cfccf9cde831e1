"""One node of a cluster, with the same care as the private Ray: a token always, and no contact with the outside."""

import os
import secrets
import socket
from pathlib import Path
from typing import NoReturn

from solvers.errors import InputError
from worker import environment


def run_head(host: str, port: int, cpus: int) -> NoReturn:
    try:
        ip = socket.gethostbyname(host)
        socket.create_server((ip, port)).close()
    except (OSError, OverflowError, UnicodeError) as error:
        hint = "Give an address of this machine that the other nodes can reach, and a free port."
        raise InputError(f"cannot listen here: {error}", f"{host}:{port}", hint=hint) from None
    if ip == "0.0.0.0":
        raise InputError("the head needs one address", key="--host", hint="Give the one that the other nodes reach.")
    gpus = [] if cpus else ["--num-gpus=0"]
    _become_node(ip, "--head", f"--port={port}", f"--num-cpus={cpus}", *gpus, "--include-dashboard=false")


def join(address: str, cpus: int | None, gpus: int | None) -> NoReturn:
    address, ip = environment.reach(address)
    counts = [f"--num-{name}={count}" for name, count in (("cpus", cpus), ("gpus", gpus)) if count is not None]
    _become_node(ip, f"--address={address}", *counts)


def _become_node(ip: str, *options: str) -> NoReturn:
    token = environment.cluster_token()
    home = environment.private_home()
    variables = environment.ray_environment(home, token, environment.is_loopback(ip))
    command = environment.node_command(environment.python_in(home), ip, *options)
    os.chdir(home)
    os.execve(command[0], command, variables)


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
