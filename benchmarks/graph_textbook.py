"""RESCAL's alternating least squares as a textbook writes it: SciPy's sparse matrices, a slice at a time.

It shares no code with jtc.graph, and is both the tests' reference and the peer in graph_speed.py.
"""

import numpy as np
import scipy.sparse


def slices(links, values, entities, relations):
    by_relation = [links[:, 1] == k for k in range(relations)]
    return [
        scipy.sparse.csr_array((values[rows], (links[rows, 0], links[rows, 2])), (entities, entities))
        for rows in by_relation
    ]


def update_entities(X, A, R, penalty, D=None, V=None):
    G = A.T @ A
    numerator = np.zeros_like(A)
    denominator = penalty * np.eye(len(G), dtype=A.dtype)
    for Xk, Rk in zip(X, R, strict=True):
        numerator += (Xk @ A) @ Rk.T + (Xk.T @ A) @ Rk
        denominator += Rk @ G @ Rk.T + Rk.T @ G @ Rk
    if D is not None:
        numerator += D @ V.T
        denominator += V @ V.T
    return numerator @ np.linalg.inv(denominator)


def update_relations(X, A, R, penalty, C=None):
    g, Q = np.linalg.eigh(A.T @ A)
    C = np.zeros((len(X), len(X)), A.dtype) if C is None else C
    return np.array(
        [
            Q
            @ (Q.T @ (A.T @ (Xk @ A) + np.tensordot(Ck, R, 1)) @ Q / (np.outer(g, g) + penalty + Ck.sum()))
            @ Q.T
            for Xk, Ck in zip(X, C, strict=True)
        ]
    )


def update_terms(D, A, penalty):
    return np.linalg.solve(A.T @ A + penalty * np.eye(A.shape[1]), (D.T @ A).T)
