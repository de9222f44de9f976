"""Every reader of users' files follows one rule for missing values, and a file's size changes nothing."""

import datetime
import gzip

import numpy as np
import pytest

import jtc.graph
from jtc import InputError, tables
from jtc.sql import csv_files, sources
from jtc.tasks import samples

WORDS = ["-", "–", "?", "NA", "n/a", "#N/A", "<NA>", "NaN", "NaT", "NULL", "null", "None"]


@pytest.fixture(params=WORDS)
def word(request):
    return request.param


@pytest.fixture
def path(word, tmp_path):
    text = f"key,name,size,day,y\nk1,a,1,2024-01-02,1\nk2,{word},{word},{word},2\nk3,b,3,2024-01-03,3\n"
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    return tmp_path / "t.csv"


@pytest.fixture(params=["small", "streamed"])
def sql_rows(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(csv_files, "LARGE_BYTES", 0)

    def rows(path, columns="*"):
        with sources.open_source(path) as session:
            return session.select(f'SELECT {columns} FROM "{path.stem}"')

    return rows


def test_in_a_table_of_results(path, word):
    table = tables.read(path, "y", axes=["name", "size"])
    expected = {"None": {"name": None, "size": None}, "NaN": {}, "<NA>": {}}.get(word, {"name": word})
    assert table.grid.params(table.observations.index[1]) == expected
    assert tables.read(path, "size", axes=["key"]).failed == [(1,)]


def test_in_training_data(path):
    read = samples.load(path, "y", ["key", "day"], None, classify=False)
    assert len(set(read.features[:, 0])) == 3
    np.testing.assert_array_equal(read.features[:, 1], [1, np.nan, 3])


def test_in_a_sql_source(path, word, sql_rows):
    assert sql_rows(path)[:2] == [
        ("k1", "a", 1, datetime.datetime(2024, 1, 2), 1),
        ("k2", word, None, None, 2),
    ]


def test_in_a_graph(path, word):
    (triples := path.with_name("links.tsv")).write_text(f"{word}\tr\tb\t{word}\t{word}\n", encoding="utf-8")
    graph = jtc.graph.read(triples)
    assert list(graph.triples()) == [(word, "r", "b")] and graph.weights[0] == 1 and np.isnan(graph.dates[0])

    graph = jtc.graph.read(path, subject="key")
    assert ("k2", "name", word) in graph.triples() and np.isnan(graph.dates).sum() == 1
    assert [value for _, name, value in graph.literals if name == "size"] == [1, 3]

    (literals := path.with_name("days.tsv")).write_text(
        f"a\tday\t1970-01-03\nb\tday\t{word}\n", encoding="utf-8"
    )
    assert [literal.value for literal in jtc.graph.read(triples, literals=literals).literals] == [2]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_sql_source_as_people_save_it(encoding, tmp_path, sql_rows):
    header = ';town;it\'s "net";code;when\r\n'
    first, second = "0; Liège ;0,5;007;2024-01-02T10:00+02:00", '1;"a;b";2;7;2024-01-03'
    text = f"Sales\r\n\r\n{header}{first}\r\n;;;;\r\n{header}{second}\r\n"
    (path := tmp_path / "t[1].x.csv").write_bytes(text.encode(encoding))
    assert sql_rows(path, """town, "it's ""net""\", code, "when" """) == [
        ("Liège", 0.5, "007", datetime.datetime(2024, 1, 2, 8)),
        ("a;b", 2.0, "7", datetime.datetime(2024, 1, 3)),
    ]


def test_true_and_false_in_a_streamed_source(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_files, "LARGE_BYTES", 0)
    (tmp_path / "t.csv").write_text("a,b\ntrue,0.5\nFALSE,nan\nNA,NULL\n")
    with sources.open_source(tmp_path / "t.csv") as session:
        assert session.select("FROM t") == [(True, 0.5), (False, None), (None, None)]


def test_the_last_row_counts_towards_a_columns_type(tmp_path, sql_rows):
    (tmp_path / "t.csv").write_text("a,b,c,d\n" + "1,1,1,\n" * 3000 + "1.5,007,x,4\n")
    assert sql_rows(tmp_path / "t.csv")[-2:] == [(1.0, "1", "1", None), (1.5, "007", "x", 4)]


@pytest.mark.parametrize("last", [b"1\n", b"1,\x81\n"])
def test_a_bad_last_row_is_refused(last, tmp_path, sql_rows, monkeypatch):
    monkeypatch.setattr("jtc.io.delimited._OPENING_BYTES", 100)
    (tmp_path / "t.csv").write_bytes(b"a,b\n" + b"1,\xe9\n" * 3000 + last)
    with pytest.raises(InputError, match=r"3002|not text|Cannot read"):
        sql_rows(tmp_path / "t.csv")


DAY = datetime.datetime(2024, 1, 31)
# A journal records the values with their types.
STREAMED = {
    "backslashes": ("a,b\n" + '1,"x \\"y, z\\""\n' * 3, {"a": 1, "b": 'x "y, z"'}),
    "a late backslash": ("a,b\n" + '1,"x"\n' * 30_000 + '2,"5\\""\n', {"a": 2, "b": '5"'}),
    "single quotes": ("a,b\n1,'x, y'\n2,'u, v'\n", {"a": 2, "b": "u, v"}),
    "an unnamed column": (",b\n0,x\n1,y\n", {"column0": 1, "b": "y"}),
    "one name twice": ("a,a\n1,2\n3,4\n", {"a": 3, "a_1": 4}),
    "comments": ("a,b\n1,2\n# pause\n3,4\n", {"a": 3, "b": 4}),
    "days first": ("a,b\n1,01/01/2024 00:00:00\n2,31/01/2024 00:00:00\n", {"a": 2, "b": DAY}),
    "dates and truths": ("a,b\n2024-01-30,t\n2024-01-31,f\n", {"a": DAY, "b": False}),
}


def last_streamed_row(path, monkeypatch):
    monkeypatch.setattr(csv_files, "LARGE_BYTES", 0)
    with sources.open_source(path) as session:
        table = session._connection.sql(f'FROM "{path.stem}"')
        return dict(zip(table.columns, table.fetchall()[-1], strict=True))


@pytest.mark.parametrize("form", STREAMED)
def test_a_streamed_source_may_have_any_dialect_of_duckdb(form, tmp_path, monkeypatch):
    text, expected = STREAMED[form]
    (tmp_path / "t.csv").write_text(text)
    assert repr(last_streamed_row(tmp_path / "t.csv", monkeypatch)) == repr(expected)


def test_a_streamed_source_may_be_compressed(tmp_path, monkeypatch):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"a,b\n1,NA\n2,3\n"))
    assert last_streamed_row(tmp_path / "t.csv.gz", monkeypatch) == {"a": 2, "b": 3}


