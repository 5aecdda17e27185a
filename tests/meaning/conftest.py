import pytest

import sidemetric as sm
from embedders import LOADED, SEEN, Pixels, Words
from sidemetric._cli import main


@pytest.fixture(autouse=True)
def _fresh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SEEN.clear()
    LOADED.clear()
    with sm.Registry() as registry:
        registry.register(Words)
        registry.register(Pixels)
        yield


@pytest.fixture
def run(capsys):
    """From a command line to its exit code, its output and its messages."""
    return lambda line: (main(line.split()), *capsys.readouterr())
