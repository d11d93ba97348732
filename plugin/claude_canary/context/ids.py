"""The short id by which `canary context recall --show` fetches a record of a transcript."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_canary.context.transcript import Record

LENGTH = 8


def record_id(record: "Record") -> str:
    """The start of its uuid, which a fork keeps. A queued message has no uuid, and goes by its time of day."""
    uuid = record.get("uuid")
    if isinstance(uuid, str) and uuid:
        return uuid[:LENGTH]
    time_of_day = str(record.get("timestamp", "")).partition("T")[2]
    return "q" + "".join(filter(str.isdecimal, time_of_day))
