"""Real processes for the tests and benchmarks of the service."""

import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from optuna.trial import TrialState
from sqlalchemy import func, select

from study.store import artifacts, records
from study.store.storage import find_study, open_storage

ROOT = Path(__file__).parents[2]
PATIENCE = float(os.environ.get("PINNSMITH_TEST_PATIENCE", 240))
PINNSMITH = str(Path(sys.executable).with_name("pinnsmith"))


def until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return found


class Process:
    """A command, and all that descends from it: they are known by a mark in their environment."""

    def __init__(self, command, folder, env=(), cwd=None):
        self.mark = secrets.token_hex(8)
        self.out, self.err = folder / f"{self.mark}.out", folder / f"{self.mark}.err"
        tripwire = {
            "PYTHONPATH": os.pathsep.join([str(Path(__file__).with_name("tripwire")), str(ROOT)]),
            "TRIPWIRE_LOG": str(folder / "outside.log"),
        }
        # SPT_NOENV keeps the environment readable when Ray retitles its processes.
        variables = os.environ | tripwire | {"MARK": self.mark, "SPT_NOENV": "1"} | dict(env)
        with open(self.out, "w") as out, open(self.err, "w") as err:
            self.popen = subprocess.Popen(
                list(map(str, command)),
                stdout=out,
                stderr=err,
                env=variables,
                cwd=cwd or folder,
                start_new_session=True,
            )

    def family(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("MARK") == self.mark:
                    found.append(process)
        return found

    def named(self, name):
        return [process for process in self.family() if process.name() == name]

    def wait(self, status=0, seconds=PATIENCE):
        """Its standard error, once it has ended as expected and left nothing behind."""
        assert self.popen.wait(seconds) == status, self.err.read_text()
        until(lambda: not self.family(), 30)
        assert "Traceback" not in self.err.read_text()
        return self.err.read_text()

    def await_(self, condition):
        def met():
            assert self.popen.poll() is None, self.err.read_text()
            return condition()

        return until(met)

    def says(self, text):
        return self.await_(lambda: text in self.err.read_text() + self.out.read_text())

    def kill(self):
        homes = set()
        while family := self.family():
            for process in family:
                with suppress(psutil.Error):
                    homes.add(process.environ().get("PINNSMITH_RAY_HOME"))
                    process.kill()
        self.popen.wait()
        for home in filter(None, homes):
            shutil.rmtree(home, ignore_errors=True)


class Bench:
    """Starts processes in one folder, and ends them."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.gate, self.fault = folder / "gate", folder / "fault"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self.processes):
            process.kill()
        outside = self.folder / "outside.log"
        assert not outside.exists(), outside.read_text()

    def start(self, *command, **options):
        self.processes.append(Process(command, self.folder, **options))
        return self.processes[-1]

    def sleeping(self, url, *arguments, prefix=(), python=sys.executable, **options):
        return self.start(*prefix, python, "-m", "tests.support.sleeping", url, self.folder, *arguments, **options)

    def began(self):
        """The process id of every training so far, oldest first."""
        markers = sorted(self.folder.glob("*.began"), key=lambda marker: marker.stat().st_mtime_ns)
        return [int(marker.name.partition("-")[0]) for marker in markers]


def stored_trials(url):
    storage = open_storage(url)
    try:
        return find_study(storage).trials
    finally:
        storage.engine.dispose()


def assert_whole(url, count, failed=0):
    """Exactly these trials, all different and all finished, each with its result and its files once."""
    storage = open_storage(url)
    study = find_study(storage)
    trials = study.trials
    assert [trial.number for trial in trials] == list(range(count))
    sound = [trial for trial in trials if trial.state in (TrialState.COMPLETE, TrialState.PRUNED)]
    assert (len(sound), sum(trial.state == TrialState.FAIL for trial in trials)) == (count - failed, failed)
    assert len({str(trial.params) for trial in sound}) == len(sound)
    assert all(trial.user_attrs[records.ERROR] > 0 and len(trial.system_attrs) >= 3 for trial in sound)
    with storage.engine.connect() as connection:
        assert connection.scalar(select(func.count()).select_from(artifacts.TABLE)) == 3 * len(sound)
    assert records.standings(study)
    storage.engine.dispose()
    return trials


def setbacks(trials):
    return [cause for trial in trials for cause in trial.user_attrs.get(records.SETBACKS, [])]
