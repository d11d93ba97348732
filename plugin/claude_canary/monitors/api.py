"""The routes of the HTTP API, and what each does."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.mcp.changes import FAILING
from claude_canary.mcp.oauth.credentials import Credentials
from claude_canary.mcp.wire import VERSIONS, Json
from claude_canary.monitors import (
    checks,
    deliveries,
    guide,
    incidents,
    openapi,
    registry,
    settings,
    webhooks,
)
from claude_canary.monitors.database import Database
from claude_canary.monitors.retention import DEFAULT_LIMIT, LARGEST_LIMIT
from claude_canary.monitors.schedule import Pulse

_AUTHORIZATION_KEYS = {"bearerEnv", "clientIdEnv", "clientSecretEnv"}


@dataclass(frozen=True)
class Service:
    database: Database
    token: str = field(repr=False)
    allowance: registry.Allowance
    pulse: Pulse
    complain: Callable[[Exception], None]


@dataclass(frozen=True)
class Call:
    service: Service
    id: str  # the path's {id}
    query: Mapping[str, str]
    body: str

    @property
    def database(self) -> Database:
        return self.service.database

    def fields(self) -> Fields:
        return Fields(documents.parse(self.body, "request body", "json"), skip_nulls=True)

    def number(self, name: str, most: int) -> int | None:
        text = self.query.get(name)
        if text is None:
            return None
        if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= most):
            raise CanaryError("INVALID_ARGUMENT", f"{name} must be a whole number from 1 to {most}")
        return int(text)

    def limit(self) -> int:
        return self.number("limit", LARGEST_LIMIT) or DEFAULT_LIMIT


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    operation: Callable[[Call], Json | str]  # its name and docstring go into the OpenAPI document
    answer: str  # the names of schemas in that document
    body: str | None = None
    query: Sequence[str] = ()


def list_monitors(call: Call) -> Json:
    """List the monitors."""
    return {"monitors": registry.listing(call.database)}


def get_monitor(call: Call) -> Json:
    """Show a monitor, with its uptime and p95."""
    return registry.get_with_statistics(call.database, call.id)


def set_monitor(call: Call) -> Json:
    """State a whole monitor, and check it."""
    with call.fields() as fields:
        wanted = _settings_in(fields)
    written = fields.node.plain()  # a null removes what an absent key keeps
    keep = registry.Keep(
        authorization=_AUTHORIZATION_KEYS.isdisjoint(written),
        headers="headerEnv" not in written,
    )
    stated = registry.put(call.database, call.id, wanted, keep, call.service.allowance)
    return checks.run_first(call.database, stated)


def _settings_in(fields: Fields) -> settings.Settings:
    """A token command is no key here: a caller starts no program."""
    hold = fields.boolean("hold", False)
    alert_on = fields.choice("alertOn", list(FAILING), None)
    ignore = fields.mapping("ignore")
    return settings.Settings(
        url=fields.text("url"),
        tool=fields.text("tool", None),
        args=fields.read("args", lambda node, name: Fields(node, name).node.plain(), {}),
        assertions=fields.strings("assertions", ()),
        interval=fields.integer("intervalSeconds", settings.DEFAULT_INTERVAL),
        timeout=fields.integer("timeoutSeconds", settings.DEFAULT_TIMEOUT),
        protocol=fields.choice("protocol", VERSIONS, None),
        allow_side_effects=fields.boolean("allowSideEffects", False),
        alert_on=settings.alert_level(alert_on, fields.boolean("alertOnChange", False), hold),
        hold=hold,
        ignore={section: ignore.strings(section, ()) for section in ignore.keys()},  # noqa: SIM118
        bearer_env=fields.text("bearerEnv", None),
        header_env=fields.string_map("headerEnv"),
        credentials=Credentials(
            fields.text("clientIdEnv", None),
            fields.text("clientSecretEnv", None),
            fields.text("scope", None),
            fields.text("issuer", None),
        ),
    )


def delete_monitor(call: Call) -> Json:
    """Delete a monitor and its checks."""
    return registry.delete(call.database, call.id)


def test_monitor(call: Call) -> Json:
    """Check a monitor now, without opening or resolving an incident."""
    timeout = call.number("timeoutSeconds", settings.LONGEST_TIMEOUT)
    return checks.run_manual(call.database, call.id, timeout)


def pause_monitor(call: Call) -> Json:
    """Stop a monitor's scheduled checks, for some seconds or until it is resumed."""
    return registry.pause(call.database, call.id, call.number("seconds", registry.LONGEST_PAUSE))


def resume_monitor(call: Call) -> Json:
    """End a pause."""
    return registry.resume(call.database, call.id)


def accept_contract(call: Call) -> Json:
    """Take the contract that the last check saw, and resolve its incident."""
    return registry.accept(call.database, call.id)


