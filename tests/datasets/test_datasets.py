import functools
import hashlib
import http.server
import io
import json
import pickle
import threading
import zipfile

import numpy as np
import pytest

from jtc import InputError, datasets
from jtc.datasets import catalogue


def test_pytorch_files_are_read_with_their_offset_and_strides(repository):
    # Written by torch.save(torch.arange(30.0)[6:].reshape(2, 3, 4).permute(2, 0, 1), ...).
    tensor = datasets.load(repository / "tests/fixtures/permuted.pt")
    assert np.array_equal(tensor.values, np.arange(6, 30).reshape(2, 3, 4).transpose(2, 0, 1))


def test_a_pytorch_file_runs_no_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with zipfile.ZipFile(tmp_path / "bad.pt", "w") as archive:
        archive.writestr("bad/data.pkl", pickle.dumps(Payload()))
    with pytest.raises(InputError, match="no part of a plain tensor"):
        datasets.load(tmp_path / "bad.pt")
    assert not (tmp_path / "ran").exists()


def test_a_view_past_its_storage_is_refused(repository, tmp_path):
    with (
        zipfile.ZipFile(repository / "tests/fixtures/permuted.pt") as whole,
        zipfile.ZipFile(tmp_path / "short.pt", "w") as short,
    ):
        for name in whole.namelist():
            short.writestr(name, whole.read(name)[:100] if name.endswith("data/0") else whole.read(name))
    with pytest.raises(InputError, match="Cannot read"):
        datasets.load(tmp_path / "short.pt")


def test_numpy_files(tmp_path):
    values = np.array([[1, np.nan], [3, 4]])
    np.save(tmp_path / "a.npy", values)
    np.savez(tmp_path / "b.npz", anything=values)
    for name in ("a.npy", "b.npz"):
        tensor = datasets.load(tmp_path / name)
        np.testing.assert_array_equal(tensor.values, values)
        assert tensor.grid.names == ("axis_0", "axis_1")


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.npy", lambda path: None, "no file"),
        ("a.npy", lambda path: np.save(path, [[1, np.inf]]), r"infinite value in cell \(0, 1\)"),
        ("a.npy", lambda path: np.save(path, np.array([{}])), "Cannot read"),
        ("a.npy", lambda path: np.save(path, [["text"]]), "not real numbers"),
        ("a.npz", lambda path: np.savez(path, x=[1], y=[2]), "name the tensor 'values'"),
        ("a.npz", lambda path: np.savez(path, values=[1], about='{"format": 2}'), "Upgrade"),
        *(
            (f"a.{suffix}", lambda path: path.write_text("junk"), "Cannot read")
            for suffix in ("npy", "npz", "pt")
        ),
    ],
)
def test_bad_files_are_named(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(InputError, match=message):
        datasets.load(tmp_path / name)


def test_the_papers_tensors_match_their_manifest(data_dir):
    manifest = json.loads((data_dir / "pakala2024/manifest.json").read_text())["tensors"]
    assert datasets.names("paper") == [entry["name"] for entry in manifest]
    for entry in manifest:
        tensor = datasets.load(entry["name"])
        assert tensor.values.shape == tensor.grid.shape == tuple(entry["shape"])
        assert (tensor.values.min(), tensor.values.max()) == pytest.approx((entry["min"], entry["max"]))


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves a stand-in tensor on loopback, and points the catalogue at it."""
    (tmp_path / "non_deep").mkdir()
    content = io.BytesIO()
    np.save(content, np.eye(2))
    (tmp_path / "non_deep/toy.npy").write_bytes(content.getvalue())
    entry = {"path": "non_deep/toy.npy", "sha256": hashlib.sha256(content.getvalue()).hexdigest()}
    entry["axes"] = {"a": {"length": 2}, "b": {"levels": ["x", "y"], "ordered": False}}
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        monkeypatch.setattr(catalogue, "SOURCE", f"http://127.0.0.1:{running.server_port}/")
        monkeypatch.setattr(catalogue, "_paper", lambda: {"toy": entry})
        monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")
        monkeypatch.setenv("JTC_DATA_DIR", str(tmp_path / "local"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield running
        running.shutdown()


def test_a_tensor_is_downloaded_once(server, tmp_path):
    assert np.array_equal(datasets.load("toy").values, np.eye(2))
    (tmp_path / "non_deep/toy.npy").unlink()
    assert datasets.load("toy").grid.categorical == ("b",)


def test_a_wrong_download_is_discarded(server, tmp_path):
    np.save(tmp_path / "non_deep/toy.npy", np.ones((2, 2)))
    with pytest.raises(InputError, match="wrong SHA-256"):
        datasets.load("toy")
    assert not list((tmp_path / "cache").rglob("*.npy"))


def test_without_a_network_it_says_what_to_do(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match="set JTC_DATA_DIR"):
        datasets.load("toy")


def test_a_damaged_local_copy_is_named(server, tmp_path):
    (tmp_path / "local/pakala2024/non_deep").mkdir(parents=True)
    (tmp_path / "local/pakala2024/non_deep/toy.npy").write_text("junk")
    with pytest.raises(InputError, match="is damaged"):
        datasets.load("toy")
