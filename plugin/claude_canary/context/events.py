"""What a transcript's records mean to Canary."""


class Event:
    __slots__ = ()


class Heard(Event):
    """A record that may hold words of the user's."""

    __slots__ = ("offset", "path")

    def __init__(self, path: str, offset: int) -> None:
        self.path = path
        self.offset = offset


class Compacted(Event):
    def __init__(self, path: str, offset: int, trigger: "str | None", tokens: "int | None") -> None:
        self.path = path
        self.offset = offset
        self.trigger = trigger
        self.tokens = tokens
        self.has_history = True  # False in a fork whose original is gone


class Carried:
    """An earlier conversation that this one goes on from, as it was at `end` bytes."""

    def __init__(self, into: str, session: str, end: int, by_plan: bool) -> None:
        self.into = into  # the transcript that took it in
        self.session = session
        self.end = end
        self.by_plan = by_plan  # accepting its plan cleared the context
        self.pins: list[str] = []


class Delivered(Event):
    """Context from one of our hooks, which Claude Code took in."""

    def __init__(self, offset: int, hook: str) -> None:
        self.offset = offset
        self.hook = hook
        self.anchors: list[str] = []
        self.asked = True  # Canary 0.1.0 did not ask for its anchors to be carried
        self.messages: int | None = None  # how many were handed back; None if there was no block
        self.withdrawals = False
        self.carried: Carried | None = None


class Pinned(Event):
    def __init__(self, text: str) -> None:
        self.text = text


class Unpinned(Event):
    def __init__(self, numbers: list[str]) -> None:
        self.numbers = numbers


class Dropped(Event):
    def __init__(self, openings: dict[int, str]) -> None:
        self.openings = openings  # how each message begins, by its number


class Rewound(Event):
    """Stands where a branch was left."""


class Told(Event):
    """The user was told of a loss."""


class Looked(Event):
    """The user looked at /canary:status."""
