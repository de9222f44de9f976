"""jtc never shows or stores a password."""

import contextlib
import csv
import json
import random
import shlex
import shutil
import sqlite3
import string
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import jtc
from jtc.cli import execute, main
from jtc.doubts import Doubt
from jtc.redaction import masks, redacted

SECRET = "s3cr3t-Zq81"
URL = f"postgresql://ann:{SECRET}@/shop?host=/no/such/folder"
CELLS = [(2, "a"), (2, "b"), (4, "b"), (4, "c"), (8, "a"), (8, "c")]
JTC = shutil.which("jtc", path=sysconfig.get_path("scripts")) or "jtc"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    """The exit status and all the output of `jtc`, which must not end in a traceback."""
    done = subprocess.run([JTC, *arguments], capture_output=True, text=True, timeout=300, check=False)
    assert "Traceback" not in done.stderr, done.stderr[-300:]
    return done.returncode, done.stdout + done.stderr


def tune(*arguments):
    Path("space.json").write_text('{"x": [1, 2, 3], "kind": ["a", "b"]}')
    return run("tune", "--space=space.json", "--target=yield:max", "--out=study", *arguments)


def files_with(text, folder="."):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return sorted(path.name for path in files if text.encode() in path.read_bytes())


@pytest.mark.parametrize(
    "arguments",
    [
        ["complete", URL, "--target=yield", "--out=report"],
        ["match", "fit", URL, "--out=model.jtc"],
        ["cardinality", "fit", "orders.csv", URL],
    ],
    ids=["as a table", "as a graph", "as a stray argument"],
)
def test_an_error_about_a_misplaced_url_hides_its_password(arguments):
    status, said = run(*arguments)
    assert status != 0
    assert SECRET not in said


def test_a_study_does_not_store_the_password_in_its_command():
    status, _ = tune(
        "--budget=1", "--", sys.executable, "-c", "print('yield=1')", "{x}", "{kind}", f"--db={URL}"
    )
    assert status == 0
    assert files_with(SECRET, "study") == []


def test_the_error_about_a_changed_command_hides_its_token():
    command = ["--", sys.executable, "-c", "print('yield=1')", "{x}", "{kind}", f"--token={SECRET}"]
    tune("--budget=1", *command)
    _, said = tune("--budget=1", *command, "--epochs=2")
    assert SECRET not in said


def test_a_failed_trials_note_hides_a_password_given_by_env():
    script = "import os, sys; sys.exit('cannot log in with ' + os.environ['DB_PASSWORD'])"
    _, said = tune(
        "--budget=1", f"--env=DB_PASSWORD={SECRET}", "--", sys.executable, "-c", script, "{x}", "{kind}"
    )
    assert "failed" in said
    assert files_with(SECRET, "study") in ([], ["0.log"])  # The log is the command's own output.
    assert SECRET not in said


def test_the_report_hides_a_password_that_a_tracker_logged_as_a_parameter():
    rows = (f"r{n},FINISHED,{d},{kind},{URL},{0.5 + 0.037 * n:.3f}\n" for n, (d, kind) in enumerate(CELLS))
    header = "run_id,status,params.depth,params.kind,params.db_url,metrics.accuracy\n"
    Path("runs.csv").write_text(header + "".join(rows))
    status, said = run("complete", "runs.csv", "--target=metrics.accuracy", "--out=report")
    assert status == 0
    assert files_with(SECRET, "report") == []
    assert SECRET not in said


@pytest.mark.parametrize(
    "form",
    [
        "mysql+pymysql://ann:@@@db:3306/shop",
        "redis://:@@@cache",
        "postgresql:/ann:@@@db/shop",
        "postgresql://ann:a@b/c#@@@db/shop",
        "https://@@@example.org/repo.git",
        "https://example.org/data?sv=1&sig=@@&se=2",
        "jdbc:postgresql://db/shop?user=ann&password=@@&ssl=true",
        "host=db password='@@ and more' user=ann",
        "Server=db;Uid=ann;Pwd={@@;x};",
        "AccountName=ann;AccountKey=@@;",
        "{'api_key': '@@', 'lr': 0.1}",
        '{"client_secret":"@@"}',
        "train --db-password @@ --lr 1",
        "train --hf-token=@@",
        "WANDB_TOKEN=@@ train",
        "Authorization: Basic @@",
        "401 for hf_@@",
    ],
)
def test_a_secret_is_known_by_its_form_wherever_it_is_shown(form):
    draw = random.Random(form)
    for _ in range(20):
        secret = "".join(draw.choices(string.ascii_letters + string.digits, k=draw.randint(20, 60))) + "7"
        text = form.replace("@@", secret, 1)
        shown = redacted(text)
        assert secret[:8] not in shown and secret[-8:] not in shown and redacted(shown) == shown
        assert str(jtc.InputError(text)) == shown and shown.startswith(form[:4])


@pytest.mark.parametrize(
    "text",
    [
        "http://localhost:8080/users/ann@example.org",
        "ssh://git@example.org/repo",
        "--max_tokens=512 --eos_token=</s> --tokenizer=gpt2 --sort_key=length --pass=2",
        "--target=secret:min use_password=False time_per_token=1.2345e-05 bits_per_secret=0.25",
        "Unexpected token: )",
        "sk-learn task-1a2b3c4d5e",
    ],
)
def test_innocent_text_stays(text):
    assert redacted(text) == text


def test_a_cell_is_secret_by_its_columns_name():
    assert masks("params.db_password", ["two words", "", "None"]) == {"two words": "***"}
    assert masks("token", ["because", "cls", SECRET]) == {SECRET: "***"}


