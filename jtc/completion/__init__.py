"""`complete`, and the `Completion` that it returns."""

from jtc.completion.fitting import complete
from jtc.completion.result import Completion, load

__all__ = ["Completion", "complete", "load"]