def test_long_codes_and_unsettled_numbers_stay_text(tmp_path, sql_rows):
    (tmp_path / "t.csv").write_text("a;b\n" + f"{10**20};3\n" * 300 + f"{10**20 + 1};1.500\n")
    assert sql_rows(tmp_path / "t.csv")[-1] == (str(10**20 + 1), "1.500")


@pytest.mark.parametrize("cell", ["01/02/2024", "01/02/2024 10:00:00", "01-02-24", "01-02-24 10:00:00"])
def test_a_date_that_could_be_another_stays_text(cell, tmp_path, sql_rows):
    (tmp_path / "t.csv").write_text(f"a,b\n{cell},1\n{cell},2\n")
    assert sql_rows(tmp_path / "t.csv")[0] == (cell, 1)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["2024-01-31T01:00:00+01:00", "2024-01-31 00:00"], [DAY, DAY]),
        (["31/01/2024", "1.2.2024 10:30"], [DAY, datetime.datetime(2024, 2, 1, 10, 30)]),
        (["01/31/2024", "NA"], [DAY, None]),
        (["2024-01-31", "2024-02-31", "2024-03-01"], ["2024-01-31", "2024-02-31", "2024-03-01"]),
        (["1,234.50", "7%", "−2", "1e3", "-inf"], [1234.5, 0.07, -2.0, 1000.0, -np.inf]),
        (["1.234,5", "2", "1 000"], [1234.5, 2.0, 1000.0]),
        (["t", "f", "NA"], [True, False, None]),
        (["yes", "no", "NA"], ["yes", "no", "NA"]),
        (["0x10", "1_000", "5"], ["0x10", "1_000", "5"]),
    ],
)
def test_a_columns_type_is_the_same_at_any_size(cells, values, tmp_path, sql_rows):
    (tmp_path / "t.csv").write_text("cell,a\n" + "".join(f'x,"{cell}"\n' for cell in cells), encoding="utf-8")
    assert repr([value for (value,) in sql_rows(tmp_path / "t.csv", "a")]) == repr(values)
