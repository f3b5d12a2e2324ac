// The public functions and the command, with real kills and rival processes. It needs only Node and the built package,
// so it runs on any system: `node properties/tests/windows/public.mjs`.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import net from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { after, test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import * as briefing from "holdfast/briefing";
import * as files from "holdfast/files";
import * as gate from "holdfast/gate";
import * as hold from "holdfast/hold";
import * as mailbox from "holdfast/mailbox";
import * as policy from "holdfast/policy";
import * as sentinel from "holdfast/sentinel";
import { policyOf, publishAs } from "./work.mjs";

const WINDOWS = process.platform === "win32";
const COMMAND = join(import.meta.dirname, "../../../dist/impl/cli/holdfast.cjs");
const AWKWARD_IDS = ["job", "Job", "CON", "nul.txt", "a:b", "what?", "dot.", "dot", "é"];

const base = fs.mkdtempSync(join(process.env.HOLDFAST_TEST_FOLDER ?? tmpdir(), "holdfast "));
const home = join(base, "home");
Object.assign(process.env, { HOME: home, USERPROFILE: home, LOCALAPPDATA: join(home, "local") });
for (const name of ["XDG_STATE_HOME", "CLAUDE_CONFIG_DIR", "CAMUS_HOME"]) Reflect.deleteProperty(process.env, name);

// Wine 8 lacks a socket option that `fetch` sets, and fails the connection.
if (process.env.WINEPREFIX) {
  const { connect } = net;
  net.connect = (options) => connect({ ...options, keepAlive: false });
  net.Socket.prototype.setKeepAlive = function () {
    return this;
  };
}

const children = [];
after(async () => {
  await Promise.all(children.map(kill));
  fs.rmSync(base, { recursive: true, force: true, maxRetries: 5 });
});

const scratch = () => fs.mkdtempSync(join(base, "t"));
const text = (path) => fs.readFileSync(path, "utf8");
const litter = (folder) => fs.readdirSync(folder).filter((name) => /^\.holdfast.*(?<!\.lock)$/.test(name));

/** Starts a job of work.mjs, and waits for its first message. */
async function start(job, ...args) {
  const child = spawn(process.execPath, [join(import.meta.dirname, "worker.mjs"), job, ...args]);
  const worker = { child, said: "", errors: "", closed: once(child, "close") };
  child.stdout.on("data", (chunk) => (worker.said += chunk));
  child.stderr.on("data", (chunk) => (worker.errors += chunk));
  children.push(worker);
  await Promise.race([once(child.stdout, "data"), worker.closed]);
  assert.equal(worker.errors, "");
  return worker;
}

async function kill({ child, closed }) {
  child.kill("SIGKILL");
  await closed;
}

test("files: writes, streams and updates, under a long and non-ASCII path", async () => {
  const folder = join(scratch(), ...Array(4).fill("déjà vu ".repeat(10).trim()));
  const file = join(folder, "設定.json");
  files.writeAtomicSync(file, "{}");
  await files.writeAtomic(pathToFileURL(file), Readable.from(['{"n":', " ".repeat(200_000), "0}"]));
  await Promise.all(Array.from({ length: 20 }, () => files.updateJson(file, ({ n }) => ({ n: n + 1 }))));
  const { guard } = files.updateTextSync(file, (json) => json.replace("20", "21"));
  assert.deepEqual([JSON.parse(text(file)), litter(folder)], [{ n: 21 }, []]);
  if (WINDOWS) assert.equal(guard, "reread");
});

test("files: a replace waits for a reader to close the file", async () => {
  const file = join(scratch(), "f");
  for (const replace of [() => files.writeAtomic(file, "2"), () => files.updateJson(file, () => 2)]) {
    fs.writeFileSync(file, "1");
    const reader = fs.openSync(file);
    await Promise.all([replace(), pause(200).then(() => fs.closeSync(reader))]);
    assert.equal(JSON.parse(text(file)), 2);
  }
});

test("files: a reader that never closes costs an error, and no data", { skip: !WINDOWS }, () => {
  const folder = scratch();
  fs.writeFileSync(join(folder, "f"), "old");
  const reader = fs.openSync(join(folder, "f"));
  assert.throws(() => files.writeAtomicSync(join(folder, "f"), "new"), { applied: "no", message: /has it open/ });
  fs.closeSync(reader);
  assert.deepEqual([text(join(folder, "f")), litter(folder)], ["old", []]);
});

