/** What the model leaves out: where the files lie afterwards, what is no note, and the corners of other filesystems. */
import { basename } from "node:path";
import { EPOCH_MS } from "../../fuzz/suite/suite.js";
import { NAME_LIMIT_BYTES } from "../../impl/durable/names.js";
import { escapedBox, prunedPathOf } from "../../impl/mailbox/layout.js";
import * as sys from "../../impl/sys/calls.js";
import { RECEIPTS_KEPT } from "../../spec/mailbox.js";
import { Failure, type Call, type Op } from "../../spec/syscalls.js";
import { amending, chmod, failing, interrupted, put, replacing } from "../examples/arrange.js";
import { underEachFailure } from "../examples/each-failure.js";
import type { Examples } from "../examples/examples.js";
import { avoids, fails, gives, hasMode, holds, lists, makes, makesExactly } from "../examples/expect.js";
import { wrongOptions } from "../examples/wrong-options.js";
import { instead, pretend } from "../tamper.js";
import { CLAIM, FOLDER, ID, LIVE, pathsOf, receiptPath, RECEIPTS, shaOf, STAGED, textOf } from "./notes.js";
import { callsOf, MODULE } from "./perform.js";

const [S, T] = [textOf("s"), textOf("t")];
const OTHER = pathsOf("other");
/** Each colon takes three bytes in a name. */
const LONGEST_ESCAPED = ":".repeat((NAME_LIMIT_BYTES - basename(escapedBox("/", "").receipts).length) / 3);
const SYNC = `fsync ${FOLDER}`;

const read = (root: string, id = ID): Op<unknown> => callsOf(root).read(root, id, {});
const post = (root: string, id = ID): Op<unknown> => callsOf(root).post(root, id, T, {});
const merge = (root: string): Op<unknown> => callsOf(root).post(root, ID, T, { ifPending: "merge" });
const consume = (root: string, note = "s", id = ID): Op<unknown> => callsOf(root).consume(root, id, shaOf(note), {});
const clear = (root: string, id = ID): Op<unknown> => callsOf(root).clear(root, id, {});
const list = (root: string): Op<unknown> => callsOf(root).list(root, {});
const prune = (root: string, options = {}): Op<unknown> => callsOf(root).prune(root, options);

/** The folder answers to its name in capitals, as on exFAT under Linux. */
const ignoringCase = (root: string, op: Op<unknown>): Op<unknown> =>
  replacing(op, `lstat ${FOLDER.toUpperCase()}`, () => instead({ name: "lstat", path: `${root}/${FOLDER}` }));

