"""A cluster whose machines are network namespaces with a /tmp each: database, head, two workers and a client.

A node joins late, one is cut off, the database is down for a minute, and a client without the token is refused.
Needs root and iproute2. The namespaces are joined only to each other.

python -m benchmarks.namespaces [--outage 60]
"""

import argparse
import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.support.harness import PINNSMITH, Bench, assert_whole, setbacks
from tests.support.postgres import Postgres

MACHINES = ("database", "head", "first", "second", "client")
ADDRESS = {name: f"10.99.0.{number}" for number, name in enumerate(MACHINES, 1)}
HEAD = f"{ADDRESS['head']}:6379"
TRIALS = 20


def namespace(name: str) -> str:
    return f"pinnsmith-{os.getpid()}-{name}"


def ip(name: str, command: str) -> None:
    subprocess.run(["ip", "-n", namespace(name), *command.split()], check=True)


def on(name: str) -> list[str]:
    """Its own network, /tmp and /dev/shm. `ip netns exec` makes the mounts private."""
    mounts = 'mount -t tmpfs tmpfs /tmp && mount -t tmpfs tmpfs /dev/shm && exec "$@"'
    return ["ip", "netns", "exec", namespace(name), "sh", "-c", mounts, "--"]


def build_network(undo: ExitStack) -> None:
    """This process's own namespace, which is private, holds the switch."""
    subprocess.run("ip link set lo up && ip link add switch up type bridge", shell=True, check=True)
    subprocess.run(["ip", "address", "add", "10.99.0.254/24", "dev", "switch"], check=True)
    for name in MACHINES:
        subprocess.run(["ip", "netns", "add", namespace(name)], check=True)
        undo.callback(subprocess.run, ["ip", "netns", "delete", namespace(name)])
        cable = f"ip link add {name} up master switch type veth peer name eth0 netns {namespace(name)}"
        subprocess.run(cable.split(), check=True)
        for command in (f"address add {ADDRESS[name]}/24 dev eth0", "link set eth0 up", "link set lo up"):
            ip(name, command)


def exercise(bench: Bench, postgres: Postgres, outage: float) -> None:
    url, here = postgres.new_database(), {"TRIPWIRE_ALLOWS": "10.99.0."}
    trusted = here | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}

    def node(name: str, *arguments: str) -> None:
        bench.start(*on(name), PINNSMITH, "cluster", *arguments, env=trusted).says(
            "The head is ready" if "head" in arguments else "Joined the cluster"
        )

    node("head", "head", "--host", ADDRESS["head"])
    node("first", "join", HEAD, "--cpus=1")
    for token in ("", "wrong"):
        stranger = bench.sleeping(url, f"--ray={HEAD}", prefix=on("client"), env=here | {"RAY_AUTH_TOKEN": token})
        assert "token" in stranger.wait(status=2)
    print("a client with no token, and one with a wrong token, were refused", flush=True)
    assert "SQLite" in bench.sleeping("x.db", f"--ray={HEAD}", prefix=on("client"), env=trusted).wait(status=2)

    bench.gate.touch()
    search = bench.sleeping(url, f"--ray={HEAD}", f"--trials={TRIALS}", "--seconds=1", prefix=on("client"), env=trusted)
    search.await_(bench.began)
    node("second", "join", HEAD, "--cpus=1")
    search.await_(lambda: len(bench.began()) == 2)
    print("the late node took a trial", flush=True)

    ip("first", "link set eth0 down")
    cut = time.monotonic()
    search.says("Trial 0 was lost")
    print(f"the trial of the node that was cut off was taken back after {time.monotonic() - cut:.0f} s", flush=True)
    bench.gate.unlink()
    search.await_(lambda: len(bench.began()) >= 6)
    ip("first", "link set eth0 up")

    postgres.stop()
    time.sleep(outage)
    postgres.start()
    search.wait()
    lost = setbacks(assert_whole(url, TRIALS))
    print(f"after an outage of {outage:g} s the study holds its {TRIALS} trials; attempts lost: {lost}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outage", type=float, default=60)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        os.execvp("unshare", ["unshare", "--net", sys.executable, *sys.orig_argv[1:], "--inside"])
    with ExitStack() as undo:
        build_network(undo)
        # The gate and the logs, which belong to the measurement, lie outside /tmp.
        folder = Path(undo.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        inside = ["ip", "netns", "exec", namespace("database")]
        postgres = undo.enter_context(Postgres(ADDRESS["database"], prefix=inside, durable=True))
        exercise(undo.enter_context(Bench(folder)), postgres, options.outage)


if __name__ == "__main__":
    main()
