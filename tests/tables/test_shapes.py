"""Each shape and kind of file gives what the plain table gives."""

import itertools
import json
import zipfile

import openpyxl
import pandas as pd
import pytest

from jtc import InputError, tables

CELLS = [*itertools.product(["adam", "sgd"], [0.001, 0.01, 0.1], [16, 64])]
RUNS = [
    {"opt": opt, "lr": lr, "batch": batch, "loss": round(0.31 + number * 7 % 12 / 13, 3)}
    for number, (opt, lr, batch) in enumerate(CELLS)
]
FRAME = pd.DataFrame(RUNS)


def assert_is_plain(table):
    assert sorted(
        (*(params[name] for name in ("opt", "lr", "batch")), score) for params, score in table.results
    ) == [tuple(run.values()) for run in RUNS]
    assert len(table.grid.names) == 3 and table.maximize is False


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


ROWS = [[*FRAME.columns], *([*run.values()] for run in RUNS)]


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table", "lines"])
def test_json_as_pandas_writes_it(orient, tmp_path):
    is_lines = orient == "lines"
    FRAME.to_json(tmp_path / "t.json", orient="records" if is_lines else orient, lines=is_lines)
    assert_is_plain(tables.read(tmp_path / "t.json", "loss"))


def test_nested_records(tmp_path):
    nested = [
        {
            "id": number,
            "config": dict(zip(FRAME, cell, strict=False)),
            "metrics": {"loss": run["loss"], "n": number**2},
        }
        for number, (cell, run) in enumerate(zip(CELLS, RUNS, strict=True))
    ]
    (tmp_path / "t.json").write_text(json.dumps({"study": "a", "trials": nested}))
    assert_is_plain(tables.read(tmp_path / "t.json", "metrics.loss"))
    assert_is_plain(tables.read(RUNS, "loss"))


def test_long_form():
    long = FRAME.assign(acc=1 / FRAME.loss).melt(["opt", "lr", "batch"], var_name="metric")
    assert_is_plain(tables.read(long, "loss"))
    with pytest.raises(InputError, match="cannot be pooled"):
        tables.read(long, "value")


def test_a_matrix(tmp_path):
    FRAME.pivot(index=["opt", "lr"], columns="batch", values="loss").to_csv(tmp_path / "t.csv")
    assert_is_plain(tables.read(tmp_path / "t.csv", "loss", across="batch"))


@pytest.mark.parametrize(
    "second", ["-,1/step,samples,nats", "str,float,int,float", "-,-,-,-", "PARAM,PARAM,PARAM,DATA"]
)
def test_units_or_types_under_the_header(second, tmp_path):
    (tmp_path / "t.csv").write_text(FRAME.to_csv(index=False).replace("loss", f"loss\n{second}"))
    assert_is_plain(tables.read(tmp_path / "t.csv", "loss"))


def test_a_header_whose_last_columns_have_no_names(tmp_path):
    rows = [",".join(map(str, row)) + f",,{number or ''}" for number, row in enumerate(ROWS)]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    assert_is_plain(tables.read(tmp_path / "t.csv", "loss"))


def test_a_workbook_with_a_title_merged_cells_and_other_sheets(tmp_path):
    book = workbook(tmp_path / "t.xlsx", About=[["Ask the lab"]], Runs=[["Sweep"], [], *ROWS])
    for span in ("A1:D1", "A4:A9", "A10:A15"):
        book["Runs"].merge_cells(span)
    book.save(tmp_path / "t.xlsx")
    assert_is_plain(table := tables.read(tmp_path / "t.xlsx", "loss"))
    assert table.row_numbers[0] == 4


def test_two_sheets_of_runs_need_a_choice(tmp_path):
    workbook(tmp_path / "t.xlsx", May=ROWS[:3], June=ROWS)
    with pytest.raises(InputError, match="--sheet=NAME, one of: May, June"):
        tables.read(tmp_path / "t.xlsx", "loss")
    assert_is_plain(tables.read(tmp_path / "t.xlsx", "loss", sheet="June"))


@pytest.mark.parametrize(
    ("cell", "warns"),
    [
        ('<c r="A1"><f>Runs!D2*2</f><v></v></c>', True),
        ('<c r="A1" s="0"><f>Runs!D2*2</f><v /></c>', True),
        ('<c r="A1"><f t="shared" si="0"/></c>', True),
        ('<c r="A1"><f>Runs!D2*2</f><v>0.62</v></c>', False),
        ('<c r="A1" t="str"><f>""</f><v></v></c>', False),
    ],
)
def test_a_formula_with_no_saved_value_is_named(tmp_path, recwarn, cell, warns):
    workbook(tmp_path / "plain.xlsx", Runs=ROWS, Sums=[[7]])
    with zipfile.ZipFile(tmp_path / "plain.xlsx") as plain, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as copy:
        for name in plain.namelist():
            copy.writestr(name, plain.read(name).replace(b'<c r="A1" t="n"><v>7</v></c>', cell.encode()))
    assert_is_plain(tables.read(tmp_path / "t.xlsx", "loss"))
    assert any("formulas with no saved value (1 in all)" in str(each.message) for each in recwarn) == warns


def test_a_damaged_or_oversized_workbook_is_refused(tmp_path, monkeypatch):
    book = workbook(path := tmp_path / "t.xlsx", Runs=ROWS)
    whole = path.read_bytes()
    for damaged in (whole[: len(whole) // 2], b"a,b\n1,2\n", b"", whole[:900] + bytes(900) + whole[1800:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="is damaged"):
            tables.read(path, "loss")
    book["Runs"]["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(InputError, match="reaches to XFD1048576"):
        tables.read(path, "loss")
    monkeypatch.setattr("jtc.io.workbook.MAX_BYTES", 2**20)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2**21))
    with pytest.raises(InputError, match="limit of 1 MiB"):
        tables.read(path, "loss")
