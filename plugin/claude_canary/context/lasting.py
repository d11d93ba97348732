"""How much a sentence looks meant to last. This only ranks: most standing instructions have no cue word at all."""

from __future__ import annotations

import re

RULE_LIKE = 2.0

_CUES = [
    (weight, re.compile(pattern))
    for weight, pattern in (
        (
            3.0,  # says that it lasts
            r"\b(?:always|never|from now on|going forward|in (?:the )?future|(?:every|each|any) time|whenever|remember"
            r"|at all times|under no circumstances|off.limits|rule|directive|policy|convention"
            r"|immer|nie(?:mals)?|ab (?:jetzt|sofort)|toujours|jamais|désormais|siempre|nunca|jamás|sempre|altijd|nooit"
            r"|zawsze|nigdy|asla|всегда|никогда|завжди|ніколи|हमेशा|कभी|دائم\w*|أبد\w*)\b"
            r"|必ず|絶対|常に|今後|決して|永远|永遠|始终|总是|一律|以后|禁止|绝不|务必|항상|절대|반드시|앞으로",
        ),
        (
            2.0,  # forbids, obliges or prefers
            r"\b(?:do not|(?<!\bi )don'?t(?! (?:know|think|see|need))|don'?t want|must(?:n'?t)?|should(?:n'?t| not)"
            r"|avoid|prefer\w*|make sure|ensure|stick (?:to|with)|no more|stop \w+ing|(?:can we|can you|let'?s|to) not"
            r"|i'?d rather|note (?:this|that)|in mind"
            r"|only use|use only|not allowed|keep (?!going)\w+|leave .{1,40} (?:alone|as is)"
            r"|nicht|keine?n?|muss|ne \w+ pas|évite\w*|no (?:uses|toques|hagas)|evita\w*|não|нельзя"
            r"|не \w+(?:й|йте|ть))\b"
            r"|ないで|しないこと|不要|不能|不得|必须|请勿|别|하지 ?마|금지",
        ),
        (
            1.0,  # says how to work
            r"\b(?:use|using|should|only|instead|rather than|each|every|before|first|until|unless|without|follow|match"
            r"|style|approach|workflow|for now|please|important|we want|i'?d like|i want|no)\b",
        ),
    )
]
_OF_THE_MOMENT = re.compile(r"^\W*(?:what|why|where|which|who|how|is|was|does|did)\b.*\?|https?://|\b\d{3,}\b")


def score(sentence: str) -> float:
    text = sentence[:1000].lower().replace("’", "'")
    cues = sum(weight for weight, pattern in _CUES if pattern.search(text))
    emphasis = 0.5 if sentence.isupper() or sentence.endswith(("!", "！")) else 0
    return cues + emphasis - (2 if _OF_THE_MOMENT.search(text) else 0)
