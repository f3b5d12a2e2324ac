/** Installs of several files that die or meet an editor, and merges that an editor keeps overtaking. */
import * as sys from "../../../impl/sys/calls.js";
import { MERGE_ATTEMPT_LIMIT } from "../../../spec/policy/limits.js";
import { Failure, type Call, type Op } from "../../../spec/syscalls.js";
import {
  amending,
  answering,
  failing,
  failingAfter,
  interrupted,
  killedAt,
  put,
  replacing,
} from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { avoids, fails, gives, holds, lists, makes, makesExactly } from "../../examples/expect.js";
import {
  assert,
  BOTH_THEIRS,
  FILE,
  FIRST,
  INSTALLER,
  installerOf,
  logs,
  own,
  parses,
  plan,
  POLICY,
  policyOf,
  save,
  SECOND,
  THEIRS,
} from "./support.js";

/** Another owner's merge of one of the install's files. */
export const byBeta = (root: string, file = FIRST): ReturnType<typeof assert> =>
  assert(root, { ...policyOf(), owner: "beta" }, { target: `${root}/${file}` });

/** The install is committed, and no file has changed yet. */
export const committed = (root: string): Op<void> => killedAt(assert(root, INSTALLER), "exchange");

export const SAVED = '{"deny": ["saved"]}';
const MERGED = { deny: ["s", "x"] };

function* isClean(root: string): Op<void> {
  for (const folder of ["one", "two"]) yield* lists(`${root}/${folder}`, [/ledger$/, /lock$/, /^\w\.json$/]);
}

/** A save lands before each of the next exchanges. */
export function savedBefore<T>(op: Op<T>, path: string, ...texts: string[]): Op<T> {
  function* saving(call: Call): Op<unknown> {
    yield* save(path, texts.shift() ?? "");
    return yield call;
  }
  return replacing(op, "exchange", saving, texts.length);
}

