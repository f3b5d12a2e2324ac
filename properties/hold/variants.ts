import type { Variant } from "../../fuzz/suite/suite.js";
import { Failure, type Call, type Op } from "../../spec/syscalls.js";
import { followingLinks } from "../gate/links.js";
import { shownFrom } from "../shown-from.js";
import { instead, pretend, tamper, withoutSyncOf, type Tampering } from "../tamper.js";
import { audited } from "./audit.js";
import { perform, performBare } from "./perform.js";
import { plainGit } from "./plain-git.js";
import { deletes, FORMER_REF, JOURNAL, LOG, REF, textOf } from "./repository.js";
import { starts } from "./starts.js";
import type { Operation, Result, State } from "./surroundings.js";

type HoldVariant = Variant<State, Operation, Result>;

const NOTHING = new Uint8Array();
const QUIET_SUCCESS = { status: 0, stdout: NOTHING, stderr: NOTHING };

const tampered =
  (tampering: () => Tampering): HoldVariant["perform"] =>
  (operation, root) =>
    operation.op === "plainSet" ? perform(operation, root) : tamper(performBare(operation, root), tampering());

const inputOf = (call: Call): string => (call.name === "run" ? textOf(call.program.stdin) : "");
const readsJournal = (call: Call, pathOf: (fd: number) => string): boolean =>
  call.name === "read" && pathOf(call.fd).endsWith(JOURNAL);

const withoutComparing: Tampering = (call) => {
  if (call.name !== "run") return undefined;
  const stdin = Buffer.from(inputOf(call).replace(/^(delete \S+) \w+$/m, "$1"));
  return instead({ ...call, program: { ...call.program, stdin } });
};

function clearingLate(): Tampering {
  let putOff: Call<"run"> | undefined;
  function* thenClear(write: Call, { program }: Call<"run">): Op<unknown> {
    const reply = yield write;
    putOff = undefined;
    yield { name: "run", program: { ...program, inherit: [] } };
    return reply;
  }
  return (call, pathOf) => {
    if (call.name === "write" && putOff && pathOf(call.fd).endsWith(`/${LOG}`)) return thenClear(call, putOff);
    if (call.name !== "run" || !inputOf(call).includes("delete")) return undefined;
    putOff = call;
    return pretend(QUIET_SUCCESS);
  };
}

function* passingOnFault(call: Call<"invoke">): Op<unknown> {
  const answer = (yield call) as { verdict?: string } | undefined;
  return answer?.verdict === "pass" ? { verdict: "pass" } : answer;
}

function* showByRevision(root: string): Op<Result> {
  const { status, stdout } = yield* plainGit(root, ["cat-file", "blob", REF]);
  return { mark: status === 0 ? (JSON.parse(textOf(stdout)) as { tool_use_id: string }).tool_use_id : null };
}

function* asIfGitHadBegun(call: Call): Op<unknown> {
  const journal = (yield call) as Uint8Array;
  return journal.length > 0 ? Buffer.concat([journal, Buffer.from("start: ok\nprepare: ok\n")]) : journal;
}

const withUnsyncedLog: Tampering = (call) => {
  if (call.name !== "run") return undefined;
  const { log } = call.program;
  const program = { ...call.program, log: log && { ...log, durable: false } };
  return instead({ ...call, program });
};

const withoutFormerRefs: Tampering = (call) => {
  if (call.name !== "run") return undefined;
  const args = call.program.args.filter((arg) => !arg.startsWith("refs/lernie/"));
  return instead({ ...call, program: { ...call.program, args } });
};

function readingOnce(): Tampering {
  let reads = 0;
  return (call) =>
    call.name === "open" && call.path.endsWith(REF) && reads++ > 0 ? pretend(new Failure("ENOENT")) : undefined;
}

const withoutGit: Tampering = (call) => (call.name === "run" ? pretend(QUIET_SUCCESS) : undefined);

const withoutRefFolderSyncs = tampered(() => withoutSyncOf(/\/refs(\/litany(\/held)?)?$/));

