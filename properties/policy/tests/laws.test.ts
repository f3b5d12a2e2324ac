/** The laws of the merge, judged by a parser that shares no code with ours. */
import { statSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { parse } from "jsonc-parser";
import { expect, test } from "vitest";
import { unifiedDiff } from "../../../impl/policy/diff.js";
import { deny, hooks, host, own, seed } from "./support.js";

const some = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
const list = (arbitrary) => fc.array(arbitrary, { maxLength: 3 });
const object = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const rule = fc.constantFrom("A", "B", "C", "é\n", "//not a comment", "Bash(x, y])");
const command = fc.constantFrom("/opt/a/x.sh", "/opt/b/x.sh", "bash /opt/a/y.sh", "tool run", "'/opt/a b/z.sh' --go");
const theirCommand = fc.constantFrom("/home/op/x.sh", "echo /opt/a/x.sh", "tool run now");
const matcher = fc.constantFrom(undefined, "", "Bash", "Edit|Bash");
const noise = fc.jsonValue({ maxDepth: 2 });

/** Bent from the host's shape now and then, so that refusals are covered too. */
const bent = (arbitrary) => fc.oneof({ weight: 12, arbitrary }, { weight: 1, arbitrary: noise });
const groups = (commands) =>
  bent(list(bent(object({ matcher, hooks: list(object({ type: fc.constant("command"), command: commands })) }))));
const settings = (commands) =>
  object({
    other: noise,
    hooks: bent(object({ Stop: groups(commands), PreToolUse: groups(commands) })),
    permissions: bent(object({ allow: list(rule), deny: bent(list(bent(rule))) })),
    env: bent(object({ THEIRS: noise, OURS: bent(rule) })),
    worktree: bent(object({ baseRef: rule, more: noise })),
  });

const hook = (id) =>
  fc.record({
    id: fc.constant(id),
    event: fc.constantFrom("Stop", "PreToolUse"),
    matcher,
    command,
    timeout: some(fc.constantFrom(5, 9)),
  });
const policy = (owner) =>
  fc
    .tuple(
      some(fc.tuple(some(hook("one")), some(hook("two"))).map((both) => hooks(...both.filter(Boolean)))),
      some(list(rule).map((items) => deny(...items))),
      some(rule.map((value) => own(["env", "OURS"], value))),
      some(
        noise
          .filter((value) => !/\d{15}|e\+/.test(JSON.stringify(value)))
          .map((value) => own(["deep", "er", owner], value)),
      ),
      some(rule.map((baseRef) => seed(["worktree"], { baseRef }))),
    )
    .map((surfaces) => ({ owner, runtime: "json", surfaces: surfaces.filter(Boolean) }));

const layout = fc.record({
  unit: fc.constantFrom("  ", "    ", "\t", "", null),
  newline: fc.constantFrom("\n", "\r\n"),
  mark: fc.constantFrom("", "", "\uFEFF"),
  end: fc.constantFrom("", "\n", " \n\n"),
  strict: fc.boolean(),
  dice: fc.infiniteStream(fc.nat(23)),
});

/** Writes `value` as a person might, with oddities wherever JSON has room for them. */
function spell(value, { unit, newline, mark, end, strict, dice }) {
  const blanks = [" ", "\t", newline, newline + newline];
  const comments = strict ? [] : ["/* a, ] */", ` // b "${newline}`, `${newline}// c${newline}`, `/*${newline}*/`];
  const gap = () => [...blanks, ...comments][dice.next().value] ?? "";
  const write = (part, depth) => {
    if (typeof part === "number") return ["1.10", "1e3", "-0", "1e999", "12345678901234567890"][dice.next().value % 5];
    if (typeof part !== "object" || part === null) return JSON.stringify(part).replace(/^"A"$/, '"\\u0041"');
    const line = (level) => (unit === null ? "" : newline + unit.repeat(level));
    const entries = Object.entries(part).filter(([, inner]) => inner !== undefined);
    const members = entries.map(([key, inner]) => {
      const head = Array.isArray(part) ? "" : `${JSON.stringify(key)}${gap()}: `;
      return gap() + line(depth + 1) + head + write(inner, depth + 1) + gap();
    });
    const comma = !strict && members.length > 0 && dice.next().value < 6 ? "," : "";
    const inside = members.join(",") + comma + gap() + (members.length > 0 ? line(depth) : "");
    return Array.isArray(part) ? `[${inside}]` : `{${inside}}`;
  };
  return mark + gap() + write(value, 0) + end;
}

function reload(text) {
  const errors = [];
  const value = parse(text.replace(/^\uFEFF/, ""), errors, { allowTrailingComma: true });
  expect(errors).toEqual([]);
  return value;
}

function isSubsequence(short, long) {
  let at = 0;
  for (let index = 0; index < long.length; index++) if (long[index] === short[at]) at++;
  return at === short.length;
}

/** Applies a unified diff, checking its context and its line numbers. */
function patched(text, diff) {
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  const result = [];
  let at = 0;
  for (const line of diff.split("\n").slice(2, -1)) {
    const header = /^@@ -(\d+),(\d+) \+(\d+),(\d+)/.exec(line)?.map(Number);
    if (header) {
      while (at < header[1] - Math.min(header[2], 1)) result.push(lines[at++]);
      expect(result.length).toBe(header[3] - Math.min(header[4], 1));
      continue;
    }
    if (line[0] !== "+") expect(lines[at++]).toEqual(shownAs(line.slice(1)));
    if (line[0] !== "-") result.push(shownAs(line.slice(1)));
  }
  return [...result, ...lines.slice(at)];
}

/** Any line that the diff may show as `line`. */
const shownAs = (line) =>
  expect.stringMatching(new RegExp(`^${line.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll("…", ".+")}$`, "s"));
const linesOf = (text) => text.replace(/\r?\n$/, "").split(/\r?\n/);
const overwrote = ({ actions }) => actions.some(({ action, items }) => action === "repaired" && !items);

/** Checks `law` with one scratch folder, emptied before each case. */
function check(arbitraries, law, numRuns = 100) {
  const site = host();
  const property = fc.property(...arbitraries, (...values) => {
    for (const name of readdirSync(site.folder)) rmSync(join(site.folder, name), { recursive: true });
    law(site, ...values);
  });
  fc.assert(property, { seed: 5, numRuns });
}

const anySettings = settings(fc.oneof(command, theirCommand));

test("plan equals assert, a clean status means no write, and a second assert writes nothing", () => {
  const seen = new Set();
  check([anySettings, layout, policy("acme"), policy("acme")], (site, value, style, ...versions) => {
    site.write(spell(value, style));
    const stamps = () =>
      readdirSync(site.folder, { recursive: true }).map((name) => {
        const { ino, size, mtimeMs } = statSync(join(site.folder, name));
        return [name, ino, size, mtimeMs];
      });
    for (const version of versions) {
      const before = site.text();
      const untouched = stamps();
      const [status, plan] = [site.status(version), site.plan(version)];
      expect(stamps()).toEqual(untouched);
      const report = site.assert(version);
      expect([plan.actions, plan.changed]).toEqual([report.actions, report.changed]);
      expect(report.changed).toBe(site.text() !== before);
      expect(linesOf(site.text())).toEqual(patched(before, plan.diff));
      if (status.drift.ok) expect(site.text()).toBe(before);
      seen.add(status.drift.ok);
      for (const { action } of report.actions) seen.add(action);

      const settled = stamps();
      expect(site.assert(version).changed).toBe(false);
      expect(stamps()).toEqual(settled);
    }
  });
  expect([...seen]).toEqual(expect.arrayContaining([true, false, "created", "repaired", "removed", "refused"]));
});

test("the operator's bytes survive, and the output reloads and meets the policy", () => {
  check([anySettings, layout, policy("acme")], (site, value, style, version) => {
    const before = spell(value, style);
    site.write(before);
    const report = site.assert(version);
    const after = reload(site.text());
    if (style.strict) JSON.parse(site.text().replace(/^\uFEFF/, ""));
    if (!overwrote(report)) expect(isSubsequence(before, site.text())).toBe(true);
    expect(after.other).toEqual(reload(before).other);
    if (report.actions.some(({ action }) => action === "refused" || action === "unrepaired")) return;
    for (const surface of version.surfaces) {
      const found = surface.path.reduce((part, key) => part?.[key], after);
      if (surface.policy === "own") expect(JSON.stringify(found)).toBe(JSON.stringify(surface.value));
      for (const item of surface.items ?? []) expect(found).toContain(item);
      for (const { event, command } of surface.hooks ?? []) expect(JSON.stringify(found[event])).toContain(command);
    }
  });
});

test("remove gives back the original bytes, after any versions of a policy", () => {
  const versions = fc.array(policy("acme"), { minLength: 1, maxLength: 3 });
  check([settings(theirCommand), layout, versions], (site, value, style, versions) => {
    const before = spell(value, style);
    site.write(before);
    for (const [index, version] of versions.entries()) (index === 1 ? site.restore : site.assert)(version);
    site.remove(versions.at(-1));
    expect(site.text()).toBe(before);
    expect(readdirSync(site.folder).sort()).toEqual([".holdfast.settings.json.lock", "settings.json", "state"]);
  });
});

test("remove gives back the original bytes where the operator had some of our entries first", () => {
  check([anySettings, layout, policy("acme")], (site, value, style, version) => {
    const before = spell(value, style);
    site.write(before);
    site.assert(version);
    site.remove(version);
    expect(site.text()).toBe(before);
  });
});

test("two owners that leave in either order give back the original bytes, and neither takes the other's", () => {
  check(
    [settings(theirCommand), layout, policy("acme"), policy("beta"), fc.boolean()],
    (site, value, style, ...rest) => {
      const [acme, beta, swap] = rest;
      const before = spell(value, style);
      site.write(before);
      const reports = [site.assert(acme), site.assert(beta)];
      const [first, second] = swap ? [beta, acme] : [acme, beta];
      site.remove(first);
      const lost = site.plan(second).actions.filter(({ action, items }) => action === "created" || items);
      const disagree = reports[1].actions.some(
        ({ action, detail }) => action === "adopted-skip" || detail.includes("owns"),
      );
      if (!disagree) expect(lost).toEqual([]);
      site.remove(second);
      expect(site.text()).toBe(before);
    },
  );
});

test("a diff applies, whatever the two texts are", () => {
  const text = fc
    .array(fc.constantFrom("a", "b", "c"), { minLength: 1, maxLength: 30, size: "max" })
    .map((lines) => lines.join("\n"));
  const applies = (before, after) =>
    void expect(linesOf(after)).toEqual(patched(before, unifiedDiff("f", before, after, String)));
  fc.assert(fc.property(text, text, applies), { seed: 5, numRuns: 300 });
  const many = (prefix) => Array.from({ length: 1100 }, (_, index) => prefix + index).join("\n");
  applies(many("a"), many("b"));
});