export const installs: Examples = {
  "the order of an install's syncs": {
    invariant: "POLICY-11",
    files: BOTH_THEIRS,
    run: (root) =>
      makes(
        makesExactly(1, "rename → *b.json.journal", assert(root, INSTALLER)),
        ...["rename → *b.json.journal", "rename → *b.json.install", "fsync two", "rename → *a.json.install"],
        ...[
          "fsync one",
          "exchange",
          "exchange",
          "unlink b.json.install",
          "fsync two",
          "unlink a.json.install",
          "fsync one",
        ],
      ),
  },
  "an install that fails, or dies, before its commit": {
    invariant: "POLICY-11",
    files: BOTH_THEIRS,
    *run(root) {
      const commit = "rename → *a.json.install";
      for (const call of ["fsync b.json.merged", "rename → *b.json.install", commit]) {
        yield* fails(failing(assert(root, INSTALLER), call), "io");
      }
      for (const folder of ["one", "two"]) yield* lists(`${root}/${folder}`, [/lock$/, /^\w\.json$/]);
      yield* killedAt(assert(root, INSTALLER), commit);
      yield* fails(failing(byBeta(root, SECOND), "unlink install"), "io");
      yield* byBeta(root, SECOND);
      yield* lists(`${root}/two`, [/lock$/, "b.json"]);
      for (const file of [FIRST, SECOND]) yield* holds(`${root}/${file}`, THEIRS);
    },
  },
  "an install that another owner finishes after a save": {
    invariant: "POLICY-11",
    files: BOTH_THEIRS,
    setup: committed,
    *run(root) {
      yield* gives(plan(root, INSTALLER), { changed: false, pending: /did not finish/ });
      yield* save(`${root}/${SECOND}`, SAVED);
      yield* gives(plan(root, installerOf(SECOND)), { changed: true });
      yield* byBeta(root);
      yield* parses(`${root}/${FIRST}`, MERGED);
      yield* parses(`${root}/${SECOND}`, { deny: ["saved", "x"] });
      yield* isClean(root);
    },
  },
  "an install that dies as it removes its notes": {
    invariant: "POLICY-11",
    files: BOTH_THEIRS,
    *run(root) {
      yield* killedAt(assert(root, INSTALLER), "unlink a.json.install");
      yield* fails(failing(byBeta(root), "fsync two"), "io");
      yield* avoids("flock b.json.lock", makes(byBeta(root), "fsync two", "unlink a.json.install"));
      yield* isClean(root);
    },
  },
  "an install that dies with a save displaced": {
    invariant: "POLICY-2",
    files: BOTH_THEIRS,
    *run(root) {
      const overtaken = interrupted(assert(root, INSTALLER), `exchange ${SECOND}`, save(`${root}/${SECOND}`, SAVED));
      yield* killedAt(overtaken, "lstat b.json.merged");
      yield* byBeta(root);
      yield* parses(`${root}/${SECOND}`, { deny: ["saved", "x"] });
    },
  },
  "an install whose file an editor breaks": {
    invariant: "POLICY-11",
    files: BOTH_THEIRS,
    setup: committed,
    *run(root) {
      yield* save(`${root}/${SECOND}`, "{");
      yield* gives(byBeta(root), { ok: true });
      yield* gives(byBeta(root, SECOND), { refused: "invalid-json" });
      yield* parses(`${root}/${FIRST}`, MERGED);
      // The first try of the waiting job still finds it broken.
      const mended = interrupted(byBeta(root, SECOND), "rename → *b.json.install", save(`${root}/${SECOND}`, SAVED));
      yield* gives(mended, { ok: true });
      yield* parses(`${root}/${SECOND}`, { deny: ["saved", "x"] });
      yield* isClean(root);
    },
  },
  "an install whose file an editor makes unfit": {
    invariant: "POLICY-11",
    files: BOTH_THEIRS,
    *run(root) {
      const overtaken = interrupted(assert(root, INSTALLER), `exchange ${SECOND}`, save(`${root}/${SECOND}`, "[]"));
      yield* gives(overtaken, { ok: false, targets: [{ changed: true }, { refused: "not-an-object", pending: null }] });
      yield* lists(`${root}/two`, [/lock$/, "b.json"]);
    },
  },
  "an install with a ledger that is another user's": {
    invariant: "POLICY-11",
    files: BOTH_THEIRS,
    setup: committed,
    *run(root) {
      const shutOut = answering(byBeta(root), `open ${own("ledger", SECOND)}`, new Failure("EACCES"), Infinity);
      yield* fails(shutOut, "busy", /as the user who began it/);
      yield* holds(`${root}/${own("install", FIRST)}`, /files/);
    },
  },
  "an install that a rival finishes first": {
    invariant: "POLICY-11",
    files: BOTH_THEIRS,
    setup: committed,
    *run(root) {
      // It has let go of its one lock, and is about to take them all.
      function* rival(call: Call): Op<unknown> {
        const reply = yield call;
        yield* byBeta(root, SECOND);
        return reply;
      }
      yield* gives(replacing(byBeta(root), "lstat b.json.install", rival), { ok: true });
      yield* isClean(root);
    },
  },
  "an install with one file to change": {
    invariant: "POLICY-9",
    files: BOTH_THEIRS,
    *run(root) {
      yield* assert(root, INSTALLER);
      yield* save(`${root}/${SECOND}`, THEIRS);
      yield* avoids("rename → *install", makes(assert(root, INSTALLER), `exchange ${SECOND}`, "fsync one"));
    },
  },
  "files are locked in the order of their names": {
    invariant: "POLICY-4",
    files: BOTH_THEIRS,
    run: (root) => makes(assert(root, installerOf(SECOND, FIRST)), "flock a.json.lock", "flock b.json.lock"),
  },
  "files of one name are locked by their folders' inodes": {
    invariant: "POLICY-4",
    files: { "p/f.json": THEIRS, "q/f.json": THEIRS },
    *run(root) {
      for (const [low, high] of ["pq", "qp"]) {
        const both = assert(root, installerOf("p/f.json", "q/f.json"));
        const numbered = amending(amending(both, `stat ${root}/${low}`, { inode: "1" }), `stat ${root}/${high}`, {
          inode: "2",
        });
        yield* makes(numbered, `flock ${own("lock", `${low}/f.json`)}`, `flock ${own("lock", `${high}/f.json`)}`);
      }
      yield* assert(root, installerOf("r/f.json", "s/f.json"));
      for (const folder of "rs") yield* parses(`${root}/${folder}/f.json`, { deny: ["x"] });
    },
  },
  "a file that becomes a link while we wait": {
    invariant: "POLICY-4",
    files: { [FILE]: THEIRS, "real.json": SAVED, link: { symlink: "../real.json" } },
    *run(root) {
      yield* interrupted(assert(root), "flock", sys.rename(`${root}/link`, `${root}/${FILE}`));
      yield* parses(`${root}/real.json`, { deny: ["saved", "x"] });
    },
  },
  "a merge that dies with a save displaced": {
    invariant: "POLICY-2",
    files: { [FILE]: THEIRS },
    *run(root) {
      yield* killedAt(savedBefore(assert(root), `${root}/${FILE}`, SAVED), "lstat merged");
      yield* gives(plan(root), { diff: /"saved", "x"/, pending: /did not finish/ });
      yield* assert(root);
      yield* parses(`${root}/${FILE}`, { deny: ["saved", "x"] });
    },
  },
  "a merge that cannot read the save which overtook it": {
    invariant: "POLICY-2",
    files: { [FILE]: THEIRS },
    *run(root) {
      const overtaken = savedBefore(assert(root), `${root}/${FILE}`, SAVED);
      yield* fails(failingAfter(overtaken, "unlink journal", `open ${FILE}`), "io");
      yield* holds(`${root}/${FILE}`, SAVED);
    },
  },
  "two saves around one merge": {
    invariant: "POLICY-2",
    files: { [FILE]: THEIRS },
    *run(root) {
      const twice = savedBefore(assert(root), `${root}/${FILE}`, SAVED, THEIRS);
      yield* gives(twice, { conflicts: [/conflict-1$/], actions: { length: 2 } });
      yield* parses(`${root}/${FILE}`, { deny: ["saved", "x"] });
      yield* logs(root, { action: "repaired" }, { action: "repaired" });
    },
  },
  "an editor that never stops saving": {
    invariant: "POLICY-8",
    files: { [FILE]: THEIRS },
    *run(root) {
      let saves = 0;
      function* saving(call: Call): Op<unknown> {
        yield* put(`${root}/${FILE}`, `{"saves": ${++saves}}`);
        return yield call;
      }
      const contested = replacing(assert(root, POLICY), "rename → *journal", saving, Infinity);
      yield* makesExactly(MERGE_ATTEMPT_LIMIT, "rename → *journal", fails(contested, "busy"));
    },
  },
  "a merge without an exchange": {
    invariant: "POLICY-2",
    files: { [FILE]: THEIRS },
    lacks: ["exchange"],
    run: (root) => gives(assert(root), { warnings: [/cannot be exchanged/] }),
  },
};
