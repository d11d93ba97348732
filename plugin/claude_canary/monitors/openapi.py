"""The OpenAPI document of the HTTP API."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from claude_canary import __version__
from claude_canary.mcp.changes import CLASSES, FAILING
from claude_canary.mcp.wire import VERSIONS
from claude_canary.monitors import checks, incidents, probe, registry, settings, webhooks
from claude_canary.monitors.retention import DEFAULT_LIMIT, LARGEST_LIMIT

if TYPE_CHECKING:
    from claude_canary.monitors.api import Route

Schema = dict[str, Any]
PLAIN_TEXT = "PlainText"  # the one answer that is not JSON

_TEXT: Schema = {"type": "string"}
_TIME: Schema = {"type": "string", "format": "date-time"}
_FLAG: Schema = {"type": "boolean"}
_COUNT: Schema = {"type": "integer", "minimum": 0}
_OBJECT: Schema = {"type": "object"}
_URL: Schema = {**_TEXT, "description": "An http or https URL.", "maxLength": settings.LONGEST_URL}


def _record(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _request(**properties: Schema) -> Schema:
    return {**_record(**properties), "required": ["url"], "additionalProperties": False}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _one_of(words: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(words)}


def _or_null(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def _seconds(default: int, most: int) -> Schema:
    return {"type": "integer", "minimum": 1, "maximum": most, "default": default}


def _map(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


_KEPT = {"description": "Names of variables, never values. Kept if left out, removed by null."}
_MONITOR_SETTINGS = {
    "url": _URL,
    "tool": _or_null(_TEXT),
    "args": _OBJECT,
    "assertions": {**_list(_TEXT), "maxItems": settings.MOST_ASSERTIONS},
    "intervalSeconds": _seconds(settings.DEFAULT_INTERVAL, settings.LONGEST_INTERVAL),
    "timeoutSeconds": _seconds(settings.DEFAULT_TIMEOUT, settings.LONGEST_TIMEOUT),
    "allowSideEffects": {**_FLAG, "default": False},
    "protocol": _or_null(_one_of(VERSIONS)),
    "alertOnChange": {
        **_FLAG,
        "default": False,
        "description": 'Alone, the same as alertOn "any".',
    },
    "alertOn": _or_null(_one_of(FAILING)),
    "hold": {**_FLAG, "default": False},
    "ignore": {**_map(_list(_TEXT)), "propertyNames": _one_of(settings.LISTS)},
    "bearerEnv": {**_or_null(_TEXT), **_KEPT},
    "headerEnv": {**_or_null(_map(_TEXT)), **_KEPT},
    "clientIdEnv": {**_or_null(_TEXT), **_KEPT},
    "clientSecretEnv": {**_or_null(_TEXT), **_KEPT},
    "scope": _or_null(_TEXT),
    "issuer": _or_null(_URL),
}
_STATED_WEBHOOK = _record(created=_FLAG, changed=_FLAG, webhook=_ref("Webhook"))
_SECRET = {**_TEXT, "description": "Only when created."}

_SCHEMAS = {
    "MonitorSettings": _request(**_MONITOR_SETTINGS),
    "Monitor": _record(
        id=_TEXT,
        name=_TEXT,
        **_MONITOR_SETTINGS,
        tokenCommand=_or_null(_TEXT),
        status=_one_of(["passed", "failed", "unknown"]),
        paused=_FLAG,
        overdue=_FLAG,
        lastCheck=_or_null(_ref("Check")),
        openIncidents=_list(_TEXT),
        nextCheckAt=_or_null(_TIME),
        createdAt=_TIME,
        updatedAt=_TIME,
    ),
    "Check": _record(
        id=_TEXT,
        monitorId=_TEXT,
        monitorName=_TEXT,
        trigger=_one_of(checks.TRIGGERS),
        status=_one_of(["passed", "failed"]),
        failure=_or_null(_ref("Failure")),
        assertions=_list(_record(assertion=_TEXT, passed=_FLAG, actual=_or_null(_TEXT))),
        contractChanges=_list(_ref("Change")),
        problems=_list(_ref("Problem")),
        warnings=_list(_TEXT),
        toolCount=_or_null(_COUNT),
        startedAt=_TIME,
        durationMs=_COUNT,
        callDurationMs=_or_null(_COUNT),
    ),
    "Problem": _record(code=_TEXT, tool=_or_null(_TEXT), message=_TEXT, loses=_map(_TEXT)),
    "Statistics": _record(
        since=_or_null(_TIME),
        up=_COUNT,
        down=_COUNT,
        withoutAccess=_COUNT,
        uptimePercent=_or_null({"type": "number"}),
        p95Ms=_or_null(_COUNT),
        callP95Ms=_or_null(_COUNT),
    ),
    "Failure": _record(code=_one_of(probe.FAILURE_CODES), message=_TEXT, details=_OBJECT),
    "Change": _record(
        path=_TEXT,
        code=_TEXT,
        message=_TEXT,
        diff=_or_null(_TEXT),
        **{"class": _one_of(CLASSES)},
    ),
    "Incident": _record(
        id=_TEXT,
        monitorId=_TEXT,
        monitorName=_TEXT,
        status=_one_of(incidents.STATUSES),
        cause=_one_of(incidents.CAUSES),
        checkId=_TEXT,
        failure=_or_null(_ref("Failure")),
        contractChanges=_list(_ref("Change")),
        heldChanges=_or_null(_list(_ref("Change"))),
        openedAt=_TIME,
        resolvedAt=_or_null(_TIME),
        resolution=_or_null(_one_of(incidents.RESOLUTIONS)),
        resolutionMessage=_or_null(_TEXT),
    ),
    "WebhookSettings": _request(
        url=_URL,
        events={**_list(_TEXT), "default": list(webhooks.DEFAULT_EVENTS)},
        format=_one_of(webhooks.FORMATS),
    ),
    "Webhook": _record(
        id=_TEXT,
        name=_TEXT,
        url=_TEXT,
        events=_list(_TEXT),
        format=_one_of(webhooks.FORMATS),
        createdAt=_TIME,
        updatedAt=_TIME,
    ),
    "Delivery": _record(
        id=_TEXT,
        eventId=_TEXT,
        event=_one_of([*webhooks.EVENTS, webhooks.TEST_EVENT]),
        status=_one_of(["pending", "succeeded", "failed"]),
        attempts=_COUNT,
        createdAt=_TIME,
        lastAttemptAt=_or_null(_TIME),
        nextAttemptAt=_or_null(_TIME),
        lastHttpStatus=_or_null(_COUNT),
        lastError=_or_null(_TEXT),
    ),
    "StatedMonitor": _record(
        created=_FLAG,
        changed=_FLAG,
        monitor=_ref("Monitor"),
        check=_ref("Check"),
    ),
    "ChangedMonitor": _record(changed=_FLAG, monitor=_ref("Monitor")),
    "Accepted": _record(
        accepted=_FLAG,
        contractChanges=_list(_ref("Change")),
        incidentId=_or_null(_TEXT),
        monitor=_ref("Monitor"),
    ),
    "StatedWebhook": {
        **_STATED_WEBHOOK,
        "properties": {**_STATED_WEBHOOK["properties"], "secret": _SECRET},
    },
    "OneMonitor": _record(monitor=_ref("Monitor"), statistics=_ref("Statistics")),
    "OneDelivery": _record(delivery=_ref("Delivery")),
    "OneIncident": _record(incident=_ref("Incident")),
    "OneWebhook": _record(webhook=_ref("Webhook")),
    "MonitorList": _record(monitors=_list(_ref("Monitor"))),
    "CheckList": _record(checks=_list(_ref("Check"))),
    "IncidentList": _record(incidents=_list(_ref("Incident"))),
    "WebhookList": _record(webhooks=_list(_ref("Webhook"))),
    "DeliveryList": _record(deliveries=_list(_ref("Delivery"))),
    "Deleted": _record(deleted=_FLAG, id=_TEXT, name=_TEXT),
    "Error": _record(
        ok={"const": False},
        code=_TEXT,
        message=_TEXT,
        retryable=_FLAG,
        details=_OBJECT,
    ),
    "Health": _record(ok={"const": True}),
    "OpenApi": _OBJECT,
}
_ID: Schema = {
    "name": "id",
    "in": "path",
    "required": True,
    "description": "An id, or the name of a monitor or webhook.",
    "schema": _TEXT,
}
_QUERY = {
    "limit": {"type": "integer", "minimum": 1, "maximum": LARGEST_LIMIT, "default": DEFAULT_LIMIT},
    "timeoutSeconds": {"type": "integer", "minimum": 1, "maximum": settings.LONGEST_TIMEOUT},
    "seconds": {"type": "integer", "minimum": 1, "maximum": registry.LONGEST_PAUSE},
    "status": _one_of(incidents.STATUSES),
    "monitor": {**_TEXT, "description": "A name or an id."},
}


def document(routes: Sequence[Route], public_routes: Sequence[Route]) -> Schema:
    paths: dict[str, Schema] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route)
    for route in public_routes:
        paths[route.path] = {route.method.lower(): {**_operation(route), "security": []}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Canary monitors", "version": __version__},
        "security": [{"bearer": []}],
        "paths": paths,
        "components": {
            "schemas": _SCHEMAS,
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route) -> Schema:
    parameters: list[Schema] = []
    for name in route.query:
        parameters.append({"name": name, "in": "query", "schema": _QUERY[name]})
    if "{id}" in route.path:
        parameters.append(_ID)
    responses = {
        "200": {"description": "Done.", **_content(route.answer)},
        "default": {"description": "Refused, or failed.", **_content("Error")},
    }
    operation: Schema = {
        "operationId": route.operation.__name__,
        "summary": route.operation.__doc__,
        "parameters": parameters,
        "responses": responses,
    }
    if route.body:
        operation["requestBody"] = {"required": True, **_content(route.body)}
        responses["201"] = {"description": "Created.", **_content(route.answer)}
    return operation


def _content(schema: str) -> Schema:
    if schema == PLAIN_TEXT:
        return {"content": {"text/plain": {"schema": _TEXT}}}
    return {"content": {"application/json": {"schema": _ref(schema)}}}
