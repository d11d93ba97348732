"""Go-aheads, and the holds that they release: "no code until I approve", then "approved"."""

from __future__ import annotations

import re
from functools import cache

_SHORT = 80
_GO_AHEAD = re.compile(
    r"\W*(?:(?:y|n|k+|yes|yeah?|yep|yup|no|nope|ok(?:ay|ey)?|sure|fine|good|great|cool|nice"
    r"|perfect|right|alright|agreed?|approved?|correct|go|ahead|on|for|it|that|this|so|do|let'?s"
    r"|continue|proceed|carry|keep|going|next|done|resume|try|again|retry|please|pls|thanks?|thx"
    r"|you|lgtm|sounds|looks|to|me|and|now|all|both|option|\d\d?|[a-d]|hi|hello"
    r"|ja|nein|weiter|mach|bitte|danke|oui|non|vas|merci|d'accord|s[ií]|sim|vale|dale|sigue"
    r"|contin[uú]a|continuar|adelante|gracias|да|нет|ок|хорошо|давай|дальше|продолжай|спасибо"
    r"|はい|続けて|お願いします|了解|好的?|是的?|可以|请?继续|谢谢|네|응|계속|좋아요?)(?:\W+|$))*"
)
_NO_APPROVAL = re.compile(r"\W*(?:(?:thanks?|thx|you|hi|hello|danke|merci|gracias)(?:\W+|$))+")
_ACKNOWLEDGEMENT = re.compile(
    r"\W*(?:(?:k+|ok(?:ay|ey)?|fine|good|great|cool|nice|perfect|right|alright|done|next|no|nope"
    r"|thanks?|thx|you)(?:\W+|$))*"
)
_HOLD = re.compile(
    r"\b(?:(?:un)?till?|(?:unless|before|once|when|after) (?:i|ive|we)|wait (?:for|with)"
    r"|hang on|hold (?:off|on)|on hold|i'?ll (?:tell|ping|say|let you|confirm)|sign.?off"
    r"|let me \w+ (?:\w+ ){0,4}(?:first|before)"
    r"|(?:my|our) (?:\w+ )?(?:approval|ok|okay|go|say|review|permission|confirmation|consent)"
    r"|without (?:asking|checking|approval|permission)|(?:ask|check with) me"
    r"|(?:not|don'?t|no|nothing|never)\b[^.\n]{0,80}\b(?:yet|for now)"
    r"|(?:show|tell) me (?:\w+ ){0,4}(?:first|before)|(?:only|just) (?:a )?plan"
    r"|plan (?:only|first)|read.only|do(?:n'?t| not) (?:start|implement|proceed|begin)"
    r"|bis ich|bevor|noch (?:nicht|kein\w*)|warte|avant|tant que|pas encore|attends"
    r"|hasta que|todavía no|aún no|espera|até que|ainda não|пока|подожди)\b"
    r"|まで|まだ|之前|先不|先别|等我|전까지|아직"
)
_LETS_GO = re.compile(
    r"\b(?:go|ok|okay|yes|yep|yeah|fine|good|right|well|now|done|clear\w*|ready|you can|carry on"
    r"|away|it|them|em)\b|👍"
)
_COMMON = frozenset(("the", "and", "you", "for", "that", "this", "with", "can", "not", "are"))
_APPROVAL = re.compile(
    r"\b(?:approved|i approve|go ahead|go for it|green light|proceed|lgtm|ship it|do it"
    r"|(?:you|we) (?:can|may) now|now you (?:can|may)|you (?:can|may) (?:start|begin|go)"
    r"|genehmigt|freigegeben|leg los|approuvé|vas-y|aprobado|adelante|aprovado|одобряю)\b"
    r"|承認|批准|승인"
)
_NEGATED = re.compile(r"(?:\bnot|n't|\bnever|\bhow to|\bshould (?:i|we))\W+(?:\w+\W+)?$")


def is_go_ahead(message: str) -> bool:
    """Whether it says nothing by itself, as "yes", "continue" and "thanks" do."""
    return len(message) < _SHORT and bool(_GO_AHEAD.fullmatch(_plain(message)))


def continues(message: str) -> bool:
    """Whether it sets the previous request going, and is no request of its own."""
    if len(message) >= _SHORT or _NO_APPROVAL.fullmatch(_plain(message)):
        return False
    return is_go_ahead(message) or is_approval(message)


def is_acknowledgement(message: str) -> bool:
    """As "ok" is, unless it answers a question."""
    return bool(_ACKNOWLEDGEMENT.fullmatch(_plain(message)))


def is_hold(message: str) -> bool:
    return bool(_HOLD.search(_plain(message)))


def is_approval(message: str) -> bool:
    """Whether it gives leave in so many words. A bare "yes" may answer anything."""
    text = _plain(message)
    match = _APPROVAL.search(text)
    if not match or _NEGATED.search(text[max(0, match.start() - 30) : match.start()]):
        return False
    return not _HOLD.search(text[: match.end()])


def may_release(message: str, hold: str) -> bool:
    """People lift "don't push yet" with "looked, push it" more often than with "approved"."""
    if len(message) >= _SHORT or message.endswith(("?", "？")):
        return False
    if is_go_ahead(message):
        return continues(message)
    return bool(_LETS_GO.search(_plain(message)) or _stems(message) & _stems(hold))


@cache
def _stems(text: str) -> frozenset[str]:
    words = re.findall(r"\w{3,}", _plain(text))
    return frozenset(word[:4] for word in words if word not in _COMMON)


def _plain(message: str) -> str:
    return message.lower().replace("’", "'")
