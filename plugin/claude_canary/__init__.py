"""Canary tells you when Claude Code stops doing what you rely on.

The names in `__all__` are the public API. Every module below this one is private.
"""

__version__ = "0.2.3"

__all__ = [
    "CanaryError",
    "Check",
    "Manifest",
    "Metrics",
    "Report",
    "Result",
    "RunResult",
    "Scenario",
    "Verdict",
    "bisect",
    "compare",
    "explain",
    "first_bad",
    "latest_good",
    "load_manifests",
    "load_report",
    "load_scenario",
    "query",
    "render",
    "run_plugin_suite",
    "run_scenario",
    "run_suite",
    "upgrade_check",
]

# The hooks import this file at every prompt, so it loads nothing, not even `typing`, until a name is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_canary.api import (
        bisect,
        compare,
        load_manifests,
        load_report,
        load_scenario,
        render,
        run_plugin_suite,
        run_scenario,
        run_suite,
        upgrade_check,
    )
    from claude_canary.errors import CanaryError
    from claude_canary.report import Check, Report, Result, Verdict
    from claude_canary.reports.runs import Metrics, RunResult
    from claude_canary.scenarios.scenario import Scenario
    from claude_canary.sharing.compat.manifests import Manifest
    from claude_canary.sharing.compat.queries import explain, first_bad, latest_good, query
else:
    import sys

    class _Package(type(sys)):
        """`bisect` and `compare` are folders too, and importing one would put it in the place of the function."""

        def __setattr__(self, name: str, value: object) -> None:
            if not (name in __all__ and isinstance(value, type(sys))):
                super().__setattr__(name, value)

    sys.modules[__name__].__class__ = _Package

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from claude_canary import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
