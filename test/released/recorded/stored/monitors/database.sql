BEGIN TRANSACTION;
CREATE TABLE checks (
            number INTEGER PRIMARY KEY,
            monitor_id TEXT NOT NULL REFERENCES monitors ON DELETE CASCADE,
            started_at TEXT NOT NULL,
            document TEXT NOT NULL
        );
INSERT INTO "checks" VALUES(1,'mon_4422b281e03b8c3e2f93','2026-12-25T15:47:51.152Z','{"id": "chk_65a4d9d347020846078f", "monitorId": "mon_4422b281e03b8c3e2f93", "monitorName": "docs", "trigger": "set", "status": "passed", "failure": null, "assertions": [{"assertion": "$.status == \"ok\"", "passed": true, "actual": null}], "contractChanges": [], "toolCount": 2, "startedAt": "2026-12-25T15:47:51.152Z", "durationMs": 17}');
INSERT INTO "checks" VALUES(2,'mon_4422b281e03b8c3e2f93','2026-12-25T15:47:51.178Z','{"id": "chk_2b91576dfe33c987f44d", "monitorId": "mon_4422b281e03b8c3e2f93", "monitorName": "docs", "trigger": "manual", "status": "passed", "failure": null, "assertions": [{"assertion": "$.status == \"ok\"", "passed": true, "actual": null}], "contractChanges": [], "toolCount": 2, "startedAt": "2026-12-25T15:47:51.178Z", "durationMs": 13}');
INSERT INTO "checks" VALUES(3,'mon_a6a6ccff9a649f12e986','2026-12-25T15:47:51.202Z','{"id": "chk_6ade34b9d7d51b599cd3", "monitorId": "mon_a6a6ccff9a649f12e986", "monitorName": "sick", "trigger": "set", "status": "failed", "failure": {"code": "ASSERTION_FAILED", "message": "$.status == \"ok\" does not hold: found \"down\"", "details": {"assertions": [{"assertion": "$.status == \"ok\"", "passed": false, "actual": "\"down\""}]}}, "assertions": [{"assertion": "$.status == \"ok\"", "passed": false, "actual": "\"down\""}], "contractChanges": [], "toolCount": 2, "startedAt": "2026-12-25T15:47:51.202Z", "durationMs": 14}');
INSERT INTO "checks" VALUES(4,'mon_f743e6778948cdc84e7d','2026-12-25T15:47:51.228Z','{"id": "chk_30c4d1f43d588be9b820", "monitorId": "mon_f743e6778948cdc84e7d", "monitorName": "gone", "trigger": "set", "status": "failed", "failure": {"code": "TARGET_UNAVAILABLE", "message": "the server did not accept the MCP handshake: HTTP 404 without an MCP message; check the URL''s path, often /mcp or /sse", "details": {"httpStatus": 404}}, "assertions": [], "contractChanges": [], "toolCount": null, "startedAt": "2026-12-25T15:47:51.228Z", "durationMs": 7}');
INSERT INTO "checks" VALUES(5,'mon_f743e6778948cdc84e7d','2026-12-25T15:47:52.251Z','{"id": "chk_db91a1eaad567b703bfa", "monitorId": "mon_f743e6778948cdc84e7d", "monitorName": "gone", "trigger": "schedule", "status": "failed", "failure": {"code": "TARGET_UNAVAILABLE", "message": "the server did not accept the MCP handshake: HTTP 404 without an MCP message; check the URL''s path, often /mcp or /sse", "details": {"httpStatus": 404}}, "assertions": [], "contractChanges": [], "toolCount": null, "startedAt": "2026-12-25T15:47:52.251Z", "durationMs": 10}');
INSERT INTO "checks" VALUES(6,'mon_f743e6778948cdc84e7d','2026-12-25T15:47:53.262Z','{"id": "chk_373fdb060e7021c269b8", "monitorId": "mon_f743e6778948cdc84e7d", "monitorName": "gone", "trigger": "confirmation", "status": "failed", "failure": {"code": "TARGET_UNAVAILABLE", "message": "the server did not accept the MCP handshake: HTTP 404 without an MCP message; check the URL''s path, often /mcp or /sse", "details": {"httpStatus": 404}}, "assertions": [], "contractChanges": [], "toolCount": null, "startedAt": "2026-12-25T15:47:53.262Z", "durationMs": 6}');
INSERT INTO "checks" VALUES(7,'mon_a6a6ccff9a649f12e986','2026-12-25T15:47:52.250Z','{"id": "chk_8456e4a0d363b4ebeff2", "monitorId": "mon_a6a6ccff9a649f12e986", "monitorName": "sick", "trigger": "schedule", "status": "failed", "failure": {"code": "ASSERTION_FAILED", "message": "$.status == \"ok\" does not hold: found \"down\"", "details": {"assertions": [{"assertion": "$.status == \"ok\"", "passed": false, "actual": "\"down\""}]}}, "assertions": [{"assertion": "$.status == \"ok\"", "passed": false, "actual": "\"down\""}], "contractChanges": [], "toolCount": 2, "startedAt": "2026-12-25T15:47:52.250Z", "durationMs": 16}');
INSERT INTO "checks" VALUES(8,'mon_a6a6ccff9a649f12e986','2026-12-25T15:47:53.267Z','{"id": "chk_69814d97062571b05318", "monitorId": "mon_a6a6ccff9a649f12e986", "monitorName": "sick", "trigger": "confirmation", "status": "failed", "failure": {"code": "ASSERTION_FAILED", "message": "$.status == \"ok\" does not hold: found \"down\"", "details": {"assertions": [{"assertion": "$.status == \"ok\"", "passed": false, "actual": "\"down\""}]}}, "assertions": [{"assertion": "$.status == \"ok\"", "passed": false, "actual": "\"down\""}], "contractChanges": [], "toolCount": 2, "startedAt": "2026-12-25T15:47:53.267Z", "durationMs": 14}');
INSERT INTO "checks" VALUES(9,'mon_f743e6778948cdc84e7d','2026-12-25T15:47:54.461Z','{"id": "chk_8ef369a64eb678637e3c", "monitorId": "mon_f743e6778948cdc84e7d", "monitorName": "gone", "trigger": "schedule", "status": "failed", "failure": {"code": "TARGET_UNAVAILABLE", "message": "the server did not accept the MCP handshake: HTTP 404 without an MCP message; check the URL''s path, often /mcp or /sse", "details": {"httpStatus": 404}}, "assertions": [], "contractChanges": [], "toolCount": null, "startedAt": "2026-12-25T15:47:54.461Z", "durationMs": 23}');
INSERT INTO "checks" VALUES(10,'mon_a6a6ccff9a649f12e986','2026-12-25T15:47:54.460Z','{"id": "chk_2a17330e8bab814312a8", "monitorId": "mon_a6a6ccff9a649f12e986", "monitorName": "sick", "trigger": "schedule", "status": "passed", "failure": null, "assertions": [{"assertion": "$.status == \"ok\"", "passed": true, "actual": null}], "contractChanges": [], "toolCount": 2, "startedAt": "2026-12-25T15:47:54.460Z", "durationMs": 56}');
CREATE TABLE contracts (
            monitor_id TEXT NOT NULL REFERENCES monitors ON DELETE CASCADE,
            role TEXT NOT NULL,
            seen_at TEXT NOT NULL,
            snapshot TEXT NOT NULL,
            PRIMARY KEY (monitor_id, role)
        );
