"""Runs jobs on Ray without loading it.

Ray lives in a process of its own, the scheduler. So the caller's environment, signals, directory and output stay
as they are, a notebook may hold a Ray of its own, and whatever Ray started can be ended at once.
"""

import logging
import os
import pickle
import secrets
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing import Pipe
from typing import Any, Self

from solvers.errors import InputError
from study.errors import ServiceError
from worker import environment
from worker.messages import Handshake, Outcome, Placement, SchedulerMessage

Job = Callable[[Any, str, str], Any]
"""Takes the pool's context, the job's key and a device."""
RESTARTS = 3
TRAINING = "solvers.training.train"
"""The module to preload for jobs that train."""
_log = logging.getLogger("pinnsmith")


class Pool:
    """Ray begins to start at once, while the caller prepares. A lost job comes back as such; it is not rerun."""

    def __init__(self, placement: Placement, grace: float, preload: tuple[str, ...] = ()) -> None:
        environment.check_system()
        self._head, own_ip = placement.address, None
        if placement.address is not None:
            address, own_ip = environment.reach(placement.address)
            placement = replace(placement, address=address)
        self.pending: set[str] = set()
        self._handshake = Handshake(placement, own_ip, grace, preload)
        self._context: tuple[bytes, bool] | None = None
        self._name = secrets.token_hex(4)
        self._submitted = self._restarts = 0
        self._launch()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self, context: object, this_machine_only: bool = False) -> None:
        """Wait until there are workers. Each gets one copy of the context, which it keeps from job to job."""
        self._context = pickle.dumps(context), this_machine_only
        self._await_ready()

    def submit(self, job: Job) -> str:
        key = f"{self._name}-{self._submitted}"
        self._submitted += 1
        self.pending.add(key)
        with suppress(OSError):  # a dead scheduler is noticed in `outcomes`
            self._pipe.send((key, pickle.dumps(job)))
        return key

    def owns(self, key: str) -> bool:
        return key.startswith(f"{self._name}-")

    def outcomes(self, timeout: float) -> list[Outcome]:
        """Those of the jobs that have ended, after waiting up to `timeout` for the first."""
        ended: list[Outcome] = []
        try:
            while self._pipe.poll(0 if ended else timeout):
                message = self._pipe.recv()
                if isinstance(message, SchedulerMessage):
                    _log.warning(message.content)
                    continue
                ended.append(message)
                self.pending.discard(message.key)
                if message.failure is None:
                    self._restarts = 0
        except (EOFError, OSError):
            ended += [Outcome(key, failure="Ray stopped", blameless=True) for key in self.pending]
            self._restart(self._last_words())
        return ended

    def close(self) -> None:
        if self._process.returncode is not None:
            return
        self._pipe.close()
        if self._handshake.placement.address is not None and self._context:
            # Let it take leave, so that the cluster frees the workers at once.
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(4)
        environment.end_session(self._process.pid)
        self._process.wait()
        shutil.rmtree(self._home, ignore_errors=True)

    def _launch(self) -> None:
        own_ip = self._handshake.own_ip
        token: str | None = secrets.token_hex(32)
        if own_ip is not None:
            token = None if os.environ.get("RAY_AUTH_MODE") == "disabled" else environment.cluster_token()
        try:
            self._home = environment.private_home()
        except OSError as error:
            raise ServiceError(f"Ray needs a temporary directory: {error}") from None
        self._pipe, far_end = Pipe()
        with far_end, open(self._home / "scheduler.log", "wb") as log:
            self._process = subprocess.Popen(
                [environment.python_in(self._home), "-P", "-m", "worker.scheduler", str(far_end.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._home,
                env=environment.ray_environment(self._home, token, own_ip is None or environment.is_loopback(own_ip)),
                pass_fds=[far_end.fileno()],
                start_new_session=True,
            )
        self._pipe.send(self._handshake)

    def _await_ready(self) -> None:
        try:
            self._pipe.send(self._context)
            message: SchedulerMessage
            while (message := self._pipe.recv()).kind != "ready":
                if message.kind == "refused":
                    raise message.content
                _log.warning(message.content)
            _log.info(message.content)
        except (EOFError, OSError):
            raise ServiceError(f"Ray did not start: {self._last_words()}") from None

    def _restart(self, cause: str) -> None:
        self.close()
        self._restarts += 1
        if self._restarts > RESTARTS:
            raise ServiceError(f"Ray stopped {self._restarts} times in a row: {cause}")
        _log.warning("Ray stopped. Starting it again." if self._head is None else "The cluster was lost.")
        self.pending.clear()
        if self._head is not None:
            address, own_ip = environment.await_head(self._head)
            placement = replace(self._handshake.placement, address=address)
            self._handshake = replace(self._handshake, placement=placement, own_ip=own_ip)
        self._launch()
        try:
            self._await_ready()
        except (InputError, ServiceError) as error:
            if self._head is None:
                raise
            self._restart(str(error))  # a head that is still going down, or not yet up, takes connections too

    def _last_words(self) -> str:
        lines = (self._home / "scheduler.log").read_text(errors="replace").strip().splitlines()
        causes = [line for line in lines if "Error" in line or "Check failed" in line]
        return causes[-1][:500] if causes else "it was killed, or its disk is full"
