/** Files that a merge must leave alone, and what it says of them. */
import { EPOCH_MS } from "../../../fuzz/suite/suite.js";
import * as sys from "../../../impl/sys/calls.js";
import { BLANK_AGE_MS, PARSED_LIMIT_BYTES, REREAD_WAITS_MS } from "../../../spec/policy/limits.js";
import { Failure, type Op } from "../../../spec/syscalls.js";
import { amending, answering, chmod, failing, interrupted, put } from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { avoids, fails, gives, holds, lists, makesExactly } from "../../examples/expect.js";
import {
  assert,
  BOTH_THEIRS,
  FILE,
  FIRST,
  INSTALLER,
  installerOf,
  ITEM,
  LOG,
  logs,
  own,
  parses,
  plan,
  POLICY,
  policyOf,
  remove,
  SECOND,
  status,
  THEIRS,
} from "./support.js";

const denied = <T>(op: Op<T>, pattern: string): Op<T> => answering(op, pattern, new Failure("EACCES"), Infinity);
const written = <T>(op: Op<T>, pattern: string, agoMs: number): Op<T> =>
  amending(op, pattern, { modifiedMs: EPOCH_MS - agoMs });

export const refusals: Examples = {
  "files that cannot be merged": {
    invariant: "POLICY-7",
    files: { [`${FILE}/`]: "", "list.json": "[]", "a.json": THEIRS, "b.json": { link: "a.json" }, "c.json": THEIRS },
    *run(root) {
      const at = (file: string): { target: string } => ({ target: `${root}/${file}` });
      for (const verb of [assert, plan, status]) yield* gives(verb(root), { refused: "not-a-file" });
      yield* lists(`${root}/host`, ["f.json"]);
      yield* gives(assert(root, POLICY, at("list.json")), { refused: "not-an-object" });
      yield* gives(plan(root, POLICY, at("list.json")), { refused: "not-an-object", diff: "" });
      yield* gives(assert(root, POLICY, at("a.json")), { refused: "hard-link" });
      yield* gives(denied(assert(root, POLICY, at("c.json")), "access c.json"), { error: /c.json is read-only/ });
      yield* chmod(`${root}/c.json`, "read", 0o444);
      yield* gives(assert(root, POLICY, at("c.json")), { refused: "read-only" });
      for (const file of ["a.json", "c.json"]) yield* holds(`${root}/${file}`, THEIRS);
    },
  },
  "a folder that may not be written to": {
    invariant: "POLICY-7",
    files: { [FILE]: THEIRS },
    *run(root) {
      yield* gives(denied(assert(root), "access host"), { error: /read-only folder/ });
      const below = assert(root, POLICY, { target: `${root}/host/new/f.json` });
      yield* gives(denied(below, "access host"), { error: /read-only folder/ });
      yield* lists(`${root}/host`, ["f.json"]);
    },
  },
  "a file whose layout cannot take the change": {
    invariant: "POLICY-7",
    files: { "a.toml": "[[list]]\na = 1\n" },
    *run(root) {
      const word = installerOf({ file: "a.toml", surfaces: [{ path: ["list", 0], policy: "own", value: "word" }] });
      yield* gives(assert(root, word), { refused: "unsafe-edit" });
    },
  },
  "a file that would grow too large": {
    invariant: "POLICY-7",
    *run(root) {
      for (const value of ["-".repeat(PARSED_LIMIT_BYTES), "é".repeat(PARSED_LIMIT_BYTES / 2)]) {
        const large = installerOf({ file: "a.toml", surfaces: [{ path: ["k"], policy: "own", value }] });
        yield* gives(plan(root, large), { refused: "oversized" });
      }
    },
  },
  "a file that another program is rewriting": {
    invariant: "POLICY-7",
    files: { [FILE]: "{", "a.toml": "", "b.toml": "# a comment\n" },
    *run(root) {
      const path = `${root}/${FILE}`;
      yield* makesExactly(REREAD_WAITS_MS.length, "sleep", gives(plan(root), { refused: "invalid-json" }));
      yield* fails(failing(plan(root), "sleep", "ECANCELED"), "aborted");
      yield* gives(interrupted(plan(root), "sleep", put(path, THEIRS)), { ok: true });
      yield* avoids("sleep", gives(written(plan(root), `fstat ${FILE}`, 0), { ok: true }));
      yield* put(path, " \n");
      yield* gives(written(assert(root), `fstat ${FILE}`, 0), { error: /only just been written/ });
      yield* gives(written(plan(root), `fstat ${FILE}`, BLANK_AGE_MS), { ok: true });
      yield* gives(written(plan(root, installerOf("a.toml")), "fstat a.toml", 0), { refused: "invalid-toml" });
      yield* gives(written(plan(root, installerOf("b.toml")), "fstat b.toml", 0), { ok: true });
    },
  },
  "a file that our own removal has just emptied": {
    invariant: "POLICY-7",
    files: { [FILE]: "", [LOG]: "" },
    *run(root) {
      const loggedAfter = (ms: number): Op<unknown> =>
        written(written(plan(root), `fstat ${FILE}`, 0), `stat ${LOG}`, -ms);
      yield* gives(loggedAfter(-1), { refused: "invalid-json" });
      yield* makesExactly(1, "sleep", gives(loggedAfter(0), { ok: true }));
    },
  },
  "a file of ours that another program has just emptied": {
    invariant: "POLICY-7",
    files: { [FILE]: THEIRS },
    *run(root) {
      yield* assert(root);
      yield* put(`${root}/${FILE}`, "");
      yield* gives(written(written(plan(root), `fstat ${FILE}`, 0), `stat ${LOG}`, 0), { refused: "invalid-json" });
    },
  },
  "one refused surface": {
    invariant: "POLICY-3",
    files: { [FILE]: '{"deny": 1}' },
    *run(root) {
      const policy = policyOf(ITEM, { path: ["k"], policy: "own", value: 1 });
      yield* gives(assert(root, policy), { ok: false, refused: null, changed: true });
      yield* gives(assert(root, policy), { ok: false, changed: false });
      yield* parses(`${root}/${FILE}`, { deny: 1, k: 1 });
      yield* logs(root, { action: "refused" }, { action: "created" });
    },
  },
  "one refusal stops an install": {
    invariant: "POLICY-11",
    files: { [FIRST]: THEIRS, [SECOND]: '{"deny": 1}' },
    *run(root) {
      const calledOff = { changed: false, targets: [{ refused: "other-target" }, { refused: "surface" }] };
      for (const verb of [assert, plan, status]) yield* gives(verb(root, INSTALLER), calledOff);
      yield* lists(`${root}/two`, ["b.json"]);
      for (const file of [FIRST, SECOND]) yield* put(`${root}/${own("lock", file)}`, "");
      yield* put(`${root}/${own("conflict-1", FIRST)}`, "");
      yield* gives(assert(root, INSTALLER), { ...calledOff, conflicts: [/conflict-1$/] });
      yield* gives(assert(root, installerOf(SECOND)), { refused: "surface" });
      yield* holds(`${root}/${FIRST}`, THEIRS);
      yield* holds(`${root}/${LOG}`, null);
    },
  },
  "nothing to remove": {
    invariant: "POLICY-8",
    files: { [FILE]: THEIRS },
    *run(root) {
      yield* gives(remove(root), { ok: true, changed: false });
      yield* lists(`${root}/host`, ["f.json"]);
      yield* put(`${root}/${own("lock")}`, "");
      yield* gives(remove(root), { ok: true, changed: false });
      yield* lists(root, ["host"]);
    },
  },
  "records that are another user's": {
    invariant: "POLICY-7",
    files: { ...BOTH_THEIRS, [FILE]: THEIRS, [own("lock")]: "", [own("journal")]: "" },
    *run(root) {
      const shutOut = { refused: "unreadable", error: /To share the file/ };
      for (const verb of [assert, plan]) yield* gives(denied(verb(root), `open ${own("journal")}`), shutOut);
      yield* sys.unlink(`${root}/${own("journal")}`);
      for (const name of ["lock", "ledger"]) yield* gives(denied(assert(root), `open ${own(name)}`), shutOut);
      yield* fails(failing(assert(root), `open ${own("ledger")}`), "io");
      yield* holds(`${root}/${FILE}`, THEIRS);
    },
  },
  "a damaged ledger": {
    invariant: "POLICY-6",
    files: { [FILE]: THEIRS },
    *run(root) {
      const ledgers = { "{": "invalid-json", '{"version": 1}': "invalid-json", '{"version": 3}': "unsupported" };
      for (const [text, code] of Object.entries(ledgers)) {
        yield* put(`${root}/${own("ledger")}`, text);
        yield* fails(assert(root), code, /move it away/i);
      }
      yield* holds(`${root}/${FILE}`, THEIRS);
    },
  },
};
