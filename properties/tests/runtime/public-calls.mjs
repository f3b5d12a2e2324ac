// One call of every public function that does any input or output. `every-function.test.ts` puts each through the same trials.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";

const FAST = { durability: "process" };
const sortedText = (value) => JSON.stringify(value, (_, item) => (typeof item === "bigint" ? String(item) : item));
const textOrNull = (path) => (fs.existsSync(path) ? fs.readFileSync(path, "utf8") : null);

function git(folder, ...args) {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
  execFileSync("git", [...identity, "-C", folder, ...args], { stdio: "ignore" });
}

/**
 * For each protocol: `start` fills a new folder and may return something for the calls, `view` says what a user can
 * see there, and each of `calls` gives a function's arguments, the last being valid values for its own options.
 */
export const protocolsWith = ({ files, mailbox, sentinel, policy, gate, hold }) => ({
  files: {
    start: (dir) => fs.writeFileSync(join(dir, "f"), "[1]"),
    view: (dir) => [textOrNull(join(dir, "f")), files.isLockedSync(join(dir, "f"))],
    calls: {
      writeAtomic: (dir) => [join(dir, "f"), "new", { mode: 0o600, encoding: "utf8", chown: undefined }],
      updateJson: (dir) => [join(dir, "f"), (list) => [...list, 2], { mode: 0o600, chown: undefined }],
      updateText: (dir) => [join(dir, "f"), (text) => `${text}\n`, { mode: 0o600, chown: undefined }],
      withLock: (dir) => [join(dir, "f"), () => 1, {}],
      lock: (dir) => [join(dir, "f"), {}],
      isLocked: (dir) => [join(dir, "f"), {}],
    },
  },
  mailbox: {
    start(dir) {
      mailbox.consumeSync(dir, "done", mailbox.postSync(dir, "done", "x", FAST).sha, FAST);
      return mailbox.postSync(dir, "job", '{"a":1}', FAST).sha;
    },
    view: (dir) =>
      ["job", "done"].map((id) => [
        Object.keys(JSON.parse(mailbox.readSync(dir, id, FAST).note) ?? {}),
        mailbox.receiptSync(dir, id, FAST).note,
      ]),
    calls: {
      post: (dir) => [dir, "job", '{"b":2}', { ifPending: "merge" }],
      read: (dir) => [dir, "job", { waitMs: 1 }],
      consume: (dir, sha) => [dir, "job", sha, { consumer: "me" }],
      clear: (dir) => [dir, "job", {}],
      receipt: (dir) => [dir, "done", { sha: undefined, consumer: undefined }],
      list: (dir) => [dir, {}],
      prune: (dir) => [dir, { olderThanMs: 0 }],
    },
  },
  sentinel: {
    start(dir, name) {
      sentinel.publishSync(dir, "key", sentinel.beginSync(dir, "key", FAST).ticket, "old", FAST);
      const { ticket } = sentinel.beginSync(dir, "key", FAST);
      if (name === "seal") sentinel.writeSync(dir, "key", ticket, "new", FAST);
      if (name === "prune") sentinel.invalidateSync(dir, "key", FAST);
      return ticket;
    },
    view(dir) {
      const { context, reason, inProgress } = sentinel.peekSync(dir, "key");
      return [context, reason, inProgress];
    },
    calls: {
      begin: (dir) => [dir, "key", { leaseMs: 60_000 }],
      publish: (dir, ticket) => [dir, "key", ticket, "new", {}],
      write: (dir, ticket) => [dir, "key", ticket, "new", {}],
      seal: (dir, ticket) => [dir, "key", ticket, {}],
      abandon: (dir, ticket) => [dir, "key", ticket, {}],
      peek: (dir) => [dir, "key", { waitMs: 1, after: 0n }],
      take: (dir) => [dir, "key", { waitMs: 1 }],
      exists: (dir) => [dir, "key", {}],
      invalidate: (dir) => [dir, "key", {}],
      prune: (dir) => [dir, {}],
    },
  },
  policy: {
    start(dir) {
      const own = (value) => ({
        owner: "acme",
        runtime: "claude-code",
        surfaces: [{ path: ["model"], policy: "own", value }],
      });
      fs.writeFileSync(join(dir, "settings.json"), '{ "theirs": 1 }');
      policy.assertSync(own("old"), { target: join(dir, "settings.json"), state: join(dir, "state"), ...FAST });
      fs.writeFileSync(join(dir, "policy.json"), JSON.stringify(own("new")));
    },
    view: (dir) => textOrNull(join(dir, "settings.json")),
    calls: {
      ...Object.fromEntries(
        ["status", "plan", "assert", "restore", "remove", "harden"].map((name) => [
          name,
          (dir) => [
            join(dir, "policy.json"),
            {
              ...{ target: join(dir, "settings.json"), state: join(dir, "state"), variables: {}, claim: false },
              ...(name === "plan" && { verb: "remove" }),
            },
          ],
        ]),
      ),
      flags: (dir) => [join(dir, "policy.json"), { state: join(dir, "state"), set: {} }],
    },
  },
  gate: {
    start(dir, name) {
      const bundle = (id) => JSON.stringify({ claims: [{ id, claimType: "check", status: "verified" }] });
      const ann = { actor: "ann", env: {}, repo: dir, ...FAST };
      files.writeAtomicSync(join(dir, "root/job/trust.bundle"), bundle("old"), FAST);
      gate.claimSync(join(dir, "root/job"), ann);
      gate.publishSync(join(dir, "root/job"), ann);
      fs.writeFileSync(join(dir, "root/job/trust.bundle"), bundle("new"));
      if (name === "claim") gate.releaseSync(join(dir, "root/job"), ann);
      if (name !== "findDelivery") return;
      git(dir, "init", "--quiet", "--template=");
      git(dir, "commit", "--quiet", "--allow-empty", "--message=first");
    },
    view(dir) {
      const { status, actor_key } = JSON.parse(textOrNull(join(dir, "root/assignment/job.json")));
      return [status, actor_key, textOrNull(join(dir, "delivery/job/trust.bundle"))];
    },
    calls: {
      ...Object.fromEntries(
        Object.entries({
          claim: { ttlSeconds: 60, branch: "b", human: undefined, reason: "r", ifFree: false },
          heartbeat: { throttleSeconds: 0 },
          release: { force: false, reason: "r" },
          supersede: { actor: "bob", force: true, reason: "r", graceSeconds: 0, from: "ann" },
          status: { assignee: undefined, precomputed: undefined, now: undefined },
          verify: { provider: undefined, strict: false },
          takeover: { graceSeconds: 0 },
        }).map(([name, options]) => [
          name,
          (dir) => [join(dir, "root/job"), { actor: "ann", env: {}, host: "h", ...options }],
        ]),
      ),
      publish: (dir) => [
        join(dir, "root/job"),
        { actor: "ann", env: {}, repo: dir, from: undefined, check: undefined },
      ],
      readDelivery: (dir) => [dir, "job", {}],
      findDelivery: (dir) => [dir, "HEAD", {}],
    },
  },
  hold: {
    runsGit: true,
    start(dir, name) {
      git(dir, "init", "--quiet", "--bare", "--template=");
      if (name !== "begin") hold.setSync(dir, "agent", { tool_use_id: "call", tool: "bash", reason: "old" }, FAST);
    },
    view: (dir) => textOrNull(join(dir, "refs/litany/held/agent")),
    calls: {
      set: (dir) => [dir, "agent", { tool_use_id: "call", tool: "bash", reason: "new" }, { namespace: undefined }],
      show: (dir) => [dir, "agent", { namespace: undefined }],
      list: (dir) => [dir, { namespace: undefined }],
      clear: (dir) => [dir, "agent", "call", { namespace: undefined }],
      ...Object.fromEntries(
        ["begin", "resume"].map((name) => {
          const step = () => ({ calls: [{ id: "call", name: "bash" }], answered: [] });
          const harness = { step, run() {}, commit() {}, control: () => ({ verdict: "hold", reason: "new" }) };
          return [name, (dir) => [dir, "agent", harness, { namespace: undefined }]];
        }),
      ),
      screenEntry: (dir) => [
        dir,
        "agent",
        { id: "call", name: "bash" },
        { control: () => ({ verdict: "pass" }), role: "r" },
      ],
    },
  },
});

/** The rows of the table. `prepare` makes a folder, and gives the arguments of a call there. */
export function rowsOf(modules) {
  return Object.entries(protocolsWith(modules)).flatMap(([protocol, { start, view, calls, runsGit = false }]) =>
    Object.entries(calls).map(([name, argumentsIn]) => ({
      protocol,
      name,
      runsGit: runsGit || name === "findDelivery",
      prepare(dir) {
        fs.mkdirSync(dir, { recursive: true });
        const args = argumentsIn(dir, start(dir, name));
        return { args: args.slice(0, -1), options: { ...args.at(-1), ...FAST } };
      },
      call: (args, options) => modules[protocol][name](...args, options).then((result) => result?.release?.()),
      callSync: (args, options) => modules[protocol][`${name}Sync`](...args, options)?.release?.(),
      view: (dir) => sortedText(view(dir)),
    })),
  );
}
