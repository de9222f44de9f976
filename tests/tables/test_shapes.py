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
    with pytest.raises(InputError, match=r"(?s)--sheet=May .*--sheet=June "):
        tables.read(tmp_path / "t.xlsx", "loss")
    assert_is_plain(tables.read(tmp_path / "t.xlsx", "loss", sheet="June"))


@pytest.mark.parametrize(
    ("cell", "is_bare"),
    [
        ('<c r="A1"><f>Runs!D2*2</f><v></v></c>', True),
        ('<c r="A1" s="0"><f>Runs!D2*2</f><v /></c>', True),
        ('<c r="A1"><f t="shared" si="0"/></c>', True),
        ('<c r="A1"><f>Runs!D2*2</f><v>0.62</v></c>', False),
        ('<c r="A1" t="str"><f>""</f><v></v></c>', False),
    ],
)
def test_a_formula_with_no_saved_value_is_refused_in_the_sheet_of_runs(tmp_path, cell, is_bare):
    workbook(tmp_path / "plain.xlsx", Runs=ROWS, Sums=[[7, "depth"], [1, 2], [3, 4]])
    with zipfile.ZipFile(tmp_path / "plain.xlsx") as plain, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as copy:
        for name in plain.namelist():
            copy.writestr(name, plain.read(name).replace(b'<c r="A1" t="n"><v>7</v></c>', cell.encode()))
    assert_is_plain(tables.read(tmp_path / "t.xlsx", "loss"))
    with pytest.raises(InputError, match="Row 1 .* no saved value" if is_bare else "no column 'loss'"):
        tables.read(tmp_path / "t.xlsx", "loss", sheet="Sums")


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#VALUE!", "#NUM!", "#REF!"])
def test_an_error_cell_in_a_workbook_is_a_failure_as_it_is_in_csv(tmp_path, error):
    rows = [["depth", "kind", "accuracy"], [2, "a", 0.7], [2, "b", 0.8], [4, "a", 0.9], [4, "b", error]]
    assert workbook(tmp_path / "t.xlsx", Runs=rows)["Runs"]["C5"].data_type == "e"
    (tmp_path / "t.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    assert tables.read(tmp_path / "t.csv", "accuracy").failed == [(1, 1)]
    assert tables.read(tmp_path / "t.xlsx", "accuracy").failed == [(1, 1)]


@pytest.mark.parametrize(
    "above",
    ["Sweep of May, rig 2, night shift, dry air", "Sweep, May, 2031", "# a; b; c\n# d, e, f, g, h\n#", "# "],
)
def test_a_title_or_a_comment_with_separators_is_not_the_header(tmp_path, above):
    (tmp_path / "t.csv").write_text(f"{above}\n{FRAME.to_csv(index=False)}")
    assert_is_plain(tables.read(tmp_path / "t.csv", "loss"))


def test_a_header_may_begin_with_a_hash(tmp_path):
    (tmp_path / "t.csv").write_text("# May, rig 2, night, dry, new\n" + FRAME.to_csv(index_label="#"))
    assert_is_plain(tables.read(tmp_path / "t.csv", "loss"))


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
