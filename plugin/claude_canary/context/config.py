"""The optional settings of the user and of a project."""

import json
import os

from claude_canary.context import places

SIZE_LIMIT = 64 * 1024
_EARLIER_NAME = ".hallucinating-canary.json"

# key -> (attribute, least and greatest value; None for true or false)
KEYS = {
    "enabled": ("enabled", None),
    "canaryCount": ("anchor_count", (1, 20)),
    "warningThreshold": ("warning_below", (0, 100)),
    "criticalThreshold": ("critical_below", (0, 100)),
    "reinjectOnCompact": ("replant", None),
    "autoWireStatusline": ("auto_wire", None),
    "noticeTokens": ("notice_tokens", (1_000, 100_000_000)),
    "warningTokens": ("warning_tokens", (1_000, 100_000_000)),
    "restore": ("restore", None),
    "subagentPins": ("subagent_pins", None),
    "restoreCharacters": ("restore_characters", (1_500, 8_500)),  # Claude Code cuts past 10,000
    "checkAfterUpdate": ("check_after_update", None),
    "downloadAfterUpdate": ("download_after_update", None),
}
_ORDERED = (("criticalThreshold", "warningThreshold"), ("noticeTokens", "warningTokens"))


class Config:
    enabled = True
    anchor_count = 3
    warning_below = 70
    critical_below = 40
    replant = True
    auto_wire = True
    notice_tokens = 110_000
    warning_tokens = 256_000
    restore = True
    subagent_pins = True
    restore_characters = 8_000
    check_after_update = False
    download_after_update = False

    def __init__(self) -> None:
        self.problems: list[str] = []
        self.chosen: set[str] = set()  # the keys that a file sets


def load(project: str) -> Config:
    paths = (
        os.path.join(os.path.expanduser("~"), _EARLIER_NAME),
        os.path.join(places.home(), "config.json"),
        os.path.join(project, _EARLIER_NAME),
        os.path.join(project, ".canary", "config.json"),
    )
    return read([path for path in dict.fromkeys(paths) if os.path.isfile(path)])


def read(paths: list[str]) -> Config:
    """Later files win, key by key. What is wrong in them is named in `problems`."""
    config = Config()
    sources: dict[str, str] = {}
    for path in paths:
        _apply(config, path, sources)
    config.chosen = set(sources)
    for low, high in _ORDERED:
        _keep_in_order(config, low, high, sources)
    return config


def _apply(config: Config, path: str, sources: dict[str, str]) -> None:
    try:
        with open(path, "rb") as file:
            data = file.read(SIZE_LIMIT + 1)
        if len(data) > SIZE_LIMIT:
            raise ValueError(f"over the limit of {SIZE_LIMIT:,} bytes")
        values = json.loads(data.strip() or b"{}")
        if not isinstance(values, dict):
            raise ValueError("not a JSON object")
        if values.pop("version", 1) != 1:
            raise ValueError('this Canary reads only "version": 1')
    except (OSError, ValueError, RecursionError) as error:
        config.problems.append(f"{path}: {error}; the file is ignored")
        return
    for key, value in values.items():
        problem = ""
        if key in KEYS:
            problem = _set(config, key, value)
            sources[key] = path
        elif not path.endswith(_EARLIER_NAME):  # the earlier plugin may have more keys
            problem = f"unknown key {json.dumps(key[:40])}; the keys are {', '.join(KEYS)}"
        if problem:
            config.problems.append(f"{_place(path, data, key)}: {problem}")


def _set(config: Config, key: str, value: object) -> str:
    """A wrong value gives way to the default, and the problem is returned."""
    attribute, span = KEYS[key]
    wanted = "true or false"
    valid = type(value) is bool
    if span:
        least, greatest = span
        wanted = f"a whole number from {least} to {greatest}"
        valid = type(value) is int and least <= value <= greatest
    if valid:
        setattr(config, attribute, value)
        return ""
    default = getattr(Config, attribute)
    setattr(config, attribute, default)
    return f"{key} must be {wanted}, not {json.dumps(value)[:40]}; using {json.dumps(default)}"


def _place(path: str, data: bytes, key: str) -> str:
    line = data.partition(json.dumps(key).encode())[0].count(b"\n") + 1
    return f"{path}:{line}"


def _keep_in_order(config: Config, low_key: str, high_key: str, sources: dict[str, str]) -> None:
    low, _ = KEYS[low_key]
    high, _ = KEYS[high_key]
    if getattr(config, low) <= getattr(config, high):
        return
    if low_key not in sources:  # a default gives way to what the user set
        setattr(config, low, getattr(config, high))
    elif high_key not in sources:
        setattr(config, high, getattr(config, low))
    else:
        problem = f"{low_key} is above {high_key}; using the defaults of both"
        config.problems.append(f"{sources[low_key]}: {problem}")
        delattr(config, low)
        delattr(config, high)