export const examples: Examples = {
  "wrong options": wrongOptions("MAILBOX-6", MODULE, (root) => ({
    post: [[root, ID, "note"], { ifPending: "keep" }],
    read: [[root, ID], { waitMs: "long" }],
    consume: [[root, ID, "sha"], { consumer: "" }],
    clear: [[root, ID]],
    receipt: [[root, ID], { sha: " " }],
    list: [[root]],
    prune: [[root], { id: "a/b" }, { olderThanMs: -1 }],
  })),
  "a link in the place of a note": {
    invariant: "MAILBOX-2",
    files: { target: S, [LIVE]: { symlink: "../target" }, [`${OTHER.live}/`]: "", [`${FOLDER}/README`]: "" },
    *run(root) {
      for (const op of [read, post, merge, consume, clear]) yield* fails(op(root), "not-a-file");
      yield* gives(list(root), { ids: [] });
      yield* holds(`${root}/${LIVE}`, S);
    },
  },
  "a note that has a second name, or goes during a list": {
    invariant: "MAILBOX-12",
    files: { [LIVE]: S, copy: { link: LIVE }, [OTHER.claim]: T, another: { link: OTHER.claim } },
    *run(root) {
      yield* gives(list(root), { ids: [ID, "other"] });
      yield* gives(failing(list(root), `lstat ${LIVE}`, "ENOENT"), { ids: ["other"] });
    },
  },
  "the original's reader finds the note again": {
    invariant: "MAILBOX-2",
    files: { [LIVE]: S },
    *run(root) {
      const live = `${root}/${LIVE}`;
      yield* avoids("rename", gives(consume(root, "t"), { reason: "changed", sha: shaOf("s") }));
      for (const call of [`readdir ${RECEIPTS}`, `read ${CLAIM}`]) {
        yield* fails(failing(consume(root), call), "io");
        yield* holds(live, S);
      }
      yield* gives(interrupted(consume(root), "rename", put(live, T)), { reason: "changed", sha: shaOf("t") });
      yield* holds(live, T);
      yield* gives(merge(root), { posted: true });
      yield* holds(live, T);
      yield* fails(failing(interrupted(consume(root, "t"), "rename", put(live, S)), "renameNoReplace"), "io");
      yield* fails(failing(merge(root), `renameNoReplace ${CLAIM} → *`), "io");
      yield* gives(read(root), { note: S });
      yield* fails(failing(merge(root), `renameNoReplace ${CLAIM} → *`), "unconfirmed");
    },
  },
  "a note that may not be read, and a hash that is almost right": {
    invariant: "MAILBOX-3",
    files: { [LIVE]: S },
    *run(root) {
      for (const op of [read, consume]) yield* fails(failing(op(root), `open ${LIVE}`, "EACCES"), "io");
      const almost = shaOf("s").replace(/.$/, (last) => (last === "0" ? "1" : "0"));
      yield* gives(callsOf(root).consume(root, ID, almost, {}), { reason: "changed" });
      // Nothing was consumed, so there is no receipt to sync.
      const overtaken = interrupted(consume(root), "rename", put(`${root}/${LIVE}`, T));
      yield* avoids(`fsync ${RECEIPTS}`, gives(overtaken, { reason: "changed" }));
    },
  },
  "a note goes just before it is claimed": {
    invariant: "MAILBOX-3",
    files: { [LIVE]: S },
    run: (root) => gives(interrupted(consume(root), "rename", sys.unlink(`${root}/${LIVE}`)), { reason: "absent" }),
  },
  "a note lands just before a post": {
    invariant: "MAILBOX-4",
    files: { [`${FOLDER}/`]: "" },
    *run(root) {
      const overtaken = (): Op<unknown> => interrupted(post(root), "renameNoReplace", put(`${root}/${LIVE}`, S));
      yield* gives(overtaken(), { posted: false, reason: "pending" });
      yield* lists(`${root}/${FOLDER}`, [basename(LIVE)]);
      yield* clear(root);
      yield* fails(failing(overtaken(), `unlink ${STAGED}`), "io");
      yield* clear(root);
      yield* gives(failing(interrupted(post(root), "link", put(`${root}/${LIVE}`, S)), "renameNoReplace", "EINVAL"), {
        reason: "pending",
      });
    },
  },
  "a waiter takes the lock only when a note may be there": {
    invariant: "MAILBOX-11",
    files: { [`${FOLDER}/`]: "" },
    *run(root) {
      const waiting = (): Op<unknown> => callsOf(root).read(root, ID, { waitMs: 200 });
      yield* makesExactly(2, "flock", gives(waiting(), { note: null }));
      const served = gives(interrupted(waiting(), "sleep", put(`${root}/${CLAIM}`, S)), { note: S });
      yield* makesExactly(1, "sleep", served);
    },
  },
  "a post that could only overwrite": {
    invariant: "MAILBOX-4",
    lacks: ["renameNoReplace", "exchange", "link"],
    *run(root) {
      yield* fails(post(root), "unsupported");
      yield* lists(`${root}/${FOLDER}`, []);
      yield* put(`${root}/${CLAIM}`, S);
      yield* gives(merge(root), { sha: shaOf("s+t") });
    },
  },
  "a second name of a note, and of a receipt": {
    invariant: "MAILBOX-6",
    files: {
      [LIVE]: S,
      [CLAIM]: { link: LIVE },
      [receiptPath(1, OTHER.receipts)]: T,
      [OTHER.claim]: { link: receiptPath(1, OTHER.receipts) },
    },
    *run(root) {
      for (const id of [ID, "other"]) yield* fails(failing(read(root, id), "unlink"), "io");
      yield* makes(gives(read(root), { note: S }), SYNC, `unlink ${CLAIM}`);
      yield* gives(read(root, "other"), { note: null });
      yield* lists(`${root}/${FOLDER}`, [basename(OTHER.receipts), basename(LIVE)]);
    },
  },
  "a clear beside staged notes": {
    invariant: "MAILBOX-9",
    files: { [CLAIM]: S, [LIVE]: T, [STAGED]: S, [`${LIVE}.writing.7`]: S, [`${LIVE}.writing.x`]: S },
    *run(root) {
      yield* gives(clear(root), { cleared: true });
      yield* lists(`${root}/${FOLDER}`, [/writing\.x$/]);
    },
  },
  "the calls of a clear": {
    invariant: "MAILBOX-9",
    files: { [LIVE]: S, [CLAIM]: { link: LIVE } },
    *run(root) {
      yield* fails(failing(clear(root), SYNC), "io");
      yield* makes(clear(root), SYNC, `unlink ${CLAIM}`, `unlink ${LIVE}`, SYNC);
      // A second removal could take a note that landed after the answer was known.
      yield* makesExactly(1, `unlink ${LIVE}`, gives(clear(root), { cleared: false }));
    },
  },
  "each failure of a clear": underEachFailure({
    invariant: "MAILBOX-9",
    files: { [CLAIM]: S, [LIVE]: T },
    excused: ["readdir"],
    run: clear,
  }),
  "each failure of a first post": underEachFailure({
    invariant: "MAILBOX-4",
    files: { [`${FOLDER}/`]: "" },
    run: post,
  }),
  "each failure of a merge": underEachFailure({ invariant: "MAILBOX-4", files: { [LIVE]: S }, run: merge }),
  "each failure of a first consume": underEachFailure({
    invariant: "MAILBOX-5",
    files: { [LIVE]: S },
    // Only root gives the new folder of receipts away.
    excused: [`stat ${FOLDER}`],
    run: consume,
  }),
  "each failure of asking for a receipt": underEachFailure({
    invariant: "MAILBOX-7",
    files: { [receiptPath(1)]: S },
    run: (root) => callsOf(root).receipt(root, ID, {}),
  }),
  "a private note that was stranded": {
    invariant: "MAILBOX-6",
    files: { [CLAIM]: S },
    *run(root) {
      yield* chmod(`${root}/${CLAIM}`, "read", 0o600);
      yield* callsOf(root).post(root, ID, T, { ifPending: "replace" });
      yield* hasMode(`${root}/${LIVE}`, 0o600);
    },
  },
  "each failure of a prune": underEachFailure({ invariant: "MAILBOX-13", files: { [receiptPath(1)]: S }, run: prune }),
  "a first merge": {
    invariant: "MAILBOX-7",
    files: { [`${FOLDER}/`]: "" },
    run: (root) => makesExactly(1, `open ${STAGED}`, makes(merge(root), "flock", SYNC, `open ${STAGED}`)),
  },
  "one receipt too many": {
    invariant: "MAILBOX-5",
    files: {
      [LIVE]: S,
      ...Object.fromEntries(Array.from({ length: RECEIPTS_KEPT }, (_, index) => [receiptPath(index + 1), T])),
    },
    *run(root) {
      const syncs = [`fsync ${RECEIPTS}`, SYNC];
      yield* makesExactly(
        1,
        "unlink",
        makes(consume(root), `rename ${CLAIM} → *`, ...syncs, `unlink ${receiptPath(1)}`),
      );
      yield* makes(callsOf(root).receipt(root, ID, {}), ...syncs);
      yield* post(root);
      yield* callsOf(root).consume(root, ID, shaOf("t"), { consumer: "anna" });
      yield* holds(`${root}/${receiptPath(RECEIPTS_KEPT + 1)}`, S);
      yield* lists(`${root}/${RECEIPTS}`, [
        ...Array(RECEIPTS_KEPT - 2).fill(/./),
        /\d$/,
        new RegExp(`${RECEIPTS_KEPT + 2}\\.`),
      ]);
      for (const consumer of ["ann", "annabel", "Anna"]) {
        yield* gives(callsOf(root).receipt(root, ID, { consumer }), { note: null });
      }
    },
  },
  "a prune of some receipts": {
    invariant: "MAILBOX-13",
    files: {
      [receiptPath(1)]: S,
      [receiptPath(1, OTHER.receipts)]: T,
      [`${pathsOf("empty").receipts}/`]: "",
      [receiptPath(1, prunedPathOf(pathsOf("half").receipts))]: T,
      [STAGED]: T,
    },
    *run(root) {
      const aged = (ms: number): Op<unknown> =>
        amending(prune(root, { id: ID, olderThanMs: 1000 }), `lstat ${RECEIPTS}`, { modifiedMs: EPOCH_MS - ms });
      for (const call of ["unlink", "rmdir", `unlink ${STAGED}`]) {
        yield* failing(makes(fails(aged(0), "io"), SYNC, call), call);
      }
      yield* gives(aged(999), { pruned: 0 });
      yield* makes(gives(aged(1000), { pruned: 1 }), SYNC, "rename", SYNC, "unlink");
      // By the clock of its folder, the last consume is still to come.
      yield* gives(amending(prune(root), "lstat", { modifiedMs: EPOCH_MS + 1 }), { pruned: 1 });
      yield* lists(`${root}/${FOLDER}`, []);
    },
  },
  "a note that may not be written to": {
    invariant: "MAILBOX-7",
    files: { [LIVE]: S },
    run: (root) =>
      makesExactly(1, `open ${CLAIM}`, makes(consume(root), `read ${CLAIM}`, `fsync ${CLAIM}`, `rename ${CLAIM} → *`)),
  },
  "on Windows, a note is synced unless it is read-only": {
    invariant: "MAILBOX-7",
    disk: "windows",
    files: { [LIVE]: S, [OTHER.live]: S },
    *run(root) {
      yield* makes(consume(root), `fsync ${CLAIM}`, `rename ${CLAIM} → *`);
      const readOnly = replacing(consume(root, "s", "other"), `open ${OTHER.claim}`, refusingWrites, Infinity);
      yield* gives(readOnly, { consumed: true });
    },
  },
  "on Windows, an id keeps its escaped names": {
    invariant: "MAILBOX-10",
    disk: "windows",
    *run(root) {
      const upper = ID.toUpperCase();
      yield* post(root, upper);
      yield* holds(`${root}/${pathsOf(upper).live}`, T);
      yield* consume(root, "t", upper);
      yield* holds(`${root}/${receiptPath(1, pathsOf(upper).receipts)}`, T);
      // Only the name of its receipts is taken, so its note has the plain one.
      yield* post(root);
      yield* holds(`${root}/${LIVE}`, T);
      yield* post(root, upper);
      yield* consume(root, "t");
      yield* gives(read(root, upper), { note: T });
      yield* gives(prune(root, { id: ID }), { pruned: 1 });
      yield* gives(callsOf(root).receipt(root, upper, {}), { note: T });
      yield* post(root, LONGEST_ESCAPED);
      yield* fails(post(root, `${LONGEST_ESCAPED}a`), "bad-input", /too long/);
    },
  },
  "a filesystem that ignores case, under Linux": {
    invariant: "MAILBOX-10",
    files: { [pathsOf("a:b").live]: S },
    *run(root) {
      const escaped = (id: string): string => escapedBox(`${root}/${FOLDER}`, id).live;
      yield* gives(ignoringCase(root, read(root, "a:b")), { note: S });
      yield* ignoringCase(root, post(root, "c:d"));
      yield* holds(escaped("c:d"), T);
      yield* failing(ignoringCase(root, post(root, "e:f")), `readdir ${root}`, "EACCES");
      yield* holds(escaped("e:f"), T);
      // Two folders whose names differ in case show that it counts.
      yield* post(root, "g:h");
      yield* sys.mkdir(`${root}/${FOLDER.toUpperCase()}`, 0o755);
      yield* post(root, "i:j");
      for (const id of ["g:h", "i:j"]) yield* holds(`${root}/${pathsOf(id).live}`, T);
    },
  },
};

function refusingWrites(call: Call): Op<unknown> {
  return call.name === "open" && call.how === "write" ? pretend(new Failure("EPERM")) : instead(call);
}
