import pytest

from claude_canary.errors import CanaryError
from claude_canary.system import locks


def test_a_lock_has_one_holder_at_a_time(tmp_path):
    path, waits = tmp_path / "new" / "lock", []
    with (
        locks.held(path, 0),
        pytest.raises(CanaryError, match="another process holds"),
        locks.held(path, 0, lambda: waits.append("while held")),
    ):
        pass
    with locks.held(path, 0, lambda: waits.append("after")):
        assert waits == ["while held"]