const broken: Record<string, HoldVariant> = {
  "runs-before-clearing": {
    flaw: "A resume runs the call first, and clears its mark afterwards.",
    breaks: "HOLD-1",
    perform: (operation, root) => (operation.op === "resume" ? tampered(clearingLate) : perform)(operation, root),
  },
  "replays-after-crash": {
    flaw: "A resume that finds no mark runs the unanswered calls.",
    breaks: "HOLD-2",
    perform: (operation, root) =>
      perform(operation.op === "resume" ? { ...operation, op: "begin", isNew: true } : operation, root),
  },
  "no-lease": {
    flaw: "A driver takes no lease, so another answers for the call that it is running.",
    breaks: "HOLD-2",
    perform: tampered(() => (call) => (call.name === "flock" && !call.wait ? pretend(true) : undefined)),
  },
  "lenient-control": {
    flaw: "It takes a malformed pass for a pass.",
    breaks: "HOLD-3",
    perform: tampered(() => (call) => (call.name === "invoke" ? passingOnFault(call) : undefined)),
  },
  "trusts-what-was-printed": {
    flaw: "It takes a control at its word, although the program then failed.",
    breaks: "HOLD-3",
    perform: (operation, root) =>
      perform(operation.fault === "passes-and-fails" ? { ...operation, fault: "pass" } : operation, root),
  },
  "clears-without-comparing": {
    flaw: "A clear looks at the mark, then deletes the ref without giving git the old value.",
    breaks: "HOLD-4",
    perform: tampered(() => withoutComparing),
  },
  "reads-by-revision": {
    flaw: "It reads with `git cat-file blob <ref>`, as the original does, which also finds a tag of that name.",
    breaks: "HOLD-5",
    perform: (operation, root) => (operation.op === "show" ? showByRevision(root) : perform(operation, root)),
  },
  "overlooks-the-mark": {
    flaw: "A resume takes a parked agent for a crashed one.",
    breaks: "HOLD-6",
    perform: (operation, root) => (operation.op === "resume" ? tampered(() => withoutGit) : perform)(operation, root),
  },
  "no-recovery": {
    flaw: "Like the original, it leaves the lock files of its dead git.",
    breaks: "HOLD-7",
    perform: tampered(() => (call, pathOf) => (readsJournal(call, pathOf) ? pretend(NOTHING) : undefined)),
  },
  "trusts-its-intent": {
    flaw: "It takes any lock for its own once the journal names a change, even if its git never began.",
    breaks: "HOLD-8",
    perform: tampered(() => (call, pathOf) => (readsJournal(call, pathOf) ? asIfGitHadBegun(call) : undefined)),
  },
  "no-folder-sync": {
    flaw: "It leaves the folders of the ref unsynced, as git does.",
    breaks: "HOLD-9",
    perform: (operation, root) => audited(withoutRefFolderSyncs(operation, root), root),
  },
  "no-blob-folder-sync": {
    flaw: "It points the ref at a blob whose name is not yet on the disk.",
    breaks: "HOLD-9",
    perform: (operation, root) => audited(tampered(() => withoutSyncOf(/\/objects\/\w+$/))(operation, root), root),
  },
  "trusts-any-owner": {
    flaw: "It never lets git check who owns the repository.",
    breaks: "HOLD-10",
    perform: tampered(
      () => (call) =>
        call.name === "run" && call.program.args.includes("rev-parse")
          ? pretend({ ...QUIET_SUCCESS, stdout: Buffer.from(".") })
          : undefined,
    ),
  },
  "ignores-letter-case": {
    flaw: "It takes every filesystem for one that tells `a` from `A`.",
    breaks: "HOLD-11",
    perform: tampered(
      () => (call) =>
        call.name === "lstat" && call.path.endsWith("HEAD") ? pretend(new Failure("ENOENT")) : undefined,
    ),
  },
  "overlooks-lernie": {
    flaw: "Like the original, it looks only under `refs/litany`, and so takes an agent that lernie parked for a crashed one.",
    breaks: "HOLD-12",
    perform: tampered(() => withoutFormerRefs),
  },
  "uncovers-lernie": {
    flaw: "A clear removes the mark that it found, and leaves the older one behind it.",
    breaks: "HOLD-12",
    perform: tampered(() => (call) => (deletes(call, FORMER_REF) ? pretend(QUIET_SUCCESS) : undefined)),
  },
  "reads-each-ref-once": {
    flaw: "Among many agents it reads the two ref files once each, and so misses a mark that moves from one to the other.",
    breaks: "HOLD-12",
    perform: (operation, root) => (operation.op === "show" ? tampered(readingOnce) : perform)(operation, root),
  },
  "follows-links": {
    flaw: "It follows a link under one of its own names.",
    breaks: "HOLD-13",
    perform: tampered(() => followingLinks),
  },
  "no-syncs": {
    flaw: "Like the original, it syncs nothing.",
    breaks: "HOLD-9",
    perform: tampered(() => (call) => (call.name === "durable" ? pretend(false) : undefined)),
    realPowerCutOnly: true,
  },
  "unsynced-journal": {
    flaw: "Git's lines in the journal are not synced, so a power cut keeps its lock and loses the evidence.",
    breaks: "HOLD-7",
    perform: tampered(() => withUnsyncedLog),
    realPowerCutOnly: true,
  },
};

export const variants = shownFrom(broken, starts, {
  "under every control": ["trusts-what-was-printed"],
  "only a tag of that name": ["reads-by-revision", "no-syncs", "unsynced-journal"],
  "our git died in another agent's clear": ["no-recovery"],
  "we died before our git began": ["trusts-its-intent"],
  "with a twin, or a stranger": ["trusts-any-owner", "ignores-letter-case"],
  "held by lernie": ["overlooks-lernie"],
  "held in front of lernie's mark": ["uncovers-lernie"],
  "among many, held by lernie": ["reads-each-ref-once"],
  "planted links": ["follows-links"],
});
