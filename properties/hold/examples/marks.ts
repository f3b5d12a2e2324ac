/** Repositories that are refused, and a git that fails in each of its ways. */
import { requireGit } from "../../../impl/hold/git.js";
import * as hold from "../../../impl/hold/operations.js";
import { ATTEMPTS } from "../../../impl/hold/transaction.js";
import * as sys from "../../../impl/sys/calls.js";
import type { Call, Op } from "../../../spec/syscalls.js";
import { amending, answering, exit, failing, failingAfter, put, replacing } from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { avoids, expect, fails, gives, holds, lists, makes, makesExactly } from "../../examples/expect.js";
import { pretend, tamper } from "../../tamper.js";
import { ignoringCase } from "../devices.js";
import { opOf } from "../perform.js";
import { AGENT, JOURNAL, LOOSE, objectFile, oidOf, PACKED, packing, pointingTo, REF, REPO } from "../repository.js";
import { clear, inRepository, repoIn, set, show } from "./calls.js";

const HELD = { [LOOSE]: pointingTo("t1") };
const BLOB = objectFile(oidOf("t1"));
const [UPDATE, LISTING] = ["run update-ref *", "run for-each-ref *"];

/** In the first `times` transactions, git writes `said` to the journal and ends with `status`. */
function refusing(op: Op<unknown>, status: number | null, said: string, times = Infinity): Op<unknown> {
  function* git(call: Call): Op<unknown> {
    yield* put((call as Call<"run">).program.log?.path ?? "", said, "append");
    return exit(status);
  }
  return replacing(op, UPDATE, git, times);
}

let pathsTried = 0;

/** Git is asked for its version again only when PATH has changed. */
function* onAnotherPath(op: () => Op<unknown>): Op<void> {
  const path = process.env["PATH"];
  process.env["PATH"] = `${path}:/unused/${++pathsTried}`;
  try {
    yield* op();
  } finally {
    process.env["PATH"] = path;
  }
}