INSERT INTO "contracts" VALUES('mon_4422b281e03b8c3e2f93','seen','2026-12-25T15:47:51.152Z','{"schemaVersion": 1, "kind": "mcp-snapshot", "protocolVersion": "2025-11-25", "clientCapabilities": {}, "serverInfo": {"name": "peer"}, "instructions": null, "capabilities": {"prompts": {}, "resources": {}, "tools": {}}, "tools": [{"name": "health", "description": "Looks.", "annotations": {"readOnlyHint": true}, "inputSchema": {"properties": {"deep": {"type": "boolean"}}, "type": "object"}}, {"name": "search", "description": "Looks.", "annotations": {"readOnlyHint": true}, "inputSchema": {"properties": {"deep": {"type": "boolean"}}, "type": "object"}}], "prompts": [{"name": "ask"}], "resources": [{"uri": "notes://all", "name": "notes"}], "resourceTemplates": [{"uriTemplate": "notes://{id}", "name": "note"}]}');
INSERT INTO "contracts" VALUES('mon_4422b281e03b8c3e2f93','settled','2026-12-25T15:47:51.152Z','{"schemaVersion": 1, "kind": "mcp-snapshot", "protocolVersion": "2025-11-25", "clientCapabilities": {}, "serverInfo": {"name": "peer"}, "instructions": null, "capabilities": {"prompts": {}, "resources": {}, "tools": {}}, "tools": [{"name": "health", "description": "Looks.", "annotations": {"readOnlyHint": true}, "inputSchema": {"properties": {"deep": {"type": "boolean"}}, "type": "object"}}, {"name": "search", "description": "Looks.", "annotations": {"readOnlyHint": true}, "inputSchema": {"properties": {"deep": {"type": "boolean"}}, "type": "object"}}], "prompts": [{"name": "ask"}], "resources": [{"uri": "notes://all", "name": "notes"}], "resourceTemplates": [{"uriTemplate": "notes://{id}", "name": "note"}]}');
INSERT INTO "contracts" VALUES('mon_a6a6ccff9a649f12e986','seen','2026-12-25T15:47:51.202Z','{"schemaVersion": 1, "kind": "mcp-snapshot", "protocolVersion": "2025-11-25", "clientCapabilities": {}, "serverInfo": {"name": "peer"}, "instructions": null, "capabilities": {"prompts": {}, "resources": {}, "tools": {}}, "tools": [{"name": "health", "description": "Looks.", "annotations": {"readOnlyHint": true}, "inputSchema": {"properties": {"deep": {"type": "boolean"}}, "type": "object"}}, {"name": "search", "description": "Looks.", "annotations": {"readOnlyHint": true}, "inputSchema": {"properties": {"deep": {"type": "boolean"}}, "type": "object"}}], "prompts": [{"name": "ask"}], "resources": [{"uri": "notes://all", "name": "notes"}], "resourceTemplates": [{"uriTemplate": "notes://{id}", "name": "note"}]}');
INSERT INTO "contracts" VALUES('mon_a6a6ccff9a649f12e986','settled','2026-12-25T15:47:51.202Z','{"schemaVersion": 1, "kind": "mcp-snapshot", "protocolVersion": "2025-11-25", "clientCapabilities": {}, "serverInfo": {"name": "peer"}, "instructions": null, "capabilities": {"prompts": {}, "resources": {}, "tools": {}}, "tools": [{"name": "health", "description": "Looks.", "annotations": {"readOnlyHint": true}, "inputSchema": {"properties": {"deep": {"type": "boolean"}}, "type": "object"}}, {"name": "search", "description": "Looks.", "annotations": {"readOnlyHint": true}, "inputSchema": {"properties": {"deep": {"type": "boolean"}}, "type": "object"}}], "prompts": [{"name": "ask"}], "resources": [{"uri": "notes://all", "name": "notes"}], "resourceTemplates": [{"uriTemplate": "notes://{id}", "name": "note"}]}');
CREATE TABLE deliveries (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            webhook_id TEXT NOT NULL REFERENCES webhooks ON DELETE CASCADE,
            event_id TEXT NOT NULL,
            event TEXT NOT NULL,
            body TEXT NOT NULL,
            series TEXT,
            created_at TEXT NOT NULL,
            status TEXT NOT NULL DEFAULT 'pending',
            due REAL,
            attempts INTEGER NOT NULL DEFAULT 0,
            last_attempt_at TEXT,
            last_http_status INTEGER,
            last_error TEXT
        );
