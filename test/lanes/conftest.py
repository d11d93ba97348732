import signal
from functools import partial

import pytest

from rig.lanes import answer


@pytest.fixture
def ask(project, monkeypatch, capsys):
    """Runs a command in the project, without the cost of starting Python."""
    monkeypatch.chdir(project)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    return partial(answer, capsys)