export const marks: Examples = {
  "a git that is missing or too old": inRepository("HOLD-9", {}, function* (root) {
    const asking = (): Op<unknown> => hold.show(repoIn(root), AGENT, {}).op as Op<unknown>;
    yield* onAnotherPath(() => fails(answering(asking(), "run", exit(0, "git version 2.35")), "unsupported", /2\.35/));
    yield* requireGit();
    yield* answering(requireGit(), "run", exit(0, "git version 3.0"));
    yield* fails(answering(requireGit(), "run", exit(0, "git version 1.99")), "unsupported");
    yield* fails(failing(requireGit(), "run", "ENOENT"), "unsupported", /no git/);
    yield* fails(failing(show(root), "run", "ENOENT"), "unsupported", /no git/);
    yield* fails(failing(show(root), "run", "ENOBUFS"), "too-large");
    yield* fails(answering(show(root), "can inheritedLocks", false), "unsupported", /inherit/);
  }),
  "a folder that is no repository": {
    invariant: "HOLD-7",
    files: { "work/.git/": "" },
    *run(root) {
      yield* fails(set(root, "t1", `${root}/work`), "not-a-repository", /\.git instead/);
      yield* fails(show(root, `${root}/work`), "not-a-repository");
      yield* fails(show(root), "not-a-repository", /git init/);
      yield* fails(amending(show(root, `${root}/work`), "stat work", { uid: 12_345 }), "not-a-repository");
      yield* lists(`${root}/work`, [".git"]);
    },
  },
  "another user's repository that git accepts": {
    invariant: "HOLD-10",
    files: { ".git/HEAD": "", ".git/objects/": "", ".git/refs/": "" },
    *run(root) {
      function* searching(...answers: string[]): Op<unknown> {
        const foreign = amending(show(root, `${root}/.git`), "stat .git", { uid: 12_345 });
        const git = (): Op<unknown> => pretend(exit(0, answers.shift()));
        return yield* replacing(foreign, "run", git, Infinity);
      }
      yield* gives(searching("."), { state: "absent" });
      yield* gives(searching("", ".git"), { state: "absent" });
      yield* fails(searching("", "/elsewhere/.git"), "git-failed", /another user/);
    },
  },
  "a repository that only seems to be another user's": inRepository("HOLD-10", HELD, (root) =>
    makes(gives(amending(show(root), `stat ${REPO}`, { uid: 12_345 }), { state: "held" }), "run rev-parse *"),
  ),
  "another user's repository inside a work tree that git accepts": inRepository("HOLD-10", {}, function* (root) {
    const answers = ["", ".git"];
    const foreign = amending(show(root), `stat ${REPO}`, { uid: 12_345 });
    const git = (): Op<unknown> => pretend(exit(0, answers.shift()));
    yield* fails(replacing(foreign, "run rev-parse *", git, Infinity), "git-failed", /another user/);
  }),
  "refs that are not files": inRepository("HOLD-9", {}, function* (root) {
    const storing = (status: number, storage = ""): Op<unknown> =>
      answering(clear(root), "run config *", exit(status, storage));
    yield* avoids("run config *", clear(root));
    yield* put(`${repoIn(root)}/config`, "# refStorage\n", "append");
    yield* gives(storing(1), { cleared: false });
    yield* fails(storing(0, "reftable"), "unsupported", /migrate/);
    yield* fails(storing(0, "files:///elsewhere"), "unsupported", /elsewhere/);
    yield* fails(storing(3), "git-failed");
    yield* put(`${repoIn(root)}/reftable`, "");
    yield* sys.unlink(`${root}/${JOURNAL}`);
    yield* fails(clear(root), "unsupported", /migrate/);
    yield* holds(`${root}/${JOURNAL}`, null);
  }),
  "a packed mark in another case": inRepository(
    "HOLD-11",
    { [PACKED]: packing("t1").replace(/a\n/, "A\n") },
    function* (root) {
      yield* fails(tamper(set(root), ignoringCase), "bad-input", /cannot tell/);
      yield* fails(answering(tamper(set(root), ignoringCase), LISTING, exit(128)), "git-failed");
      yield* gives(set(root), { state: "held" });
      yield* put(`${root}/${PACKED}`, "");
      const inCapitals = answering(tamper(set(root), ignoringCase), "readdir refs/lernie", ["HELD"], Infinity);
      yield* fails(inCapitals, "bad-input", /from refs.lernie.HELD/);
      const unlisted = answering(tamper(set(root), ignoringCase), "readdir held", ["A"], Infinity);
      yield* fails(unlisted, "bad-input", /from refs.lernie.held.A/);
      yield* gives(tamper(set(root), ignoringCase), { state: "held" });
    },
  ),
  "a git that refuses, or is killed": inRepository("HOLD-7", HELD, function* (root) {
    for (const change of [() => set(root, "t2"), () => clear(root)]) {
      const tries = (count: number, code: string, saying: RegExp): Op<unknown> =>
        makesExactly(count, UPDATE, fails(change(), code, saying));
      yield* refusing(tries(ATTEMPTS, "git-failed", /fatal: no/), 128, "start: ok\nfatal: no\n");
      yield* refusing(tries(1, "git-failed", /killed/), null, "");
      yield* refusing(tries(1, "git-failed", /without a word/), 1, "");
      yield* refusing(tries(1, "unconfirmed", /fatal: no/), 128, "start: ok\nprepare: ok\nfatal: no\n");
      yield* holds(`${root}/${JOURNAL}`, "");
    }
    yield* fails(failing(refusing(clear(root), 128, "fatal: no\n", 1), "ftruncate"), "unconfirmed");
    yield* makes(refusing(set(root, "t2"), 128, "fatal: no\n", 1), "run cat-file *", UPDATE, "fsync held", "ftruncate");
    yield* holds(`${root}/${JOURNAL}`, "");
  }),
  "calls with similar ids": inRepository("HOLD-4", HELD, function* (root) {
    for (const call of ["t", "t10", "T1"]) {
      yield* gives(opOf(hold.clear(repoIn(root), AGENT, call, {})), { cleared: false });
    }
  }),
  "the lock goes to git with a change": inRepository("HOLD-8", HELD, function* (root) {
    const inherited: string[] = [];
    yield* tamper(clear(root), (call, pathOf) => {
      if (call.name === "run") inherited.push(...(call.program.inherit ?? []).map(pathOf));
      return undefined;
    });
    expect("what git inherits", inherited, [`${root}/${JOURNAL}`]);
  }),
  "a change that cannot begin": inRepository("HOLD-8", HELD, function* (root) {
    yield* avoids(UPDATE, fails(failing(clear(root), `write ${JOURNAL}`), "io"));
    yield* put(`${root}/${LOOSE}.lock`, "");
    yield* avoids(`write ${JOURNAL}`, fails(clear(root), "busy"));
  }),
  "a blob that cannot be written": inRepository("HOLD-5", { [LOOSE]: "" }, function* (root) {
    const missing = exit(0, `${oidOf("t1")} missing\n`);
    yield* fails(answering(set(root), "run hash-object *", exit(128)), "git-failed", /hash-object/);
    yield* fails(answering(set(root), "run cat-file *", missing, Infinity), "git-failed", /git fsck/);
    yield* fails(failing(answering(set(root), "run cat-file *", missing), "unlink"), "io");
    for (const call of ["write .mend", "rename"]) yield* fails(failing(set(root), call), "io", /EIO/);
    yield* makes(gives(set(root), { state: "held" }), "fsync .mend", `rename ${LOOSE}`, `write ${JOURNAL}`, UPDATE);
  }),
  "a blob that is damaged": inRepository("HOLD-5", HELD, function* (root) {
    yield* sys.unlink(`${root}/${BLOB}`);
    yield* put(`${root}/${BLOB}`, "");
    yield* fails(failingAfter(set(root), `unlink ${BLOB}`, "run hash-object *"), "unconfirmed", /EIO/);
    yield* put(`${root}/${BLOB}`, "");
    yield* makes(set(root), `unlink ${BLOB}`, "run hash-object *", "run cat-file *", `fsync ${BLOB}`, "fsync objects");
    yield* gives(show(root), { state: "held" });
  }),
  "a mark that is set already": inRepository("HOLD-9", HELD, function* (root) {
    yield* avoids(UPDATE, makes(set(root), `fsync ${BLOB}`, `fsync ${LOOSE}`, "fsync held"));
    yield* avoids("unlink", fails(failing(set(root), `fsync ${LOOSE}`), "io"));
    const fleeting = (op: Op<unknown>): Op<unknown> => answering(op, "durable", false, Infinity);
    yield* avoids("fsync", avoids("run core.fsync=*", fleeting(set(root, "t2"))));
    yield* gives(failing(set(root), `open ${BLOB}`, "ENOENT"), { state: "held" });
  }),
  "what git cannot read": inRepository(
    "HOLD-5",
    { [LOOSE]: `${"0".repeat(39)}1\n`, [`${LOOSE}0`]: "", [`${LOOSE}b/below`]: "", [`${LOOSE}c`]: pointingTo("t2") },
    function* (root) {
      const list = (): Op<unknown> => opOf(hold.list(repoIn(root), {}));
      const entries = [{ agent: "a", state: "corrupt" }, { agent: "a0" }, { agent: "ac", state: "held" }];
      yield* gives(list(), { marks: entries });
      yield* fails(failing(show(root), "open objects/00/*", "EACCES"), "io");
      yield* fails(failing(list(), `open ${REF}0`, "EACCES"), "io");
      yield* fails(answering(show(root), LISTING, exit(128), 2), "git-failed", /for-each-ref/);
      yield* fails(answering(show(root), "run cat-file *", exit(null)), "git-failed", /cat-file/);
      yield* gives(answering(show(root), "run cat-file *", exit(128, "", `${"0".repeat(39)}1`)), { state: "corrupt" });
    },
  ),
};
