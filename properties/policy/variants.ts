import type { Entry } from "../../fuzz/engine/events.js";
import type { FaultKind } from "../../fuzz/suite/scenario.js";
import type { Variant } from "../../fuzz/suite/suite.js";
import { merge } from "../../impl/policy/merge.js";
import type { Operation, Result, State } from "../../model/policy.js";
import { Failure, type Call, type Op } from "../../spec/syscalls.js";
import { raced, struckBy } from "../stories.js";
import { instead, pretend, tamper, withoutLocks, withoutSyncOf, type Tampering } from "../tamper.js";
import { appendLine, performOriginal } from "./original.js";
import { itemsOf, jobOf, logOf, perform, read, save } from "./perform.js";
import { starts } from "./starts.js";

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
      "owner" in operation ? tamper(perform(operation, root), tampering) : perform(operation, root),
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
    ["powerCut"],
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
    ["powerCut"],
    tampered("It forgets its lines before the log is synced.", "POLICY-3", withoutSyncOf(/\.jsonl$/)),
  ),
  "no-lock": under([], tampered("It takes no lock.", "POLICY-4", withoutLocks)),
  "no-folder-sync": under(
    ["powerCut"],
    tampered("It never syncs the file's folder.", "POLICY-5", withoutSyncOf(/\/host$/)),
  ),
  "removes-by-match": {
    flaw: "It removes whatever matches the policy, even if the operator had it first.",
    breaks: "POLICY-6",
    *perform(operation, root) {
      if (!("owner" in operation)) return yield* perform(operation, root);
      return { changed: (yield* merge({ ...jobOf(operation, root), claim: true })).changed };
    },
    overrides: { ...only("present", "assert"), faults: [] },
  },
  "starts-afresh": {
    flaw: "It writes its defaults over a file that it cannot parse.",
    breaks: "POLICY-7",
    *perform(operation, root) {
      const result = yield* perform(operation, root);
      if (!("refused" in result) || !("owner" in operation)) return result;
      yield* save(root, operation.wanted.join("+"));
      return { changed: true };
    },
    overrides: only("half written", "assert"),
  },
  "stuck-on-leftovers": tampered("It cannot remove a dead run's staged record.", "POLICY-8", (call) =>
    call.name === "unlink" && call.path.endsWith(".record") ? pretend() : undefined,
  ),
  "stamps-once": under(
    [],
    tampered("It never replaces a manifest that exists.", "POLICY-9", (call) =>
      call.name === "rename" && call.to.endsWith("ownership.json") ? keepingTheOld(call) : undefined,
    ),
  ),
  "logs-values": {
    flaw: "It puts the merged list into the log.",
    breaks: "POLICY-10",
    *perform(operation, root) {
      const result = yield* perform(operation, root);
      if (!("owner" in operation) || !("changed" in result && result.changed)) return result;
      yield* appendLine(`${root}/${logOf(operation.owner)}`, itemsOf(yield* read(root)));
      return result;
    },
    overrides: { ...only("present", "assert"), faults: [] },
  },
};

function* keepingTheOld({ path, to }: Call<"rename">): Op<unknown> {
  const reply = yield* instead({ name: "renameNoReplace", path, to });
  return reply instanceof Failure && reply.errno === "EEXIST" ? yield* instead({ name: "unlink", path }) : reply;
}
