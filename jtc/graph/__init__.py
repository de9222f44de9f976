"""RESCAL: ranks the missing links of a relational graph, such as the bidders for a contract."""

from jtc.graph.evaluation.measures import evaluate
from jtc.graph.evaluation.validation import cell_auc_pr, cross_validate, split
from jtc.graph.fitting import fit
from jtc.graph.graph import Graph
from jtc.graph.matcher import Matcher, load
from jtc.graph.readers.reading import read

__all__ = ["Graph", "Matcher", "cell_auc_pr", "cross_validate", "evaluate", "fit", "load", "read", "split"]
