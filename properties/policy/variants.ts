import type { Entry } from "../../fuzz/suite/events.js";
import type { FaultKind } from "../../fuzz/suite/scenario.js";
import type { Variant } from "../../fuzz/suite/suite.js";
import { unifiedDiff } from "../../impl/policy/diff.js";
import { lookAt } from "../../impl/policy/inspect.js";
import type { Job } from "../../impl/policy/job.js";
import { merge } from "../../impl/policy/merge.js";
import { combined, type Report } from "../../impl/policy/report.js";
import { entriesOf, type Operation, type Result, type State } from "../../model/policy.js";
import { Failure, type Call, type Op, type Stat } from "../../spec/syscalls.js";
import { raced, struckBy } from "../stories.js";
import { instead, pretend, tamper, withoutLocks, withoutSyncOf, type Tampering } from "../tamper.js";
import { COPY, FILES, itemsOf } from "./contents.js";
import { appendLine, performOriginal } from "./original.js";
import { installOf, logOf, perform, planned, read, resultOf, save } from "./perform.js";
import { DELETION, FORK, INSTALL_CRASHES, KEEPING, starts, WRITE } from "./starts.js";

type Broken = Variant<State, Operation, Result>;

export const is =
  (op: Operation["op"]) =>
  ({ operation }: Readonly<Entry<Operation, Result>>): boolean =>
    operation.op === op;

const only = (start: keyof typeof starts, ...commands: string[]): Broken["overrides"] => ({
  starts: { [start]: { ...starts[start], commands } },
  races: [],
});

/** An assert with its calls changed, alone or beside `rivals`. The editor is left as it is. */
function tampered(flaw: string, breaks: string, tampering: Tampering, ...rivals: string[]): Broken {
  return {
    flaw,
    breaks,
    perform: (operation, root) =>
      operation.op === "merge" ? tamper(perform(operation, root), tampering) : perform(operation, root),
    overrides: only("present", "assert", ...rivals),
  };
}

