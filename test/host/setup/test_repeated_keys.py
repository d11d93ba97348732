import pytest

from claude_canary.host.setup import repeated_keys


@pytest.mark.parametrize(
    ("text", "lost"),
    [
        ('{"hooks": {"PreToolUse": [1]}, "hooks": {"Stop": [2]}}', ["hooks"]),
        ('{"permissions": {"deny": ["a"], "allow": [], "deny": ["b"], "deny": ["c"]}}', ["permissions.deny"]),
        ('{"hooks": {"Stop": [{"matcher": "a", "matcher": "b"}]}}', ["hooks.Stop.matcher"]),
        ('{"a": {"x": 1}, "b": {"x": 2}}', []),
        ('{"deny": ["a"], "deny": ["b", "a"], "env": {}, "env": {"A": "1"}, "x": true, "x": true}', []),
        ('{"//": "one", "//": "two", "_comment": "one", "_comment": "two"}', []),
        ('{"a": 1, "a": 2,}', []),
        ("[" * 100_000, []),
    ],
    ids=range(8),
)
def test_a_key_is_named_only_where_its_repeat_loses_something(tmp_path, text, lost):
    (tmp_path / "a.json").write_text(text)
    assert [".".join(one.keys) for one in repeated_keys.in_file(tmp_path / "a.json")] == lost
