/** What the gate asks of git. No simulated disk can follow git, so these examples answer for it. */
import * as gate from "../../../impl/gate/operations.js";
import { BUNDLE, CHECKPOINT } from "../../../spec/gate/terms.js";
import type { Call, Exit, Op, Program } from "../../../spec/syscalls.js";
import { answering, exit, failing, replacing } from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { avoids, fails, gives, makes } from "../../examples/expect.js";
import { pretend } from "../../tamper.js";
import { ASIDE, ASIDE_LOCK, SUBJECT } from "../files.js";
import { opOf, publish, READY } from "./calls.js";

/** Each commit with its ancestors. `aaaa` to `dddd` are one line, and `eeee` lies beside it. */
const ANCESTORS: Readonly<Record<string, string>> = { aaaa: "a", bbbb: "ab", cccc: "abc", dddd: "abcd", eeee: "e" };

function git({ args, stdin = new Uint8Array() }: Program): Exit {
  const [ancestor = "", commit = ""] = args.slice(-2);
  if (args.includes("merge-base")) return exit(ANCESTORS[commit]?.includes(ancestor.charAt(0)) ? 0 : 1);
  const names = Buffer.from(stdin).toString().split("^{commit}\n").slice(0, -1);
  return exit(0, names.map((name) => `${name in ANCESTORS ? name : `${name} missing`}\n`).join(""));
}

const withGit = (op: Op<unknown>): Op<unknown> =>
  replacing(op, "run", (call) => pretend(git((call as Call<"run">).program)), Infinity);
const asking = (root: string, change: string): Op<unknown> => opOf(gate.findDelivery(root, change));
const find = (root: string, change: string): Op<unknown> => withGit(asking(root, change));
const sealed = (commit: string): string => JSON.stringify({ commit_sha: commit });

export const history: Examples = {
  "the work tree around a subject": {
    invariant: "GATE-10",
    files: READY,
    *run(root) {
      const anywhere = (): Op<unknown> => publish(root, { repo: undefined });
      const outside = exit(128, "", "fatal: not a git repository (or any of the parent directories)");
      yield* gives(answering(anywhere(), "run", outside), { reason: "no-repository" });
      yield* fails(answering(anywhere(), "run", exit(128, "", "fatal: detected dubious ownership")), "io", /dubious/);
      yield* fails(failing(anywhere(), "run", "ENOENT"), "unsupported", /PATH/);
      const elsewhere = publish(root, { repo: undefined, from: `${root}/${SUBJECT}` }, "missing");
      yield* gives(answering(makes(elsewhere, `run -C ${root} rev-parse *`), "run", exit(0, `${root}\n`)), {
        path: `${root}/delivery/missing`,
      });
    },
  },
  "a newer delivery whose name comes first": {
    invariant: "GATE-12",
    files: { [`delivery/a/${BUNDLE}`]: sealed("bbbb"), [`delivery/b/${BUNDLE}`]: sealed("aaaa") },
    run: (root) => gives(find(root, "cccc"), { commit: "bbbb" }),
  },
  "the delivery that belongs to a change": {
    invariant: "GATE-12",
    files: {
      [`delivery/${BUNDLE}`]: sealed("ffff"),
      [`delivery/a/${BUNDLE}`]: sealed("bbbb"),
      [`delivery/a/${CHECKPOINT}`]: sealed("bbbb"),
      [`delivery/b/${BUNDLE}`]: sealed("aaaa"),
      [`delivery/c/${CHECKPOINT}`]: sealed("dddd"),
      [`delivery/c/other/`]: "",
      "delivery/file": "",
      [`${ASIDE}/${BUNDLE}`]: "{}",
      [`${ASIDE}/${CHECKPOINT}`]: sealed("cccc"),
      [ASIDE_LOCK]: "",
      [`lone/delivery/a/other`]: "",
    },
    *run(root) {
      const owner = (folder: string, kind = "bundle"): object => ({
        path: new RegExp(`${folder}/[^/]+$`),
        kind,
        owns: true,
      });
      yield* avoids("lstat other", gives(find(root, "aaaa"), owner("/b")));
      yield* gives(find(root, "bbbb"), owner("/a"));
      yield* gives(find(root, "cccc"), owner(`aside/${SUBJECT}`));
      yield* gives(find(root, "dddd"), owner("/c", "checkpoint"));
      yield* gives(find(root, "eeee"), { commit: "ffff", owns: false });
      for (const repo of ["lone", "lone/delivery"]) yield* gives(find(`${root}/${repo}`, "aaaa"), null);
      yield* fails(find(root, "ffff"), "bad-input", /names no commit/);
      yield* fails(find(root, "a\nb"), "bad-input", /not a git revision/);
      for (const command of ["cat-file", "merge-base"]) {
        yield* fails(withGit(answering(asking(root, "aaaa"), `run ${command} *`, exit(128))), "io", /git failed/);
      }
    },
  },
};
