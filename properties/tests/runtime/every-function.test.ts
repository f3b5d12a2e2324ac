/** Every public function passes through the entry, and so gets the same treatment. */
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import * as briefing from "../../../impl/briefing/index.js";
import * as files from "../../../impl/files/index.js";
import * as gate from "../../../impl/gate/index.js";
import * as hold from "../../../impl/hold/index.js";
import * as mailbox from "../../../impl/mailbox/index.js";
import * as policy from "../../../impl/policy/index.js";
import * as sentinel from "../../../impl/sentinel/index.js";
import { tracing } from "../../../impl/sys/calls.js";
import { run, scratch, script } from "../support/index.js";
import { rowsOf } from "./public-calls.mjs";

const MODULES = { files, mailbox, sentinel, policy, gate, hold };
const ROWS = rowsOf(MODULES);
/** These do no input or output. */
const PURE = ["gate.resolveActor", "gate.checkBundle"];
const WRONG = Symbol("wrong");
const BAD_INPUT = { name: "HoldfastError", code: "bad-input", applied: "no" };

test("the table has every function, and each has a Sync form", () => {
  const exported = Object.entries(MODULES).flatMap(([protocol, functions]) =>
    Object.keys(functions)
      .filter((name) => /^[a-z]/.test(name))
      .map((name) => `${protocol}.${name}`),
  );
  const tried = ROWS.flatMap(({ protocol, name }) => [`${protocol}.${name}`, `${protocol}.${name}Sync`]);
  expect(exported.sort()).toEqual([...tried, ...PURE].sort());
});

describe.each(ROWS)("$protocol $name", (row) => {
  /** What the call leaves when nothing disturbs it. */
  function usualView() {
    const dir = scratch();
    const { args, options } = row.prepare(dir);
    row.callSync(args, options);
    return row.view(dir);
  }

  test("refuses each argument and option of a wrong type, before it does anything", async () => {
    const dir = scratch();
    const { args, options } = row.prepare(dir);
    const names = [...Object.keys(options), "timeoutMs", "signal"];
    const wrongCalls = [
      ...["base64", null, () => undefined, Promise.resolve(options), AbortSignal.abort()].map((wrong) => [
        "the options",
        args,
        wrong,
      ]),
      ...names.map((name) => [name, args, { ...options, [name]: WRONG }]),
      ...args.map((_, index) => [`argument ${index}`, args.with(index, WRONG), options]),
    ];
    const before = [row.view(dir), readdirSync(dir, { recursive: true })];
    for (const [what, ...given] of wrongCalls) {
      await expect(row.call(...given), what).rejects.toMatchObject(BAD_INPUT);
      expect(() => row.callSync(...given), what).toThrow(expect.objectContaining(BAD_INPUT));
    }
    expect([row.view(dir), readdirSync(dir, { recursive: true })]).toEqual(before);
  });

  test("keeps its paths when the working folder changes", async () => {
    const [cwd, first, second] = [process.cwd(), scratch(), scratch()];
    onTestFinished(() => process.chdir(cwd));
    mkdirSync(join(second, "here"));
    process.chdir(first);
    const { args, options } = row.prepare("here");
    const call = row.call(args, options);
    process.chdir(second);
    await call;
    expect([row.view(join(first, "here")), readdirSync(join(second, "here"))]).toEqual([usualView(), []]);
  });

  test("with an abort at any step, it is either refused with no change or done in full", async () => {
    onTestFinished(() => void (tracing.onCall = undefined));
    const [done, outcomes] = [usualView(), new Set()];
    let [dir, call] = [];
    for (let abortAt = 0, steps = 0; steps >= abortAt; abortAt++) {
      dir ??= scratch();
      call ??= row.prepare(dir);
      const [before, controller] = [row.view(dir), new AbortController()];
      steps = 0;
      if (abortAt === 0) controller.abort();
      tracing.onCall = () => void (++steps === abortAt && controller.abort());
      const outcome = await row.call(call.args, { ...call.options, signal: controller.signal }).then(
        () => "done",
        ({ code, applied }) => `${code}, applied: ${applied}`,
      );
      tracing.onCall = undefined;
      outcomes.add(outcome);
      expect(abortAt, "what aborted calls leave makes each next one longer").toBeLessThan(1000);
      // In a window of hold, an abort asks the agent to stop, and that is a result.
      const stops = ["begin", "resume"].includes(row.name) && row.protocol === "hold" && outcome === "done";
      if (!stops) expect(row.view(dir), `${outcome} at step ${abortAt}`).toBe(outcome === "done" ? done : before);
      if (outcome === "done" && (row.protocol !== "hold" || stops || done !== before)) [dir, call] = [];
      if (outcome !== "done") steps = Infinity;
    }
    expect(outcomes).toEqual(new Set(["aborted, applied: no", "done"]));
  });
});

test("a burst of all of them at once, with 256 descriptors allowed, has no failure and no warning", () => {
  const source = `${Object.keys(MODULES)
    .map((name) => `import * as ${name} from "holdfast/${name}";`)
    .join("")}
    import { rowsOf } from "${import.meta.dirname}/public-calls.mjs";
    const { signal } = new AbortController();
    const calls = rowsOf({ ${Object.keys(MODULES)} }).flatMap((row, index) =>
      Array.from({ length: row.runsGit ? 12 : 40 }, (_, copy) => {
        const dir = "${scratch()}/" + index + "-" + copy;
        return { row, dir, ...row.prepare(dir) };
      }));
    const failures = new Set();
    // With syncs, a call keeps its descriptors open while others begin.
    await Promise.all(calls.map(({ row, args, options }) => row.call(args, { ...options, durability: "power", signal })
      .catch((error) => failures.add(row.protocol + " " + row.name + ": " + (error.errno ?? error.message)))));
    const views = new Set(calls.map(({ row, dir }) => row.protocol + row.name + row.view(dir)));
    console.log(JSON.stringify({ failures: [...failures], views: views.size }));`;
  const result = run("sh", ["-c", 'ulimit -n 256 && exec "$@"', "sh", process.execPath, ...script(source)]);
  expect(result.stderr).toBe("");
  expect(result.json).toEqual({ failures: [], views: ROWS.length });
});

test("the briefing, which has no file to order, refuses wrong options alike", async () => {
  // The hook is off in this environment, and the address is none, so nothing can be requested.
  const env = { HOME: scratch() };
  const source = { url: "", bank: "b", model: "m" };
  for (const options of ["base64", null, { env, timeoutMs: WRONG }]) {
    await expect(briefing.sessionStart({}, options)).rejects.toMatchObject(BAD_INPUT);
    await expect(briefing.fetchBriefing(source, options)).rejects.toMatchObject({
      ...BAD_INPUT,
      message: expect.stringMatching(/options|timeoutMs/),
    });
  }
});

test("a signal of null is no signal, as it is to fetch", async () => {
  expect(await mailbox.post(scratch(), "job", "note", { signal: null })).toMatchObject({ posted: true });
});
