"""The JSON Schemas of the settings, and of the keys that are an audit's own."""

from claude_canary.context import config

_STRING = {"type": "string"}
_FLAG = {"type": "boolean"}


def _having(**keys: object) -> dict[str, object]:
    return {"type": "object", "properties": keys, "required": list(keys)}


def _settings() -> dict[str, object]:
    settings: dict[str, object] = {"version": {"const": 1}}
    for key, (_, span) in config.KEYS.items():
        if span:
            settings[key] = {"type": "integer", "minimum": span[0], "maximum": span[1]}
        else:
            settings[key] = _FLAG
    return settings


CONFIG = {"type": "object", "properties": _settings(), "additionalProperties": False}

_TRACKED = _having(text=_STRING, status={"enum": ["kept", "reworded", "lost"]}, handedBack=_FLAG)
_COMPACTION = _having(
    number={"type": "integer", "minimum": 1},
    preTokens={"type": ["integer", "null"], "minimum": 0},
    summarySeen=_FLAG,
    tracked={"type": "array", "items": _TRACKED},
)
AUDIT_KEYS: dict[str, dict[str, object]] = {
    "transcript": {"type": "string", "pattern": r"\S"},
    "compactions": {"type": "array", "items": _COMPACTION},
}
