/** From a policy to jobs: its file, its targets, its variables and each kind of surface. */
import type { Hook, Policy, Target } from "../../../impl/policy/index.js";
import * as sys from "../../../impl/sys/calls.js";
import { TARGET_LIMIT } from "../../../spec/policy/limits.js";
import { failing, put } from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { avoids, expect, fails, gives, holds, lists } from "../../examples/expect.js";
import {
  assert,
  BOTH_THEIRS,
  FILE,
  FIRST,
  INSTALLER,
  installerOf,
  ITEM,
  MANIFEST,
  parses,
  plan,
  POLICY,
  policyOf,
  remove,
  SECOND,
  STATE,
  THEIRS,
} from "./support.js";

const hooked = (...hooks: Omit<Hook, "id" | "event">[]): Policy =>
  policyOf({
    path: ["hooks"],
    policy: "own-subset",
    hooks: hooks.map((hook, index) => ({ id: `h${index}`, event: "Stop", ...hook })),
  });

const blockIn = (file: string, more: Partial<Target> = {}): Target => ({
  file,
  surfaces: [{ policy: "block", id: "b", text: "ours" }],
  ...more,
});

export const policies: Examples = {
  "a policy file": {
    invariant: "POLICY-8",
    files: { "good.json": JSON.stringify(POLICY), "empty.json": "// nothing\n" },
    *run(root) {
      yield* gives(plan(root, "good.json"), { changed: true });
      yield* fails(plan(root, "none.json"), "bad-input", /does not exist/);
      yield* fails(plan(root, "empty.json"), "invalid-json", /holds no value/);
    },
  },
  "which file a policy is for": {
    invariant: "POLICY-8",
    *run(root) {
      const claude = { settings_path: `${root}/.claude/settings.json` };
      const unnamed = { target: undefined };
      yield* fails(plan(root, POLICY, unnamed), "bad-input", /does not say which file/);
      yield* gives(plan(root, { ...POLICY, runtime: "claude-code" }, unnamed), claude);
      yield* gives(plan(root, policyOf({ ...ITEM, path: ["permissions", "deny"] }), unnamed), claude);
      yield* fails(plan(root, INSTALLER, { target: `${root}/${FILE}` }), "bad-input", /its own targets/);
      const absent = (count: number): Target[] =>
        Array.from({ length: count }, (_, index) => ({ file: `${index}`, when: "file-exists", surfaces: [] }));
      yield* gives(plan(root, installerOf(...absent(TARGET_LIMIT))), { ok: true });
      yield* fails(plan(root, installerOf(...absent(TARGET_LIMIT + 1))), "bad-input", /targets/);
    },
  },
  "targets whose host may not be installed": {
    invariant: "POLICY-11",
    files: { [FIRST]: THEIRS },
    *run(root) {
      const when = (file: string, when: Target["when"]): Target => ({ file, when, surfaces: [ITEM] });
      const some = installerOf(
        when(FIRST, "file-exists"),
        when("one/none.json", "file-exists"),
        when("one/new.json", "folder-exists"),
        when(SECOND, "folder-exists"),
        when("three/c.json", undefined),
      );
      const skipped = [null, /none.json does not/, null, /two does not/, null].map((skipped) => ({ skipped }));
      yield* gives(plan(root, some), { targets: skipped });
      const first = installerOf(when(FIRST, "file-exists"));
      yield* assert(root, installerOf(when(FIRST, "file-exists"), when(SECOND, "folder-exists")));
      yield* holds(`${root}/${SECOND}`, null);
      yield* sys.unlink(`${root}/${FIRST}`);
      yield* gives(remove(root, first), { targets: [{ skipped: null }] });
    },
  },
  "a target that the policy has dropped, or names anew": {
    invariant: "POLICY-6",
    files: { ...BOTH_THEIRS, link: { symlink: SECOND }, "folder/": "" },
    *run(root) {
      yield* assert(root, installerOf(FIRST, SECOND, blockIn("rc", { comment: "#" })));
      const renamed = installerOf(FIRST, "link", blockIn("rc", { comment: "#" }));
      yield* gives(plan(root, renamed), { changed: false, targets: [{}, {}, {}] });
      yield* gives(plan(root, installerOf(FIRST, "folder")), { ok: false });
      const idle: Target = { file: SECOND, when: "file-exists", surfaces: [ITEM] };
      yield* gives(failing(plan(root, installerOf(FIRST, idle)), `stat ${SECOND}`, "ENOENT"), {
        targets: [{}, {}, {}],
      });
      yield* gives(assert(root, installerOf(FIRST)), { ok: true, changed: true });
      yield* holds(`${root}/${SECOND}`, THEIRS);
      yield* holds(`${root}/rc`, null);
    },
  },
  "a policy that drops its last block": {
    invariant: "POLICY-6",
    files: { rc: "theirs\n" },
    *run(root) {
      yield* assert(root, installerOf(blockIn("rc")));
      yield* parses(`${root}/${MANIFEST}`, { surfaces: [{ surface: "block:b" }] });
      yield* gives(assert(root, installerOf({ file: "rc", surfaces: [] })), { ok: true });
      yield* holds(`${root}/rc`, "theirs\n");
    },
  },
  "two targets that are one file": {
    invariant: "POLICY-4",
    files: { [FIRST]: THEIRS, alias: { symlink: "one" } },
    *run(root) {
      const seeded = (file: string): Target => ({ file, surfaces: [{ path: ["seed"], policy: "seed", value: 1 }] });
      yield* gives(assert(root, installerOf(FIRST, seeded("alias/a.json"))), { ok: true });
      yield* parses(`${root}/${FIRST}`, { deny: ["s", "x"], seed: 1 });
      yield* gives(assert(root, installerOf("one/new/a.json", seeded("alias/new/a.json"))), { ok: true });
      yield* parses(`${root}/one/new/a.json`, { deny: ["x"], seed: 1 });
    },
  },
  "variables, and the comment of a block": {
    invariant: "POLICY-8",
    *run(root) {
      const policy = policyOf({ path: ["k"], policy: "own", value: "{{v}}" });
      yield* gives(plan(root, policy), { diff: /"\{\{v\}\}"/ });
      yield* gives(plan(root, { ...policy, variables: { v: "é" } }), { diff: /"é"/ });
      yield* gives(plan(root, installerOf(blockIn("a", { comment: "REM" }))), { diff: /^\+REM .*\n\+ours/m });
      yield* gives(plan(root, installerOf(blockIn("a", { comment: ["(*", "*)"] }))), { diff: /^\+\(\* .* \*\)$/m });
    },
  },
  "hooks and their scripts": {
    invariant: "POLICY-8",
    files: { "my hook": "" },
    *run(root) {
      const [spaced, absent] = [`${root}/my hook`, `${root}/absent.sh`];
      yield* gives(plan(root, hooked({ command: spaced })), { warnings: [], diff: /'.*my hook'/ });
      yield* gives(plan(root, hooked({ command: `${root}/sh -c true` })), { diff: /\/sh -c true"/ });
      yield* gives(plan(root, hooked({ command: spaced, args: [] })), { warnings: [] });
      yield* gives(plan(root, hooked({ command: absent })), { warnings: [/absent.sh, which does not exist/] });
      yield* gives(remove(root, hooked({ command: absent })), { warnings: [] });
      yield* gives(plan(root, hooked({ command: absent, optional: true })), { changed: false });
      const twice = hooked({ command: "a", timeout: 1 }, { command: "a", timeout: 2 });
      yield* gives(plan(root, twice), { actions: [{}], diff: /"timeout": 1/ });
      const foreign = hooked({ command: "a", name: "n" });
      yield* fails(plan(root, { ...foreign, runtime: "claude-code" }), "bad-input", /no such field/);
    },
  },
  "what only Claude Code's settings get": {
    invariant: "POLICY-8",
    files: { [FILE]: "// mine\n{}" },
    *run(root) {
      const policy = policyOf({ ...ITEM, path: ["autoMode", "allow"] });
      yield* gives(plan(root, policy), { diff: /\$defaults/, warnings: [/strict JSON/] });
      const { diff } = yield* gives(plan(root, { ...policy, runtime: "json" }), { warnings: [] });
      expect("whether another host gets $defaults", diff.includes("$defaults"), false);
      yield* gives(plan(root, POLICY), { warnings: [] });
    },
  },
  "items from a file of the operator's": {
    invariant: "POLICY-8",
    files: { [`${STATE}/`]: "" },
    *run(root) {
      const extended = policyOf({
        path: ["deny"],
        policy: "own-subset",
        items: ["x"],
        extensions: { file: "more", key: "k" },
      });
      const path = `${root}/${STATE}/more`;
      yield* gives(plan(root, extended), { ok: true, warnings: [] });
      yield* put(path, '{"k": ["é"]}');
      yield* gives(plan(root, extended), { diff: /"é"/ });
      yield* fails(failing(plan(root, extended), "open more", "ECANCELED"), "aborted");
      for (const [text, problem] of [
        ['{"k": [1]}', /array of strings/],
        ["{", /line 1/],
      ] as const) {
        yield* put(path, text);
        expect("the report", JSON.stringify(yield* plan(root, extended)), problem);
      }
    },
  },
  "entries, and what is left to the operator": {
    invariant: "POLICY-6",
    files: { [FILE]: '{"theme": "dark"}' },
    *run(root) {
      const theme = { path: ["theme"], policy: "operator" } as const;
      const entry = { path: ["old"], policy: "entry", value: { k: 1 } } as const;
      const server = { path: ["servers", { name: "a" }], policy: "entry", value: { k: 1 } } as const;
      yield* assert(root, policyOf(theme, entry, server, { path: ["env"], policy: "own-subset", entries: { A: "1" } }));
      yield* parses(`${root}/${FILE}`, {
        theme: "dark",
        old: { k: 1 },
        servers: [{ name: "a", k: 1 }],
        env: { A: "1" },
      });
      yield* put(`${root}/${FILE}`, '{"old": {"k": 1, "mine": 2}}');
      const moved = { ...entry, path: ["new"], was: [["old"]] };
      yield* fails(plan(root, policyOf(moved, { ...theme, path: ["old"] })), "bad-input", /overlap/);
      yield* assert(root, policyOf(moved));
      yield* parses(`${root}/${FILE}`, { old: undefined, new: { k: 1, mine: 2 } });
    },
  },
  "a new file in each format": {
    invariant: "POLICY-1",
    *run(root) {
      const list: Target = { file: "list.json", surfaces: [{ ...ITEM, path: [] }] };
      yield* avoids("sleep", gives(assert(root, installerOf(list, "a.toml")), { ok: true, warnings: [] }));
      yield* parses(`${root}/list.json`, ["x"]);
      yield* holds(`${root}/a.toml`, /^deny = \[\s*"x"/);
      yield* gives(plan(root), { diff: /^--- \/dev\/null\n(?:[+@].*\n)+$/ });
      yield* gives(plan(root, installerOf("a.toml"), { remove: true }), { diff: /^\+\+\+ \/dev\/null/m });
      yield* lists(`${root}/${STATE}/audit`, [/jsonl$/]);
    },
  },
};
