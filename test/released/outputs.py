"""Holding what commands print against what the released commit printed."""

from released.recordings import RECORDED, RECORDING, read_json, recorded
from released.shapes import broken_in_value, shape_of_value

# Programs choose their way by these, so the values are held too.
_CODES = ("schemaVersion", "kind", "verdict", "passed", "ok", "code", "status")


class Outputs:
    """The outputs of one test, each under a title."""

    def __init__(self, user, test):
        self._user = user
        self._name = f"outputs/{test}"
        self._seen = {}

    def __call__(self, line, status=0, **unsteady):
        """Run a command with --json. `unsteady` fills in what differs from run to run, such as a port."""
        value = self._user.json(line.format(**unsteady), status)
        self.hold(line, value)
        return value

    def hold(self, title, value):
        while title in self._seen:
            title += ", again"
        shape = shape_of_value({"value": value} if isinstance(value, list) else value)
        codes = {key: value[key] for key in _CODES if isinstance(value, dict) and key in value}
        self._seen[title] = {"=": codes, **shape}
        if RECORDING:
            recorded(self._name, lambda: self._seen)
        released = read_json(RECORDED / f"{self._name}.json")[title]
        problems = [
            f".{key} was {code!r}, and is {codes.get(key)!r}"
            for key, code in released.pop("=").items()
            if codes.get(key) != code
        ]
        problems += broken_in_value(released, shape)
        assert not problems, "\n".join([title, *problems])