INSERT INTO "deliveries" VALUES(1,'dlv_edd50847c90bb85b75a3','wh_1cc3fa738db0983ec024','evt_724298b22bb0d924e7e7','incident.opened','{"schemaVersion": 1, "id": "evt_724298b22bb0d924e7e7", "type": "incident.opened", "createdAt": "2026-12-25T15:47:53.269Z", "data": {"monitor": {"id": "mon_f743e6778948cdc84e7d", "name": "gone", "url": "http://recorded.invalid/absent"}, "incident": {"id": "inc_ec44e123863edfc4d6ca", "monitorId": "mon_f743e6778948cdc84e7d", "monitorName": "gone", "status": "open", "cause": "check_failed", "checkId": "chk_373fdb060e7021c269b8", "failure": {"code": "TARGET_UNAVAILABLE", "message": "the server did not accept the MCP handshake: HTTP 404 without an MCP message; check the URL''s path, often /mcp or /sse", "details": {"httpStatus": 404}}, "contractChanges": [], "openedAt": "2026-12-25T15:47:53.269Z", "resolvedAt": null, "resolution": null}}}','mon_f743e6778948cdc84e7d','2026-12-25T15:47:53.269Z','succeeded',NULL,1,'2026-12-25T15:47:53.400Z',200,NULL);
INSERT INTO "deliveries" VALUES(2,'dlv_86bb7ca96c51e19da273','wh_1cc3fa738db0983ec024','evt_8892073869c1877ea38a','incident.opened','{"schemaVersion": 1, "id": "evt_8892073869c1877ea38a", "type": "incident.opened", "createdAt": "2026-12-25T15:47:53.377Z", "data": {"monitor": {"id": "mon_a6a6ccff9a649f12e986", "name": "sick", "url": "http://recorded.invalid/mcp"}, "incident": {"id": "inc_99f126864390ba1f95fa", "monitorId": "mon_a6a6ccff9a649f12e986", "monitorName": "sick", "status": "open", "cause": "check_failed", "checkId": "chk_69814d97062571b05318", "failure": {"code": "ASSERTION_FAILED", "message": "$.status == \"ok\" does not hold: found \"down\"", "details": {"assertions": [{"assertion": "$.status == \"ok\"", "passed": false, "actual": "\"down\""}]}}, "contractChanges": [], "openedAt": "2026-12-25T15:47:53.377Z", "resolvedAt": null, "resolution": null}}}','mon_a6a6ccff9a649f12e986','2026-12-25T15:47:53.377Z','succeeded',NULL,1,'2026-12-25T15:47:53.408Z',200,NULL);
INSERT INTO "deliveries" VALUES(3,'dlv_4c96c86e2628bffdf678','wh_1cc3fa738db0983ec024','evt_09f94f1ca478e9212249','incident.resolved','{"schemaVersion": 1, "id": "evt_09f94f1ca478e9212249", "type": "incident.resolved", "createdAt": "2026-12-25T15:47:54.518Z", "data": {"monitor": {"id": "mon_a6a6ccff9a649f12e986", "name": "sick", "url": "http://recorded.invalid/mcp"}, "incident": {"id": "inc_99f126864390ba1f95fa", "monitorId": "mon_a6a6ccff9a649f12e986", "monitorName": "sick", "status": "resolved", "cause": "check_failed", "checkId": "chk_69814d97062571b05318", "failure": {"code": "ASSERTION_FAILED", "message": "$.status == \"ok\" does not hold: found \"down\"", "details": {"assertions": [{"assertion": "$.status == \"ok\"", "passed": false, "actual": "\"down\""}]}}, "contractChanges": [], "openedAt": "2026-12-25T15:47:53.377Z", "resolvedAt": "2026-12-25T15:47:54.517Z", "resolution": "recovered"}}}','mon_a6a6ccff9a649f12e986','2026-12-25T15:47:54.518Z','succeeded',NULL,1,'2026-12-25T15:47:54.528Z',200,NULL);
CREATE TABLE incidents (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            monitor_id TEXT NOT NULL,
            monitor_name TEXT NOT NULL,
            cause TEXT NOT NULL,
            opening_check TEXT NOT NULL,
            opened_at TEXT NOT NULL,
            resolved_at TEXT,
            resolution TEXT
        );
