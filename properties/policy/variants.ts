import type { Entry } from "../../fuzz/suite/events.js";
import type { Variant } from "../../fuzz/suite/suite.js";
import { readFile } from "../../impl/durable/read.js";
import { entriesOf, type Result, type State } from "../../model/policy.js";
import { Failure, type Call, type Op, type Stat } from "../../spec/syscalls.js";
import { some } from "../public-calls.js";
import { shownFrom } from "../shown-from.js";
import { raced, struckBy } from "../stories.js";
import { instead, pretend, tamper, withoutLocks, withoutSyncOf, type Tampering } from "../tamper.js";
import { FILES, itemsOf } from "./contents.js";
import { read, save } from "./editors.js";
import { VERSIONS, type Bound as Operation } from "./operations.js";
import { appendLine, performOriginal } from "./original.js";
import { logOf, perform, planned } from "./perform.js";
import { starts } from "./starts.js";

type Broken = Variant<State, Operation, Result>;

export const is =
  (op: Operation["op"]) =>
  ({ operation }: Readonly<Entry<Operation, Result>>): boolean =>
    operation.op === op;

/** A merge with its calls changed. The editor is left as it is. */
const tampered = (flaw: string, breaks: string, tampering: Tampering | { for(): Tampering }): Broken => ({
  flaw,
  breaks,
  perform: (operation, root) =>
    operation.op === "merge"
      ? tamper(perform(operation, root), "for" in tampering ? tampering.for() : tampering)
      : perform(operation, root),
});

/** A merge that does something else than it was asked to. */
const misheard = (
  flaw: string,
  breaks: string,
  change: (merge: Operation & { readonly op: "merge" }) => Operation,
): Broken => ({
  flaw,
  breaks,
  perform: (operation, root) => perform(operation.op === "merge" ? change(operation) : operation, root),
});

const hiding =
  (suffix: string, name: Call["name"]): Tampering =>
  (call) =>
    call.name === name && "path" in call && call.path.endsWith(suffix) && !("how" in call && call.how !== "read")
      ? pretend(new Failure("ENOENT"))
      : undefined;

/** Changes what each look at a file whose name ends in `suffix` shows. */
const misreading =
  (suffix: string, wrong: Partial<Stat>): Tampering =>
  (call, pathOf) => {
    const path = call.name === "fstat" ? pathOf(call.fd) : call.name === "lstat" ? call.path : "";
    function* look(): Op<unknown> {
      const reply = yield call;
      return reply instanceof Failure ? reply : { ...(reply as Stat), ...wrong };
    }
    return path.endsWith(suffix) ? look() : undefined;
  };

function* inThreeRenames(path: string, to: string): Op<unknown> {
  yield { name: "rename", path: to, to: `${to}.old` };
  yield { name: "rename", path, to };
  return yield { name: "rename", path: `${to}.old`, to: path };
}

/** Leaves out the first sync of `folder` after each call that `isCue`. */
const skippingSync = (folder: RegExp, isCue: (call: Call) => boolean): { for(): Tampering } => ({
  for() {
    let isDue = false;
    return (call, pathOf) => {
      isDue ||= isCue(call);
      if (!isDue || call.name !== "fsync" || !folder.test(pathOf(call.fd))) return undefined;
      isDue = false;
      return pretend();
    };
  },
});

function* fromBeside(path: string, to: string): Op<unknown> {
  const beside = path.replace(".kept/", ".");
  yield { name: "rename", path, to: beside };
  const reply = yield { name: "exchange", path: beside, to };
  yield { name: "rename", path: beside, to: path };
  return reply;
}