def list_checks(call: Call) -> Json:
    """List a monitor's checks, newest first."""
    return {"checks": checks.listing(call.database, call.id, call.limit())}


def list_incidents(call: Call) -> Json:
    """List incidents, newest first."""
    status = call.query.get("status")
    if status not in (None, *incidents.STATUSES):
        raise CanaryError("INVALID_ARGUMENT", f"status must be {' or '.join(incidents.STATUSES)}")
    monitor = call.query.get("monitor")
    return {"incidents": incidents.listing(call.database, status, monitor, call.limit())}


def get_incident(call: Call) -> Json:
    """Show an incident."""
    return {"incident": incidents.get(call.database, call.id)}


def list_webhooks(call: Call) -> Json:
    """List the webhooks."""
    return {"webhooks": webhooks.listing(call.database)}


def get_webhook(call: Call) -> Json:
    """Show a webhook."""
    return {"webhook": webhooks.get(call.database, call.id)}


def set_webhook(call: Call) -> Json:
    """State a whole webhook."""
    with call.fields() as fields:
        url = fields.text("url")
        events = fields.strings("events", ())
        form = fields.choice("format", webhooks.FORMATS, None)
    return webhooks.put(call.database, call.id, url, events, form)


def test_webhook(call: Call) -> Json:
    """Send a test event now, once."""
    return deliveries.send_test(call.database, call.id)


def delete_webhook(call: Call) -> Json:
    """Delete a webhook and its deliveries."""
    return webhooks.delete(call.database, call.id)


def list_deliveries(call: Call) -> Json:
    """List a webhook's deliveries, newest first."""
    return {"deliveries": deliveries.listing(call.database, call.id, call.limit())}


def get_openapi(_: Call) -> Json:
    """This document."""
    return openapi.document(ROUTES, PUBLIC_ROUTES)


def get_public_openapi(call: Call) -> Json:
    """The OpenAPI document, without a token."""
    return get_openapi(call)


def get_health(call: Call) -> Json:
    """Say whether the schedule is running and can store its work, or answer 503."""
    if not call.service.pulse.is_steady:
        message = "the schedule is stuck, or has failed in the last minute"
        raise CanaryError("UNHEALTHY", message, hint="see the server's log", retryable=True)
    return {"ok": True}


def get_guide(_: Call) -> str:
    """Explain the API in one page of text."""
    routes = (*ROUTES, *PUBLIC_ROUTES)
    return guide.text(f"`{one.method} {one.path}`: {one.operation.__doc__}" for one in routes)


_MONITOR = "/v1/monitors/{id}"
_WEBHOOK = "/v1/webhooks/{id}"
_INCIDENT_FILTERS = ("status", "monitor", "limit")
ROUTES = (
    Route("GET", "/v1/monitors", list_monitors, "MonitorList"),
    Route("GET", _MONITOR, get_monitor, "OneMonitor"),
    Route("PUT", _MONITOR, set_monitor, "StatedMonitor", body="MonitorSettings"),
    Route("DELETE", _MONITOR, delete_monitor, "Deleted"),
    Route("POST", f"{_MONITOR}/test", test_monitor, "Check", query=("timeoutSeconds",)),
    Route("POST", f"{_MONITOR}/pause", pause_monitor, "ChangedMonitor", query=("seconds",)),
    Route("POST", f"{_MONITOR}/resume", resume_monitor, "ChangedMonitor"),
    Route("POST", f"{_MONITOR}/accept", accept_contract, "Accepted"),
    Route("GET", f"{_MONITOR}/checks", list_checks, "CheckList", query=("limit",)),
    Route("GET", "/v1/incidents", list_incidents, "IncidentList", query=_INCIDENT_FILTERS),
    Route("GET", "/v1/incidents/{id}", get_incident, "OneIncident"),
    Route("GET", "/v1/webhooks", list_webhooks, "WebhookList"),
    Route("GET", _WEBHOOK, get_webhook, "OneWebhook"),
    Route("PUT", _WEBHOOK, set_webhook, "StatedWebhook", body="WebhookSettings"),
    Route("DELETE", _WEBHOOK, delete_webhook, "Deleted"),
    Route("POST", f"{_WEBHOOK}/test", test_webhook, "OneDelivery"),
    Route("GET", f"{_WEBHOOK}/deliveries", list_deliveries, "DeliveryList", query=("limit",)),
    Route("GET", "/v1/openapi.json", get_openapi, "OpenApi"),
)
# These need no token, so they say nothing of any monitor.
PUBLIC_ROUTES = (
    Route("GET", "/healthz", get_health, "Health"),
    Route("GET", "/openapi.json", get_public_openapi, "OpenApi"),
    Route("GET", "/llms.txt", get_guide, openapi.PLAIN_TEXT),
)
