import math
import time
from types import SimpleNamespace

import pytest

import jtc
from jtc import Float, Int
from jtc.tables import space_file
from jtc.tune import sweep
from jtc.tune.template import Template


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="space.yaml", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        grid, file = space_file.read_grid(tmp_path / name)
        return SimpleNamespace(grid=grid, notes=file.notes, sweep=file.sweep)

    return write_and_read


def assert_same(grid, space):
    assert repr(grid.to_json()) == repr(jtc.Grid(space).to_json())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "s.json",
            '{"lr": {"low": 1e-5, "high": 1, "log": true},\n\t"n": {"low": 1, "high": 8}, "a": ["é"]}',
        ),
        ("s.yaml", "lr: {low: 1e-5, high: 1, log: true}\nn:\n  low: 1\n  high: 8\na: [é]\n"),
    ],
)
def test_json_and_yaml_give_one_space(read, name, text, encoding):
    assert_same(read(text, name, encoding).grid, {"lr": Float(1e-5, 1, log=True), "n": Int(1, 8), "a": ["é"]})


FORMATS = {
    "s.json": '{"rate": [1e-3, 0.10], "act": ["relu", "gelu", "007"]}',
    "s.yaml": "rate: [1e-3, 0.10]\nact: [relu, gelu, 007]",
    "s.csv": "rate,act\n1e-3,relu\n0.10,gelu\n,007\n",
    "yaml.txt": "rate: [1e-3, 0.10]\nact: [relu, gelu, 007]",
    "csv.txt": "rate,act\n1e-3,relu\n0.10,gelu\n,007\n",
    "sweep.yaml": "parameters: {rate: {values: [1e-3, 0.10]}, act: {values: [relu, gelu, 007]}}",
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_study_and_a_table_take_the_same_files(read, tmp_path, name):
    assert_same(read(FORMATS[name], name).grid, {"rate": [0.001, 0.1], "act": ["relu", "gelu", "007"]})
    runs = {"rate": ["1e-3"] * 2, "act": ["relu", "gelu"], "loss": [0.31, 0.52]}
    table = jtc.tables.read(runs, "loss", axes=["rate", "act"], grid=tmp_path / name)
    assert [[*axis.labels] for axis in table.grid.modes] == [["1e-3", "0.10"], ["relu", "gelu", "007"]]


def test_yaml_words_and_codes_stay_text(read):
    levels = read("a: [OFF, no, 010, 12:30, 2024-01-02, true, null, 1e3, -2, 1_000, '5']").grid.axes["a"]
    assert repr(levels) == repr(("OFF", "no", "010", "12:30", "2024-01-02", True, None, 1e3, -2, 1000, "5"))


def test_a_list_is_a_conditional_space_whose_parts_can_share_by_alias(read):
    grid = read(
        "- &both {kernel: [linear], C: [1, 2]}\n- {<<: *both, kernel: [rbf], g: {low: 0, high: .5}}"
    ).grid
    assert_same(
        grid, [{"kernel": ["linear"], "C": [1, 2]}, {"kernel": ["rbf"], "C": [1, 2], "g": Float(0, 0.5)}]
    )


def test_a_range_from_0_to_1_is_whole_and_says_so(read):
    assert "Write 1.0" in read("dropout: {low: 0, high: 1}").notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lr: {low: 1, high: 0}", "'lr'.*reversed"),
        ("lr: {low: 0, high: 1.0, log: true}", "'lr'.*above 0"),
        ("lr: {low: 0, hihg: 1}", "'lr'.*Did you mean high"),
        ("lr: {low: 0}", "'lr'.*needs high"),
        ("lr: {low: a, high: 1}", "'lr'.*low must be a finite number"),
        ("lr: {low: 1, high: 2, log: yes}", "'lr'.*log must be True or False"),
        ("lr: 0.1", "'lr'.*list of one level"),
        ("lr: []", "'lr'.*list of levels"),
        ("lr: [1, 1]", "'lr' has the level 1 twice"),
        ("lr: [.nan]", "'lr'.*not finite"),
        ('lr: ["a\\0"]', "'lr'.*NUL"),
        ("lr: [1]\nlr: [2]", "'lr' is there twice"),
        ('{"lr": [1], "lr": [2]}', "'lr' is there twice"),
        ("1: [1]", "key 1"),
        ("lr: [1\nb: [2]", "line 2"),
        ("lr: !!python/object/apply:os.getcwd []", "not plain data"),
        ("lr: [!!bool maybe]", "Cannot read"),
        ("lr: &a [*a]", "too deeply"),
        ("lr: " + "[" * 5000, "too deeply"),
        ("", "A space maps names"),
        ("[]", "A space maps names"),
        ("parameters: {a: {min: 1}}", "'a'.*max must be"),
        ("parameters: {a: {distribution: log_unifrom}}", "'a'.*Did you mean log_uniform"),
        ("metric: {name: a, goal: max}\nparameters: {a: {value: 1}}", "metric.goal"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_file_gets_the_key_and_the_cause(read, text, cause):
    with pytest.raises(jtc.InputError, match=f"space.yaml.*{cause}|{cause}.*space.yaml"):
        read(text)


@pytest.mark.parametrize("form", ["[{}]", "{{<<: [{}]}}"])
def test_an_alias_bomb_or_a_huge_file_is_refused_at_once(read, form):
    lines = [f"a{n}: &a{n} " + form.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 25)]
    start = time.process_time()
    with pytest.raises(jtc.InputError, match="aliases"):
        read("\n".join(["a0: &a0 {x: 1}", *lines]))
    with pytest.raises(jtc.InputError, match="128 KiB"):
        read("a: [" + "1, " * 2**19 + "]")
    assert time.process_time() - start < 2


SWEEP = """
program: train.py
method: random
project: demo
run_cap: 30
metric: {name: val/acc, goal: maximize, target: 0.99}
early_terminate: {type: hyperband, min_iter: 3}
parameters:
  lr: {distribution: log_uniform_values, min: 1e-5, max: 1e-1}
  decay: {distribution: log_uniform, min: -4, max: 0}
  inverse: {distribution: inv_log_uniform, min: 0, max: 2}
  layers: {min: 1, max: 4}
  dropout: {distribution: uniform, min: 0, max: 1}
  width: {distribution: q_uniform, min: 30, max: 250, q: 32}
  batch: {distribution: q_log_uniform_values, min: 8, max: 32, q: 8}
  shift: {distribution: normal, mu: 1, sigma: 2}
  epochs: {value: 3}
  model:
    parameters:
      act: {values: [relu, gelu], probabilities: [0.9, 0.1]}
"""


def test_a_sweep_gives_its_space_metric_and_command_and_names_the_rest(read):
    file = read(SWEEP)
    space = {"lr": Float(1e-5, 0.1, log=True), "decay": Float(math.exp(-4), 1, log=True)}
    space |= {"inverse": Float(math.exp(-2), 1, log=True), "layers": Int(1, 4), "dropout": Float(0, 1)}
    space |= {"width": Int(32, 256, step=32), "batch": [8, 16, 24, 32], "shift": Float(-5, 7)}
    assert_same(file.grid, space | {"epochs": [3], "model.act": ["relu", "gelu"]})
    assert (file.sweep.objectives, file.sweep.budget) == ({"val/acc": "max"}, 30)
    assert sweep.command(file.sweep)[1:] == ["train.py", "${args}"]
    for part in (
        "random",
        "project",
        "early_terminate",
        "metric.target",
        "probabilities",
        "normal",
    ):
        assert part in " ".join(file.notes)


@pytest.mark.parametrize(
    ("macro", "arguments"),
    [
        ("${args}", ["--a=x y", "--on=True", "--off=False"]),
        ("${args_no_hyphens}", ["a=x y", "on=True", "off=False"]),
        ("${args_no_equals}", ["--a", "x y", "--on", "True", "--off", "False"]),
        ("${args_no_boolean_flags}", ["--a=x y", "--on"]),
        ("${args_json}", ['{"a": "x y", "on": true, "off": false}']),
    ],
)
def test_a_sweeps_macros(read, monkeypatch, macro, arguments):
    monkeypatch.setenv("DATA", "/data")
    file = read(
        f"command: ['${{env}}', run, 3, '${{envvar:DATA}}/a', '{macro}']\nparameters: "
        "{a: {values: [x y, z]}, 'on': {values: [true, false]}, 'off': {values: [true, false]}}"
    )
    params = {"a": "x y", "on": True, "off": False}
    filled = Template(sweep.command(file.sweep), params, macros=sweep.macros(file.sweep)).fill(params)
    assert filled == ["run", "3", "/data/a", *arguments]


def test_a_macro_that_jtc_lacks_is_named(read):
    with pytest.raises(jtc.InputError, match="args_json_file"):
        sweep.command(read("command: [run, '${args_yaml}']\nparameters: {a: {value: 1}}").sweep)


def test_a_parameter_may_be_called_parameters(read):
    assert_same(
        read("parameters: {low: 1, high: 9}\nmethod: [a, b]").grid,
        {"parameters": Int(1, 9), "method": ["a", "b"]},
    )
