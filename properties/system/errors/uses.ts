/** A use of each public function, by its entry point and name. */
import { appendFileSync, linkSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beside } from "../../../impl/durable/names.js";
import { syncFolder } from "../../../impl/durable/folders.js";
import { locked } from "../../../impl/durable/lock.js";
import { readFile } from "../../../impl/durable/read.js";
import { writeAtomic } from "../../../impl/durable/write-atomic.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import { stepped } from "../../public-calls.js";
import { killedBefore, pretend } from "../../tamper.js";
import * as gate from "../../../impl/gate/index.js";
import * as hold from "../../../impl/hold/index.js";
import * as mailbox from "../../../impl/mailbox/index.js";
import * as policy from "../../../impl/policy/index.js";
import * as sentinel from "../../../impl/sentinel/index.js";
import { RESPONSE_LIMIT_BYTES } from "../../../spec/briefing/limits.js";
import { Failure, type Op } from "../../../spec/syscalls.js";
import { environment, REFRESH, serve, status } from "../../briefing/tests/server.js";
import { bundle } from "../../gate/tests/support.js";
import { git, HELD, markOf } from "../../hold/tests/repositories.js";
import { exit } from "../../tests/support/arrange.js";
import { amending, huge, replace, withOptions, type Provocation, type Use } from "./provoke.js";

type Uses = Record<string, Use>;

const QUICK = { durability: "process", timeoutMs: 0 } as const;

function put(root: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
}

const withArgument = (place: number, value: unknown): Provocation => ({ args: (usual) => usual.with(place, value) });

/** Without `renameNoReplace`, a file is put back by a link and an unlink. This fails between the two. */
const failedPutBack = (damage: Provocation["damage"]): Use["own"] => ({
  "what a dead process left is half put back": {
    damage,
    answer: ({ name }) => ({ renameNoReplace: new Failure("EINVAL"), unlink: new Failure("EIO") })[name],
  },
});

const FILE = "a.json";

/** A removal has moved aside a save that it did not expect, and has died. */
function dieInRemoval(root: string): void {
  const path = join(root, FILE);
  renameSync(path, beside(path, "swap"));
  symlinkSync(`1-${"a".repeat(26)}-${"0".repeat(26)}`, beside(path, "intent"));
}

const RECOVERY: Use["own"] = {
  ...failedPutBack(dieInRemoval),
  "others keep removing the staged file": {
    answer: (call) => (call.name === "rename" ? new Failure("ENOENT") : undefined),
  },
  "a dead update has left a huge journal": {
    damage: (root) => ["lock", "new", "journal"].map((suffix) => huge(beside(join(root, FILE), suffix))),
  },
};

const onFile = (...more): Use => ({
  arrange: (root) => put(root, { [FILE]: "1" }),
  args: (root) => [join(root, FILE), ...more, QUICK],
  own: RECOVERY,
});

const files: Uses = {
  writeAtomic: onFile("2"),
  updateJson: onFile(() => 2),
  updateText: onFile(() => "2"),
  withLock: onFile(() => 2),
  lock: onFile(),
  isLocked: onFile(),
};

function mailboxes(): Uses {
  const on = (more: (root: string) => unknown[], options = {}): Use => ({
    arrange(root) {
      for (const id of ["done", "job"]) {
        mailbox.postSync(root, id, "old", QUICK);
        mailbox.consumeSync(root, id, mailbox.readSync(root, id).sha!, QUICK);
      }
      mailbox.postSync(root, "job", '{"a":1}', QUICK);
    },
    args: (root) => [root, ...more(root), { ...QUICK, ...options }],
  });
  const [note, claim] = ["steer/job.json", "steer/job.json.consuming"];
  const looks = new Set();
  const swapped: Use["own"] = {
    "a folder takes a claim's place between two looks": {
      ...amending((_, call) => {
        if (!call.path?.endsWith(claim)) return {};
        return looks.has(call.path) ? { kind: "folder" } : (looks.add(call.path), {});
      }),
      damage: (root) => (looks.clear(), linkSync(join(root, note), join(root, claim))),
    },
  };
  return {
    post: on(() => ["job", '{"b":2}'], { ifPending: "merge" }),
    read: { ...on(() => ["job"]), own: failedPutBack((root) => renameSync(join(root, note), join(root, claim))) },
    consume: on((root) => ["job", mailbox.readSync(root, "job").sha]),
    clear: on(() => ["job"]),
    receipt: on(() => ["done"]),
    list: { ...on(() => []), own: swapped },
    prune: { ...on(() => [], { olderThanMs: 0 }), own: swapped },
  };
}

