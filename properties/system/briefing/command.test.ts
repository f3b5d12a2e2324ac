import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { CONFIG, dripping, environment, REQUESTED, serve, SHOWN } from "../../briefing/tests/server.js";
import { HOLDFAST, script } from "../../tests/support/index.js";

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

const withFewDescriptors = (source) =>
  text(spawn("sh", ["-c", 'ulimit -n 96 && exec "$@"', "sh", process.execPath, ...script(source)]).stdout);

test("a burst of fetches queues, with few descriptors allowed", async () => {
  const { url } = await serve();
  const source = `import { fetchBriefing } from "holdfast/briefing";
    const fetchOne = () => fetchBriefing({ url: "${url}", bank: "b", model: "orientation" }, { timeoutMs: 60_000 });
    const outcomes = await Promise.all(Array.from({ length: 150 }, () => fetchOne().then(() => "ok", String)));
    console.log([...new Set(outcomes)].join());`;
  expect(await withFewDescriptors(source)).toBe("ok\n");
});

test("BRIEFING-11: the deadline runs while a call waits for its turn", async () => {
  const { url } = await serve({ list() {} });
  const source = `import { fetchBriefing } from "holdfast/briefing";
    const fetchOne = (timeoutMs) => fetchBriefing({ url: "${url}", bank: "b", model: "m" }, { timeoutMs }).catch(({ code }) => code);
    const burst = Array.from({ length: 30 }, () => fetchOne(20_000).then(() => "the burst ended first"));
    console.log(await Promise.race([fetchOne(50), ...burst]));
    process.exit();`;
  expect(await withFewDescriptors(source)).toBe("timeout\n");
});
