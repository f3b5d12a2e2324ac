import { LEAST_GIT, NAME_LIMIT_BYTES } from "./hold/limits.js";
import { COMMON_ASSUMPTIONS, type Specification } from "./specification.js";

export * from "./hold/limits.js";

export const hold = {
  name: "hold",
  purpose:
    "An AI agent works in *steps*, each a list of tool calls. A *control* reviews each call before it runs, and may " +
    "hold it, for example until a person approves. A *mark* in a git repository then records that this call and the " +
    "rest of its step have not run. After a restart, that tells a *parked* agent, which is safe to resume, from one " +
    "that died while a tool ran. The stretch in which a step's calls are reviewed and run is its *window*, and the " +
    "process that runs it is a *driver*. The mark is, byte for byte, that of litany, an agent harness once named lernie, which is " +
    "called *the original* below.",
  files: {
    "refs/litany/held/<agent>":
      'The mark: a ref, loose or packed, to the blob `{"tool_use_id":"t1","tool":"bash","reason":"why"}`.',
    "refs/lernie/held/<agent>":
      "A mark that was stored under the original's former name. It counts unless the one above exists.",
    ".holdfast.hold.lock":
      "The lock, taken with `flock` for all marks of a repository and inherited by git. It holds the journal: the " +
      "change in progress, followed by git's own account of how far it got.",
    ".holdfast.hold.mend": "A ref file being staged, to replace one that git cannot parse.",
    ".holdfast.leases/": "One lock file per agent: the lease, held while its window runs.",
  },
  operations: {
    set: "Marks a call as held, replacing whatever mark the agent has. It repairs a damaged ref or blob.",
    show: "Returns `held` with the mark, `absent` or `corrupt`. It takes no lock and writes nothing.",
    list: "Returns every agent of the namespace whose mark is held or corrupt.",
    clear: "Removes the mark if it names the given call, or is corrupt. Returns what it found either way.",
    begin: "Runs the window of a step that is new: each call in order is passed, refused or held.",
    resume:
      "Runs the window again under a live mark, which is one that names an unanswered call of the step. " +
      "Otherwise it clears a stale mark, and answers each unanswered call with `unknown`.",
  },
  invariants: {
    "HOLD-1": {
      sentence: "A held call has not run, nor has any call after it.",
      check: "After every step, the ref is compared with the log of runs that the suite's tools keep.",
    },
    "HOLD-2": {
      sentence: "No call runs twice or gets two results.",
      check: "Two drivers resume one agent, with a kill at every step. No line of the log may repeat.",
    },
    "HOLD-3": {
      sentence: "A call runs only after the control has passed it, so a broken control lets nothing through.",
      check:
        "A control answers with something that is no verdict, or is a program that prints a pass and then fails, dies " +
        "or hangs. The mark and the log must stay as they were.",
    },
    "HOLD-4": {
      sentence: "A newer hold is never cleared by an older release.",
      check: "Plain git, which ignores our lock, writes a mark at every step of a clear. That mark must remain.",
    },
    "HOLD-5": {
      sentence: "A mark reads as it was set, a damaged one as corrupt, and no other ref is taken for it.",
      check: "Runs start from an emptied blob, an emptied ref over an older packed one, and a tag of the same name.",
    },
    "HOLD-6": {
      sentence: "A call that may have run is answered `unknown`, and one under a live mark is asked about again.",
      check: "After each kill a fresh driver resumes. Its outcome and the log must be the model's.",
    },
    "HOLD-7": {
      sentence: "No crash of ours or of our git blocks any agent, and an operation that meets no fault succeeds.",
      check: "Runs start from the lock files of a git killed during another agent's clear, and faults strike recovery.",
    },
    "HOLD-8": {
      sentence: "A git lock file is removed only if the journal shows that a git of ours, now dead, left it.",
      check: "Another git's lock lies beside the journal of a writer that died before its git began. It must stay.",
    },
    "HOLD-9": {
      sentence: "An acknowledged set or clear survives a power cut, and so does a clear whose call has begun to run.",
      check:
        "The checker follows what each git command leaves unsynced, and none of it may remain when an operation " +
        "returns or a call runs. The power-cut script judges the same suite on real filesystems.",
    },
    "HOLD-10": {
      sentence: "A repository that git would refuse for belonging to another user is refused, before any hook can run.",
      check:
        "A set is told, and so is git, that another user owns the repository. It must fail and change nothing. " +
        "Tests do the same as root, with a real second owner and a hook.",
    },
    "HOLD-11": {
      sentence: "No operation changes another agent's mark, even where the filesystem ignores letter case.",
      check:
        "A second agent, with a similar id and the same call, must keep its mark. A set for our id in upper case, " +
        "with its calls changed as such a filesystem would, must be refused. Tests do the same on exFAT.",
    },
    "HOLD-12": {
      sentence:
        "A mark under `refs/lernie/held` is the agent's mark until it is replaced or cleared, and then never again.",
      check:
        "Runs start from such a mark, alone and behind a newer one, with a kill and an error at every step of a set " +
        "and a clear. Every answer must be that of a model which has one mark.",
    },
    "HOLD-13": {
      sentence: "A link under the name of the journal or of the leases is refused, and nothing behind it changes.",
      check: "A set and a resume meet such links. Tests add a stranger's journal in a sticky folder, as root.",
    },
  },
  crashes: [
    "A killed set or clear has taken effect or never will, once its git has ended. So has one that fails with " +
      "`unconfirmed`. A git that outlives us keeps the lock, so the next writer waits for it.",
    "A git that is killed may leave `<ref>.lock`, `packed-refs.lock` and `packed-refs.new`. The next set or clear " +
      "of any agent removes them, on [evidence that they are ours](hold/tables.md#the-evidence-that-a-lock-file-is-ours).",
    "Git cannot move a ref in one step, so a killed set may leave lernie's mark hidden behind the new one. The " +
      "agent's next set or clear removes it. Another program that deletes only the new one uncovers it.",
    "A killed set may leave an unreferenced blob or a temporary object file. `git gc` removes both.",
    "A crash between a verdict and its set, or between a clear and its run, ends in `unknown` although the call " +
      "never ran. So does a broken control, on a call that is not marked.",
    "`show` may return a change that is not yet acknowledged, and a power cut may then take it back.",
  ],
  assumptions: [
    ...COMMON_ASSUMPTIONS,
    "In the checker each git command is one step, on a real repository. That leaves out the steps inside git: no " +
      "kill, error or rival lands between them. Tests cover kills there by killing a real git before each of its " +
      "file operations, with `git fsck` after each. Against rivals, git's own locks are trusted.",
    "No simulated disk can follow git, so power cuts are real ones, made between steps and never inside git. The " +
      "filesystem is trusted to keep the order of the renames and unlinks within one git command.",
    "`begin` is called at most once for a step, every later driver calls `resume`, and call ids are never reused.",
    "The transcript has made a result durable by the time that `commit` returns.",
  ],
  notPromised: [
    "Certainty about an empty lock file, since git writes no owner into it. If our git died mid-transaction " +
      "without leaving that file, and another git then holds it for the whole second in which recovery watches, " +
      "it is taken for ours. (HOLD-8)",
    "Recovering a lock that another program's git left, since nothing shows that git to be dead. It is named in a " +
      "`busy` error. So is ours, if we and our git are both killed while `fatal: ` is the last thing said: git and its " +
      "hooks share one output, so that reads as a git which gave up and removed its locks. (HOLD-7)",
    "That a mark set from outside the window is true. `set` cannot know whether the call has run. (HOLD-1)",
    "Surviving a `git gc --prune=now` that chooses the blob before the ref is written and deletes it after. Git " +
      "documents that race for every writer. The mark then reads as corrupt. (HOLD-5)",
    "That another program's `git gc` or `git pack-refs` is safe against a power cut. (HOLD-9)",
  ],
  limits: [
    `Git ${LEAST_GIT.join(".")} or later. No mark can be set or cleared in a repository that keeps its refs in the reftable format, or in another folder by \`extensions.refStorage\`. \`GIT_REFERENCE_BACKEND\` is ignored.`,
    "Windows is `unsupported`. Recovery rests on git inheriting our lock, so that the lock outlives us while our git " +
      "runs, and on Windows a child does not share its parent's lock. A second writer could then remove a live git's files.",
    "Where the filesystem ignores letter case, an id or a namespace is refused while one that differs only in case is in use.",
    `An agent id is one component of a ref name. It and the namespace each have at most ${NAME_LIMIT_BYTES} bytes.`,
    "A mark has at most 16 MiB, the marks of one list 256 MiB, and a control's output 1 MiB.",
    "Git reads a namespace's loose refs to find one, so in a large namespace we read the agent's ref file ourselves. An " +
      "operation still slows with their number if its own ref is packed, damaged or not ASCII, if `packed-refs` is over 1 MiB, or where letter case is ignored.",
    "The journal holds one change, and is emptied after it. What a git hook prints there has no limit, and is read 64 KiB at a time.",
    "An agent's lease file is empty, and is never removed.",
    "All marks of a repository share a lock. A stopped writer, or a background process that a git hook leaves " +
      "with descriptor 3 open, makes them all `busy`.",
  ],
  differences: [
    "The lock files of our own dead git are recovered, whichever agent it worked for.",
    "Marks under `refs/lernie/held` are read with no migration, and a control gets `LERNIE_*` beside `LITANY_*`.",
    "A clear names the call that it expects, and git compares the old value.",
    "The blob reaches git on standard input, so there is no staging file to share or leave.",
    "A corrupt mark is told from an absent one, and both set and clear repair it.",
    "An id that git would refuse, or read as an expression, is refused. Only the exact ref name is looked up.",
    "A blob that is pruned before its ref is written is written again.",
    "An unanswered call before a live mark is answered `unknown`, since the mark says nothing of it. The original runs it.",
    "Delivering mail, and staying parked while there is no worktree, are left to the caller.",
  ],
  tables: [
    {
      title: "Which invariants hold where",
      limitsPromises: true,
      columns: ["Back end", "Invariants"],
      rows: [
        ["Linux or macOS with the addon", "All."],
        ["Linux or macOS without the addon", "All. It takes the same lock by other means."],
        ["Windows", "None is needed: every operation on a repository fails with `unsupported`."],
      ],
    },
    {
      title: "One call in the window",
      columns: ["Situation", "Mark", "Effect"],
      rows: [
        [
          "The role is not granted the tool",
          "Cleared afterwards, if it names this call",
          "The control is not asked. Answer `ungranted`; go on.",
        ],
        ["`pass`", "Cleared first, if it names this call", "Run the call. Answer `ran`; go on."],
        ["`refuse`", "Cleared first, if it names this call", "Answer `refused`; go on."],
        ["`hold`", "Set for this call", "End as `held`. Nothing is run or answered."],
        ["The control gives no verdict", "Untouched", "End as `control-failed`. Nothing is run or answered."],
        [
          "A stop is requested",
          "Cleared afterwards, if it names this call",
          "Answer each remaining call `interrupted`. End as `stopped`.",
        ],
        ["The mark to clear has changed", "Untouched", "End as `superseded`. Nothing is run or answered."],
      ],
    },
    {
      title: "The evidence that a lock file is ours",
      columns: ["Evidence", "What it rules out"],
      rows: [
        ["We hold `.holdfast.hold.lock`, which our git inherits.", "A git of ours that is still running."],
        ["The journal names the change, and was written while the file was absent.", "A lock that was there before."],
        [
          "Git logged there that it began, and neither that it committed nor that it gave up.",
          "A git that left nothing.",
        ],
        ["The file holds what that git would have written by then.", "A rival's write of another value."],
        [
          "For `packed-refs`: the change is a clear, which got as far as the ref's lock.",
          "A lock that ours never took.",
        ],
        ["Unless it holds our whole object id, the file is still there a second later.", "A rival that is at work."],
      ],
    },
  ],
  terms: {
    mark: "The id of the held call. The agent's step has two calls, `t1` and `t2`.",
    log: "The file that stands for the agent's transcript: a line when a call starts, and a line for its result.",
    driver: "The last process to open the window.",
    verdicts: "What the control says to each call.",
    window: "One effect of a begin or resume: it clears or sets the mark, adds a line to the log, or ends.",
    "program, fault": "The control is a program and not a function, and the way in which it is broken.",
    isNew: "Whether a caller that came to begin the step was the first to. A later one resumes it.",
    "linkedSet, linkedResume": "A set and a resume that meet a link under one of our names.",
    tidies: "The mark is cleared once its call is answered `ungranted` or `interrupted`.",
    "ungranted, stop": "In place of a verdict: the role is not granted the call's tool, or the window is told to stop.",
    "strangerSet, twinSet": "A set in another user's repository, and one for our agent's id in upper case.",
    lernie: "The run began with a mark under `refs/lernie/held`.",
    others: "The other agents that have a mark.",
    plainSet: "Another program sets the mark with plain git, without our lock.",
    "gitLocks, blocked":
      "Another program's git takes a lock that a clear needs, and the state in which it holds that lock.",
  },
} as const satisfies Specification;
