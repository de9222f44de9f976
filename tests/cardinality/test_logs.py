import pandas as pd
import pytest

from jtc import InputError
from jtc.cardinality import logs

PAIRS = [("a IN (1, 2) AND \"b c\" = 'x;y'", 1500), ("a > 1\nAND a < 9", 0)]
FIRST = '"a IN (1, 2) AND ""b c"" = \'x;y\'"'
SECOND = '"a > 1\nAND a < 9"'


def pairs(log):
    return [(entry.text, entry.rows) for entry in logs.read(log)[0]]


@pytest.mark.parametrize(
    "text",
    [
        f"query,count\n{FIRST},1500\n{SECOND},0\n",
        f"Slow queries\n\nms;Count;QUERY\r\n0,5;1.500;{FIRST}\r\n\r\n7;0;{SECOND}\r\n",
        f'query\tcount\n{FIRST}\t"1,500"\n{SECOND}\t0\n',
        f"query,count\n{FIRST},1500.0\n{SECOND},0.0\nTotal,1500\n",
    ],
)
def test_a_file_as_people_save_it(text, tmp_path):
    (tmp_path / "log.csv").write_text(text, encoding="utf-8-sig")
    assert pairs(tmp_path / "log.csv") == PAIRS


def test_a_log_in_memory():
    frame = pd.DataFrame(PAIRS, columns=["query", "count"])
    for log in (PAIRS, iter(PAIRS), frame, frame.to_dict("list"), frame.to_dict("records")):
        assert pairs(log) == PAIRS


def test_one_huge_query_costs_only_itself(tmp_path):
    (tmp_path / "log.csv").write_text(f'query,count\na > 1,5\n"a IN ({"1, " * 10**5}2)",7\n')
    logged, skipped = logs.read(tmp_path / "log.csv")
    assert (len(logged), skipped) == (1, {"more than 100,000 characters": 1})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sql,rows\na > 1,5\n", "no column 'query'"),
        ("query,count\n", "no queries"),
        ("query,count\na > 1,5\na > 2,-3\n", "row 3 .* not '-3'"),
        ("query,count\na > 1,2.5\n", "whole number"),
        ("query,count\na > 1,many\n", "not 'many'"),
        ("query,count\na LIKE 'x',1\n", "1 with LIKE"),
        ("Seq Scan on t  (cost=0.00..35.50 rows=2550 width=4)\n", "FORMAT JSON"),
        ('[{"Plan": {"Node Type": "Seq Scan"}}]', "without ANALYZE"),
        ('[{"Plan": {"Node Type": "Seq Scan", "Actu', "cut short"),
    ],
)
def test_mistakes_in_a_log_are_named(text, message, tmp_path):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        logs.read(tmp_path / "log.csv")
