"""These fail when a release of Optuna changes what study/store/optuna_private.py and the ledger rely on."""

import inspect
import re

import optuna
import pytest
from optuna.storages import RDBStorage

from study.store.ledger import SAFE_TO_REPEAT
from study.store.optuna_private import CACHE_CALLS
from tests.support.harness import ROOT

NEVER_REPEATED = {
    *("create_new_study", "delete_study", "create_new_trial", "_create_new_trial", "set_trial_state_values"),
    *("remove_session", "upgrade", "get_current_version", "get_head_version", "get_all_versions"),
    *("get_heartbeat_interval", "get_heartbeat_stale_trial_callback", "_get_stale_trial_ids"),
}


@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        ("_get_stale_trial_ids", "study_id"),
        ("_get_prepared_new_trial", "study_id template_trial session"),
        ("_build_frozen_trial_from_trial_model", "trial"),
        ("_set_trial_attr_without_commit", "session model_cls trial_id key value"),
        ("_set_trial_intermediate_value_without_commit", "session trial_id step intermediate_value"),
        ("_set_trial_value_without_commit", "session trial objective value"),
    ],
)
def test_the_private_methods_take_what_they_are_given(method, parameters):
    assert list(inspect.signature(getattr(RDBStorage, method)).parameters) == ["self", *parameters.split()]


def test_the_tables_are_those_that_the_ledger_was_written_for(sqlite_url):
    assert RDBStorage(sqlite_url).get_head_version() == "v3.2.0.a"


def test_every_call_to_a_storage_is_known_as_safe_to_repeat_or_not(sqlite_url):
    cache = inspect.getsource(type(optuna.storages.get_storage(sqlite_url)))
    by_the_cache = set(re.findall(r"_backend\.(\w+)", cache))
    public = {name for name in vars(RDBStorage) if not name.startswith("_")}
    assert by_the_cache | public <= {*SAFE_TO_REPEAT, *NEVER_REPEATED}
    assert set(CACHE_CALLS) <= by_the_cache


def test_no_other_file_uses_optunas_private_names():
    private = re.compile(r"optuna(\.\w+)*\._[a-z]|\._(study_id|trial_id|storage|get_trials|thread_local)\b")
    sources = [file for room in ("pinnsmith", "worker", "study", "dashboards") for file in (ROOT / room).rglob("*.py")]
    assert [file.name for file in sources if private.search(file.read_text())] == ["optuna_private.py"]