@pytest.mark.parametrize(
    "arguments", [["--api-key", "opensesame"], ["-k", SECRET], [f"--db={URL}"], ["db.password=opensesame"]]
)
def test_a_command_that_repeats_its_secrets_leaves_none_in_the_log_or_the_note(arguments, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "inherited")
    script = """
import os, sys, time
secret = sys.argv[-1].removesuffix("@/shop?host=/no/such/folder").split(":")[-1].split("=")[-1]
for part in ("split " + secret[:5], secret[5:] + "\\n"):
    print(part, end="", flush=True)
    time.sleep(0.05)
print("yield=1", os.environ["GPU"], os.environ["PGPASSWORD"], os.environ["LOGIN"])
sys.stderr.write(secret + "." * 295)
sys.exit(1)
"""
    Path("train.py").write_text(script)
    Path("space.json").write_text('{"x": [1]}')
    flags = ["--space=space.json", "--target=yield:max", "--out=study", "--budget=1", "--env=GPU=1"]
    with pytest.raises(SystemExit) as stop:
        main(["tune", *flags, "--env=LOGIN=plain words", "--", sys.executable, "train.py", "{x}", *arguments])
    assert Path("study/logs/0.log").read_text() == "split ***\nyield=1 1 *** ***\n***" + "." * 295
    assert "***..." in str(stop.value)
    assert [files_with(end, "study") for end in (SECRET[-5:], "esame")] == [[], []]


@pytest.mark.parametrize("has_table", [False, True])
def test_a_study_of_format_1_knows_its_command_and_forgets_it(repository, capsys, has_table):
    Path("study").mkdir()
    shutil.copy(repository / "tests/fixtures/study_with_command_format_1.db", "study/study.db")
    assert files_with(SECRET) == ["study.db"]
    if has_table:  # As that format wrote it, with the note and no checksum in study.db.
        with contextlib.closing(sqlite3.connect("study/study.db")) as database:
            stored = database.execute("SELECT number, state, content FROM trials ORDER BY number").fetchall()
        rows = [["trial", "state", "x", "loss", "seconds", "note"]]
        for number, state, content in stored:
            trial = json.loads(content)
            values = (trial["values"].get(name, "") for name in ("loss", "seconds"))
            rows.append([number, state, trial["params"]["x"], *values, trial["note"]])
        with Path("study/trials.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        assert sorted(files_with(SECRET)) == ["study.db", "trials.csv"]
    script = '[ $1 = 2 ] && { echo "refused $3"; exit 1; }; echo loss=$1'
    arguments = [
        "tune",
        "--out=study",
        "--budget=2",
        "--",
        "sh",
        "-c",
        script,
        "sh",
        "{x}",
        "--token",
        SECRET,
    ]
    main(arguments)
    assert "1 done, 1 failed" in (said := capsys.readouterr().out) and "refused ***" in said
    assert files_with(SECRET) == [] and not [*Path("study").glob("*.kept-*")]
    with pytest.raises(SystemExit, match="command was not this one"):
        main([*arguments, "--epochs=2"])


def test_a_study_refuses_a_level_with_a_secret():
    with pytest.raises(jtc.InputError, match="'db' holds a secret"):
        jtc.Search({"db": [URL], "x": [1, 2]}, study="study")
    assert files_with(SECRET) == []


def test_the_error_of_a_function_reaches_no_journal():
    def fail(params):
        raise ConnectionError(f"cannot reach {URL}")

    jtc.optimize(
        lambda params: fail(params) if params["x"] == 1 else 1.0, {"x": [1, 2]}, 2, journal="journal"
    )
    assert files_with("cannot reach") == ["journal"] and files_with(SECRET) == []


def test_levels_that_differ_only_in_a_secret_stay_apart_and_a_copy_of_the_table_stays_whole(capsys):
    urls = {"a": URL, "b": URL.replace(SECRET, "other"), "c": "sqlite:///shop"}
    rows = (f"{depth},{urls[kind]},{50 + 3.1 * n:.1f}\n" for n, (depth, kind) in enumerate(CELLS))
    Path("runs.csv").write_text("depth,db,yield\n" + "".join(rows))
    table = jtc.tables.read("runs.csv", "yield", axes=["depth", "db"])
    assert len(table.grid.axes["db"]) == 3 and SECRET not in json.dumps(table.grid.to_json())
    main(["suggest", "runs.csv", "--target=yield:max", "--axes=depth,db", "--count=3", "--out=next.csv"])
    assert SECRET not in "".join(capsys.readouterr())
    copied = [row["db"] for row in csv.DictReader(Path("next.csv").read_text().splitlines())]
    assert sorted(copied) == sorted([*urls.values()] * 3)


@pytest.mark.parametrize(
    "rest", [[URL], ["--", "train", "--token", SECRET], [f"--env=LOGIN={SECRET}"], ["a b"]]
)
def test_the_answer_to_a_doubt_can_be_pasted_and_shows_no_secret(rest):
    def ask(given):
        if given.sheet != "Runs 2":
            raise Doubt("Which sheet?", {"it is the second": {"sheet": "Runs 2"}})

    def add_arguments(parser):
        parser.add_argument("--sheet")
        parser.add_argument("--env")
        parser.add_argument("rest", nargs="*")

    with pytest.raises(jtc.InputError) as asked:
        execute("jtc try", add_arguments, ask, rest)
    assert SECRET not in str(asked.value)
    pasted = shlex.split(str(asked.value).splitlines()[-1])
    assert pasted == (["jtc", "try", "a b"] if rest == ["a b"] else []) + ["--sheet=Runs 2"]
