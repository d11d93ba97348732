import pytest

from claude_canary.context import state
from rig.transcripts import Chat


@pytest.fixture
def chat(tmp_path, monkeypatch):
    """A headless conversation whose transcript is never late."""
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setattr(state, "FLUSH_SECONDS", 0)
    return Chat(tmp_path)
