"""A damaged stored file gives an error that names it when it is opened, or else it works."""

import contextlib
import copy
import json
import os
import random
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest

import jtc
from jtc.cli import main

FIXTURES = Path(__file__).parent.parent / "fixtures"
TRIES = int(os.environ.get("JTC_FUZZ_TRIES", "12"))  # For each file.

pytestmark = pytest.mark.filterwarnings("ignore:.*is kept as")


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")  # The commands set it, and this puts it back.


def damaged(value, place=()):
    """Copies of JSON or arrays in dicts and lists, each with one part dropped, shortened or retyped."""
    yield (*place, "retyped"), 7 if isinstance(value, str) else "x"
    if isinstance(value, np.ndarray):
        yield (*place, "as text"), value.astype(str)
        if value.ndim and value.size > 1:
            yield (*place, "cut"), value[:-1]
            yield (*place, "narrowed"), value[..., :-1]
    elif isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value))[:2]:
            rest = copy.copy(value)
            del rest[key]
            yield (*place, key, "dropped"), rest
            for where, part in damaged(value[key], (*place, key)):
                changed = copy.copy(value)
                changed[key] = part
                yield where, changed


def some_damaged(content, retypes=True):
    cases = [case for case in damaged(content) if len(case[0]) > 1]
    cases = [case for case in cases if retypes or case[0][-1] not in ("retyped", "as text")]
    return random.Random(0).sample(cases, min(TRIES, len(cases)))


