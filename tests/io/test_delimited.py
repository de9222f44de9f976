import csv
import io

import duckdb
import numpy as np
import pytest

from jtc import InputError
from jtc.io import delimited, parsing

WORDS = ["relu", "gélu", "(8, 4)", "None", "007", 'say "hi"', "a;b", "two\nlines", "#1", "it's", "x y"]


@pytest.mark.parametrize("seed", range(120))
def test_a_table_reads_back_however_it_was_saved(seed, tmp_path):
    random = np.random.default_rng(seed)
    rows, separator = random.integers(2, 30), random.choice([",", ";", "\t"])
    mark = "," if separator != "," and random.random() < 0.6 else "."
    numeric = {
        f"x{place}": random.normal(size=rows).round(4).tolist() for place in range(random.integers(2, 4))
    }
    words = {f"w{place}": random.choice(WORDS, rows).tolist() for place in range(random.integers(3))}
    columns = words | {
        name: [f"{number:.4f}".replace(".", mark) for number in column] for name, column in numeric.items()
    }

    text = io.StringIO()
    quoting = csv.QUOTE_ALL if random.random() < 0.2 else csv.QUOTE_MINIMAL
    writer = csv.writer(
        text, delimiter=separator, lineterminator=random.choice(["\n", "\r\n"]), quoting=quoting
    )
    if random.random() < 0.5:
        writer.writerows([["Sweep of March"] + [""] * (len(columns) - 1) * random.integers(2), []])
    pad = " " * random.integers(2)
    for row in [columns, *zip(*columns.values(), strict=True)]:
        writer.writerows([[pad + cell + pad for cell in row]] + [[]] * (random.random() < 0.1))
    path = tmp_path / "table[1].csv"
    path.write_bytes(text.getvalue().encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))

    table = delimited.read_table(path)
    assert table.columns == list(columns)
    assert {name: table.column(name.upper()) for name in words} == words
    assert {name: parsing.numbers(table.column(name)) for name in numeric} == numeric


def test_numbers_as_people_write_them():
    assert parsing.numbers(["93.1%", "1,234.5", "1e-3", "−2", "(8,)", "1_0"]) == [
        0.931,
        1234.5,
        0.001,
        -2,
        None,
        None,
    ]
    assert parsing.numbers(["1.234,5", "0,5", "1.000"]) == [1234.5, 0.5, 1000]
    assert parsing.numbers(["1,234"], decimal_mark=",") == [1.234]
    assert np.isnan(parsing.numbers(["", "NaN", "n/a"])).all()
    with pytest.raises(InputError, match="decimal comma or a thousands"):
        parsing.numbers(["1,234", "7"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_text_is_decoded_rightly(encoding, tmp_path):
    for text in (
        "é",
        "Zoë,1",
        "±1,5€,£5\n",
        "20°C;µs",
        "a,“b” – c\n",
        "a,b\n" * 10**5 + "café",
        "\x1b[1mé,b",
        "a,1 °\n",
        "a,é\n\x1a",
        "# coding: cp1252\né,b\n",
    ):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        assert delimited.read_text(tmp_path / "t.csv") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_opening_may_end_anywhere(encoding, tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("a,b\n" + "é,中文\n" * 20, encoding=encoding)
    for size in range(60, 72):
        monkeypatch.setattr(delimited, "_OPENING_BYTES", size)
        opening, found = delimited.read_opening(tmp_path / "t.csv")
        assert (found.replace("_", "-"), {*map(tuple, opening.rows)}) == (encoding, {("é", "中文")})


def test_parquet(tmp_path):
    duckdb.sql("SELECT * FROM (VALUES (1, 'a', 0.5), (NULL, 'None', 0.25)) t(n, s, y)").to_parquet(
        str(tmp_path / "t.parquet")
    )
    table = delimited.read_table((tmp_path / "t.parquet").rename(tmp_path / "t[1].parquet"))
    assert (table.columns, table.rows) == (["n", "s", "y"], [["1", "a", "0.50"], ["", "None", "0.25"]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a,b,y\n1,2,3\n1,2\n4,5,6\n7,8,9\n", "Row 3 .* has 2 cells"),
        (b"a,b,y\n1,2,3\n1,2,3,4\n4,5,6\n", "Row 3 .* has 4 cells"),
        (b"PK\x03\x04\x00\x00\x08\x00", "not text"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, content, message):
    (tmp_path / "bad.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        delimited.read_table(tmp_path / "bad.csv")
