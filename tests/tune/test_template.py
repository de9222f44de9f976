import pytest

import jtc
from jtc.tune.template import Template, is_switch


@pytest.mark.parametrize("level", ["a b; touch x", "$(x)", "{lr}", "{{lr}}", r"\1", "", "-n", "λ\n"])
def test_a_level_stays_one_argument_and_is_not_read_again(level):
    filled = Template(["run", "{name}", "--name={name}.{lr}"], ["name", "lr"]).fill(
        {"name": level, "lr": 1e-5}
    )
    assert filled == ["run", level, f"--name={level}.1e-05"]


def test_levels_that_are_not_text_are_spelt_as_json():
    params = {"a": True, "b": None, "c": [8, 4], "d": 3, "e": 0.1 + 0.2}
    filled = Template([f"{{{name}}}" for name in params], params).fill(params)
    assert filled == ["true", "null", "[8, 4]", "3", "0.30000000000000004"]


@pytest.mark.parametrize(
    "argument",
    ["{}", "{print $1}", "${HOME}", "${LR}", '{"lr": 1}', "{{.Name}}", "{a,b}", "{0}", "{loss}", "}{"],
)
def test_other_braces_stay(argument):
    assert Template([argument], ["lr", "lots"], ["loss"]).fill({"lr": 1, "lots": 2}) == [argument]


def test_a_parameter_is_filled_inside_json_and_doubled_braces_escape_it():
    template = Template(['{"rate": {lr}}', "{{lr}}", "{{lrr}}"], ["lr", "depth"])
    assert template.fill({"lr": 2, "depth": 1}) == ['{"rate": 2}', "{lr}", "{lrr}"]
    assert template.unused == ["depth"]


@pytest.mark.parametrize("typed", ["lrr", "LR", "rl", " lr ", "lr:.3f", "batch-size", "batchsize"])
def test_a_misspelt_parameter_is_refused(typed):
    with pytest.raises(jtc.InputError, match=r"Did you mean \{(lr|batch_size)\}"):
        Template(["run", f"--x={{{typed}}}"], ["lr", "batch_size"])


def test_an_inactive_parameter_drops_its_option_and_keeps_its_position():
    arguments = ["run", "{gamma}", "--gamma={gamma}", "-g", "{gamma}", "gamma={gamma}", "f {gamma}", "{C}"]
    assert Template(arguments, ["gamma", "C"]).fill({"C": 1}) == ["run", "", "f ", "1"]


def test_an_absent_switch_leaves_no_argument_and_takes_no_other_with_it():
    template = Template(["run", "--verbose", "{amp}", "--tag", "{tag}"], ["amp", "tag"], switches=["amp"])
    for absent in ({"amp": ""}, {"amp": None}, {}):
        assert template.fill({"tag": "", **absent}) == ["run", "--verbose", "--tag", ""]
    assert template.fill({"tag": "a", "amp": "--amp"}) == ["run", "--verbose", "--amp", "--tag", "a"]
    assert all(map(is_switch, [["--amp", ""], ["-O2", "-O3", None], ["+trainer.amp=true", ""]]))
    assert not any(map(is_switch, [["_v2", ""], [-1, None], [0, ""], [True, False]]))


@pytest.mark.parametrize("number", [-2e-5, -1.2345678901234567e-9, -1e20, -0.5])
def test_a_negative_number_keeps_its_value_without_an_exponent(number):
    [text] = Template(["{x}"], ["x"]).fill({"x": number})
    assert float(text) == number and "e" not in text.lower()