function sentinels(): Uses {
  let ticket;
  const open = (root) => ({ ticket } = sentinel.beginSync(root, "key", QUICK));
  const publish = (root) => (open(root), sentinel.publishSync(root, "key", ticket, "old", QUICK));
  const reopen = (root) => (publish(root), open(root));
  const on = (arrange, more = (): unknown[] => []): Use => ({
    arrange,
    args: (root) => [root, "key", ...more(), QUICK],
  });
  const squatted = {
    "a stranger has the floor's lock": {
      ...amending((found, call) =>
        call.path?.endsWith(".floor-v1.lock") ? { uid: 54321 } : found.kind === "folder" ? { mode: 0o1777 } : {},
      ),
      damage: (root) => put(root, { ".holdfast.~.floor-v1.lock": "" }),
    },
  };
  const long = { "the text is huge": withArgument(3, "x".repeat(2 ** 25)) };
  return {
    begin: on(publish),
    publish: { ...on(reopen, () => [ticket, "new"]), own: long },
    write: { ...on(reopen, () => [ticket, "new"]), own: long },
    seal: on(
      (root) => (reopen(root), sentinel.writeSync(root, "key", ticket, "new", QUICK)),
      () => [ticket],
    ),
    abandon: on(reopen, () => [ticket]),
    peek: on(publish),
    take: on(publish),
    exists: on(publish),
    invalidate: on(publish),
    prune: {
      arrange: (root) => (publish(root), sentinel.invalidateSync(root, "key", QUICK)),
      args: (root) => [root, QUICK],
      own: squatted,
    },
  };
}

function briefings(): Uses {
  const source = async (answers = {}) => ({ url: (await serve(answers)).url, bank: "team", model: "orientation" });
  const from = (answers, options = {}): Provocation => ({ args: async () => [await source(answers), options] });
  const SERVERS = {
    "the server hangs up": { list: (response) => response.destroy() },
    "the server refuses": { list: status(500) },
    "the server sends no list": { list: {} },
    "the server sends too much": { list: (response) => response.end(Buffer.alloc(RESPONSE_LIMIT_BYTES + 1)) },
  };
  const each = (provocation) =>
    Object.fromEntries(Object.entries(SERVERS).map(([what, one]) => [what, provocation(one)]));
  const silent = { list: () => undefined };
  const hooked = (answers, options = {}, home = {}): Provocation => ({
    args: async ([input]) => [input, { env: environment(await serve(answers), home), timeoutMs: 1000, ...options }],
  });
  const unreadable = (file) => ({
    [`${file} is a folder`]: { damage: (root) => mkdirSync(join(root, file), { recursive: true }) },
  });
  return {
    loadConfig: { args: (root) => [{ HOME: root }], own: unreadable(".hindsight/claude-code.json") },
    decideDirectives: { args: (root) => [true, root, {}], own: unreadable("CLAUDE.md") },
    sessionStart: {
      args: async (root) => [{ cwd: root }, { env: environment(await serve()), timeoutMs: 1000 }],
      own: {
        ...each(hooked),
        "no refresh can be asked for": hooked({ list: {} }, {}, { [`${REFRESH}/inner`]: "" }),
        "the server is silent": hooked(silent, { timeoutMs: 5 }),
      },
    },
    fetchBriefing: {
      args: async () => [await source(), {}],
      own: { ...each(from), "the server is silent": from(silent, { timeoutMs: 5 }) },
    },
    coldNotice: { args: () => [true] },
    renderBriefing: { args: () => ["text", "stale", 80] },
    classifyStaleness: { args: () => ["2030-01-01T09:00:00Z", 48, new Date()] },
    estimateTokens: { args: () => ["text"] },
    truncateToBudget: { args: () => ["text", 500] },
  };
}