INSERT INTO "incidents" VALUES(1,'inc_ec44e123863edfc4d6ca','mon_f743e6778948cdc84e7d','gone','check_failed','{"id": "chk_373fdb060e7021c269b8", "monitorId": "mon_f743e6778948cdc84e7d", "monitorName": "gone", "trigger": "confirmation", "status": "failed", "failure": {"code": "TARGET_UNAVAILABLE", "message": "the server did not accept the MCP handshake: HTTP 404 without an MCP message; check the URL''s path, often /mcp or /sse", "details": {"httpStatus": 404}}, "assertions": [], "contractChanges": [], "toolCount": null, "startedAt": "2026-12-25T15:47:53.262Z", "durationMs": 6}','2026-12-25T15:47:53.269Z',NULL,NULL);
INSERT INTO "incidents" VALUES(2,'inc_99f126864390ba1f95fa','mon_a6a6ccff9a649f12e986','sick','check_failed','{"id": "chk_69814d97062571b05318", "monitorId": "mon_a6a6ccff9a649f12e986", "monitorName": "sick", "trigger": "confirmation", "status": "failed", "failure": {"code": "ASSERTION_FAILED", "message": "$.status == \"ok\" does not hold: found \"down\"", "details": {"assertions": [{"assertion": "$.status == \"ok\"", "passed": false, "actual": "\"down\""}]}}, "assertions": [{"assertion": "$.status == \"ok\"", "passed": false, "actual": "\"down\""}], "contractChanges": [], "toolCount": 2, "startedAt": "2026-12-25T15:47:53.267Z", "durationMs": 14}','2026-12-25T15:47:53.377Z','2026-12-25T15:47:54.517Z','recovered');
CREATE TABLE migrations (name TEXT PRIMARY KEY);
INSERT INTO "migrations" VALUES('001_monitors');
CREATE TABLE monitors (
            id TEXT PRIMARY KEY,
            name TEXT NOT NULL UNIQUE,
            settings TEXT NOT NULL,
            created_at TEXT NOT NULL,
            updated_at TEXT NOT NULL,
            due REAL NOT NULL
        );
