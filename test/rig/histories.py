"""Made-up release histories, for flakes, crashes and costs that the real releases cannot be made to show."""

from rig.scenarios import stand_in

# Its nth run does what the nth of `acts` says, and the last one is repeated.
_RELEASE = """
with open({log!r}, 'a+') as log:
    log.seek(0)
    earlier = log.read().split().count({version!r})
    print({version!r}, file=log)
acts = {acts!r}
act = acts[min(earlier, len(acts) - 1)]
sys.stdin.readline()
if act == 'crash':
    sys.exit('it crashed')
emit(type='system', subtype='init', claude_code_version={version!r})
reply = {{'bad': 'beta', 'worse': 'nothing'}}.get(act, 'alpha beta')
say(reply)
tokens = int(act) if act.isdigit() else 100
end(result=reply, total_cost_usd=1, usage=dict(input_tokens=tokens, output_tokens=0))
"""

EXPECT = {"claude_output_contains": ["alpha", "beta"]}
ALPHA, BETA = (f"claude_output_contains: {word}" for word in EXPECT["claude_output_contains"])


class History:
    """A folder for CANARY_RELEASES. An act is good, bad (no alpha), worse (no beta either), crash, or a token count."""

    def __init__(self, folder):
        self.folder = folder
        self._log = folder / "runs"
        self._count = 0
        folder.mkdir()
        self._log.touch()

    def publish(self, *releases):
        """The next releases, from 3.0.1 on. Each is its acts, with spaces between."""
        for acts in releases:
            self._count += 1
            self.write(f"3.0.{self._count}", acts)

    def write(self, version, acts):
        (self.folder / version).mkdir(exist_ok=True)
        stand_in(self.path(version), _RELEASE.format(log=str(self._log), version=version, acts=acts.split()))

    def path(self, version):
        return self.folder / version / "claude"

    @property
    def runs(self):
        return self._log.read_text().split()
