/** What a merge keeps besides the file: copies, the ledger, the audit log and the manifest. */
import * as sys from "../../../impl/sys/calls.js";
import { AUDIT_LIMIT_BYTES } from "../../../spec/policy/limits.js";
import type { Op } from "../../../spec/syscalls.js";
import { amending, chmod, failing, killedAt, put } from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import {
  avoids,
  expect,
  fails,
  gives,
  givesAway,
  hasMode,
  holds,
  lists,
  makes,
  makesExactly,
  textAt,
} from "../../examples/expect.js";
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
  MANIFEST,
  own,
  parses,
  plan,
  POLICY,
  policyOf,
  purge,
  remove,
  SECOND,
  STATE,
  status,
  THEIRS,
} from "./support.js";

export const ENTRY = policyOf({ path: ["server"], policy: "entry", value: { k: 1 } });

/** The operator has added to our entry, so a removal must keep a copy. */
export function* addedTo(root: string): Op<void> {
  yield* assert(root, ENTRY);
  yield* put(`${root}/${FILE}`, '{"server": {"k": 1, "mine": "é"}}');
}

const STAMP = { surface: "settings:deny", policy: "own-subset", last_asserted: null, content_sha256: null };
const manifestOf = (...surfaces: object[]): string => JSON.stringify({ version: 1, runtime: "json", surfaces });

