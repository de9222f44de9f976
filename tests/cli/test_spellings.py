"""How flags may be written."""

import importlib.metadata
import shlex
import subprocess
import sys
import warnings

import pytest

from jtc import cli
from jtc.cli import configs, main

TOP = "match top m --relation=r --subject=s"
SPELLINGS = {
    "complete t.csv --out o --target loss --seed 3": {"file": "t.csv", "target": "loss", "seed": 3},
    "complete --minimize --out=o t.csv --model=cpd": {"file": "t.csv", "maximize": False, "model": "cpd"},
    "complete --out=o -- --odd.csv": {"file": "--odd.csv", "maximize": None, "model": "auto", "seed": 0},
    "complete --out=o '-my results.csv' --axes a,b": {"file": "-my results.csv", "axes": "a,b"},
    "complete -1 --out=o --seed -1 --grid=g.json": {"file": "-1", "seed": -1, "grid": "g.json"},
    "suggest t.csv --target=a=b": {"target": "a=b", "count": 8, "format": "csv", "strategy": "best"},
    "suggest t.csv --count=2 --count 3 --format jsonl": {"count": 3, "format": "jsonl"},
    "suggest - --strategy=map --target=-h": {"file": "-", "strategy": "map", "target": "-h"},
    **{f"{TOP} {spelling}": {"k": 3} for spelling in ("-k 3", "-k3", "-k=3", "--k 3", "--k=3")},
    f"{TOP} --exclude-known --among f": {"exclude_known": True, "among": "f", "k": 10, "link": []},
    f"{TOP} --link a=b --link=c=d=e": {"link": [("a", "b"), ("c", "d=e")]},
    f"{TOP} --link-from a=b --literal 'c = -1'": {"link_from": [("a", "b")], "literal": [("c", "-1")]},
    "match top --object '' --relation -5 m": {"object": "", "relation": "-5", "matcher": "m"},
    "tell d a=1 --trial=0 b=2": {"dir": "d", "values": ["a=1", "b=2"]},
    "tune --out=d --minimize -- git log --help -- -x": {"command": ["git", "log", "--help", "--", "-x"]},
    "tune --out=d --env=A=1 --env B=2 --": {"command": [], "env": ["A=1", "B=2"], "was": []},
    "cardinality fit --config=qc_shop '--config.where=a AND b'": {"overrides": ["--config.where=a AND b"]},
    "match fit a b --out m --terms ''": {"file": ["a", "b"], "terms": [], "rank": None},
    "match fit --terms=names,links --untyped a --out m": {"terms": ["names", "links"], "typed": False},
    "match fit a --out=m --negatives all --ageing -0.5": {"negatives": "all", "ageing": -0.5},
    "match fit a --out=m --negatives 4 --learning-rate 1e-2": {"negatives": 4, "learning_rate": 0.01},
    "match fit a --out=m --relation-weight r=2 --term-weight=3": {"relation_weight": [("r", 2.0)]},
    "match fit a --out=m --subject-column c --column a=text": {"column": [("a", "text")]},
    "match evaluate m --known a t --known=b -k1": {"matcher": "m", "test": "t", "known": ["a", "b"], "k": 1},
    "match validate a --by-time --new-subjects": {"by_time": True, "new_subjects": True, "folds": 5},
    "generate --config qc_shop --fraction 0.5 --seed=16": {"fraction": 0.5, "seed": 16, "jobs": 1},
    "generate --jobs -1 --config=qc_shop --out o.npz": {"jobs": -1, "out": "o.npz", "fraction": 1.0},
    "cardinality fit --where 'a AND b' t.csv --quantiles 3": {"where": "a AND b", "quantiles": 3},
    "cardinality fit t.db --where=a --tables t --distinct=c": {"tables": "t", "distinct": "c"},
    "cardinality fit --seed 2 --config qc_shop": {"seed": 2, "fraction": 0.05},
    "cardinality estimate m 'a <= -1' --level .5 'b=2'": {"level": 0.5},
    "cardinality estimate --queries q.csv -- m": {"queries": "q.csv", "level": 0.9},
    "run --config nas_cpds --workdir w --coordinator localhost:1 --processes 2 --process_id=1": {
        "workdir": "w",
        "processes": 2,
        "process_id": 1,
    },
}
OVERRIDES = {
    "--config.seeds=3 --workdir w --config.first_seed=1 --config=nas_cpds": {"seeds": 3, "first_seed": 1},
    "--config=nas_cpds --config.seeds=3 --config.seeds=4": {"seeds": 4},
    "--config=nas_cpds --config.timed --config.maximize=False": {"timed": True, "maximize": False},
    "--config=nas_cpds --config.timed=true --config.top=-1": {"timed": True, "top": -1},
    "--config=nas_cpds --config.fractions=0.1 --config.fractions=0.2": {"fractions": (0.1, 0.2)},
    "--config=auto --config.training.steps=5": {"training": {"steps": 5}},
    "--config=auto --config=nas_cpds --config.peers={}": {"seeds": 8, "peers": {}},
}
MISTAKES = {
    "complete t.csv": "--out",
    "complete --out=o": "file",
    "complete a b --out=o": "b",
    "complete t.csv --out --minimize": "--out",
    "complete t.csv --out": "--out",
    "complete t.csv --out=--": "--out",
    "complete t.csv --out=o --minimize --maximize": "not allowed",
    "tell d --trial=0 '--faild=it boiled'": "did you mean --failed",
    "complete t.csv --out=o --min": "--min",
    "complete t.csv --out=o --seed=x": "--seed",
    "suggest t.csv --format=xml": "xml",
    "match rank": "rank",
    "match fit --out=m": "file",
    "match fit a --out=m --learning_rate=1": "--learning_rate",
    "match fit a --out=m --relation-weight r=x": "--relation-weight",
    "match top m --relation=r": "--subject",
    "match top m --subject=s": "--relation",
    f"{TOP} --object=o": "--object",
    f"{TOP} --link r": "name=value",
    "run": "nas_cpds",
    "run --config=nas_cpds --processes=two": "processes",
    "run --config=nas_cpds -- stray": "stray",
    "generate --config.seed=1": "--config",
    "cardinality fits": "did you mean fit",
    "cardinality fit --config=qc_shop --where=a": "where",
    "cardinality fit --config=qc_shop t.csv": "t.csv",
    "cardinality estimate m --levl=1": "level",
    "tabulate": "unknown command",
}
HELP = ["", "-h", "suggest t.csv --help", "match", *(f"{command} -h" for command in cli._COMMANDS)]
HELP += [f"match {action} -h" for action in ("fit", "top", "evaluate", "validate")]
HELP += [f"cardinality {action} -h" for action in ("learn", "check", "update", "fit", "estimate")]


