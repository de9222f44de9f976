import jax
import numpy as np
import pytest

import jtc
from jtc import Observations
from jtc.bayes import programs
from jtc.completion import fitting
from jtc.engine import Run, Training, devices, fit_many, predict_many
from jtc.grid.grid import all_cells
from jtc.models import CPD, create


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
        def in_place_of_running(*arguments):
            raise SystemExit(lowers_for_accelerators(original(function, own_devices), *arguments))

        return in_place_of_running

    original = devices._program
    monkeypatch.setattr(devices, "_program", lower)
    with pytest.raises(SystemExit, match="True"):
        fit_many(
            [Run(create(name), Observations.from_array(smooth_tensor), 0, Training(patience=5, batch_size=8))]
        )


def test_an_accelerator_takes_the_chains_of_all_seeds_as_one_program(smooth_tensor, monkeypatch):
    def recording(program, vmapped):
        def call(stacked):
            calls[program] = stacked
            return original(program, vmapped)(stacked)

        return call

    calls, original = {}, programs._compiled
    monkeypatch.setattr(programs, "is_batched", lambda: True)
    monkeypatch.setattr(programs, "_compiled", recording)
    monkeypatch.setattr("jtc.bayes.pooling._MANY_CELLS", 0)  # So that both samplers run.
    jobs = [fitting.prepare(Observations.sample(smooth_tensor, 0.15, seed), None, seed) for seed in range(2)]
    for result in fitting.complete_many(jobs):
        assert np.abs(result.values - smooth_tensor).mean() < 0.25 * smooth_tensor.std()
    assert [len(stacked.key_data) for stacked in calls.values()] == [8, 8]
    for program, stacked in calls.items():
        flat, structure = jax.tree.flatten(stacked)  # An exported program takes only plain containers.
        batched = jax.vmap(lambda *leaves, p=program, s=structure: jax.tree.leaves(p(s.unflatten(leaves))))
        assert lowers_for_accelerators(jax.jit(batched), *flat)


def test_a_seed_of_the_default_model_is_the_same_alone_and_in_a_batch(smooth_tensor):
    samples = [Observations.sample(smooth_tensor, 0.15, seed) for seed in range(2)]
    together = fitting.complete_many([fitting.prepare(cells, None, 5) for cells in samples])
    assert np.array_equal(together[1].values, jtc.complete(samples[1], seed=5).values)