export const records: Examples = {
  "a copy of what a removal takes": {
    invariant: "POLICY-2",
    files: { [FILE]: "{}" },
    setup: addedTo,
    *run(root) {
      yield* chmod(`${root}/${FILE}`, "read", 0o664);
      const removal = makes(remove(root, ENTRY), "rename → *copy-*", "fsync host", "rename → *journal");
      const copy = (yield* removal).actions[0]?.copy ?? "";
      yield* holds(copy, /"mine": "é"/);
      for (const path of [copy, `${root}/${FILE}`]) yield* hasMode(path, 0o664);
      yield* lists(`${root}/host`, [/copy-/, /lock$/, "f.json"]);
    },
  },
  "copies of values that cannot be put back": {
    invariant: "POLICY-6",
    files: { [FILE]: '{"a": "first", "b": "second"}' },
    *run(root) {
      const policy = policyOf(...["a", "b"].map((key) => ({ path: [key], policy: "own", value: "ours" }) as const));
      yield* assert(root, policy);
      yield* put(`${root}/${FILE}`, '{"a": "edited", "b": "edited"}');
      yield* fails(failing(remove(root, policy), "rename → *copy-*"), "io");
      // The file stays as it is, and the ledger goes.
      const removal = makes(
        remove(root, policy),
        "rename → *copy-*",
        "rename → *copy-*",
        "fsync host",
        "unlink ledger",
      );
      const [first, second] = (yield* gives(removal, { changed: false })).actions;
      yield* holds(first?.copy ?? "", /first/);
      yield* holds(second?.copy ?? "", /second/);
    },
  },
  "a merge with nothing to do": {
    invariant: "POLICY-5",
    files: { [FILE]: THEIRS },
    *run(root) {
      yield* gives(assert(root), { warnings: [], actions: { length: 1 } });
      expect("the ledger", yield* textAt(`${root}/${own("ledger")}`), /"unlogged":\[\]/);
      yield* avoids("write", avoids("rename", makes(gives(assert(root), { changed: false }), "fsync host")));
      yield* gives(plan(root), { pending: null, diff: "" });
      yield* gives(status(root), { ok: true, drift: { ok: true }, manifest: { surfaces: [{}] }, manifest_error: null });
    },
  },
  "a claim on what is there already": {
    invariant: "POLICY-5",
    files: { [FILE]: '{"deny": ["x"]}' },
    *run(root) {
      const claiming = makes(assert(root, POLICY, { claim: true }), "fsync host", "rename → *ledger", "fsync host");
      yield* gives(claiming, { changed: false });
      yield* holds(`${root}/${LOG}`, null);
      // Once for the journal, and not again for a ledger that is only removed.
      yield* makesExactly(1, "open .record", gives(remove(root), { changed: true }));
    },
  },
  "the removal of a file that we made": {
    invariant: "POLICY-6",
    setup: assert,
    *run(root) {
      const [sync, ledger] = ["fsync host", "rename → *ledger"];
      yield* makes(remove(root), "rename *journal → *", sync, `rename ${FILE} → *`, sync, ledger, sync, "write jsonl");
      yield* lists(`${root}/host`, [/lock$/]);
      yield* assert(root);
      yield* killedAt(remove(root), `rename ${FILE} → *`);
      yield* gives(remove(root), { changed: true });
      yield* lists(`${root}/host`, [/lock$/]);
    },
  },
  "an audit log that ends in half a line": {
    invariant: "POLICY-3",
    files: { [FILE]: THEIRS, [LOG]: '{"act' },
    *run(root) {
      yield* avoids(`rename → *${LOG}`, assert(root));
      yield* remove(root);
      yield* holds(`${root}/${LOG}`, /^\{"act\n\{.*"repaired".*\}\n\{.*"removed".*\}\n$/);
    },
  },
  "an audit log that cannot be written": {
    invariant: "POLICY-3",
    files: { [FILE]: THEIRS },
    *run(root) {
      yield* gives(failing(assert(root), `write ${LOG}`), { changed: true, pending: /EIO/ });
      yield* gives(plan(root), { pending: /did not finish/ });
      yield* gives(failing(assert(root), `fsync ${STATE}`), { pending: /\(EIO\)$/ });
      yield* gives(assert(root), { pending: null });
      yield* gives(failing(remove(root), `fsync ${LOG}`), { pending: /EIO/ });
      yield* makes(gives(remove(root), { pending: null }), `rename → *${LOG}`);
      yield* logs(root, { action: "repaired" }, { action: "removed" });
      yield* holds(`${root}/${MANIFEST}`, null);
    },
  },
  "lines that are owed to another state folder": {
    invariant: "POLICY-3",
    files: { [FILE]: THEIRS },
    *run(root) {
      yield* gives(failing(assert(root), "mkdir audit"), { pending: /EIO/ });
      yield* assert(root, POLICY, { state: `${root}/other` });
      yield* lists(`${root}/other`, [/lock$/, "ownership.json"]);
      yield* assert(root);
      yield* logs(root, { action: "repaired" });
      yield* hasMode(`${root}/${LOG}`, 0o600);
      // Only recovery reads the log, so no other merge minds its size.
      yield* gives(amending(remove(root), `fstat ${LOG}`, { size: AUDIT_LIMIT_BYTES + 1 }), { pending: null });
    },
  },
  "an audit log that root cannot give away": {
    invariant: "POLICY-3",
    files: { [FILE]: THEIRS },
    *run(root) {
      const asRoot = amending(amending(assert(root), `fstat ${LOG}`, { uid: 0 }), "stat audit", { uid: 12_345 });
      yield* gives(failing(asRoot, `fchown ${LOG}`), { pending: /EIO/ });
    },
  },
  "a first audit log": {
    invariant: "POLICY-3",
    files: { [FILE]: THEIRS },
    *run(root) {
      const first = makes(assert(root), "fsync audit", `write ${LOG}`, `fsync ${LOG}`, "rename → *ownership.json");
      yield* givesAway(first, "audit", LOG);
      yield* avoids("fchown", amending(remove(root), "stat audit", { uid: 12_345 }));
    },
  },
  "what a dead run staged in the state folder": {
    invariant: "POLICY-8",
    files: { [FILE]: THEIRS },
    setup: assert,
    *run(root) {
      const staged = [MANIFEST, LOG].map((file) => `${root}/${own("tmp-0123456789abcdef", file)}`);
      for (const path of staged) yield* put(path, "");
      yield* assert(root);
      for (const path of staged) yield* holds(path, null);
    },
  },
  "the manifest": {
    invariant: "POLICY-9",
    files: { [FILE]: THEIRS, [MANIFEST]: manifestOf(STAMP, { ...STAMP, surface: "settings:theirs" }) },
    *run(root) {
      const server = { path: ["servers", { name: "a" }], policy: "entry", value: {} } as const;
      const policy = policyOf(ITEM, server, { path: ["theme"], policy: "operator" });
      yield* assert(root, policy);
      const ours = [
        { surface: "settings:deny", policy: "own-subset", owner: "acme", content_sha256: /^[0-9a-f]{64}$/ },
        { surface: /^settings:servers.*a/, policy: "entry" },
      ];
      yield* parses(`${root}/${MANIFEST}`, { surfaces: [{ surface: "settings:theirs" }, ...ours] });
      yield* put(`${root}/${FILE}`, '{"deny": 1}');
      yield* assert(root);
      yield* parses(`${root}/${MANIFEST}`, { surfaces: [{}, { content_sha256: null }] });
      yield* put(`${root}/${MANIFEST}`, manifestOf({ ...STAMP, owner: "acme", target: `${root}/${FILE}` }));
      yield* makes(remove(root), `unlink ${MANIFEST}`, `fsync ${STATE}`);
    },
  },
  "a manifest that cannot be used": {
    invariant: "POLICY-9",
    files: { [FILE]: THEIRS, [`${STATE}/`]: "" },
    *run(root) {
      yield* gives(status(root), { manifest: null, manifest_error: "missing" });
      const errors = { "": "invalid-json", '{"version": 1}': "invalid-schema", '{"version": 2}': "later-version" };
      for (const [text, error] of Object.entries(errors)) {
        yield* put(`${root}/${MANIFEST}`, text);
        yield* gives(status(root), { manifest: null, manifest_error: error });
      }
      yield* gives(assert(root), { pending: /later release/ });
      yield* holds(`${root}/${MANIFEST}`, '{"version": 2}');
    },
  },
  "a purge": {
    invariant: "POLICY-8",
    files: BOTH_THEIRS,
    *run(root) {
      yield* assert(root, INSTALLER);
      const beta = {
        ...installerOf({ file: SECOND, surfaces: [{ path: ["deny"], policy: "own-subset", items: ["y"] }] }),
        owner: "beta",
      };
      yield* assert(root, beta);
      yield* purge(root, INSTALLER);
      yield* lists(`${root}/one`, ["a.json"]);
      yield* lists(`${root}/two`, [/ledger$/, /lock$/, "b.json"]);
      yield* holds(`${root}/${LOG}`, /beta/);
      yield* gives(failing(purge(root, beta), `fsync ${STATE}`), { pending: /EIO/ });
      yield* holds(`${root}/${LOG}`, /beta/);
      yield* purge(root, beta);
      expect("the folders left", yield* sys.readdir(root), ["one", "two"]);
    },
  },
  "what status and plan look at": {
    invariant: "POLICY-11",
    files: { ...BOTH_THEIRS, [FILE]: THEIRS, [own("lock", FIRST)]: "", [own("lock", SECOND)]: "" },
    *run(root) {
      const looking = makes(status(root, INSTALLER), "flock a.json.lock", "flock b.json.lock", `open ${FIRST}`);
      yield* gives(looking, {
        refused: null,
        drift: { findings: [{ file: `${root}/${FIRST}` }, { file: `${root}/${SECOND}` }] },
      });
      yield* gives(status(root), { drift: { ok: false, findings: [{ status: "missing", file: undefined }] } });
      yield* gives(plan(root), { diff: /^-\{"deny": \["s"\]\}$.*^\+\{"deny": \["s", "x"\]\}$/ms });
      yield* gives(plan(root, installerOf("three/a.json", FIRST)), { ok: true });
      expect("the folders", yield* sys.readdir(root), ["host", "one", "two"]);
    },
  },
};
