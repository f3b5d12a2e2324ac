/** For the tests of what a killed git leaves. */
import { closeSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setSync } from "../../../impl/hold/index.js";
import { perform } from "../../../impl/sys/perform.js";
import { git, markOf, newRepo, plainSet, REAL_GIT } from "./repositories.js";

export const JOURNAL = ".holdfast.hold.lock";
export const BRANCH_LOCK = "refs/heads/main.lock";

/**
 * Runs an operation for real, but without its pauses. With `strace`, the git that runs `command` is traced, and if
 * that kills it, the operation dies with it.
 */
export function driveReal(op, { command, strace } = {}) {
  const open = new Set();
  for (let state = op.next(), reply; ; state = op.next(reply)) {
    if (state.done) return state.value;
    let call = state.value;
    const traced = call.name === "run" && call.program.args.includes(command);
    if (traced)
      call = {
        ...call,
        program: { ...call.program, command: "strace", args: [...strace, REAL_GIT, ...call.program.args] },
      };
    reply = call.name === "sleep" ? undefined : perform(call, { durable: true, timeoutMs: 0 });
    if (call.name === "open" && typeof reply === "number") open.add(reply);
    if (call.name === "close") open.delete(call.fd);
    if (!traced || reply.status !== null) continue;
    for (const fd of open) closeSync(fd);
    return "killed";
  }
}

/** Agent `a` is held at t1, over a packed t0. Agent `b` is held too, and someone has a branch locked. */
export function busyRepo() {
  const repo = newRepo();
  plainSet(repo, "a", markOf("t0"));
  plainSet(repo, "b", markOf("b1"));
  git(repo, ["pack-refs", "--all"]);
  setSync(repo, "a", markOf("t1"));
  writeFileSync(join(repo, BRANCH_LOCK), "");
  return repo;
}
