"""Faults, with real processes. A gate holds trials halfway, so each fault strikes at a known moment."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from optuna.trial import TrialState

from study.store.storage import open_storage
from tests.support.harness import assert_whole, setbacks, stored_trials, until
from tests.support.postgres import PASSWORD

GRACE = int(os.environ.get("PINNSMITH_TEST_GRACE", 4))


def states(url):
    return [trial.state for trial in stored_trials(url)]


def test_workers_that_die_freeze_or_run_out_of_memory_cost_no_trial(bench, postgres_url):
    bench.gate.touch()
    search = bench.sleeping(postgres_url, "--trials=8", "--workers=2", f"--grace={GRACE}")
    search.await_(lambda: len(bench.began()) == 2)
    listening = [c.laddr.ip for p in search.family() for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
    assert listening and set(listening) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert os.stat(search.named("raylet")[0].environ()["HOME"]).st_mode & 0o077 == 0

    killed, frozen = map(psutil.Process, bench.began())
    killed.kill()
    frozen.suspend()
    search.await_(lambda: len(bench.began()) == 4)
    until(lambda: not frozen.is_running())
    bench.fault.write_text("memory once")
    bench.gate.unlink()

    search.wait()
    causes = " ".join(setbacks(assert_whole(postgres_url, 8)))
    assert all(cause in causes for cause in ("the worker died", "silent", "MemoryError"))


def test_a_search_that_is_stopped_and_then_killed_resumes(bench, sqlite_url):
    command = sqlite_url, "--trials=6", "--workers=1", "--seconds=0.2", f"--grace={GRACE}"
    search = bench.sleeping(*command)
    search.await_(lambda: len(bench.began()) >= 3)
    bench.gate.touch()
    time.sleep(1)
    os.killpg(search.popen.pid, signal.SIGINT)
    assert "run the same command again" in search.wait(status=1)
    before = stored_trials(sqlite_url)
    assert before[-1].state == TrialState.WAITING and TrialState.RUNNING not in states(sqlite_url)

    begun = len(bench.began())
    search = bench.sleeping(*command)
    search.await_(lambda: len(bench.began()) > begun)
    search.popen.kill()
    search.wait(status=-signal.SIGKILL)
    assert states(sqlite_url)[-1] == TrialState.RUNNING

    bench.gate.unlink()
    bench.sleeping(*command).wait()
    after = assert_whole(sqlite_url, 6)
    assert after[: len(before) - 1] == before[:-1]
    assert after[len(before) - 1].params == before[-1].params
    assert setbacks(after) == ["its heartbeat stopped"]


def test_a_private_ray_that_dies_is_started_again_even_from_a_path_with_spaces(bench, sqlite_url):
    (bench.folder / "my env").symlink_to(sys.prefix)
    python = bench.folder / "my env" / os.path.relpath(sys.executable, sys.prefix)
    bench.gate.touch()
    search = bench.sleeping(sqlite_url, "--trials=4", "--workers=1", python=python)
    search.await_(bench.began)
    search.named("raylet")[0].kill()
    search.says("Trial 0 was lost")
    bench.gate.unlink()
    search.wait()
    assert_whole(sqlite_url, 4)


def test_two_searches_share_an_empty_sqlite_file(bench, sqlite_url):
    bench.gate.touch()
    searches = [bench.sleeping(sqlite_url, "--trials=12", "--workers=1") for _ in range(2)]
    searches[0].await_(lambda: len(bench.began()) == 2)
    bench.gate.unlink()
    for search in searches:
        search.wait()
    assert not setbacks(assert_whole(sqlite_url, 12))


def test_two_searches_lose_nothing_to_an_outage_longer_than_the_grace_period(bench, postgres, postgres_url):
    """Heartbeats fail while the gate is shut; once it opens, reports and results do."""
    bench.gate.touch()
    searches = [bench.sleeping(postgres_url, "--trials=10", "--workers=1", f"--grace={GRACE}") for _ in range(2)]
    searches[0].await_(lambda: len(bench.began()) == 2)
    postgres.stop()
    time.sleep(GRACE + 1)
    postgres.start()
    time.sleep(GRACE + 2)  # a heartbeat that had died would now be noticed by the other search
    postgres.stop()
    bench.gate.unlink()
    time.sleep(1)
    postgres.start()
    for search in searches:
        told = search.wait()
        assert "out of reach" in told and PASSWORD not in told
    assert not setbacks(assert_whole(postgres_url, 10))


def test_sigterm_hands_the_running_trial_back(bench, postgres_url):
    bench.gate.touch()
    search = bench.sleeping(postgres_url, "--workers=1")
    search.await_(bench.began)
    search.popen.terminate()
    assert "run the same command again" in search.wait(status=1)
    assert states(postgres_url) == [TrialState.WAITING]


def test_a_study_in_which_everything_fails_stops_early_with_the_cause(bench, postgres_url):
    bench.fault.write_text("raise")
    told = bench.sleeping(postgres_url, "--trials=100", "--workers=1").wait(status=1)
    assert "3 times each. The last: RuntimeError: the trial is broken" in told
    trials = stored_trials(postgres_url)
    assert len(trials) < 20 and TrialState.RUNNING not in states(postgres_url)
    assert trials[0].state == TrialState.FAIL and len(setbacks(trials[:1])) == 3


def test_a_trial_that_kills_its_worker_every_time_is_given_up(bench, sqlite_url):
    bench.fault.write_text("die")
    told = bench.sleeping(sqlite_url, "--trials=1", "--workers=1").wait(status=1)
    assert "No trial succeeded. The last: the worker died" in told
    assert states(sqlite_url) == [TrialState.FAIL] and len(bench.began()) == 3


@pytest.fixture
def small_disk(postgres):
    disk = postgres.folder / "disk"
    disk.mkdir(exist_ok=True)
    owner = f"uid={postgres.folder.stat().st_uid}"
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", f"size=3m,{owner}", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_a_full_disk_stops_the_search_and_loses_nothing(bench, small_disk, postgres, postgres_url, store):
    url = small_disk / "study.db"
    if store == "postgres":
        url = postgres_url
        postgres.query(f"CREATE TABLESPACE small LOCATION '{small_disk}'")
        postgres.query(f"ALTER DATABASE {url.rpartition('/')[2]} SET default_tablespace = small")
    open_storage(url, create=True).engine.dispose()
    command = url, "--trials=10", "--workers=1", "--model-bytes=400000", f"--grace={GRACE}"

    told = bench.sleeping(*command).wait(status=1)
    assert "disk is full" in told or "No space left" in told
    subprocess.run(["mount", "-o", "remount,size=64m", small_disk], check=True)
    kept = [trial for trial in stored_trials(url) if trial.state.is_finished()]
    bench.sleeping(*command).wait()
    assert kept and assert_whole(url, 10)[: len(kept)] == kept
    if store == "postgres":
        postgres.query(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
        postgres.query("DROP TABLESPACE small")
