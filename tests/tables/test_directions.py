import pytest

from jtc import tables
from jtc.tables import directions

LOW = "valLoss;val_mlogloss;RMSE (test);time_ms;Wall time [s];ms_per_token;latency_p99;CPI;peak_mem_mb"
HIGH = "acc;eval/accuracy;Yield (%);tokens/s;samples_per_second;neg_mean_squared_error;mAP50;speedup"
EITHER = (
    "y;value;score;Response;loss_reduction;accuracy_drop;uptime;survival_time;time_to_failure;weight_loss;"
    "byproduct_yield;inference_flops;half_life_ms;retention_time;accuracy_std;size;energy;1-accuracy"
)


@pytest.mark.parametrize(("way", "names"), [(False, LOW), (True, HIGH), (None, EITHER)])
def test_only_a_name_that_can_go_one_way_gives_a_direction(way, names):
    names = names.split(";")
    assert {name: directions.by_name(name) for name in names} == dict.fromkeys(names, way)


def test_a_loss_that_is_never_positive_may_have_been_negated():
    runs = {"a": [1, 1, 2, 2], "b": [1, 2, 1, 2], "loss": [-0.3, -0.2, -0.5, -0.4]}
    assert tables.read(runs, "loss").maximize is None