/** Leaves out the faults that cannot show the flaw, to keep the hunt short. */
const under = (faults: FaultKind[], variant: Broken): Broken => ({
  ...variant,
  overrides: { ...variant.overrides, faults },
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

/** For a start that has only closing commands. */
const from = (start: keyof typeof starts, variant: Broken): Broken => ({ ...variant, overrides: only(start) });

/** A merge whose jobs are changed once they have been resolved. */
const misdirected = (flaw: string, change: (job: Job, root: string) => Job): Broken => ({
  flaw,
  breaks: "POLICY-15",
  *perform(operation, root) {
    if (operation.op !== "merge") return yield* perform(operation, root);
    const install = yield* installOf(operation, operation.inCopy ? `${root}/${COPY}` : root);
    return resultOf(yield* merge({ ...install, jobs: install.jobs.map((job) => change(job, root)) }));
  },
});

function* inThreeRenames(path: string, to: string): Op<unknown> {
  yield { name: "rename", path: to, to: `${to}.old` };
  yield { name: "rename", path, to };
  return yield { name: "rename", path: `${to}.old`, to: path };
}

export const variants: Record<string, Broken> = {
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
      starts: { present: { ...starts.present, commands: ["assert", "edit"], closing: ["read", "assert", "read"] } },
      races: [],
    },
  },
  "no-file-sync": under(
    ["power-cut"],
    tampered("It publishes the new content without syncing it.", "POLICY-1", withoutSyncOf(/\.merged$/)),
  ),
  "moves-aside": under(
    [],
    tampered("It moves the old file away before the new one is in place.", "POLICY-1", (call) =>
      call.name === "exchange" ? inThreeRenames(call.path, call.to) : undefined,
    ),
  ),
  "no-exchange": under(
    [],
    tampered(
      "It rereads and renames, where it could exchange.",
      "POLICY-2",
      (call) => (call.name === "exchange" ? pretend(new Failure("EINVAL")) : undefined),
      "edit",
    ),
  ),
  "logs-again": under(
    ["kill"],
    tampered("Recovery appends its lines without looking for them in the log.", "POLICY-3", hiding(".jsonl", "open")),
  ),
  "no-log-sync": under(
    ["power-cut"],
    tampered("It forgets its lines before the log is synced.", "POLICY-3", withoutSyncOf(/\.jsonl$/)),
  ),
  "no-lock": under([], tampered("It takes no lock.", "POLICY-4", withoutLocks)),
  "no-folder-sync": under(
    ["power-cut"],
    tampered("It never syncs the file's folder.", "POLICY-5", withoutSyncOf(/\/host$/)),
  ),
  "removes-by-match": {
    flaw: "It removes whatever matches the policy, even if the operator had it first.",
    breaks: "POLICY-6",
    *perform(operation, root) {
      if (operation.op !== "merge") return yield* perform(operation, root);
      return resultOf(yield* merge(yield* installOf(operation, root, true)));
    },
    overrides: { ...only("present", "assert"), faults: [] },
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
    overrides: only("half written", "assert"),
  },
  "stuck-on-leftovers": tampered("It cannot remove a dead run's staged record.", "POLICY-8", (call) =>
    call.name === "unlink" && call.path.endsWith(".record") ? pretend() : undefined,
  ),
  "stamps-once": under(
    [],
    tampered("It never replaces or removes a manifest that exists.", "POLICY-9", (call) => {
      if (call.name === "unlink" && call.path.endsWith("/ownership.json")) return pretend();
      return call.name === "rename" && call.to.endsWith("ownership.json") ? keepingTheOld(call) : undefined;
    }),
  ),
  "one-by-one": {
    flaw: "It merges the files of an install one after the other.",
    breaks: "POLICY-11",
    *perform(operation, root) {
      if (operation.op !== "merge" || operation.names.length === 1) return yield* perform(operation, root);
      const { targets, ...install } = yield* installOf(operation, root);
      const reports: Report[] = [];
      for (const job of install.jobs) reports.push(yield* merge({ ...install, jobs: [job] }));
      return resultOf(combined({ ...install, targets }, reports));
    },
    overrides: { ...only("two files", "read"), races: [{ ...INSTALL_CRASHES, kinds: ["kill"] }] },
  },
  "no-note-sync": {
    ...tampered("It never syncs the folder of an install's second file.", "POLICY-11", withoutSyncOf(/\/host$/)),
    overrides: { ...only("two files", "read"), races: [{ ...INSTALL_CRASHES, kinds: ["power-cut"] }] },
  },
  "overwrites-conflict": {
    ...tampered("It keeps a displaced save under the first name, even if that is taken.", "POLICY-2", (call) =>
      "to" in call && /conflict-\d+$/.test(call.to)
        ? instead({ name: "rename", path: call.path, to: call.to.replace(/\d+$/, "1") })
        : undefined,
    ),
    overrides: { ...only("in conflict", "read"), races: [FORK] },
  },
  "deletes-unguarded": {
    ...tampered("It deletes a file that it made without looking at what that holds.", "POLICY-2", (call) =>
      call.name === "rename" && call.path.endsWith("/settings.json")
        ? instead({ name: "unlink", path: call.path })
        : undefined,
    ),
    overrides: { ...only("made", "read"), races: [DELETION] },
  },
  "follows-links": from(
    "linked ledger",
    tampered("It reads a ledger through a symbolic link.", "POLICY-12", (call) =>
      call.name === "open" && call.path.endsWith(".ledger")
        ? instead({ name: "open", path: call.path, how: call.how, mode: call.mode })
        : undefined,
    ),
  ),
  "believes-anybody": from(
    "stranger's ledger",
    tampered("It does not ask whose a ledger is.", "POLICY-12", misreading(".ledger", { uid: 0 })),
  ),
  "stale-mode": from(
    "narrowed meanwhile",
    tampered("It keeps the mode that the file had at the plan.", "POLICY-13", misreading(".json", { mode: 0o644 })),
  ),
  "open-ledger": from(
    "narrowed after a kill",
    tampered("Recovery leaves the ledger as open as it was staged.", "POLICY-13", (call, pathOf) =>
      call.name === "fchmod" && /\.(journal|ledger)$/.test(pathOf(call.fd)) ? pretend() : undefined,
    ),
  ),
  "unseen-write": {
    flaw: "A write renames its file into place without a look for a change that is under way.",
    breaks: "POLICY-14",
    perform: (operation, root) =>
      operation.op === "write" ? save(root, operation.content, operation.name) : perform(operation, root),
    overrides: { ...only("no exchange", "read"), races: [WRITE] },
  },
  "one-install": from(
    "two installs",
    misdirected("It takes all the installs of an owner for one.", (job) => ({
      ...job,
      installation: { identity: {} },
    })),
  ),
  "drops-the-original": {
    ...misdirected("In a copy, it looks for a dropped file where the ledger says that it was.", (job, root) =>
      job.rules.length === 0 ? { ...job, target: `${root}/${FILES.rules}`, home: root } : job,
    ),
    overrides: {
      starts: { copied: { ...starts.copied, closing: ["readRules"] } },
      races: [{ start: "copied", actors: [["upgradeProjectCopy"]], faults: 0, kinds: [], quick: true }],
    },
  },
  "plain-diff": from("secret", {
    flaw: "Its diff shows each line as it is.",
    breaks: "POLICY-16",
    *perform(operation, root) {
      if (operation.op !== "plan") return yield* perform(operation, root);
      const [job] = (yield* installOf({ ...operation, names: [operation.name] }, root)).jobs as [Job];
      const { report, proposal } = yield* lookAt({ job, path: job.target });
      return planned(
        report.changed,
        unifiedDiff(job.target, proposal?.before ?? "", proposal?.plan.text ?? "", String),
      );
    },
  }),
  "no-gitignore": from(
    "secret",
    tampered("It keeps what it overwrites where git takes it.", "POLICY-16", (call) =>
      call.name === "rename" && call.to.endsWith("/.gitignore")
        ? instead({ name: "unlink", path: call.path })
        : undefined,
    ),
  ),
  "no-kept-sync": {
    ...tampered("It never syncs the folder that keeps what it overwrites.", "POLICY-16", withoutSyncOf(/\.kept$/)),
    overrides: { ...only("secret"), races: [KEEPING] },
  },
  "logs-values": {
    flaw: "It puts the merged list into the log.",
    breaks: "POLICY-10",
    *perform(operation, root) {
      const result = yield* perform(operation, root);
      if (operation.op !== "merge" || !("changed" in result && result.changed)) return result;
      yield* appendLine(`${root}/${logOf(operation.owner)}`, itemsOf(entriesOf(yield* read(root))));
      return result;
    },
    overrides: { ...only("present", "assert"), faults: [] },
  },
};

function* keepingTheOld({ path, to }: Call<"rename">): Op<unknown> {
  const reply = yield* instead({ name: "renameNoReplace", path, to });
  return reply instanceof Failure && reply.errno === "EEXIST" ? yield* instead({ name: "unlink", path }) : reply;
}
