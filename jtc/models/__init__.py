"""The models of Pakala et al. 2024, one file each. `jtc.models.base` is for writing another."""

from jtc.models.base import Model
from jtc.models.costco import CoSTCo
from jtc.models.cpd import CPD
from jtc.models.cpds import CPDS
from jtc.models.median import Median
from jtc.models.naive import Naive
from jtc.models.neat import NeAT
from jtc.models.registry import create
from jtc.models.tensor_train import TensorTrain
from jtc.models.tucker import TuckER

__all__ = ["CPD", "CPDS", "CoSTCo", "Median", "Model", "Naive", "NeAT", "TensorTrain", "TuckER", "create"]
