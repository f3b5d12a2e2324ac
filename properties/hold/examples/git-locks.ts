/** Which of git's lock files a recovery removes, and how a change waits for the others. No git runs here. */
import { awaitGitLocks } from "../../../impl/hold/git-locks.js";
import { withMarksLocked } from "../../../impl/hold/transaction.js";
import * as sys from "../../../impl/sys/calls.js";
import type { Op } from "../../../spec/syscalls.js";
import { chmod, failing, interrupted, put } from "../../examples/arrange.js";
import type { Example, Examples } from "../../examples/examples.js";
import { avoids, fails, hasMode, holds, makes, makesExactly } from "../../examples/expect.js";
import { pretend } from "../../tamper.js";
import { JOURNAL, journalOf, LOOSE, oidOf, PACKED, pointingTo, REF, REPO } from "../repository.js";
import { inRepository } from "./calls.js";

const [REF_LOCK, PACKED_LOCK, PACKED_NEW] = [`${LOOSE}.lock`, `${PACKED}.lock`, `${PACKED}.new`];
const [STARTED, PREPARED] = ["start: ok\n", "start: ok\nprepare: ok\n"];
const [WHOLE, PART] = [pointingTo("t1"), oidOf("t1").slice(0, 9)];
const DELETING = { [JOURNAL]: journalOf(REF, STARTED), [REF_LOCK]: "", [PACKED_LOCK]: "", [PACKED_NEW]: "#" };

const recover = (root: string): Op<unknown> => withMarksLocked(`${root}/${REPO}`, () => pretend());
const setting = (said: string): string => journalOf(REF, said, oidOf("t1"));

/** After a recovery from `journal`, those of `locks` that are `gone` are, and the others stand. */
function recovery(journal: string, locks: Record<string, string>, ...gone: string[]): Example {
  return inRepository(gone.length > 0 ? "HOLD-7" : "HOLD-8", { [JOURNAL]: journal, ...locks }, function* (root) {
    if (gone.length > 0) yield* fails(failing(recover(root), "unlink"), "io");
    // Only a whole value shows whose the file is. For any other, a live git gets time to finish.
    yield* makesExactly(gone.length > 0 && locks[REF_LOCK] !== WHOLE ? 1 : 0, "sleep", recover(root));
    for (const [path, text] of Object.entries(locks))
      yield* holds(`${root}/${path}`, gone.includes(path) ? null : text);
    yield* holds(`${root}/${JOURNAL}`, "");
  });
}

export const gitLocks: Examples = {
  "our git died with a set prepared": recovery(setting(PREPARED), { [REF_LOCK]: WHOLE }, REF_LOCK),
  "our git died as it wrote a value": recovery(setting(STARTED), { [REF_LOCK]: PART, [PACKED_LOCK]: "" }, REF_LOCK),
  "another git is writing a value": recovery(setting(PREPARED), { [REF_LOCK]: PART }),
  "another git has written its value": recovery(journalOf(REF, STARTED), { [REF_LOCK]: WHOLE, [PACKED_LOCK]: "" }),
  "our git died before its first lock": recovery(journalOf(REF, STARTED), { [PACKED_LOCK]: "" }),
  "our git died with a delete prepared": recovery(journalOf(REF, PREPARED), { [REF_LOCK]: "" }, REF_LOCK),
  "our git died after it had deleted": recovery(journalOf(REF, PREPARED), { [PACKED_LOCK]: "" }, PACKED_LOCK),
  "our git died, and another has the ref": recovery(
    journalOf(REF, PREPARED),
    { [REF_LOCK]: PART, [PACKED_LOCK]: "" },
    PACKED_LOCK,
  ),
  "a lock that git would not make": recovery(journalOf(REF, PREPARED), { [PACKED_LOCK]: "pid 7" }),
  "our git gave up by itself": recovery(journalOf(REF, `${STARTED}fatal: no\n`), { [REF_LOCK]: "" }),
  "a torn journal": recovery('{"vers', { [REF_LOCK]: "" }),
  "the order of a recovery": inRepository("HOLD-9", DELETING, function* (root) {
    const removals = [PACKED_NEW, PACKED_LOCK].map((path) => `unlink ${path}`);
    const synced = [`fsync ${REPO}`, `unlink ${REF_LOCK}`, "fsync refs", `fsync ${REPO}`];
    yield* makes(fails(failing(recover(root), "ftruncate"), "io"), "sleep", ...removals, ...synced);
  }),
  "a recovery that is aborted, or cannot sync": inRepository("HOLD-9", DELETING, function* (root) {
    yield* avoids("unlink", fails(failing(recover(root), "sleep", "ECANCELED"), "aborted"));
    for (const folder of [REPO, "refs"]) yield* fails(failing(recover(root), `fsync ${folder}`), "io");
  }),
  "a live git takes the locks during the wait": inRepository("HOLD-8", DELETING, function* (root) {
    function* takeAnew(): Op<void> {
      for (const path of [REF_LOCK, PACKED_LOCK, PACKED_NEW]) {
        yield* put(`${root}/new`, "");
        yield* sys.rename(`${root}/${path}`, `${root}/${path}.old`);
        yield* sys.rename(`${root}/new`, `${root}/${path}`);
      }
    }
    yield* avoids("unlink", interrupted(recover(root), "sleep", takeAnew()));
  }),
  "waiting for another git": inRepository("HOLD-8", { [PACKED_LOCK]: "" }, function* (root) {
    const waiting = (to: string | null): Op<void> => awaitGitLocks(`${root}/${REPO}`, { ref: REF, to });
    yield* avoids("sleep", waiting(oidOf("t1")));
    yield* makes(fails(waiting(null), "busy"), "sleep", "sleep");
    yield* fails(failing(waiting(null), "sleep", "ECANCELED"), "aborted");
    yield* interrupted(waiting(null), "sleep", sys.unlink(`${root}/${PACKED_LOCK}`));
  }),
  "a repository that a group shares": inRepository("HOLD-7", {}, function* (root) {
    yield* chmod(`${root}/${REPO}`, "folder", 0o770);
    yield* fails(failing(recover(root), `fsync ${REPO}`), "io");
    yield* sys.unlink(`${root}/${JOURNAL}`);
    yield* makes(recover(root), `fsync ${REPO}`, "flock");
    yield* hasMode(`${root}/${JOURNAL}`, 0o660);
    yield* avoids("fchmod", recover(root));
  }),
};
