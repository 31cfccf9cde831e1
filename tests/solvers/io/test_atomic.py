import pytest

from solvers.errors import InputError
from solvers.io.atomic import check_writable, new_file, write_directory, write_file


def contents(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_an_earlier_result_is_replaced_only_on_request_and_other_files_stay(tmp_path):
    out = tmp_path / "new" / "out"
    write_directory(out, {"a": b"1", "figures/b": b"2"})
    with pytest.raises(InputError, match=r"not empty.*--overwrite"):
        write_directory(out, {"a": b"3"})
    with pytest.raises(InputError, match="already exists"):
        write_file(out / "a", b"3")
    assert contents(out) == {"a": b"1", "figures/b": b"2"}
    write_directory(out, {"a": b"3"}, overwrite=True)
    assert contents(out) == {"a": b"3", "figures/b": b"2"}


@pytest.mark.parametrize("existing", [False, True])
def test_a_failure_halfway_leaves_nothing_behind(tmp_path, existing):
    out = tmp_path if existing else tmp_path / "out"
    with pytest.raises(InputError, match="cannot be written"):
        write_directory(out, {"a": b"1", "a/b": b"2"})
    with pytest.raises(KeyboardInterrupt), new_file(tmp_path / "c") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_place_that_cannot_be_written_is_refused_early(tmp_path):
    (tmp_path / "file").touch()
    for path, file in ((tmp_path / "file", False), (tmp_path / "file" / "out", False), (tmp_path, True)):
        with pytest.raises(InputError):
            check_writable(path, overwrite=True, file=file)
