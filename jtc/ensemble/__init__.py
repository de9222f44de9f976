"""TenSemble: several models' predictions, aggregated (Pakala et al. 2024, section 3.3)."""

from jtc.ensemble.tensemble import Ensemble, EnsembleFit, EnsembleRun, fit_ensembles, predict_ensembles

__all__ = ["Ensemble", "EnsembleFit", "EnsembleRun", "fit_ensembles", "predict_ensembles"]
