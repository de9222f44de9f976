import csv
import io
import shlex
import shutil

import pytest

import jtc.graph
from jtc.cli import main, match
from jtc.io import files


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def saved(repository, tmp_path):
    shutil.copy(repository / "tests/fixtures/matcher_format_1.jtc", tmp_path / "m.jtc")


def printed(capsys, command):
    main(shlex.split(command))
    return capsys.readouterr().out


def names(text):
    return [row["name"] for row in csv.DictReader(io.StringIO(text))]


@pytest.mark.slow
def test_the_example_in_the_help_runs(capsys):
    commands = [
        line.removeprefix("  jtc ") for line in match.__doc__.splitlines() if line.startswith("  jtc ")
    ]
    # Named settings leave the default fewer fits to try.
    quick = " --rank=32 --penalty=0.05 --typed --terms=literals --relation-loss=0 --solver=auto"
    _, known, new, validated = (
        printed(capsys, command + quick * ("synthetic_awards" in command)) for command in commands
    )
    assert all(row["reasons"].count(" | ") == 6 for row in csv.DictReader(io.StringIO(known)))
    [(rescal, popularity)] = [line.split("|")[2:4] for line in validated.splitlines() if "| mrr " in line]
    assert float(rescal) > 2 * float(popularity)
    assert names(known) == [name for name, _ in jtc.graph.load("awards.jtc").top("C001", "supplier")]
    assert "Paving" in names(new)[0]


def test_queries(capsys, saved, tmp_path):
    (tmp_path / "firms.txt").write_text("Pumps\n\n")
    top = "match top m.jtc --relation=won_by"
    assert names(printed(capsys, f"{top} --subject=c0 --exclude-known")) == ["Pumps"]
    assert names(printed(capsys, f"{top} --subject=c0 --among=firms.txt")) == ["Pumps"]
    assert sorted(names(printed(capsys, f"{top} --object=Pumps -k 2"))) == ["c1", "c3"]
    assert sorted(names(printed(capsys, f"{top} --object=new --link-from won_by=c1 -k 2"))) == ["c1", "c3"]


def test_each_merge_is_listed(capsys, tmp_path):
    (tmp_path / "a.csv").write_text("c1,by,Acme\nc2,by,Acme\nc3,by,ACME Ltd.\n")
    main(shlex.split("match fit a.csv --out=m.jtc --solver=als --merge-names"))
    assert "Merged 'ACME Ltd.' into 'Acme'" in capsys.readouterr().err


def test_evaluate(capsys, saved, tmp_path):
    (tmp_path / "test.tsv").write_text("c4\twon_by\tDvořák\n")
    lines = printed(capsys, "match evaluate m.jtc test.tsv --ends=object").splitlines()
    assert lines[2].replace(" ", "") == "|mrr|1.0000|0.6667|"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("match top m.jtc --subject=c0 --relation=wonby", "Did you mean won_by"),
        ("match top a.tsv --subject=c0 --relation=r", "not a saved matcher"),
        ("match fit b.tsv --out=m.jtc", "no file b.tsv"),
        ("match fit a.tsv --out=m.jtc --rank=3", "above the number of entities"),
        ("match fit a.tsv --out=a.tsv", "would overwrite"),
        ("match fit a.tsv --out=absent/m.jtc", "no folder absent"),
        ("run --config=rescal --config.fold=3", "Did you mean folds"),
        ("run --config=rescal --config.model.rnak=3", "Did you mean rank"),
        ("run --config=rescal --config.model.rank=(4,9999)", "above the number of entities"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(saved, tmp_path, command, message):
    (tmp_path / "a.tsv").write_text("a\tr\tb\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(SystemExit, match=message):
        main(command.split())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_sweep_matches_single_fits_and_resumes(capsys, tmp_path):
    shutil.copy(files.bundled("data") / "synthetic_awards.csv", "a.csv")
    command = (
        "run --config=rescal --workdir=w --config.graph=a.csv --config.folds=2 --config.model.rank=(48,)"
    )
    printed(capsys, command)
    results = (tmp_path / "w/results.csv").read_text()
    rows = list(csv.DictReader(io.StringIO(results)))
    assert [row["model"] for row in rows] == ["rescal"] * 12 + ["popularity"] * 2
    train, test = jtc.graph.split(jtc.graph.read("a.csv"), "supplier", 2)[1]
    alone = jtc.graph.evaluate(jtc.graph.fit(train, 48, "als", seed=1, penalty=1.0), test, ends="object")
    assert (rows[11]["penalty"], rows[11]["seed"], rows[11]["fold"]) == ("1.0", "1", "1")
    assert float(rows[11]["mrr"]) == pytest.approx(alone["rescal"]["mrr"], abs=0.01)

    journal = tmp_path / "w/journal.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:7]))
    printed(capsys, command)
    assert (tmp_path / "w/results.csv").read_text() == results
    (tmp_path / "a.csv").write_text((tmp_path / "a.csv").read_text().replace("asphalt", "tar"))
    with pytest.raises(SystemExit, match="differs in: data"):
        main(command.split())
