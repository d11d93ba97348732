"""A harmless replica of a user's setup, and the probes that exercise it.

Nothing is copied unless it is known to be inert: hooks become recorders, servers stand-ins, and
texts keep only their shape.
"""

from claude_canary.upgrade.replica.planning import Plan, Replica, plan

__all__ = ["Plan", "Replica", "plan"]
