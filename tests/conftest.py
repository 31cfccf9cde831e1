import os

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
os.environ.pop("PINNSMITH_STORAGE", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # else each of the tests' many processes compiles the source anew

import pytest

pytest_plugins = ["tests.support.browser"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _without_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _without_skips((yield))


def _without_skips(report):
    """In CI, only a missing GPU or Docker engine excuses a test."""
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not any(excuse in reason for excuse in ("CUDA", "GPU", "Docker engine")):
            report.outcome, report.longrepr = "failed", f"CI allows no skips. {reason}"
    return report


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PINNSMITH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def postgres():
    # Here, so that the solvers' tests run on a machine without psycopg2.
    from tests.support.postgres import Postgres, binaries

    if binaries() is None:
        pytest.skip("PostgreSQL's server is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """An empty database."""
    if not postgres.running:
        postgres.start()
    return postgres.new_database()


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'study.db'}"


@pytest.fixture(params=["sqlite", "postgres"])
def storage_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def bench(tmp_path):
    from tests.support.harness import Bench

    with Bench(tmp_path) as bench:
        yield bench
