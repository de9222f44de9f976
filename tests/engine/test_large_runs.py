import jax
import numpy as np
import pytest

import jtc
from jtc import Observations
from jtc.bayes import programs
from jtc.engine import Run, Training, devices, fit_many, predict_many
from jtc.models import CPD, create
from jtc.space.grid import all_cells


def test_minibatches_recover_a_tensor_whatever_else_is_in_the_batch(smooth_tensor):
    training = Training(batch_size=32, steps=1500)
    runs = [Run(CPD(), Observations.sample(smooth_tensor, share, 0), 0, training) for share in (0.5, 0.9)]
    together, alone = (
        predict_many(fit_many(batch)[:1], all_cells(smooth_tensor.shape))[0] for batch in (runs, runs[:1])
    )
    assert np.abs(alone - smooth_tensor.ravel()).mean() < 0.02
    assert together == pytest.approx(alone, abs=2e-3)


def test_a_finished_run_leaves_the_batch(smooth_tensor, monkeypatch):
    def counting(function, members, size):
        members = list(members)
        sizes.append(len(members))
        return original(function, iter(members), size)

    sizes, original = [], devices.map_members
    monkeypatch.setattr(devices, "map_members", counting)
    noise = Observations.sample(np.random.default_rng(0).normal(size=smooth_tensor.shape), 0.3, 0)
    fits = fit_many([Run(CPD(), noise, seed, Training(patience=2 if seed else 10**6)) for seed in range(6)])
    assert fits[0].steps == 600 and max(fit.steps for fit in fits[1:]) < 64
    assert sizes[0] == 6 and set(sizes[1:]) == {1}


def lowers_for_accelerators(program, *arguments):
    exported = jax.export.export(program, platforms=["cuda", "tpu"])(*arguments)
    return exported.platforms == ("cuda", "tpu") and "stablehlo.while" in exported.mlir_module()


@pytest.mark.parametrize("name", ["cpds", "tucker", "tensor_train", "neat", "costco"])
def test_training_lowers_for_cuda_and_tpu(name, smooth_tensor, monkeypatch):
    def lower(function, own_devices):
        def in_place_of_running(stacked):
            raise SystemExit(lowers_for_accelerators(original(function, own_devices), stacked))

        return in_place_of_running

    original = devices._program
    monkeypatch.setattr(devices, "_program", lower)
    with pytest.raises(SystemExit, match="True"):
        fit_many(
            [Run(create(name), Observations.from_array(smooth_tensor), 0, Training(patience=5, batch_size=8))]
        )


def test_the_samplers_lower_for_cuda_and_tpu(smooth_tensor, monkeypatch):
    def recording(program, *arguments):
        calls[program] = arguments
        return original(program, *arguments)

    calls, original = {}, programs.run
    monkeypatch.setattr(programs, "run", recording)
    jtc.complete(Observations.sample(smooth_tensor, 0.15, 0))
    assert len(calls) == 2
    for program, (*arrays, last) in calls.items():
        flat, structure = jax.tree.flatten(arrays)  # An exported program takes only plain containers.
        assert lowers_for_accelerators(
            jax.jit(
                lambda *leaves, p=program, s=structure, n=last: jax.tree.leaves(p(*s.unflatten(leaves), n))
            ),
            *flat,
        )
