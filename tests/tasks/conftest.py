import pytest

from jtc.search.evaluation import Ledger


@pytest.fixture
def interrupt(monkeypatch):
    """`interrupt(n)` sends Ctrl-C once, just after the nth result is recorded. Gives the cells recorded."""

    def arm(after):
        recorded, record = [], Ledger.record

        def recording(ledger, result):
            record(ledger, result)
            recorded.append(result.cell)
            if len(recorded) == after:
                raise KeyboardInterrupt

        monkeypatch.setattr(Ledger, "record", recording)
        return recorded

    return arm
