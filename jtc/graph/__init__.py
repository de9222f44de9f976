"""RESCAL: ranks the missing links of a relational graph, such as the bidders for a contract.

`readers` make a `Graph`. `fit` runs one of the `solvers` on it and on its `extensions`. The result is a
`Matcher`, which `evaluation` measures. docs/graphs.md is the manual.
"""

from jtc.graph.evaluation.measures import evaluate
from jtc.graph.evaluation.validation import cell_auc_pr, cross_validate, split
from jtc.graph.fitting import fit
from jtc.graph.graph import Graph
from jtc.graph.matcher import Matcher, load
from jtc.graph.readers.reading import read

__all__ = ["Graph", "Matcher", "cell_auc_pr", "cross_validate", "evaluate", "fit", "load", "read", "split"]
