"""The routes of the HTTP API, and what each does."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.monitors import checks, deliveries, incidents, openapi, registry, settings, webhooks
from claude_canary.monitors.database import Database
from claude_canary.monitors.retention import DEFAULT_LIMIT, LARGEST_LIMIT


@dataclass(frozen=True)
class Call:
    database: Database
    allowed_variables: Collection[str]
    id: str  # the path's {id}
    query: Mapping[str, str]
    body: str

    def fields(self) -> Fields:
        return Fields(documents.parse(self.body, "request body", "json"), skip_nulls=True)

    def limit(self) -> int:
        text = self.query.get("limit", str(DEFAULT_LIMIT))
        if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= LARGEST_LIMIT):
            raise CanaryError("INVALID_ARGUMENT", f"limit must be a whole number from 1 to {LARGEST_LIMIT}")
        return int(text)


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    operation: Callable[[Call], Mapping[str, Any]]  # its name and docstring go into the OpenAPI document
    answer: str  # the names of schemas in that document
    body: str | None = None
    query: Sequence[str] = ()


def list_monitors(call: Call) -> Mapping[str, Any]:
    """List the monitors."""
    return {"monitors": registry.listing(call.database)}


def get_monitor(call: Call) -> Mapping[str, Any]:
    """Show a monitor."""
    return {"monitor": registry.get(call.database, call.id)}


def set_monitor(call: Call) -> Mapping[str, Any]:
    """State a whole monitor, and check it."""
    with call.fields() as fields:
        wanted = settings.Settings(
            url=fields.text("url"),
            tool=fields.text("tool", None),
            args=fields.read("args", lambda node, name: Fields(node, name).node.plain(), {}),
            assertions=fields.strings("assertions", ()),
            interval=fields.integer("intervalSeconds", settings.DEFAULT_INTERVAL),
            timeout=fields.integer("timeoutSeconds", settings.DEFAULT_TIMEOUT),
            allow_side_effects=fields.boolean("allowSideEffects", False),
            alert_on_change=fields.boolean("alertOnChange", False),
            bearer_env=fields.text("bearerEnv", None),
            header_env=fields.string_map("headerEnv"),
        )
    written = fields.node.plain()  # a null removes what an absent key keeps
    stated = registry.put(
        call.database,
        call.id,
        wanted,
        keep_bearer="bearerEnv" not in written,
        keep_headers="headerEnv" not in written,
        allowed_variables=call.allowed_variables,
    )
    return checks.run_first(call.database, stated)


def delete_monitor(call: Call) -> Mapping[str, Any]:
    """Delete a monitor and its checks."""
    return registry.delete(call.database, call.id)


def test_monitor(call: Call) -> Mapping[str, Any]:
    """Check a monitor now, without opening or resolving an incident."""
    return checks.run_manual(call.database, call.id)


def list_checks(call: Call) -> Mapping[str, Any]:
    """List a monitor's checks, newest first."""
    return {"checks": checks.listing(call.database, call.id, call.limit())}


def list_incidents(call: Call) -> Mapping[str, Any]:
    """List incidents, newest first."""
    status = call.query.get("status")
    if status not in (None, *incidents.STATUSES):
        raise CanaryError("INVALID_ARGUMENT", f"status must be {' or '.join(incidents.STATUSES)}")
    return {"incidents": incidents.listing(call.database, status, call.query.get("monitor"), call.limit())}


def get_incident(call: Call) -> Mapping[str, Any]:
    """Show an incident."""
    return {"incident": incidents.get(call.database, call.id)}


def list_webhooks(call: Call) -> Mapping[str, Any]:
    """List the webhooks."""
    return {"webhooks": webhooks.listing(call.database)}


def get_webhook(call: Call) -> Mapping[str, Any]:
    """Show a webhook."""
    return {"webhook": webhooks.get(call.database, call.id)}


def set_webhook(call: Call) -> Mapping[str, Any]:
    """State a whole webhook."""
    with call.fields() as fields:
        url, events = fields.text("url"), fields.strings("events", ())
    return webhooks.put(call.database, call.id, url, events)


def delete_webhook(call: Call) -> Mapping[str, Any]:
    """Delete a webhook and its deliveries."""
    return webhooks.delete(call.database, call.id)


def list_deliveries(call: Call) -> Mapping[str, Any]:
    """List a webhook's deliveries, newest first."""
    return {"deliveries": deliveries.listing(call.database, call.id, call.limit())}


def get_openapi(_: Call) -> Mapping[str, Any]:
    """This document."""
    return openapi.document(ROUTES)


ROUTES = (
    Route("GET", "/v1/monitors", list_monitors, "MonitorList"),
    Route("GET", "/v1/monitors/{id}", get_monitor, "OneMonitor"),
    Route("PUT", "/v1/monitors/{id}", set_monitor, "StatedMonitor", body="MonitorSettings"),
    Route("DELETE", "/v1/monitors/{id}", delete_monitor, "Deleted"),
    Route("POST", "/v1/monitors/{id}/test", test_monitor, "Check"),
    Route("GET", "/v1/monitors/{id}/checks", list_checks, "CheckList", query=("limit",)),
    Route("GET", "/v1/incidents", list_incidents, "IncidentList", query=("status", "monitor", "limit")),
    Route("GET", "/v1/incidents/{id}", get_incident, "OneIncident"),
    Route("GET", "/v1/webhooks", list_webhooks, "WebhookList"),
    Route("GET", "/v1/webhooks/{id}", get_webhook, "OneWebhook"),
    Route("PUT", "/v1/webhooks/{id}", set_webhook, "StatedWebhook", body="WebhookSettings"),
    Route("DELETE", "/v1/webhooks/{id}", delete_webhook, "Deleted"),
    Route("GET", "/v1/webhooks/{id}/deliveries", list_deliveries, "DeliveryList", query=("limit",)),
    Route("GET", "/v1/openapi.json", get_openapi, "OpenApi"),
)
