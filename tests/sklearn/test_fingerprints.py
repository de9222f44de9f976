import hashlib
import pickle

import joblib
import numpy as np
import pandas as pd
from scipy import sparse

from jtc.sklearn.fingerprints import ProtocolHasher, for_journal, portable

MATRIX = np.arange(6.0).reshape(2, 3)


def test_a_fingerprint_is_of_the_contents_alone():
    spelled = b"list 2\0array [('', '<f8')] (2, 3)\0" + MATRIX.tobytes() + b"None\0"
    assert portable((np.asfortranarray(MATRIX), None)) == f"sha256:{hashlib.sha256(spelled).hexdigest()}"
    assert portable(sparse.csr_matrix(MATRIX)) == portable(sparse.csc_array(MATRIX))
    assert portable({"a": 1, "b": 2}) == portable({"b": 2, "a": 1})
    assert portable(pd.Series(["a"], dtype=object)) == portable(pd.Series(["a"], dtype="string"))


def test_different_data_have_different_fingerprints():
    table = pd.DataFrame({"size": [1, 2], "name": ["a", "b"], "day": pd.to_datetime(["2020-01-01"] * 2)})
    different = [
        *(
            MATRIX,
            MATRIX.T,
            MATRIX.reshape(3, 2),
            MATRIX.astype("f4"),
            MATRIX[:, 0],
            MATRIX[:, 1],
            MATRIX[:0],
        ),
        *(sparse.csr_array(MATRIX), sparse.csr_array(MATRIX[::-1])),
        *(table, table[::-1], table.rename(columns=str.upper), table.astype({"name": "category"})),
        *(table["size"], table.assign(name="a"), table.assign(size=pd.array([1, None]))),
        *(
            ["ab", "c"],
            ["a", "bc"],
            [["a"], "bc"],
            1,
            1.0,
            "1",
            np.float32(1),
            {"weight": MATRIX},
            {},
            range(3),
        ),
    ]
    assert len(set(map(portable, different))) == len(different)


def test_joblibs_hash_from_any_python_is_kept_for_the_same_data_only():
    assert ProtocolHasher(pickle.DEFAULT_PROTOCOL).hash(MATRIX) == joblib.hash(MATRIX)
    for recorded in (ProtocolHasher(protocol).hash(MATRIX) for protocol in (4, 5)):
        assert for_journal(MATRIX, recorded) == recorded
        assert for_journal(2 * MATRIX, recorded) == portable(2 * MATRIX)
    assert for_journal(MATRIX, None) == portable(MATRIX)
