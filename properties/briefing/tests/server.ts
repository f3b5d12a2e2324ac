import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { scratch } from "../../tests/support/index.js";

export const COLD = "orientation model not yet built or refreshed — booting without a briefing";
export const REQUESTED = `<orientation source="memory">\n${COLD} (a background refresh has been requested)\n</orientation>`;
export const SHOWN = '<orientation source="memory">\n# Now\nShip it.\n</orientation>';
export const REFRESH = ".hindsight/orientation-refresh-pending.jsonl";
export const CONFIG = ".hindsight/claude-code.json";

export const aged = (hours) => ({
  content: "# Now\nShip it.",
  last_refreshed_at: new Date(Date.now() - hours * 3.6e6),
});
export const LIST = { items: [null, { id: "x", name: "Orientation" }, { id: "m/1", name: "orientation" }] };

/** A memory server on loopback. Each answer is a value to send as JSON, or a function of the response. */
export async function serve({ list = LIST, model = aged(1), health = {} } = {}) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    const answer = request.url === "/health" ? health : request.url.includes("mental-models?") ? list : model;
    if (typeof answer === "function") answer(response, new URL(request.url, "http://mock").searchParams);
    else response.end(JSON.stringify(answer));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(close);
  const { port } = server.address();
  return { url: `http://127.0.0.1:${port}`, port, requests, close };
}

export const status = (code) => (response) => response.writeHead(code).end("{}");

/** Never silent for long, and never done. */
export function dripping(response) {
  const timer = setInterval(() => response.write(" "), 20);
  response.on("close", () => clearInterval(timer));
}

/** The port is always the test's own, so that no fallback can reach the default one. */
export function environment(server, files = {}, more = {}) {
  const reach = { HINDSIGHT_API_URL: server.url, HINDSIGHT_API_PORT: String(server.port) };
  return { HOME: scratch(files), HINDSIGHT_ORIENTATION_ENABLED: "1", ...reach, ...more };
}