function policies(): Uses {
  const denying = (rule) =>
    JSON.stringify({
      ...{ version: 1, owner: "acme", runtime: "claude-code", flags: { strict: "boolean" } },
      surfaces: [{ path: ["permissions", "deny"], policy: "own-subset", items: [rule] }],
    });
  const places = (root) => ({ ...QUICK, target: join(root, "settings.json"), state: join(root, "state") });
  /** An install in two files has died after its commit, and the next run must finish it in the other file too. */
  function dieInInstall(root: string): void {
    put(root, { "other.json": "{}" });
    const targets = ["settings.json", "other.json"].map((name) => ({
      file: join(root, name),
      surfaces: [{ path: ["added"], policy: "own", value: 1 }],
    }));
    const install = () => policy.assertSync({ version: 1, owner: "rival", targets }, { state: join(root, "rival") });
    const isCommitted = (call) => call.to?.endsWith("/settings.json");
    driveSync(killedBefore(stepped(install), isCommitted), QUICK);
    replace(".holdfast.other.json.lock", (path) => symlinkSync("nowhere", path))(root);
  }
  let isReplaced;
  const own: Use["own"] = {
    "a link is in the way of an unfinished install": { damage: dieInInstall },
    "the sync after the commit fails": {
      damage: () => (isReplaced = false),
      answer(call) {
        isReplaced ||= "to" in call && call.to.endsWith("/settings.json");
        return isReplaced && call.name === "fsync" ? new Failure("EIO") : undefined;
      },
    },
  };
  const on = (options = {}): Use => ({
    own,
    arrange(root) {
      put(root, { "policy.json": denying("Read(old)"), "settings.json": "{}" });
      policy.assertSync(join(root, "policy.json"), places(root));
      put(root, { "policy.json": denying("Read(new)") });
    },
    args: (root) => [join(root, "policy.json"), { ...places(root), ...options }],
  });
  return {
    ...Object.fromEntries(["status", "plan", "assert", "restore", "remove", "harden"].map((verb) => [verb, on()])),
    flags: { ...on({ set: { strict: true } }), own: { "the flag is unknown": withOptions({ set: { odd: true } }) } },
  };
}

