import json
import re
import subprocess

from claude_canary.formats.javascript_patterns import translate

PATTERNS = [
    *(r"\bnpm (install|i)\b", r"VERIFIED$", r"^b", r"a.b", r"a[^]b", r"a[]b", r"(?<q>['x]).*\k<q>", r"\w+é", r"^\d$"),
    *(r"(?<!never |not )npm", r"(?<=a|bc)d", r"[\w-.]+x", r"[[]a]", r"\Anpm", r"a{,2}", r"\/tmp\/", r"\cJ", r"\bé"),
    *(r"[^\s]+$", r"[a&&b]", r"\u00e9", r"\ud83d\ude00", r"É", r"^.$", r"[$.]", r"\$\.", r"a\|b"),
    *(r"[\uD83C-\uDBFF][\uDC00-\uDFFF]", r"\ud83d[\ud000-\udfff]", r"\ud83c[\udf00-\udfff]", r"[\uD800-\uDFFF]"),
]
TEXTS = [
    *("pnpm install", "x\nnpm i", "VERIFIED\n", "VERIFIED\r\nx", "VERIFIED", "a\nb", "a\rb", "axb", "'y'", "ñé", "né"),
    *("٣", "3", "never npm", "not npm", "use NPM", "bcd", "cd", "-.x", "[a]", "Anpm", "a{,2}", "/tmp/", "&", "é"),
    *("😀 ", "$.", "a|b", ""),
]


def test_a_pattern_matches_what_it_does_in_node():
    cases = [[pattern, flags, text] for pattern in PATTERNS for flags in ("", "i", "gm", "s", "y") for text in TEXTS]
    code = "console.log(JSON.stringify(JSON.parse(fs.readFileSync(0)).map(([p, f, t]) => new RegExp(p, f).test(t))))"
    done = subprocess.run(["node", "-e", code], input=json.dumps(cases), capture_output=True, text=True, check=True)
    ours = [bool(re.search(translate(pattern, flags), text)) for pattern, flags, text in cases]
    assert [case for case, mine, theirs in zip(cases, ours, json.loads(done.stdout)) if mine != theirs] == []
