import json

import numpy as np
import pytest

import jtc
from jtc.io import archive

LOADERS = {
    "completion_fork_format_2.jtc": jtc.load,
    "tensor_format_1.npz": jtc.datasets.load,
    "cardinality_format_1.npz": jtc.cardinality.load,
    "matcher_format_1.jtc": jtc.graph.load,
}


@pytest.mark.parametrize("fixture", LOADERS)
def test_every_kind_names_the_file_and_the_fault(fixture, repository, tmp_path):
    whole = (repository / "tests/fixtures" / fixture).read_bytes()
    (tmp_path / "folder.npz").mkdir()
    (tmp_path / "cut.npz").write_bytes(whole[:-40])
    (tmp_path / "empty.npz").touch()
    keys = ("jtc_completion", "jtc_cardinality", "jtc_matcher", "format")
    np.savez(tmp_path / "newer.npz", about=json.dumps(dict.fromkeys(keys, 99)))
    faults = {
        "absent": "no file",
        "folder": "a folder",
        "cut": "damaged",
        "empty": "damaged",
        "newer": "Upgrade",
    }
    for number, other in enumerate(LOADERS.keys() - {fixture}):
        (tmp_path / f"other{number}.npz").write_bytes((repository / "tests/fixtures" / other).read_bytes())
        faults[f"other{number}"] = "something other than"
    for name, message in faults.items():
        with pytest.raises(jtc.InputError, match=message) as caught:
            LOADERS[fixture](tmp_path / f"{name}.npz")
        assert f"{name}.npz" in str(caught.value)


def test_a_file_that_unpacks_beyond_the_limit_is_refused(tmp_path):
    kind = archive.Kind("sample", "sample", max_bytes=10_000)
    archive.write(tmp_path / "small", kind, {"name": "Dvořák"}, {"zeros": np.zeros(1000)})
    with archive.read(tmp_path / "small", kind) as (about, arrays):
        assert (about["name"], arrays["zeros"].shape) == ("Dvořák", (1000,))
    archive.write(tmp_path / "large", kind, {}, {"zeros": np.zeros(2000)})
    with pytest.raises(jtc.InputError, match=r"large.*10,000 bytes"), archive.read(tmp_path / "large", kind):
        pass


@pytest.mark.parametrize(
    ("target", "message"), [("absent/a.npz", "there is no folder"), ("", "it is a folder")]
)
def test_a_bad_target_is_named(target, message, tmp_path):
    with pytest.raises(jtc.InputError, match=message):
        archive.write(tmp_path / target, archive.Kind("sample", "sample"), {}, {})