@pytest.fixture
def parsed(monkeypatch):
    """Gives the values that a command line would be run with."""
    calls = []
    execute = cli.execute
    monkeypatch.setattr(cli, "execute", lambda name, add, _, words: execute(name, add, calls.append, words))

    def values(line):
        main(shlex.split(line))
        return calls.pop()

    return values


@pytest.mark.parametrize("line", SPELLINGS)
def test_a_spelling_gives_its_values(parsed, line):
    given = parsed(line)
    assert {name: getattr(given, name) for name in SPELLINGS[line]} == SPELLINGS[line]


@pytest.mark.parametrize("line", OVERRIDES)
def test_a_spelling_changes_the_config(parsed, line):
    given = parsed(f"run {line}")
    _, config = configs.load(given.config, given.overrides, "configs")
    assert {name: config[name] for name in OVERRIDES[line]} == OVERRIDES[line]


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_exits_with_its_cause(line):
    with pytest.raises(SystemExit) as error:
        main(shlex.split(line))
    assert MISTAKES[line] in error.value.code.lower() and len(error.value.code.splitlines()) <= 2


def test_help_loads_no_jax():
    program = f"import sys, jtc.cli\nfor line in {HELP}: jtc.cli.main(line.split())\nprint(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.count("usage: jtc") == len(HELP)
    assert "jax" not in printed.splitlines()[-1].split()


def test_the_version_is_the_installed_one(capsys):
    main(["--version"])
    assert capsys.readouterr().out == f"jtc {importlib.metadata.version('jtc')}\n"


@pytest.mark.filterwarnings("always")
def test_a_warning_is_shown_once_and_plainly(monkeypatch, capsys):
    def warn_twice(*_):
        for _ in range(2):
            warnings.warn("Few rows.", stacklevel=1)

    monkeypatch.setattr(cli, "execute", warn_twice)
    main(["suggest"])
    assert capsys.readouterr().err == "jtc: warning: Few rows.\n"