function gates(): Uses {
  const ann = { ...QUICK, actor: "ann", env: {}, graceSeconds: 0 };
  const claim = (root) => (put(root, { "job/trust.bundle": bundle("first") }), gate.claimSync(join(root, "job"), ann));
  const deliver = (root) => {
    claim(root);
    mkdirSync(join(root, "repo"));
    gate.publishSync(join(root, "job"), { ...ann, repo: join(root, "repo") });
  };
  const on = (options = {}, arrange: Use["arrange"] = claim): Use => ({
    arrange,
    args: (root) => [join(root, "job"), { ...ann, ...options }],
    own: {
      "the record keeps changing": {
        ...withOptions({ actor: "bob" }),
        answer(call) {
          if (call.name === "open" && call.path.endsWith("assignment/job.json")) appendFileSync(call.path, " ");
        },
      },
    },
  });
  const lapse = (root) => (claim(root), put(root, { "liveness/events.jsonl": "" }));
  const strictly = (options, damage?): Provocation => ({ ...withOptions({ strict: true, ...options }), damage });
  const linked: Use["own"] = {
    "the bundle is a link to a folder": {
      damage: replace("repo/delivery/job/trust.bundle", (path) => symlinkSync(".", path)),
    },
  };
  return {
    resolveActor: { args: () => [ann] },
    checkBundle: { args: () => [{ claims: [] }, {}] },
    claim: on(),
    heartbeat: on({ throttleSeconds: 0 }),
    release: on(),
    supersede: on({ actor: "bob", from: "ann" }, lapse),
    status: on(),
    verify: on(),
    takeover: on({ actor: "bob" }),
    publish: {
      arrange: deliver,
      args: (root) => [join(root, "job"), { ...ann, repo: join(root, "repo") }],
      own: {
        "the bundle has an issue": { damage: (root) => put(root, { "job/trust.bundle": bundle("first", "disputed") }) },
        "another holds": withOptions({ actor: "bob" }),
        "there is no bundle": strictly({}, (root) => rmSync(join(root, "job/trust.bundle"))),
        "there is no repository": strictly({ repo: undefined }),
        "the folder is empty": {
          damage: (root) => mkdirSync(join(root, "empty")),
          args: ([folder, options], root) => [
            folder,
            { ...(options as object), strict: true, from: join(root, "empty") },
          ],
        },
      },
    },
    readDelivery: { arrange: deliver, args: (root) => [join(root, "repo"), "job", QUICK], own: linked },
    findDelivery: {
      arrange(root) {
        deliver(root);
        const repo = join(root, "repo");
        git(repo, ["init", "--quiet", "--template="]);
        git(repo, ["-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "first", "--allow-empty"]);
      },
      args: (root) => [join(root, "repo"), "HEAD", QUICK],
      own: linked,
    },
  };
}

function holds(): Uses {
  const refs = [`${HELD}/ann`, `${HELD}/bob`];
  const isListing = (call) => call.name === "run" && call.program.args.includes("for-each-ref");
  const own: Use["own"] = {
    "git refuses": {
      answer: (call) => (call.name === "run" && !call.program.args.includes("--version") ? exit(128) : undefined),
    },
    "git prints too much": { answer: (call) => (isListing(call) ? new Failure("ENOBUFS") : undefined) },
    "a ref that git calls broken is a folder": {
      damage: (root) => refs.forEach((ref) => replace(`repo.git/${ref}`, mkdirSync)(root)),
      answer: (call) =>
        isListing(call) ? exit(0, "", refs.map((ref) => `warning: ignoring broken ref ${ref}\n`).join("")) : undefined,
    },
  };
  const on = (...more): Use => ({
    arrange(root) {
      git(root, ["init", "--quiet", "--bare", "--template=", "repo.git"]);
      hold.setSync(join(root, "repo.git"), "ann", markOf("t1"), QUICK);
    },
    args: (root) => [join(root, "repo.git"), ...more, QUICK],
    own,
  });
  const call = { id: "t1", name: "bash" };
  const harness = { step: () => ({ calls: [call], answered: [] }), run: () => "done", commit: () => undefined };
  return {
    set: on("ann", markOf("t2")),
    show: on("ann"),
    list: on(),
    clear: on("ann", "t1"),
    begin: on("bob", { ...harness, control: () => ({ verdict: "hold", reason: "why" }) }),
    resume: on("ann", harness),
    screenEntry: {
      args: (root) => [root, "ann", call, { ...QUICK, control: () => ({ verdict: "pass" }) }],
      own: { "the control gives no verdict": withOptions({ control: () => ({}) }) },
    },
  };
}

export const USES: Record<string, Uses> = {
  files,
  mailbox: mailboxes(),
  sentinel: sentinels(),
  briefing: briefings(),
  policy: policies(),
  gate: gates(),
  hold: holds(),
};

const operating = (args: Use["args"]): Use => ({ ...onFile(), args, isOperation: true });

/** The operations that `holdfast/check` offers for building a protocol, by the file that has each. */
export const OPERATIONS: Record<string, [(...args) => Op<unknown>, Use]> = {
  "impl/durable/folders.ts": [syncFolder, operating((root) => [root])],
  "impl/durable/lock.ts": [locked, operating((root) => [join(root, FILE), { [Symbol.iterator]: pretend }])],
  "impl/durable/read.ts": [readFile, operating((root) => [join(root, FILE), 1024])],
  "impl/durable/write-atomic.ts": [writeAtomic, operating((root) => [join(root, FILE), Buffer.from("2")])],
};
