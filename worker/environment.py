"""The surroundings in which Ray runs: a private home, a token, and no contact with anything outside the cluster."""

import importlib.util
import logging
import os
import re
import shlex
import site
import socket
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from solvers.errors import InputError

DEFAULT_PORT = 6379
OBJECT_STORE = 256 * 2**20
_LONGEST_TEMP = 16  # Ray's sockets lie 87 characters below, and a socket's path has 107 at the most
_LIBPQ_FILES = ("PGPASSFILE", "PGSERVICEFILE", "PGSSLROOTCERT", "PGSSLCERT", "PGSSLKEY", "PGSSLCRL", "PGSSLCRLDIR")
_log = logging.getLogger("pinnsmith")


def check_system() -> None:
    if sys.platform == "win32":
        hint = "Use WSL 2 or Docker Compose. `solve` and `report` need neither."
        raise InputError("searches and clusters do not run on Windows itself", hint=hint)
    if importlib.util.find_spec("ray") is None:
        hint = "Ray has no release for Python 3.15 or for Intel Macs. Install pinnsmith on 3.14, or use Docker Compose."
        raise InputError("searches and clusters need Ray, which is not installed", hint=hint)


def private_home() -> Path:
    usable = len(temp := tempfile.gettempdir()) <= _LONGEST_TEMP and shlex.quote(temp) == temp
    home = Path(tempfile.mkdtemp(prefix="pinnsmith-", dir=None if usable else "/tmp"))
    # Without this file, Ray's head asks the cloud providers' metadata addresses where it runs.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    for name in (".cache", ".postgresql", ".pg_service.conf"):
        if os.path.exists(Path.home() / name):
            (home / name).symlink_to(Path.home() / name)
    return home


def python_in(home: Path) -> str:
    """This interpreter, by a path without spaces: Ray hands it to a shell unquoted, and its workers never start."""
    if shlex.quote(sys.executable) == sys.executable or not Path(sys.executable).is_relative_to(sys.prefix):
        return sys.executable
    (home / "env").symlink_to(sys.prefix)
    return str(home / "env" / Path(sys.executable).relative_to(sys.prefix))


def given_home() -> Path:
    """The private home of a process started with `ray_environment`; never the user's own."""
    return Path(os.environ["PINNSMITH_RAY_HOME"])


def ray_folder() -> Path:
    """Ray makes its folder writable for all, so it lies inside the home, which only we can enter."""
    return given_home() / "r"


def ray_environment(home: Path, token: str | None, one_machine: bool) -> dict[str, str]:
    paths = [str(Path(__file__).parents[1]), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    environment = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"} | {
        "HOME": str(home),
        "PINNSMITH_RAY_HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "PGPASSFILE": str(Path.home() / ".pgpass"),
        **{name: os.path.abspath(path) for name in _LIBPQ_FILES if (path := os.getenv(name, "")) not in ("", "system")},
        "PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in paths if path),
        "RAY_TMPDIR": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        # `ray start` posts one report even with statistics off. Nothing can listen on port 0.
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0" if one_machine else "1",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        # Ray would wait for the trials of a node that is told to stop. They run again elsewhere.
        "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",
        "RAY_CHDIR_TO_TRIAL_DIR": "0",
        "PL_DISABLE_FORK": "1",  # Lightning hangs if it forks in a Ray worker
        # Each thread would otherwise keep a heap of its own, and trials run in new threads.
        "MALLOC_ARENA_MAX": "1",
        **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    }
    if token is not None:
        environment |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}
    return environment


def cluster_token() -> str:
    """The token, from where Ray itself would look for it."""
    if token := os.environ.get("RAY_AUTH_TOKEN", "").strip():
        return token
    named = os.environ.get("RAY_AUTH_TOKEN_PATH")
    try:
        token = Path(named or Path.home() / ".ray" / "auth_token").read_text().strip()
    except OSError as error:
        if named:
            raise InputError(str(error.strerror), named, "RAY_AUTH_TOKEN_PATH") from None
    if not token:
        hint = (
            "Set RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH to it. `pinnsmith cluster secrets` makes one for a new cluster."
        )
        raise InputError("the cluster's token is missing", hint=hint)
    return token


def reach(address: str) -> tuple[str, str]:
    """The head's address in full, and the IP address from which this machine reaches it."""
    try:
        return _reach(address)
    except OSError as error:
        hint = "Give the head's HOST:PORT, and check that it runs."
        raise InputError(f"cannot reach Ray: {error}", address, hint=hint) from None


def await_head(address: str) -> tuple[str, str]:
    """As `reach`, but waits for as long as it takes. The name is looked up anew, as a head may return elsewhere."""
    with suppress(OSError):
        return _reach(address)
    _log.warning("The head at %s does not answer. Waiting for it.", address)
    while True:
        time.sleep(1)
        with suppress(OSError):
            return _reach(address)


def _reach(address: str) -> tuple[str, str]:
    parts = re.fullmatch(r"((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)(?::(\d{0,5}))?", address.strip(), re.ASCII)
    if parts is None or int(parts[2] or 0) > 65535:
        # The text is not repeated: it may be the database's URL, given to the wrong option.
        raise InputError("the head's address is not HOST:PORT", hint="An example is 10.0.0.1:6379.")
    head = socket.gethostbyname(parts[1]), int(parts[2] or DEFAULT_PORT)
    with socket.socket() as connection:
        connection.settimeout(5)
        connection.connect(head)
        return f"{head[0]}:{head[1]}", connection.getsockname()[0]


def is_here(ip: str) -> bool:
    return any(entry.address == ip for entries in psutil.net_if_addrs().values() for entry in entries)


def is_loopback(ip: str) -> bool:
    return ip.startswith("127.")


def node_command(python: str, ip: str, *options: str) -> list[str]:
    """Runs one node, given `ray_environment`. It ends its whole session when its standard input closes."""
    return [python, "-P", "-m", "worker.ray_start", ip, *options]


def end_session(leader: int) -> None:
    """Kill every other process in a session that we started, frozen and orphaned ones too."""
    while members := [process for process in psutil.process_iter() if _lives_in(process, leader)]:
        for process in members:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _lives_in(process: psutil.Process, leader: int) -> bool:
    with suppress(psutil.Error, OSError):
        other = process.pid != os.getpid() and os.getsid(process.pid) == leader
        return other and process.status() != psutil.STATUS_ZOMBIE
    return False
