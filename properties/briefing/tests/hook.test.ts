import { spawn } from "node:child_process";
import { getEventListeners, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { fetchBriefing, sessionStart } from "../../../impl/briefing/index.js";
import { filesIn, HOLDFAST, scratch, script } from "../../tests/support/index.js";

const COLD = "orientation model not yet built or refreshed — booting without a briefing";
const REQUESTED = `<orientation source="memory">\n${COLD} (a background refresh has been requested)\n</orientation>`;
const SHOWN = '<orientation source="memory">\n# Now\nShip it.\n</orientation>';
const REFRESH = ".hindsight/orientation-refresh-pending.jsonl";
const CONFIG = ".hindsight/claude-code.json";

const aged = (hours) => ({ content: "# Now\nShip it.", last_refreshed_at: new Date(Date.now() - hours * 3.6e6) });
const LIST = { items: [null, { id: "x", name: "Orientation" }, { id: "m/1", name: "orientation" }] };

/** A memory server on loopback. Each answer is a value to send as JSON, or a function of the response. */
async function serve({ list = LIST, model = aged(1), health = {} } = {}) {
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

const status = (code) => (response) => response.writeHead(code).end("{}");

/** Never silent for long, and never done. */
function dripping(response) {
  const timer = setInterval(() => response.write(" "), 20);
  response.on("close", () => clearInterval(timer));
}

/** The port is always the test's own, so that no fallback can reach the default one. */
function environment(server, files = {}, more = {}) {
  const reach = { HINDSIGHT_API_URL: server.url, HINDSIGHT_API_PORT: String(server.port) };
  return { HOME: scratch(files), HINDSIGHT_ORIENTATION_ENABLED: "1", ...reach, ...more };
}

describe("the two reads", () => {
  test("path values are encoded, and the token is sent", async () => {
    const { url, requests } = await serve();
    const found = await fetchBriefing({ url: `${url}/api//`, token: "t0k", bank: "a/b c'", model: "orientation" });
    expect(found.content).toBe("# Now\nShip it.");
    expect(requests.map((request) => request.url)).toEqual([
      "/api/v1/default/banks/a%2Fb%20c%27/mental-models?detail=metadata&limit=100&offset=0",
      "/api/v1/default/banks/a%2Fb%20c%27/mental-models/m%2F1?detail=full",
    ]);
    const headers = { authorization: "Bearer t0k", "content-type": "application/json", "user-agent": "holdfast" };
    expect(requests[1].headers).toMatchObject(headers);
  });

  test.each([
    ["http-status", { list: status(500) }],
    ["http-status", { model: status(404) }],
    ["bad-response", { list: [] }],
    ["bad-response", { list: { items: [{ name: "orientation" }] } }],
    ["bad-response", { model: (response) => response.end("<html>") }],
    ["bad-response", { model: { content: ["a"] } }],
    ["unreachable", { model: (response) => response.destroy() }],
    ["too-large", { model: (response) => response.end(Buffer.alloc(33 * 2 ** 20)) }],
  ])("%s is an error, with no retry (%#)", async (code, answers) => {
    const { url, requests } = await serve(answers);
    await expect(fetchBriefing({ url, bank: "b", model: "orientation" }, { timeoutMs: 60_000 })).rejects.toMatchObject({
      code,
    });
    expect(requests).toHaveLength("list" in answers ? 1 : 2);
  });

  const others = (count) => Array.from({ length: count }, (_, id) => ({ id: `m${id}`, name: `other ${id}` }));
  const wanted = { id: "last", name: "orientation" };
  const paged =
    (items, { size = 100, ...more } = {}) =>
    (response, query) => {
      const offset = Number(query.get("offset"));
      response.end(JSON.stringify({ items: items.slice(offset, offset + size), ...more }));
    };

  test.each([
    ["on the third page", paged([...others(250), wanted]), true, 4],
    ["first on the second page", paged([...others(100), wanted]), true, 3],
    ["behind short pages that give a total", paged([...others(25), wanted], { size: 10, total: 26 }), true, 4],
    ["missing from two full pages", paged(others(200)), false, 3],
    ["missing, by the total", paged(others(100), { total: 100 }), false, 1],
    ["missing from a server that ignores the offset", { items: others(150) }, false, 2],
  ])("a model that is %s", async (_, list, isFound, requestCount) => {
    const { url, requests } = await serve({ list });
    const found = await fetchBriefing({ url, bank: "b", model: "orientation" });
    expect([found !== null, requests.length]).toEqual([isFound, requestCount]);
  });

  test("a model that is still being generated has no content and no date", async () => {
    const { url } = await serve({ model: { ...aged(0), content: "Generating content...\n" } });
    expect(await fetchBriefing({ url, bank: "b", model: "orientation" })).toEqual({
      content: "",
      lastRefreshedAt: null,
    });
  });

  test("a body that keeps dripping meets the deadline, or the caller's signal", async () => {
    const source = { url: (await serve({ model: dripping })).url, bank: "b", model: "orientation" };
    await expect(fetchBriefing(source, { timeoutMs: 200 })).rejects.toMatchObject({ code: "timeout" });
    await expect(fetchBriefing(source, { signal: AbortSignal.timeout(50) })).rejects.toMatchObject({ code: "aborted" });
  });

  test("the deadline is for both reads together", async () => {
    const late = (value) => (response) => setTimeout(() => response.end(JSON.stringify(value)), 200);
    const source = {
      url: (await serve({ list: late(LIST), model: late(aged(1)) })).url,
      bank: "b",
      model: "orientation",
    };
    await expect(fetchBriefing(source, { timeoutMs: 350 })).rejects.toMatchObject({ code: "timeout" });
  });

  test("many calls put one listener on a shared signal", async () => {
    const source = { url: (await serve()).url, bank: "b", model: "orientation" };
    const { signal } = new AbortController();
    const calls = Array.from({ length: 12 }, () => fetchBriefing(source, { signal }));
    expect(getEventListeners(signal, "abort")).toHaveLength(1);
    await Promise.all(calls);
    expect(getEventListeners(signal, "abort")).toHaveLength(0);
  });

  test("an argument of the wrong type is refused before any request", async () => {
    const { url, requests } = await serve();
    const source = { url, bank: "b", model: "orientation" };
    const calls = [
      () => fetchBriefing(null),
      () => fetchBriefing({ ...source, model: 7 }),
      () => fetchBriefing(source, "quickly"),
      () => fetchBriefing(source, { signal: true }),
      () => fetchBriefing(source, { checkHealth: "no" }),
      () => sessionStart({}, { env: "HOME=/" }),
    ];
    for (const call of calls) await expect(call()).rejects.toMatchObject({ code: "bad-input" });
    expect(requests).toEqual([]);
  });

  test("a source that cannot be used is refused before any request, without its secret", async () => {
    const { url, requests } = await serve();
    const changes = [
      { url: url.replace("http", "ftp") },
      { url: url.replace("//", "//me:secret@") },
      { bank: ".." },
      { token: "secret\n1" },
    ];
    for (const change of changes) {
      const refusal = { code: "bad-input", message: expect.not.stringContaining("secret") };
      await expect(fetchBriefing({ url, bank: "b", model: "m", ...change })).rejects.toMatchObject(refusal);
    }
    expect(requests).toEqual([]);
  });
});

describe("the hook", () => {
  test("fresh content is shown, stale content is labelled, and neither asks for a refresh", async () => {
    const env = environment(await serve());
    expect(await sessionStart({}, { env })).toEqual({ context: SHOWN, problems: [] });
    expect(filesIn(env.HOME)).toEqual({});
    const { context } = await sessionStart({}, { env: environment(await serve({ model: aged(80) })) });
    expect(context).toContain("(orientation last refreshed 80h ago — may be stale)");
  });

  test.each([
    ["degraded", { model: aged(144) }],
    ["undated", { model: { content: "x", updated_at: new Date() } }],
    ["from the future", { model: aged(-24) }],
    ["blank", { model: { ...aged(1), content: " \n" } }],
    ["still being generated", { model: { ...aged(0), content: "Generating content..." } }],
    ["an array", { model: [] }],
    ["not listed", { list: { items: [] } }],
    ["an error", { list: status(503) }],
  ])("a model that is %s gives the cold notice and a request", async (_, answers) => {
    const env = environment(await serve(answers));
    expect(await sessionStart({}, { env })).toEqual({ context: REQUESTED, problems: [expect.any(String)] });
    expect(filesIn(env.HOME)).toEqual({ [REFRESH]: '{"bank_id":"claude-code","model":"orientation"}\n' });
  });

  test.each(["[]", '{"memoryOrientationCadenceHours":"2d"}'])(
    "the configuration %s gives the cold notice",
    async (config) => {
      const { context, problems } = await sessionStart({}, { env: environment(await serve(), { [CONFIG]: config }) });
      expect([context, problems]).toEqual([REQUESTED, [expect.stringMatching(/claude-code\.json must/)]]);
    },
  );

  test("without a URL it uses the local port, if that is healthy", async () => {
    const local = (server) => sessionStart({}, { env: environment(server, {}, { HINDSIGHT_API_URL: "" }) });
    const [healthy, sick] = [await serve(), await serve({ health: status(503) })];
    expect((await local(healthy)).context).toBe(SHOWN);
    expect((await local(sick)).context).toBe(REQUESTED);
    expect(sick.requests).toHaveLength(1);
    await healthy.close();
    expect(await local(healthy)).toEqual({
      context: REQUESTED,
      problems: [expect.stringContaining("cannot be reached")],
    });
  });

  test("a refresh that cannot be recorded is not claimed", async () => {
    const env = environment(await serve({ list: status(500) }), { [`${REFRESH}/in-the-way`]: "" });
    expect((await sessionStart({}, { env })).context).toBe(`<orientation source="memory">\n${COLD}\n</orientation>`);
  });
});

describe("holdfast briefing", () => {
  /** Without `input`, standard input is left open. */
  async function hook(env, input) {
    const child = spawn(process.execPath, [HOLDFAST, "briefing"], { env });
    onTestFinished(() => void child.kill("SIGKILL"));
    if (input !== undefined) child.stdin.end(input);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    return { stdout, stderr, code };
  }
  const line = (additionalContext) =>
    `${JSON.stringify({ hookSpecificOutput: { hookEventName: "SessionStart", additionalContext } })}\n`;

  test("it prints one line, and names a dynamic bank after its input", async () => {
    const server = await serve();
    const env = environment(server, { [CONFIG]: '{"dynamicBankId":true,"bankIdPrefix":"p"}' });
    expect(await hook(env, '{"cwd":"/src/app"}')).toEqual({ stdout: line(SHOWN), stderr: "", code: 0 });
    expect(server.requests[0].url).toContain("/banks/p-claude-code%3A%3Aapp/");
  });

  test("turned off, it prints and requests nothing, whatever its input", async () => {
    const server = await serve();
    const env = environment(server, {}, { HINDSIGHT_ORIENTATION_ENABLED: "no" });
    expect(await hook(env, "not JSON")).toEqual({ stdout: "", stderr: "", code: 0 });
    expect(server.requests).toEqual([]);
  });

  test("it ends although neither its input nor the server does", async () => {
    const { stdout, stderr, code } = await hook(environment(await serve({ model: dripping })));
    expect([stdout, code]).toEqual([line(REQUESTED), 0]);
    expect(stderr).toContain("within 5000 ms");
  });
});

test("a burst of fetches queues, with few descriptors allowed", async () => {
  const { url } = await serve();
  const source = `import { fetchBriefing } from "holdfast/briefing";
    const fetchOne = () => fetchBriefing({ url: "${url}", bank: "b", model: "orientation" }, { timeoutMs: 60_000 });
    const outcomes = await Promise.all(Array.from({ length: 150 }, () => fetchOne().then(() => "ok", String)));
    console.log([...new Set(outcomes)].join());`;
  const child = spawn("sh", ["-c", 'ulimit -n 96 && exec "$@"', "sh", process.execPath, ...script(source)]);
  expect(await text(child.stdout)).toBe("ok\n");
});

test("an abort ends the hook, and asks for no refresh", async () => {
  const stop = new AbortController();
  const env = environment(await serve({ list: () => stop.abort() }));
  await expect(sessionStart({}, { env, signal: stop.signal })).rejects.toMatchObject({ code: "aborted" });
  expect(filesIn(env.HOME)).toEqual({});
});
