/**
 * HOLD-9 without a power cut. No simulated disk can follow git, so this keeps account of what each git command is
 * known to leave unsynced, and spoils the result of an operation that relies on any of it. Only a debt that is still
 * open counts, so further syncs, their order and other files make no difference.
 */
import { dirname } from "node:path";
import { Failure, type Call, type Exit, type Op, type Program } from "../../spec/syscalls.js";
import { tamper } from "../tamper.js";
import { foldersOf, JOURNAL, LOG, LOOSE, objectFile, PACKED, REF, REPO, textOf } from "./repository.js";
import type { Result } from "./surroundings.js";

/** The words of git's `core.fsync` that cover each kind of file. */
const COVERING = {
  blob: ["loose-object", "objects", "committed", "added", "all"],
  ref: ["reference", "committed", "added", "all"],
};

function gitSyncs(args: readonly string[], kind: keyof typeof COVERING): boolean {
  const words = args.findLast((arg) => /^core\.fsync=/i.test(arg))?.split(/[=, ]+/) ?? [];
  return COVERING[kind].some((word) => words.includes(word));
}

class Account {
  readonly owed = new Set<string>();
  /** What was relied on while it was owed. */
  readonly overdue = new Set<string>();
  /** Whether the change in the journal is on this account already. */
  #knowsJournal = false;

  #owe(...paths: string[]): void {
    for (const path of paths) this.owed.add(path);
  }

  demand(fits: (path: string) => boolean = () => true): void {
    for (const path of this.owed) if (fits(path)) this.overdue.add(path);
  }

  #ran({ args, stdin, log }: Program, { status, stdout }: Exit): void {
    if (args.includes("hash-object") && args.includes("-w") && status === 0) {
      const object = objectFile(textOf(stdout).trim());
      if (!gitSyncs(args, "blob")) this.overdue.add(object);
      // The blob, and a ref to it, may have been there already, from a writer that syncs nothing.
      this.#owe(object, dirname(object), `${REPO}/objects`, LOOSE, ...foldersOf(REF));
    }
    if (!args.includes("update-ref")) return;
    const [, verb, ref = REF] = /^(update|delete) (\S+)/m.exec(textOf(stdin)) ?? [];
    this.demand((path) => !path.startsWith(`${REPO}/refs`));
    if (!log?.durable) this.overdue.add(JOURNAL);
    if (!gitSyncs(args, "ref")) this.overdue.add(`${REPO}/${ref}`);
    this.owed.delete(`${REPO}/${ref}`);
    this.#owe(...foldersOf(ref), ...(verb === "delete" ? [REPO] : []));
    this.#knowsJournal = true;
  }

  /** An earlier writer that got as far as starting git leaves its debts to us. */
  #read(journal: string): void {
    if (this.#knowsJournal || !journal.includes("start: ok")) return;
    this.#owe(...foldersOf(/"ref":"([^"]+)"/.exec(journal)?.[1] ?? REF));
    this.#knowsJournal = true;
  }

  /** `path` is what the call, or its descriptor, is for. */
  note(call: Call, path: string, reply: unknown): void {
    if (reply instanceof Failure) {
      // What is not there needs no sync.
      if (["open", "stat", "lstat"].includes(call.name) && reply.errno === "ENOENT") this.owed.delete(path);
    } else if (call.name === "fsync") this.owed.delete(path);
    else if (call.name === "run") this.#ran(call.program, reply as Exit);
    else if (call.name === "write" && path === LOG) this.demand();
    else if (call.name === "unlink" && path.startsWith(PACKED)) this.#owe(REPO);
    // Without the ref's lock, nothing would show that a `packed-refs.lock` which came back is ours.
    else if (call.name === "unlink" && path.startsWith(`${REPO}/refs/`)) this.demand((owed) => owed === REPO);
    else if (path !== JOURNAL) return;
    else if (call.name === "open" && call.how === "create-new") this.#owe(REPO);
    else if (call.name === "ftruncate") this.demand();
    else if (call.name === "read") this.#read(textOf(reply as Uint8Array));
  }
}

export function* audited(op: Op<Result>, root: string): Op<Result> {
  const account = new Account();
  const result = yield* tamper(op, function* (call, pathOf) {
    const reply = yield call;
    const path = "path" in call ? call.path : "fd" in call ? pathOf(call.fd) : "";
    account.note(call, path.replace(`${root}/`, ""), reply);
    return reply;
  });
  if (result.cleared !== false && !result.blocked) account.demand();
  return account.overdue.size > 0 ? { unsynced: [...account.overdue] } : result;
}