const broken: Record<string, Broken> = {
  original: {
    flaw: "It is the algorithm of arkaos: no lock, a plain rename, and the log written last.",
    breaks: {
      "P1: a save between the load and the rename is lost": {
        invariant: "POLICY-2",
        shows: (story) => story.faults.length === 0 && raced(story, is("edit"), is("merge")),
      },
      "P2: two asserts both make the change": {
        invariant: "POLICY-4",
        shows: (story) => story.faults.length === 0 && raced(story, is("merge"), is("merge")),
      },
      "P3: a kill after the rename loses the audit lines": {
        invariant: "POLICY-3",
        shows: (story) => struckBy(story, "kill"),
      },
    },
    perform: performOriginal,
    overrides: {
      starts: {
        present: { ...starts.present, operations: some({}, ["assert", "edit"]), closing: ["read", "assert", "read"] },
      },
    },
  },
  "no-file-sync": tampered("It publishes the new content without syncing it.", "POLICY-1", withoutSyncOf(/\/merged$/)),
  "moves-aside": tampered("It moves the old file away before the new one is in place.", "POLICY-1", (call) =>
    call.name === "exchange" ? inThreeRenames(call.path, call.to) : undefined,
  ),
  "no-exchange": tampered("It rereads and renames, where it could exchange.", "POLICY-2", (call) =>
    call.name === "exchange" ? pretend(new Failure("EINVAL")) : undefined,
  ),
  "logs-again": tampered(
    "Recovery appends its lines without looking for them in the log.",
    "POLICY-3",
    hiding(".jsonl", "open"),
  ),
  "no-log-sync": tampered("It forgets its lines before the log is synced.", "POLICY-3", withoutSyncOf(/\.jsonl$/)),
  "no-lock": tampered("It takes no lock.", "POLICY-4", withoutLocks),
  "no-folder-sync": tampered("It never syncs the file's folder.", "POLICY-5", withoutSyncOf(/\/host$/)),
  "removes-by-match": misheard(
    "It removes whatever matches the policy, even if the operator had it first.",
    "POLICY-6",
    (merge) => (merge.wanted.length === 0 ? { ...merge, takes: VERSIONS.first } : merge),
  ),
  "ignores-claim": misheard("It leaves what matches to the operator, even with `claim`.", "POLICY-6", (merge) => ({
    ...merge,
    takes: undefined,
  })),
  "rewrites-entry": {
    flaw: "An upgrade takes its entry out and puts the new one in, without the operator's additions.",
    breaks: "POLICY-6",
    *perform(operation, root) {
      const found = operation.op === "merge" ? entriesOf(yield* read(root)) : [];
      if (operation.op === "merge" && found.includes("field") && !operation.wanted.every((one) => found.includes(one)))
        yield* perform({ ...operation, wanted: [] }, root);
      return yield* perform(operation, root);
    },
  },
  "starts-afresh": {
    flaw: "It writes its defaults over a file that it cannot parse.",
    breaks: "POLICY-7",
    *perform(operation, root) {
      const result = yield* perform(operation, root);
      if (!("refused" in result) || operation.op !== "merge") return result;
      yield* save(root, operation.wanted.join("+"));
      return { changed: true, actions: "added", conflicts: 0 };
    },
  },
  "stuck-on-leftovers": tampered("It cannot remove a dead run's staged record.", "POLICY-8", (call) =>
    call.name === "unlink" && call.path.endsWith(".record") ? pretend() : undefined,
  ),
  "stamps-once": tampered("It never replaces or removes a manifest that exists.", "POLICY-9", (call) => {
    if (call.name === "unlink" && call.path.endsWith("/ownership.json")) return pretend();
    return call.name === "rename" && call.to.endsWith("ownership.json") ? keepingTheOld(call) : undefined;
  }),
  "one-by-one": {
    flaw: "It merges the files of an install one after the other.",
    breaks: "POLICY-11",
    *perform(operation, root) {
      if (operation.op !== "merge") return yield* perform(operation, root);
      const results: Result[] = [];
      for (const name of operation.names) results.push(yield* perform({ ...operation, names: [name] }, root));
      return results.find((one) => "changed" in one && one.changed) ?? (results[0] as Result);
    },
  },
  "stamps-last-target": tampered(
    "Each file's stamps take the place of the other's.",
    "POLICY-9",
    hiding("/ownership.json", "lstat"),
  ),
  "no-note-sync": tampered(
    "It never syncs the folder of an install's second file.",
    "POLICY-11",
    withoutSyncOf(/\/host$/),
  ),
  "overwrites-conflict": tampered(
    "It keeps a displaced save under the first name, even if that is taken.",
    "POLICY-2",
    (call) =>
      "to" in call && /conflict-\d+$/.test(call.to)
        ? instead({ name: "rename", path: call.path, to: call.to.replace(/\d+$/, "1") })
        : undefined,
  ),
  "deletes-unguarded": tampered(
    "It deletes a file that it made without looking at what that holds.",
    "POLICY-2",
    (call) =>
      call.name === "rename" && call.path.endsWith("/settings.json")
        ? instead({ name: "unlink", path: call.path })
        : undefined,
  ),
  "hasty-deletion": tampered(
    "It moves a file that it made aside before its intent is durable.",
    "POLICY-4",
    skippingSync(/\/host$/, ({ name }) => name === "symlink"),
  ),
  "staged-twice": tampered(
    "It publishes by a rename while a power cut can still leave the content in the kept folder too.",
    "POLICY-3",
    skippingSync(/\.kept$/, (call) => "to" in call && call.to.endsWith(".merged")),
  ),
  "follows-links": tampered("It reads a ledger through a symbolic link.", "POLICY-12", (call) =>
    call.name === "open" && call.path.endsWith(".ledger")
      ? instead({ name: "open", path: call.path, how: call.how, mode: call.mode })
      : undefined,
  ),
  "believes-anybody": tampered("It does not ask whose a ledger is.", "POLICY-12", misreading(".ledger", { uid: 0 })),
  "stale-mode": tampered(
    "It keeps the mode that the file had at the plan.",
    "POLICY-13",
    misreading(".json", { mode: 0o644 }),
  ),
  "open-ledger": tampered("Recovery leaves the ledger as open as it was staged.", "POLICY-13", (call, pathOf) =>
    call.name === "fchmod" && /\.kept\/(next-|ledger)/.test(pathOf(call.fd)) ? pretend() : undefined,
  ),
  "unseen-write": {
    flaw: "A write renames its file into place without a look for a change that is under way.",
    breaks: "POLICY-14",
    perform: (operation, root) =>
      operation.op === "write" ? save(root, operation.content, operation.name) : perform(operation, root),
  },
  "one-install": misheard("It takes all the installs of an owner for one.", "POLICY-15", (merge) => ({
    ...merge,
    scope: undefined,
  })),
  "drops-the-original": {
    flaw: "In a copy, it looks for a dropped file where the ledger says that it was.",
    breaks: "POLICY-15",
    *perform(operation, root) {
      const { inCopy, ...inOriginal } = { inCopy: undefined, ...operation };
      if (inCopy && "dropped" in operation) yield* perform(inOriginal, root);
      return yield* perform(operation, root);
    },
  },
  "plain-diff": {
    flaw: "Its diff shows each line as it is.",
    breaks: "POLICY-16",
    *perform(operation, root) {
      const result = yield* perform(operation, root);
      if (!("wouldChange" in result && result.wouldChange)) return result;
      return planned(true, Buffer.from((yield* readFile(`${root}/${FILES.settings}`, 4096))?.bytes ?? []).toString());
    },
  },
  "no-gitignore": tampered("It keeps what it overwrites where git takes it.", "POLICY-16", (call) =>
    call.name === "rename" && call.to.endsWith("/.gitignore")
      ? instead({ name: "unlink", path: call.path })
      : undefined,
  ),
  "no-kept-sync": tampered(
    "It never syncs the folder that keeps what it overwrites.",
    "POLICY-16",
    withoutSyncOf(/\.kept$/),
  ),
  "stages-beside": tampered(
    "It exchanges from beside the file, where a later repository takes what a kill has left.",
    "POLICY-16",
    (call) => (call.name === "exchange" ? fromBeside(call.path, call.to) : undefined),
  ),
  "open-folder": tampered(
    "All who may read the file may enter the folder in which it is staged.",
    "POLICY-16",
    (call) => (call.name === "mkdir" && call.path.endsWith(".kept") ? instead({ ...call, mode: 0o755 }) : undefined),
  ),
  "no-exclude": tampered(
    "It makes a new file from a name that its repository takes.",
    "POLICY-16",
    hiding("/.git", "lstat"),
  ),
  "readable-ledger": tampered("All who may read the file may read its ledger.", "POLICY-16", (call, pathOf) =>
    call.name === "fsync" && pathOf(call.fd).endsWith(".kept/staged") ? opening(call) : undefined,
  ),
  "logs-values": {
    flaw: "It puts the merged list into the log.",
    breaks: "POLICY-10",
    *perform(operation, root) {
      const result = yield* perform(operation, root);
      if (operation.op !== "merge" || !("changed" in result && result.changed)) return result;
      yield* appendLine(`${root}/${logOf(operation.owner)}`, itemsOf(entriesOf(yield* read(root))));
      return result;
    },
  },
};

export const variants = shownFrom(broken, starts, {
  "half written": ["starts-afresh"],
  "two files": ["one-by-one", "no-note-sync", "stamps-last-target"],
  "an entry": ["rewrites-entry"],
  "in conflict": ["overwrites-conflict"],
  "no file": ["deletes-unguarded", "hasty-deletion"],
  "linked ledger": ["follows-links"],
  "stranger's ledger": ["believes-anybody"],
  "narrowed meanwhile": ["stale-mode"],
  "narrowed after a kill": ["open-ledger"],
  "no exchange": ["unseen-write", "staged-twice"],
  copied: ["drops-the-original"],
  secret: ["plain-diff", "no-gitignore", "no-kept-sync", "stages-beside", "open-folder", "readable-ledger"],
  "no file, in a repository": ["no-exclude"],
});

function* opening(call: Call<"fsync">): Op<unknown> {
  yield { name: "fchmod", fd: call.fd, mode: 0o644 };
  return yield call;
}

function* keepingTheOld({ path, to }: Call<"rename">): Op<unknown> {
  const reply = yield* instead({ name: "renameNoReplace", path, to });
  return reply instanceof Failure && reply.errno === "EEXIST" ? yield* instead({ name: "unlink", path }) : reply;
}
