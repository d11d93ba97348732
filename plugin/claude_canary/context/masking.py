"""Masking the known shapes of secrets in whatever is quoted from a conversation."""

import re

MASK = "[redacted]"

# The start of a word, also just after JSON's \n, a colour code or a URL's %20.
_START = r"(?:(?<!\w)|(?<=\\[nrt])|(?<=\dm)|(?<=%[0-9A-F]{2}))"
_QUOTE = r"(?:\\?[\"'`])?"
_SECRET_NAME = r"(?:(?:api|access|secret|private)[ _-]?key|secret|token|(?-i:_KEY|_PASS))"
_PASSWORD = r"(?:passw(?:or[dt]|d)|passphrase)"

# Lower-case cues and a pattern, whose group "secret" is masked. A text with no cue cannot match,
# which spares most texts both the search and compiling the pattern.
_SHAPES = (
    (
        ("private key",),
        r"(?s)(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----.*?"
        r"(?:-----END[A-Z -]*|\Z))",
    ),
    (
        ("sk-", "k_live_", "k_test_", "whsec_", "aiza"),
        _START + r"(?P<secret>(?:sk-|[sr]k_(?:live|test)_|whsec_|AIza)[\w-]{20,})",
    ),
    (
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "pypi-age"),
        _START + r"(?P<secret>(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|pypi-AgE)[\w-]{20,})",
    ),
    (("npm_", "hf_"), _START + r"(?P<secret>(?:npm|hf)_[A-Za-z0-9]{20,})"),
    (("akia", "asia"), _START + r"(?P<secret>(?:AKIA|ASIA)[0-9A-Z]{16})\b"),
    ((".eyj",), r"(?:(?<![\w-])|(?<=\\[nrt]))(?P<secret>eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)"),
    (
        ("bearer ", "authorization"),
        rf"(?i)(?:bearer|authorization{_QUOTE}[:=] ?{_QUOTE}(?:basic|token)) "
        r"(?P<secret>[\w.~+/=-]{16,})",
    ),
    (("://",), r"://[^\s/:@\"]{0,200}:(?P<secret>[^\s/@\[\"]{1,200})@"),
    (
        ("curl ", "mysql", "mariadb", "sshpass"),
        r"(?:curl (?:[^\n|;&]{0,300}? )?(?:-[a-zA-Z]*u ?|--user[ =])[\"']?[^\s:]{1,100}:"
        r"|(?:mysql|mariadb)[\w-]* (?:[^\n|;&]{0,300}? )?-p[\"']?|sshpass -p ?[\"']?)"
        r"(?P<secret>(?![-$\[<:*])[^\s\"'\\]{4,200})",
    ),
    (("_auth=",), rf"(?:(?<![\w.])|(?<=\\n))_auth={_QUOTE}(?P<secret>[A-Za-z0-9+/]{{8,}}=*)"),
    (
        ("pwd=", "accountkey="),
        r"(?i); ?(?:pwd|accountkey)=(?P<secret>(?![/$%{<\[*])[^\s;\"'\\]{4,200})",
    ),
    (("hooks.slack.com",), r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})"),
    (
        ("key", "secret", "token", "_pass"),
        rf"(?i){_SECRET_NAME}{_QUOTE}(?: {{0,20}}[:=]| is:? ) {{0,20}}{_QUOTE}"
        r"(?![~.]?/)(?P<secret>(?=[\w.~+/-]{0,64}\d)[\w.~+/-]{8,}=*)",
    ),
    (
        ("passw", "passphrase"),
        rf"(?i){_PASSWORD}{_QUOTE}(?: {{0,20}}[:=]| is:? ) {{0,20}}{_QUOTE}"
        r"(?![$\[])(?P<secret>(?=[^\s\"'`]{0,64}[\d!@#%^&*])[^\s\"'`\\]{6,200})",
    ),
)


def mask(text: str) -> str:
    lower = text.lower()
    for cues, pattern in _SHAPES:
        for cue in cues:
            if cue in lower:
                text = re.sub(pattern, _masked, text)
                break
    return text


def _masked(match: "re.Match[str]") -> str:
    before = match.string[match.start() : match.start("secret")]
    after = match.string[match.end("secret") : match.end()]
    return before + MASK + after
