"""Trains many runs as one batched program, spread over the local devices."""

from jtc.engine.batch import fit_many, predict_many
from jtc.engine.run import Fit, Run, Training

__all__ = ["Fit", "Run", "Training", "fit_many", "predict_many"]