test("files: Windows' spellings are one file, and its illegal names are refused", { skip: !WINDOWS }, async () => {
  const file = join(scratch(), "File.json");
  const spellings = [file, file.toUpperCase(), file.replaceAll("\\", "/"), `\\\\?\\${file}`];
  await Promise.all(spellings.map((path, index) => files.updateJson(path, (all = []) => [...all, index])));
  assert.deepEqual(JSON.parse(text(file)), [0, 1, 2, 3]);
  await files.withLock(file, () => files.updateJson(file.toLowerCase(), () => 1, { timeoutMs: 0 }));
  for (const name of ["NUL", "con.json", "a:stream", "a?", "dot."]) {
    assert.throws(() => files.writeAtomicSync(join(base, name), ""), { code: "bad-input" });
  }
});

test("files: a lock keeps out another process until its holder is killed", async () => {
  const folder = scratch();
  const file = join(folder, "f");
  const holder = await start("holdLock", file);
  assert.equal(files.isLockedSync(file), true);
  assert.throws(() => files.withLockSync(file, () => 1, { timeoutMs: 50 }), { code: "busy" });
  const waiter = files.withLock(file, () => "in");
  await kill(holder);
  assert.deepEqual([await waiter, files.isLockedSync(file), litter(folder)], ["in", false, []]);
});

test("mailbox and sentinel: ids that a system could merge or reserve stay apart, or are refused", async () => {
  const folder = scratch();
  const accepted = [];
  for (const id of AWKWARD_IDS) {
    try {
      assert.equal(mailbox.postSync(folder, id, `for ${id}`).posted, true, id);
      sentinel.publishSync(folder, id, sentinel.beginSync(folder, id).ticket, `for ${id}`);
      accepted.push(id);
    } catch (error) {
      if (!(error instanceof files.HoldfastError) || error.code === "io") throw error;
    }
  }
  assert.ok(accepted.includes("job") && accepted.includes("é"));
  for (const id of accepted) {
    const { note, sha } = await mailbox.read(folder, id);
    assert.deepEqual([note, (await sentinel.take(folder, id)).context], [`for ${id}`, `for ${id}`]);
    assert.equal((await mailbox.consume(folder, id, sha)).consumed, true);
    assert.equal((await mailbox.receipt(folder, id)).note, note);
    await sentinel.invalidate(folder, id);
  }
  assert.deepEqual((await mailbox.list(folder)).ids, []);
  await Promise.all([mailbox.prune(folder), sentinel.prune(folder)]);
});

test("policy: assert and remove leave the user's settings as they were", async () => {
  const target = join(home, ".claude", "settings.json");
  const before = '{\r\n  "model": "mine"\r\n}\r\n';
  files.writeAtomicSync(target, before);
  const hooks = [{ id: "start", event: "SessionStart", command: "node {{home}}/hook.js" }];
  const ours = {
    owner: "acme",
    runtime: "claude-code",
    variables: {},
    surfaces: [{ path: ["hooks"], policy: "own-subset", hooks }],
  };
  assert.equal((await policy.assert(ours)).changed, true);
  assert.equal(policy.assertSync(ours).changed, false);
  // The home folder has a space, and Claude Code hands the command to a POSIX shell on every system.
  assert.match(JSON.parse(text(target)).hooks.SessionStart[0].hooks[0].command, /^node '.*home'\/hook\.js$/);
  assert.ok(fs.existsSync(join(home, WINDOWS ? "local" : ".local/state", "holdfast", "acme")));
  await policy.remove(ours);
  assert.equal(text(target), before);
});

test("gate: only the holder publishes, and a publish replaces the whole delivery", async () => {
  const folder = scratch();
  await gate.claim(join(folder, "root", "job"), { actor: "ann", env: {} });
  await publishAs("ann", folder, "one");
  await publishAs("ann", folder, "two");
  await assert.rejects(publishAs("bob", folder, "three"), gate.NotFreshHolderError);
  assert.match(String(Buffer.from((await gate.readDelivery(join(folder, "repo"), "job"))["trust.bundle"])), /two/);
});

test("briefing: the hook injects what its server has, and records a refresh when there is none", async () => {
  const items = [{ id: "m", name: "orientation" }];
  const model = { content: "Ship it.", last_refreshed_at: new Date() };
  const server = createServer(({ url }, reply) => reply.end(JSON.stringify(url.includes("/m?") ? model : { items })));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const port = String(server.address().port);
  const reach = { HINDSIGHT_API_URL: `http://127.0.0.1:${port}`, HINDSIGHT_API_PORT: port };
  const env = { HOME: home, USERPROFILE: home, HINDSIGHT_ORIENTATION_ENABLED: "1", ...reach };
  try {
    assert.match(JSON.stringify(await briefing.sessionStart({}, { env })), /Ship it/);
    items.pop();
    await briefing.sessionStart({}, { env });
    assert.match(text(join(home, ".hindsight", "orientation-refresh-pending.jsonl")), /orientation/);
  } finally {
    server.close().closeAllConnections();
  }
});