def some_garbled(path):
    """Copies of a file that are cut short, or have flipped bytes."""
    whole, rng = Path(path).read_bytes(), random.Random(0)
    used = [place for place, byte in enumerate(whole) if byte]  # Most of a small database is zeros.
    for _ in range(TRIES):
        garbled, places = bytearray(whole), rng.sample(used, rng.choice([1, 1, 8]))
        for place in places:
            garbled[place] ^= rng.choice([1, 16, 128, 255])
        yield (places, "flipped"), garbled
    yield from (((end, "cut"), whole[:end]) for end in (30, len(whole) // 2, len(whole) - 9))


def check(cases, write, load, use, name):
    late, refused = {}, 0
    for where, changed in cases:
        write(changed)
        try:
            try:
                loaded = load()
            except (jtc.InputError, SystemExit) as error:
                assert name in str(error)
                refused += 1
                continue
            with contextlib.suppress(jtc.InputError):  # Such as for a column that has lost its name.
                use(loaded)
        except (Exception, SystemExit) as error:
            late[where] = repr(error)[:90]
    assert not late, "\n".join(map(str, late.items()))
    assert refused


def unpacked(path):
    arrays = dict(np.load(path))
    return arrays | {"about": json.loads(arrays["about"].tobytes())}


def pack(content):
    np.savez("damaged.npz", **{name: json.dumps(x) if name == "about" else x for name, x in content.items()})


def use_completion(result):
    assert np.isfinite([value for _, value in result.top(3)]).all()
    return (
        result.values,
        result.interval(),
        result.importance(),
        str(result.trust()),
        result.save("again.jtc"),
    )


def use_matcher(matcher):
    entity, relation = next(iter(matcher.graph.entities)), next(iter(matcher.graph.relations))
    for other, _ in matcher.top(entity, relation):
        matcher.reasons(entity, relation, other, 2)
    matcher.fold_in("new", [("new", relation, entity)], {"about": "pumping"}).top("new", relation)
    return repr(matcher), str(matcher.choice), matcher.save("again.jtc")


def use_grid_model(model):
    query = {name: (each.comparisons[0], each.thresholds[1]) for name, each in model.predicates.items()}
    return model.estimate(query), repr(model), model.save("again.npz")


def use_log_model(model):
    return model.estimate("age > 40 AND city = 'Cádiz'"), model.summary, model.save("again.npz")


ARCHIVES = {
    "cardinality_format_1.npz": (jtc.cardinality.load, use_grid_model),
    "cardinality_grid_format_2.npz": (jtc.cardinality.load, use_grid_model),
    "cardinality_log_format_2.npz": (jtc.cardinality.load, use_log_model),
    **{
        f"completion_{name}.jtc": (jtc.load, use_completion)
        for name in ("auto_format_1", "censored_format_2", "finetuned_format_2")
    },
    "matcher_format_1.jtc": (jtc.graph.load, use_matcher),
    "matcher_chosen_format_2.jtc": (jtc.graph.load, use_matcher),
    "tensor_format_1.npz": (jtc.datasets.load, lambda tensor: (repr(tensor), tensor.save("again.npz"))),
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_without_a_checksum_that_lacks_a_part(name):
    load, use = ARCHIVES[name]
    cases = some_damaged(unpacked(FIXTURES / name), retypes=False)
    check(cases, pack, lambda: load("damaged.npz"), use, "damaged.npz")


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_with_garbled_bytes(name):
    load, use = ARCHIVES[name]
    write = Path("damaged.npz").write_bytes
    check(some_garbled(FIXTURES / name), write, lambda: load("damaged.npz"), use, "damaged.npz")


@pytest.mark.parametrize("name", [name for name in ARCHIVES if not name.startswith("tensor")])
def test_any_change_to_an_archive_with_a_checksum_is_refused(name):
    load = ARCHIVES[name][0]
    load(FIXTURES / name).save("whole.jtc")
    for where, changed in some_damaged(unpacked("whole.jtc")):
        pack(changed)
        if where != ("about", "checksum", "dropped"):
            with pytest.raises(jtc.InputError, match=r"damaged\.npz"):
                load("damaged.npz")


def test_a_completion_with_a_shortened_array_gives_an_error_that_names_it():
    values = 100 * np.outer(np.arange(1.0, 7), np.arange(1.0, 7))
    jtc.complete(np.where(values > 2000, np.nan, values)).save("whole.jtc")
    arrays = dict(np.load("whole.jtc"))
    name = next(name for name, array in arrays.items() if array.shape == (30,))  # One for each measured cell.
    np.savez("damaged.npz", **(arrays | {name: arrays[name][:1]}))
    with pytest.raises(jtc.InputError, match=r"damaged\.npz"):
        jtc.load("damaged.npz").trust()


def damaged_journals(name):
    lines = dict(enumerate(map(json.loads, (FIXTURES / name).read_text().splitlines())))
    for where, changed in some_damaged(lines):
        yield where, "".join(json.dumps(line) + "\n" for line in changed.values()).encode()
    yield from some_garbled(FIXTURES / name)


def write_journal(content):
    shutil.rmtree("work", ignore_errors=True)
    Path("work").mkdir()
    Path("work/journal.jsonl").write_bytes(content)


@pytest.mark.parametrize("how", ["journal", "warm_start"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_searchs_journal(version, how):
    def load():
        if version == 1:
            return jtc.Search({"depth": [2, 4, None], "rate": [0.01, 0.1]}, **{how: "work/journal.jsonl"})
        space = [{"rate": jtc.Float(1e-4, 1, log=True), "depth": jtc.Int(1, 9)}, {"rate": [0]}]
        return jtc.Search(space, objectives={"score": "max"}, cost="hours", **{how: "work/journal.jsonl"})

    def use(search):
        with search:
            return search.ask(), search.results, search.front, repr(search.store.trials())

    # A warm start may be any file, so one that has lost its header is taken for a table.
    name = "journal.jsonl" if how == "journal" else ""
    check(damaged_journals(f"search_format_{version}.jsonl"), write_journal, load, use, name)


@pytest.mark.parametrize("kind", ["experiment", "graph"])
def test_a_work_folder_that_is_resumed(kind):
    for path in FIXTURES.glob("sweep_*"):
        shutil.copy(path, ".")
    run = ["run", f"--config={FIXTURES / f'{kind}_config.py'}", "--workdir=work"]
    cases = damaged_journals(f"journal_{kind}_sweep_format_1.jsonl")
    check(cases, write_journal, lambda: main(run), repr, "journal.jsonl")


def test_a_work_folder_that_is_compared():
    write_journal((FIXTURES / "finished_experiment_format_1.jsonl").read_bytes())
    Path("work").rename("whole")
    cases = damaged_journals("finished_experiment_format_1.jsonl")
    check(cases, write_journal, lambda: main(["compare", "whole", "work"]), repr, "work")


@pytest.mark.parametrize("command", [["status", "study", "--brief"], ["ask", "study"], None])
def test_a_study(command):
    with contextlib.closing(sqlite3.connect(shutil.copy(FIXTURES / "study_format_1.db", "."))) as database:
        settings = {name: json.loads(text) for name, text in database.execute("SELECT * FROM settings")}
        trials = {n: json.loads(text) for n, text in database.execute("SELECT number, content FROM trials")}

    def write(content):
        shutil.rmtree("study", ignore_errors=True)
        Path("study").mkdir()
        path = Path(shutil.copy("study_format_1.db", "study/study.db"))
        if not isinstance(content, dict):
            path.write_bytes(content)
            return
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute("DELETE FROM settings")
            for key, value in content.items():
                change = "UPDATE trials SET content = ?2 WHERE number = ?1"
                database.execute(
                    change if key in trials else "INSERT INTO settings VALUES (?, ?)",
                    [key, json.dumps(value)],
                )

    def read_as_table():
        with contextlib.suppress(jtc.InputError):  # It has too few trials, if nothing else.
            jtc.tables.read("study", "loss")
        main(["tell", "study", "--trial=2", "--failed=spilt"])

    cases = [*some_damaged(settings | trials), *some_garbled("study_format_1.db")]
    check(cases, write, lambda: main(command) if command else read_as_table(), repr, "study")
