import pytest

from jtc.search.stores import MemoryStore


@pytest.fixture
def interrupt(monkeypatch):
    """`interrupt(n)` sends Ctrl-C once, just after the nth result is recorded. Gives the cells recorded."""

    def arm(after):
        recorded, record = [], MemoryStore.finish

        def recording(store, result):
            record(store, result)
            recorded.append(result.cell)
            if len(recorded) == after:
                raise KeyboardInterrupt

        monkeypatch.setattr(MemoryStore, "finish", recording)
        return recorded

    return arm