test("hold: a held call parks its agent, and runs once when it is resumed", { skip: WINDOWS }, async () => {
  const repo = join(scratch(), "repo.git");
  assert.equal(spawnSync("git", ["init", "--quiet", "--bare", repo]).status, 0);
  const calls = [{ id: "call", name: "bash", input: {} }];
  const [ran, answered] = [[], []];
  const harnessThat = (verdict) => ({
    step: () => ({ calls, answered }),
    control: () => verdict,
    run: ({ id }) => (ran.push(id), "done"),
    commit: ({ id }) => void answered.push(id),
  });
  assert.equal((await hold.begin(repo, "agent", harnessThat({ verdict: "hold", reason: "why" }))).outcome, "held");
  assert.deepEqual([hold.showSync(repo, "agent").mark.tool_use_id, ran], ["call", []]);
  assert.equal((await hold.resume(repo, "agent", harnessThat({ verdict: "pass" }))).outcome, "completed");
  assert.deepEqual([(await hold.list(repo)).marks, ran], [[], ["call"]]);
});

test("hold: Windows is refused by name", { skip: !WINDOWS }, async () => {
  const mark = { tool_use_id: "call", tool: "bash", reason: "why" };
  await assert.rejects(hold.set(scratch(), "agent", mark), { code: "unsupported" });
});

test("every protocol: two processes contend and are killed, and all that they were told is kept", async () => {
  const folder = scratch();
  await gate.claim(join(folder, "root", "job"), { actor: "ann", env: {} });
  const acknowledged = [];
  for (const round of [0, 1, 2]) {
    const workers = await Promise.all(["a", "b"].map((name) => start("everything", folder, name + round)));
    for (const { child } of workers) child.stdin.end();
    const lines = (worker) => worker.said.split("\n").slice(1, -1);
    while (workers.some((worker) => worker.errors === "" && lines(worker).length < 12 + round)) await pause(3);
    await Promise.all(workers.map(kill));
    assert.deepEqual(
      workers.map(({ errors }) => errors),
      ["", ""],
    );
    acknowledged.push(...workers.flatMap(lines).map((line) => line.split(" ")));
  }
  const told = (protocol) => acknowledged.filter(([name]) => name === protocol).map(([, value]) => value);
  const missing = (protocol, kept) => told(protocol).filter((value) => !kept.includes(value));

  assert.deepEqual(missing("files", files.updateJsonSync(join(folder, "f.json"), (all) => all).value), []);
  assert.deepEqual(missing("mailbox", Object.keys(JSON.parse(mailbox.readSync(folder, "job").note))), []);
  assert.equal(new Set(told("sentinel")).size, told("sentinel").length);
  policy.assertSync(policyOf("last"), { target: join(folder, "settings.json"), state: join(folder, "state") });
  assert.deepEqual(missing("policy", Object.keys(JSON.parse(text(join(folder, "settings.json"))))), []);
  const delivery = gate.readDeliverySync(join(folder, "repo"), "job");
  assert.equal(JSON.parse(Buffer.from(delivery["trust.bundle"])).claims.length, 1);
  assert.equal((await publishAs("ann", folder, "last")).published, true);
});

test("the command: each protocol answers, and a copy can be vendored", () => {
  const cwd = scratch();
  const holdfast = (args, input = "") => {
    const { status, stdout, stderr } = spawnSync(process.execPath, [COMMAND, ...args, "--json"], { cwd, input });
    assert.equal(status, 0, `${args}: ${stdout}${stderr}`);
    return JSON.parse(stdout);
  };
  holdfast(["mailbox", "post", "job"], "from a pipe");
  assert.equal(JSON.parse(holdfast(["mailbox", "read", "job"]).note).guidance, "from a pipe");
  assert.ok(fs.existsSync(join(home, ".camus", "steer", "job.json")));
  sentinel.publishSync(cwd, "key", sentinel.beginSync(cwd, "key").ticket, "ready");
  assert.equal(holdfast(["sentinel", "take", "key", "--dir", "."]).context, "ready");
  fs.writeFileSync(join(cwd, "policy.json"), JSON.stringify(policyOf("acme")));
  assert.equal(holdfast(["policy", "assert", "policy.json", "--target", "s.json", "--state", "state"]).changed, true);
  holdfast(["gate", "claim", join("root", "job"), "--actor", "ann"]);
  assert.ok(holdfast(["vendor", "add", "files", "--into", "copy"]).written.includes("impl/files/index.ts"));
});
