import pytest

from jtc import InputError
from jtc.io.journal import Journal


@pytest.fixture
def path(tmp_path):
    with Journal(tmp_path / "log", {"grid": [1]}) as journal:
        journal.append({"n": 1})
        journal.append({"n": 2})
    return journal.path


def test_a_record_torn_at_any_byte_is_dropped(path):
    whole = path.read_bytes()
    for lost in range(1, len(b'{"n": 2}\n') + 1):
        path.write_bytes(whole[:-lost])
        with Journal(path, {"grid": [1]}) as journal:
            journal.append({"n": 3})
        with Journal(path, {"grid": [1]}) as journal:
            assert list(journal.records) == [{"n": 1}, {"n": 3}]


@pytest.mark.parametrize(
    ("change", "job", "message"),
    [
        (lambda text: text + '{"torn', {"grid": [1.0]}, "differs in: grid"),
        (lambda text: text.replace('"jtc_journal": 1', '"jtc_journal": 99'), {"grid": [1]}, "Upgrade"),
        (lambda text: text.replace('{"n": 1}', "???"), {"grid": [1]}, "line 2"),
        (lambda text: "my notes", {"grid": [1]}, "not a jtc journal"),
    ],
)
def test_a_refused_file_is_left_untouched(path, change, job, message):
    text = change(path.read_text())
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        Journal(path, job)
    assert path.read_text() == text


def test_a_second_writer_is_refused(path):
    with Journal(path, {"grid": [1]}), pytest.raises(InputError, match="another writer"):
        Journal(path, {"grid": [1]})
