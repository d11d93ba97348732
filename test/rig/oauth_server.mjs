// An MCP server behind the official TypeScript SDK's authorization router and bearer check.
// The SDK leaves storage to its user, and has no client credentials grant: both are here.
// It prints its URL. Tests steer it through /control.
import { randomUUID } from "node:crypto";
import express from "express";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { mcpAuthRouter, getOAuthProtectedResourceMetadataUrl } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { authenticateClient } from "@modelcontextprotocol/sdk/server/auth/middleware/clientAuth.js";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";

const clients = new Map();
const codes = new Map();
const accessTokens = new Map();
const refreshTokens = new Map();
const state = {};

function reset() {
  for (const map of [clients, codes, accessTokens, refreshTokens]) map.clear();
  clients.set("robot", { client_id: "robot", client_secret: "plum walrus&lantern", redirect_uris: [] });
  Object.assign(state, { grants: [], issued: [], scopes: ["read"], lifetime: 3600, tokensDown: false });
}

function issue(grant, clientId, scopes, resource) {
  const access = `plum-${randomUUID()}`;
  const refresh = `plum-${randomUUID()}`;
  const granted = { token: access, clientId, scopes, resource, expiresAt: Date.now() / 1000 + 3600 };
  accessTokens.set(access, granted);
  refreshTokens.set(refresh, granted);
  state.grants.push(grant);
  state.issued.push(access);
  return { access_token: access, refresh_token: refresh, token_type: "bearer", expires_in: state.lifetime };
}

const provider = {
  clientsStore: {
    getClient: (id) => clients.get(id),
    registerClient: (client) => (clients.set(client.client_id, client), client),
  },
  async authorize(client, params, response) {
    const code = randomUUID();
    codes.set(code, params);
    response.redirect(`${params.redirectUri}?${new URLSearchParams({ code, state: params.state })}`);
  },
  challengeForAuthorizationCode: async (client, code) => codes.get(code).codeChallenge,
  exchangeAuthorizationCode: async (client, code, verifier, redirect, resource) =>
    issue("code", client.client_id, codes.get(code).scopes, resource),
  async exchangeRefreshToken(client, token, scopes, resource) {
    const old = refreshTokens.get(token);
    if (!refreshTokens.delete(token)) throw new InvalidGrantError(`${token} is used up`);
    return issue("refresh", client.client_id, old.scopes, resource);
  },
  async verifyAccessToken(token) {
    if (!clients.has(accessTokens.get(token)?.clientId)) throw new InvalidTokenError(`${token} is not known`);
    return accessTokens.get(token);
  },
  revokeToken: async (client, { token }) => state.grants.push(`revoked ${refreshTokens.delete(token)}`),
};

async function serveMcp(request, response) {
  const server = new McpServer({ name: "guarded", version: "1" });
  const about = { description: "Says who asks.", annotations: { readOnlyHint: true } };
  server.registerTool("whoami", about, async () => ({ content: [{ type: "text", text: request.auth.token }] }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
}

const app = express();
const listener = app.listen(0, "127.0.0.1", () => {
  const issuerUrl = new URL(`http://127.0.0.1:${listener.address().port}`);
  const resource = new URL("/mcp", issuerUrl);
  const unlimited = { rateLimit: false };
  app.post("/control", express.json(), (request, response) => {
    const { action, ...settings } = request.body;
    if (action === "reset") reset();
    if (action === "expire") for (const token of accessTokens.values()) token.expiresAt = 1;
    if (action === "revoke") clients.clear();
    response.json(Object.assign(state, settings));
  });
  app.post(
    "/token",
    express.urlencoded(),
    (request, response, next) => (state.tokensDown ? response.sendStatus(503) : next()),
    (request, response, next) => next(request.body.grant_type === "client_credentials" ? undefined : "route"),
    authenticateClient(provider),
    ({ client, body }, response) =>
      response.json(issue("client", client.client_id, body.scope?.split(" ") ?? [], new URL(body.resource))),
  );
  app.use(
    mcpAuthRouter({
      provider,
      issuerUrl,
      resourceServerUrl: resource,
      tokenOptions: unlimited,
      authorizationOptions: unlimited,
      clientRegistrationOptions: unlimited,
    }),
  );
  const guard = (...given) =>
    requireBearerAuth({
      verifier: provider,
      requiredScopes: state.scopes,
      expectedResource: resource,
      resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(resource),
    })(...given);
  app.post("/mcp", guard, express.json(), serveMcp);
  reset();
  console.log(resource.href);
});
