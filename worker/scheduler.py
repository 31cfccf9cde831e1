"""The process that drives Ray for a pool. It ends, with all that it started, when the pool's pipe closes."""

import os
import queue
import shutil
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from solvers.errors import InputError
from worker.environment import end_session, given_home
from worker.loading import uncollected
from worker.messages import Handshake, SchedulerMessage

_LEAVE_SECONDS = 3


def main(pipe: Connection) -> None:
    handshake: Handshake = pipe.recv()
    inbox: queue.Queue[Any] = queue.Queue()
    closed, left = threading.Event(), threading.Event()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                inbox.put(pipe.recv())
        closed.set()
        if handshake.placement.address is not None:
            left.wait(_LEAVE_SECONDS)
        shutil.rmtree(given_home(), ignore_errors=True)
        _vanish()

    threading.Thread(target=listen, daemon=True).start()
    with uncollected():
        import ray

        from worker.cards import live_nodes
        from worker.connection import connect, this_machine

    try:
        with uncollected():
            needs = connect(handshake, lambda note: pipe.send(SchedulerMessage("note", note)))
            from worker.tune_runner import run_jobs  # while Ray starts its workers
        context, this_machine_only = inbox.get()
        pinned = this_machine() if this_machine_only and handshake.own_ip is not None else {}
        pipe.send(SchedulerMessage("ready", needs.description(live_nodes())))
        run_jobs(context, inbox, pipe.send, closed, needs, pinned, handshake.grace)
    except InputError as error:
        pipe.send(SchedulerMessage("refused", error))
    except Exception:
        if not closed.is_set():
            traceback.print_exc()
            _vanish()
    ray.shutdown()
    left.set()
    threading.Event().wait()


def _vanish() -> NoReturn:
    sys.stderr.flush()
    end_session(os.getpid())
    os._exit(0)


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])))