INSERT INTO "monitors" VALUES('mon_4422b281e03b8c3e2f93','docs','{"url": "http://recorded.invalid/mcp", "tool": "health", "args": {"deep": true}, "assertions": ["$.status == \"ok\""], "intervalSeconds": 3600, "timeoutSeconds": 30, "allowSideEffects": false, "alertOnChange": true, "bearerEnv": "DOCS_TOKEN", "headerEnv": {"X-Key": "DOCS_TOKEN"}}','2026-12-25T15:47:51.150Z','2026-12-25T15:47:51.151Z',1.79821727115102577209e+09);
INSERT INTO "monitors" VALUES('mon_a6a6ccff9a649f12e986','sick','{"url": "http://recorded.invalid/mcp", "tool": "health", "args": {"deep": true}, "assertions": ["$.status == \"ok\""], "intervalSeconds": 1, "timeoutSeconds": 30, "allowSideEffects": false, "alertOnChange": false, "bearerEnv": null, "headerEnv": {}}','2026-12-25T15:47:51.201Z','2026-12-25T15:47:51.201Z',1.79821367536037158966e+09);
INSERT INTO "monitors" VALUES('mon_f743e6778948cdc84e7d','gone','{"url": "http://recorded.invalid/absent", "tool": null, "args": {}, "assertions": [], "intervalSeconds": 1, "timeoutSeconds": 30, "allowSideEffects": false, "alertOnChange": false, "bearerEnv": null, "headerEnv": {}}','2026-12-25T15:47:51.227Z','2026-12-25T15:47:51.227Z',1.79821367536131215096e+09);
CREATE TABLE webhooks (
            id TEXT PRIMARY KEY,
            name TEXT NOT NULL UNIQUE,
            url TEXT NOT NULL,
            events TEXT NOT NULL,
            secret TEXT NOT NULL,
            created_at TEXT NOT NULL,
            updated_at TEXT NOT NULL
        );
INSERT INTO "webhooks" VALUES('wh_1cc3fa738db0983ec024','ops','http://recorded.invalid/hook','["incident.*"]','whsec_3f44a29209ad2028f3a10ff0894d4192139ee4251e311afe','2026-12-25T15:47:51.142Z','2026-12-25T15:47:51.142Z');
CREATE INDEX monitors_by_due ON monitors (due);
CREATE INDEX checks_by_monitor ON checks (monitor_id);
CREATE UNIQUE INDEX one_open_incident ON incidents (monitor_id, cause) WHERE resolved_at IS NULL;
CREATE INDEX deliveries_by_webhook ON deliveries (webhook_id);
CREATE INDEX pending_series ON deliveries (webhook_id, series) WHERE due IS NOT NULL;
CREATE INDEX pending_deliveries ON deliveries (webhook_id, due) WHERE due IS NOT NULL
    ;
COMMIT;
