/**
 * HOLD-9 without a power cut. No simulated disk can follow git, so this keeps account of what each git command is
 * known to leave unsynced, and spoils the result of an operation that relies on any of it.
 */
import { dirname } from "node:path";
import { textOf } from "../../impl/hold/git.js";
import type { Result } from "../../model/hold.js";
import { Failure, type Call, type Exit, type Op, type Program } from "../../spec/syscalls.js";
import { tamper } from "../tamper.js";
import { JOURNAL, LOG, LOOSE, objectFile, PACKED, REPO } from "./repository.js";

const REF_FOLDERS = [`${REPO}/refs/lernie/held`, `${REPO}/refs/lernie`, `${REPO}/refs`];

class Account {
  readonly owed = new Set<string>();
  /** What was relied on while it was owed. */
  readonly overdue = new Set<string>();

  #owe(...paths: string[]): void {
    for (const path of paths) this.owed.add(path);
  }

  demand(fits: (path: string) => boolean = () => true): void {
    for (const path of this.owed) if (fits(path)) this.overdue.add(path);
  }

  #ran({ args, stdin, log }: Program, { status, stdout }: Exit): void {
    if (args.includes("hash-object") && status === 0) {
      const object = objectFile(textOf(stdout).trim());
      if (!args.includes("core.fsync=loose-object")) this.overdue.add(object);
      // The blob, and a ref to it, may have been there already, from a writer that syncs nothing.
      this.#owe(object, dirname(object), `${REPO}/objects`, LOOSE, ...REF_FOLDERS);
    }
    if (!args.includes("update-ref")) return;
    this.demand((path) => !path.startsWith(`${REPO}/refs`));
    if (!log?.durable) this.overdue.add(JOURNAL);
    if (!args.includes("core.fsync=reference")) this.overdue.add(LOOSE);
    this.owed.delete(LOOSE);
    this.#owe(...REF_FOLDERS, ...(textOf(stdin ?? new Uint8Array()).includes("delete") ? [REPO] : []));
  }

  /** `path` is what the call, or its descriptor, is for. */
  note(call: Call, path: string, reply: unknown): void {
    if (reply instanceof Failure) {
      if (call.name === "open" && reply.errno === "ENOENT") this.owed.delete(path);
    } else if (call.name === "fsync") this.owed.delete(path);
    else if (call.name === "run") this.#ran(call.program, reply as Exit);
    else if (call.name === "write" && path === LOG) this.demand();
    else if (call.name === "unlink" && path.startsWith(PACKED)) this.#owe(REPO);
    // Without the ref's lock, nothing would show that a `packed-refs.lock` which came back is ours.
    else if (call.name === "unlink" && path.endsWith(".lock")) this.demand((owed) => owed === REPO);
    else if (path !== JOURNAL) return;
    else if (call.name === "open" && call.how === "create-new") this.#owe(REPO);
    else if (call.name === "ftruncate") this.demand();
    // An earlier writer got as far as starting git.
    else if (call.name === "read" && textOf(reply as Uint8Array).includes("start: ok")) this.#owe(...REF_FOLDERS);
  }
}

export function* audited(op: Op<Result>, root: string): Op<Result> {
  const account = new Account();
  const result = yield* tamper(op, function* (call, pathOf) {
    const reply = yield call;
    const path = "path" in call ? call.path : "fd" in call ? pathOf(call.fd) : "";
    account.note(call, path.slice(root.length + 1), reply);
    return reply;
  });
  if (result.cleared !== false && !result.blocked) account.demand();
  return account.overdue.size > 0 ? { unsynced: [...account.overdue] } : result;
}
