import socket
import sys

import pytest

from solvers.errors import InputError
from worker import environment


def test_workers_find_the_files_that_libpq_variables_name(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, value in {"PGSSLCERT": "me.crt", "PGPASSFILE": "pgpass", "PGSSLROOTCERT": "system"}.items():
        monkeypatch.setenv(name, value)
    given = environment.ray_environment(tmp_path / "home", None, True)
    assert (given["PGSSLCERT"], given["PGPASSFILE"]) == (str(tmp_path / "me.crt"), str(tmp_path / "pgpass"))
    assert given["PGSSLROOTCERT"] == "system"


@pytest.mark.parametrize("address", ["postgresql://me:hunter2@127.0.0.1/db", "password=hunter2", "127.0.0.1:99999", ""])
def test_what_is_no_address_is_refused_unrepeated_and_never_waited_for(address):
    with pytest.raises(InputError, match="not HOST:PORT") as caught:
        environment.await_head(address)
    assert "hunter2" not in str(caught.value)


def test_a_head_is_waited_for_until_it_listens(monkeypatch, caplog):
    with socket.socket() as head:
        head.bind(("127.0.0.1", 0))
        address, naps = f"127.0.0.1:{head.getsockname()[1]}", []
        with pytest.raises(InputError, match="cannot reach Ray"):
            environment.reach(address)
        monkeypatch.setattr(environment.time, "sleep", lambda _: naps.append(len(naps) == 999 and head.listen()))
        assert environment.await_head(address) == (address, "127.0.0.1")
    assert len(naps) == 1000 and caplog.text.count("Waiting") == 1


def test_an_unsupported_system_is_named(monkeypatch):
    environment.check_system()
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match="Intel Macs"):
        environment.check_system()
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(InputError, match="WSL 2"):
        environment.check_system()
