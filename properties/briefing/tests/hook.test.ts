import childProcess, { execFileSync } from "node:child_process";
import { getEventListeners } from "node:events";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { fetchBriefing, sessionStart } from "../../../impl/briefing/index.js";
import { shellScript } from "../../hold/tests/repositories.js";
import { filesIn, scratch } from "../../tests/support/index.js";
import { aged, COLD, CONFIG, dripping, environment, LIST, REFRESH, REQUESTED, serve, SHOWN, status } from "./server.js";

afterEach(() => void vi.useRealTimers().restoreAllMocks());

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
    ["degraded, and the server does not know if it is stale", { model: { ...aged(144), is_stale: null } }],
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

  test("BRIEFING-9: a model with no newer memories is shown at any age, with that age", async () => {
    const env = environment(await serve({ model: { ...aged(1000), is_stale: false } }));
    expect((await sessionStart({}, { env })).context).toContain("1000h ago — may be stale)\n# Now\nShip it.");
    expect(filesIn(env.HOME)).toEqual({});
  });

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

  test("half a line that a killed hook has left does not swallow the next request", async () => {
    const env = environment(await serve({ list: status(500) }), { [REFRESH]: '{"bank_' });
    await sessionStart({}, { env });
    expect(filesIn(env.HOME)[REFRESH]).toBe('{"bank_\n{"bank_id":"claude-code","model":"orientation"}\n');
  });

  test("a refresh that cannot be recorded is not claimed", async () => {
    const env = environment(await serve({ list: status(500) }), { [`${REFRESH}/in-the-way`]: "" });
    expect((await sessionStart({}, { env })).context).toBe(`<orientation source="memory">\n${COLD}\n</orientation>`);
  });
});

test("an abort ends the hook, and asks for no refresh", async () => {
  const stop = new AbortController();
  const env = environment(await serve({ list: () => stop.abort() }));
  await expect(sessionStart({}, { env, signal: stop.signal })).rejects.toMatchObject({ code: "aborted" });
  expect(filesIn(env.HOME)).toEqual({});
});

describe("BRIEFING-8: the bank", () => {
  async function bankFor(settings, cwd, { files = {}, more = {} } = {}) {
    const server = await serve();
    await sessionStart({ cwd }, { env: environment(server, { [CONFIG]: JSON.stringify(settings), ...files }, more) });
    return decodeURIComponent(server.requests[0]?.url.split("/")[4]);
  }

  test.each([
    [{}, "shop/api", "claude-code::shop"],
    [{ resolveWorktrees: false }, "shop/api", "claude-code::api"],
    [{ directoryBankMap: { "shop/": "client" }, bankIdPrefix: "p" }, "shop", "p-client"],
    [{ directoryBankMap: { shop: "client", "shop/api": null } }, "shop/api", "claude-code::shop"],
    [{ dynamicBankGranularity: [] }, "shop", "claude-code::shop"],
    [{ dynamicBankGranularity: "user" }, "shop", "claude-code::shop"],
    [{ dynamicBankGranularity: ["constructor", "user"] }, "shop", "unknown::anonymous"],
    [{ agentName: "" }, "shop", "::shop"],
  ])("with %j in %s is %s", async ({ directoryBankMap = {}, ...settings }, cwd, bank) => {
    const root = scratch({ "shop/api/file": "" });
    execFileSync("git", ["init", "--quiet", "--template=", join(root, "shop")]);
    const map = Object.fromEntries(Object.entries(directoryBankMap).map(([path, id]) => [join(root, path), id]));
    expect(await bankFor({ dynamicBankId: true, directoryBankMap: map, ...settings }, join(root, cwd))).toBe(bank);
  });

  test("is by default the one in the settings of the installed plugin", async () => {
    const installPath = scratch({ "settings.json": '{"bankId":"claude_code"}' });
    const plugins = { "other@x": [{ installPath: "/" }], "hindsight-memory@hindsight": { installPath } };
    const files = { ".claude/plugins/installed_plugins.json": JSON.stringify({ plugins }) };
    expect(await bankFor({}, "", { files })).toBe("claude_code");
    expect(await bankFor({}, "", { files, more: { CLAUDE_PLUGIN_ROOT: scratch() } })).toBe("claude-code");
  });

  test("is not guessed if the map cannot be understood", async () => {
    const server = await serve();
    const { problems } = await sessionStart(
      {},
      { env: environment(server, { [CONFIG]: '{"directoryBankMap":["a"]}' }) },
    );
    expect([problems, server.requests]).toEqual([[expect.stringContaining("directoryBankMap")], []]);
  });
});

describe("BRIEFING-11: inside another program", () => {
  test("under fake timers, an answer arrives and a deadline ends", async () => {
    const [prompt, silent] = [await serve(), await serve({ model() {} })];
    vi.useFakeTimers();
    expect((await sessionStart({}, { env: environment(prompt) })).context).toBe(SHOWN);
    expect((await sessionStart({}, { env: environment(silent), timeoutMs: 50 })).context).toBe(REQUESTED);
  });

  test("a git that hangs blocks nothing, and no bank is guessed", async () => {
    const [server, cwd] = [await serve(), scratch()];
    shellScript(join(cwd, "git"), "exec sleep 600");
    const env = environment(server, {}, { HINDSIGHT_DYNAMIC_BANK_ID: "1", PATH: `${cwd}:${process.env.PATH}` });
    const blocking = vi.spyOn(childProcess, "spawnSync");
    vi.useFakeTimers();
    const { context, problems } = await sessionStart({ cwd }, { env, timeoutMs: 100 });
    expect([context.includes(COLD), problems]).toEqual([true, [expect.stringContaining("bank")]]);
    expect([server.requests, filesIn(env.HOME), blocking.mock.calls]).toEqual([[], {}, []]);
  });
});
