"""Fixtures for the end-to-end tests. DAGCUT names the command, if it is not the one in build/."""

import itertools

import onnx
import pytest
from harness import CORPUS, SANITIZED, Command, model


def pytest_collection_modifyitems(items):
    if SANITIZED:  # Only the command is built that way, and without oneDNN.
        commands = (item for item in items if "dagcut" in item.fixturenames)
        items[:] = [item for item in commands if "onednn" not in item.nodeid]


@pytest.fixture(autouse=True, scope="session")
def _never_the_users_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DAGCUT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("DAGCUT_CACHE_BYTES", raising=False)
        yield


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A compile cache for this test alone. Its folder does not exist yet."""
    monkeypatch.setenv("DAGCUT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def dagcut(tmp_path):
    """The command, run in the test's own folder."""
    return Command(tmp_path)


@pytest.fixture
def save(tmp_path):
    """Writes a ModelProto, or a graph in ONNX's text syntax, and returns its path."""
    numbers = itertools.count()

    def write(source, name=None):
        path = tmp_path / (name or f"model{next(numbers)}.onnx")
        path.parent.mkdir(parents=True, exist_ok=True)
        proto = source if isinstance(source, onnx.ModelProto) else model(source)
        path.write_bytes(proto.SerializeToString())
        return path

    return write


@pytest.fixture
def corpus():
    """The folder of real files, which is not part of the repository."""
    if not CORPUS.is_dir():
        pytest.skip("there is no corpus")
    return CORPUS
