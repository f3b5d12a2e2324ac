import { createHash } from "node:crypto";
import { chmodSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { driveSync } from "../../../impl/runtime/entry.js";
import * as sentinel from "../../../impl/sentinel/index.js";
import { isFolded, slotOf } from "../../../impl/sentinel/layout.js";
import { locate } from "../../../impl/sentinel/locate.js";
import { begin } from "../../../impl/sentinel/produce.js";
import { processName } from "../../../impl/sys/processes.js";
import { FIXED_LETTERS, LEASE_MS, OPEN_TICKETS_KEPT, PAYLOAD_LIMIT_BYTES } from "../../../spec/sentinel.js";
import { filesIn, scratch } from "../../tests/support/index.js";

const { beginSync, invalidateSync, peekSync, publishSync, sealSync, takeSync, writeSync } = sentinel;
const BIG = 1798000000123456789n;

const publish = (dir, key, prepared) => publishSync(dir, key, beginSync(dir, key).ticket, prepared).token;
const original = (name, key, token = BIG) => ({
  [`${name}.buffer.json`]: `{"schema": 1, "session_id": ${JSON.stringify(key)}, "context": "theirs"}`,
  [`${name}.buffer.done`]: `{"schema": 1, "token": ${token}}`,
});
const failure = (code) => expect.objectContaining({ code });

afterEach(() => vi.restoreAllMocks());

describe("the files", () => {
  test("they have the original's names, fields and modes, and an exact token", () => {
    const dir = scratch();
    chmodSync(dir, 0o755);
    const token = publish(dir, "s-1", { context: "é😀", query: "q", telemetry: { ms: 3 } });
    const files = filesIn(dir);
    expect(token).toBeGreaterThan(2n ** 53n);
    expect(files["s-1.buffer.done"]).toBe(`{"schema":1,"token":${token},"holdfast":1}`);
    expect(JSON.parse(files["s-1.buffer.json"])).toEqual({
      ...{ schema: 1, session_id: "s-1", context: "é😀", query: "q", telemetry: { ms: 3 }, token: `${token}` },
      written_at: expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/),
    });
    expect(Object.keys(files).filter((name) => !name.startsWith(".holdfast"))).toHaveLength(2);
    expect(statSync(dir).mode & 0o777).toBe(0o755);
    for (const name of Object.keys(files)) expect(statSync(join(dir, name)).mode & 0o777).toBe(0o600);
  });

  test.each([
    ["team", 0o775],
    [".hindsight/prefetch-buffer", 0o700],
  ])("the 0775 folder %s gets the mode %d", (name, mode) => {
    const dir = join(scratch(), name);
    mkdirSync(dir, { recursive: true });
    chmodSync(dir, 0o775);
    publish(dir, "k", "text");
    expect(statSync(dir).mode & 0o777).toBe(mode);
  });

  test("a shared folder keeps its mode", () => {
    const dir = scratch();
    chmodSync(dir, 0o1777);
    publish(dir, "k", "text");
    expect(statSync(dir).mode & 0o7777).toBe(0o1777);
  });

  test("a miss creates nothing, and does not wait for a producer that never ran", () => {
    const dir = scratch();
    const miss = { context: null, token: null, reason: "absent", inProgress: false };
    expect(takeSync(join(dir, "none"), "k", { waitMs: Infinity })).toEqual(miss);
    expect(readdirSync(dir)).toEqual([]);
  });
});

describe("the original's buffers", () => {
  test.each([`${BIG}`, `"${BIG}"`])("the token %s is read exactly, and ours rise above it", (token) => {
    vi.spyOn(Date, "now").mockReturnValue(1000);
    const dir = scratch(original("k", "k", token));
    expect(peekSync(dir, "k", { after: BIG }).reason).toBe("not-newer");
    expect(peekSync(dir, "k", { after: BIG - 1n })).toEqual({
      context: "theirs",
      query: "",
      telemetry: {},
      token: BIG,
    });
    invalidateSync(dir, "k");
    expect(publish(dir, "k", "ours")).toBe(BIG + 1n);
  });

  test("one under a shared name is served to its own key alone, once, until it is replaced or invalidated", () => {
    const dir = scratch(original("a_b", "a/b"));
    expect([takeSync(dir, "a_b").reason, takeSync(dir, "a:b").reason]).toEqual(["other-key", "absent"]);
    invalidateSync(dir, "a:b");
    expect(sentinel.existsSync(dir, "a/b")).toBe(true);
    expect([takeSync(dir, "a/b").context, takeSync(dir, "a/b").context]).toEqual(["theirs", null]);
    publish(dir, "a/b", "ours");
    expect(takeSync(dir, "a/b").context).toBe("ours");
    invalidateSync(dir, "a/b");
    expect(readdirSync(dir).filter((name) => !name.startsWith(".holdfast"))).toEqual([]);
  });

  test("one is served after our invalidation, even with a lower token", () => {
    const dir = scratch();
    publish(dir, "k", "ours");
    invalidateSync(dir, "k");
    for (const [name, text] of Object.entries(original("k", "k", 5n))) writeFileSync(join(dir, name), text);
    expect(takeSync(dir, "k").context).toBe("theirs");
  });

  test("one is served after our invalidation of a buffer with the same token", () => {
    const dir = scratch();
    const token = publish(dir, "k", "ours");
    invalidateSync(dir, "k");
    for (const [name, text] of Object.entries(original("k", "k", token))) writeFileSync(join(dir, name), text);
    expect(takeSync(dir, "k").context).toBe("theirs");
  });

  test("of ours and one under a shared name, the higher token is served", () => {
    const dir = scratch();
    const token = publish(dir, "a/b", "ours");
    const servedBeside = (theirs) => {
      for (const [name, text] of Object.entries(original("a_b", "a/b", theirs))) writeFileSync(join(dir, name), text);
      return peekSync(dir, "a/b").context;
    };
    expect([token - 1n, token, token + 1n].map(servedBeside)).toEqual(["ours", "ours", "theirs"]);
  });

  test("its unsealed payload is not served under our sentinel", () => {
    const dir = scratch();
    publish(dir, "k", "ours");
    writeFileSync(join(dir, "k.buffer.json"), original("k", "k")["k.buffer.json"]);
    expect(takeSync(dir, "k").reason).toBe("unsealed");
  });

  test("a byte-order mark, CRLF and a string that looks like a token change nothing", () => {
    const done = `\ufeff{\r\n\t"note": "\\"token\\": 7", "token": ${BIG}, "schema": 1\r\n}\r\n`;
    expect(peekSync(scratch({ ...original("k", "k"), "k.buffer.done": done }), "k").token).toBe(BIG);
  });
});

describe("keys", () => {
  const KEYS = ["a/b", "a_b", "a:b", "a..b", "", "unknown", "Abc", "abc", "../up", "é", "e\u0301", "\ud800", "\ud801"];
  const LONG = ["x".repeat(200), "x".repeat(201), "x".repeat(202), "会".repeat(100)];

  test("each has its own buffer and cursor, inside the folder", () => {
    const dir = scratch();
    for (const key of [...KEYS, ...LONG]) publish(join(dir, "in"), key, `for ${key}`);
    for (const key of [...KEYS, ...LONG]) expect(takeSync(join(dir, "in"), key).context).toBe(`for ${key}`);
    expect(readdirSync(dir)).toEqual(["in"]);
  });

  test("distinct keys get names that stay distinct when case and composition are ignored", () => {
    const key = fc.string({ unit: fc.constantFrom(..."aAsSßſσςΣkKKiıİé\u0301e._/~"), maxLength: 3 });
    const owners = new Map();
    for (const one of new Set(fc.sample(key, { seed: 1, numRuns: 8000 }))) {
      const folded = slotOf("/d", one).payload.normalize("NFD").toLowerCase().toUpperCase().normalize("NFD");
      expect(owners.get(folded) ?? one).toBe(one);
      owners.set(folded, one);
    }
  });

  test.each(["3f2a-77b1_c.d", "会话", "été"])("the plain key %s is its own name", (key) => {
    expect(slotOf("/d", key).sentinel).toBe(`/d/${key}.buffer.done`);
  });
});

describe("a key with a letter that only some Nodes know", () => {
  const KEY = "k\u{31350}";
  /** As 0.1.0 stored it, on a Node that knew the letter. */
  function underFormerName() {
    const dir = scratch();
    const { ticket } = beginSync(dir, "former");
    publishSync(dir, "former", ticket, "old");
    for (const [name, text] of Object.entries(filesIn(dir))) {
      writeFileSync(join(dir, name.replace("former", KEY)), text.replace("former", KEY));
      rmSync(join(dir, name));
    }
    return dir;
  }

  test.each([KEY, "k\u{323b0}", "k\u{3fff0}", "\u0295\u03c3", "\u0295\u03c2"])(
    "%s is hashed, by any Unicode",
    (key) => {
      expect(slotOf("/d", key).isHashed).toBe(true);
    },
  );

  test("this Node folds each fixed letter as Unicode 14.0 does, also beside a sigma", () => {
    const plain = createHash("sha256");
    for (const range of FIXED_LETTERS.trim().split(/\s/)) {
      const [first, last = first] = range.split("-").map((digits) => parseInt(digits, 16));
      // The long ranges are ideographs and syllables, which have no case.
      for (let point = first; point <= last && last - first < 2000; point++) {
        const letter = String.fromCodePoint(point);
        plain.update([letter, `${letter}ς`, `a${letter}ς`].map((key) => Number(isFolded(key))).join(""));
      }
    }
    expect(plain.digest("hex")).toBe("db236a753d381af9979ccb3df7c88ee22466bc017530dcd21ff65d1ead2d71cc");
  });

  test("what 0.1.0 stored is served once, and after a prune the key has its hashed name", () => {
    const dir = underFormerName();
    expect([takeSync(dir, KEY).context, takeSync(dir, KEY).reason]).toEqual(["old", "not-newer"]);
    invalidateSync(dir, KEY);
    expect(sentinel.pruneSync(dir)).toEqual({ pruned: 1 });
    publish(dir, KEY, "new");
    expect(readdirSync(dir).filter((name) => name.includes(KEY))).toEqual([]);
    expect(takeSync(dir, KEY).context).toBe("new");
  });

  test("another key's buffer under a like name does not make this key count twice in a prune", () => {
    const dir = underFormerName();
    publish(dir, "k_", "another's");
    invalidateSync(dir, KEY);
    expect(sentinel.pruneSync(dir)).toEqual({ pruned: 1 });
  });

  test("a call that has found the former name does not bring it back after a prune", () => {
    const dir = underFormerName();
    const found = driveSync(locate(slotOf(dir, KEY)));
    invalidateSync(dir, KEY);
    sentinel.pruneSync(dir);
    publish(dir, KEY, "new");
    driveSync(begin(found));
    expect(readdirSync(dir).filter((name) => name.includes(KEY))).toEqual([]);
    expect(takeSync(dir, KEY).context).toBe("new");
  });

  test.each([KEY, "k_"])("the original's buffer under %s is served, and invalidated", (name) => {
    const dir = scratch(original(name, KEY));
    expect(peekSync(dir, KEY).context).toBe("theirs");
    invalidateSync(dir, KEY);
    expect(readdirSync(dir).filter((file) => file.includes("buffer"))).toEqual([]);
  });
});

describe("tickets", () => {
  test("a refusal says why", () => {
    const dir = scratch();
    const [early, older] = [beginSync(dir, "k").ticket, (invalidateSync(dir, "k"), beginSync(dir, "k").ticket)];
    const { ticket } = beginSync(dir, "k");
    expect(sealSync(dir, "k", ticket).reason).toBe("not-written");
    expect(writeSync(dir, "k", ticket, "new")).toEqual({ written: true });
    expect(peekSync(dir, "k")).toMatchObject({ context: null, inProgress: true });
    expect(sealSync(dir, "k", `${ticket}`)).toEqual({ published: true, token: ticket });
    const reasons = [early, older, ticket, ticket + 1n].map((one) => publishSync(dir, "k", one, "late").reason);
    expect(reasons).toEqual(["invalidated", "superseded", "superseded", "unknown-ticket"]);
    expect(takeSync(dir, "k").context).toBe("new");
  });

  test("a ticket writes once, and is abandoned once", () => {
    const dir = scratch();
    const { ticket } = beginSync(dir, "k");
    expect(["first", "second"].map((text) => writeSync(dir, "k", ticket, text).reason)).toEqual([
      undefined,
      "superseded",
    ]);
    expect([1, 2].map(() => sentinel.abandonSync(dir, "k", ticket).abandoned)).toEqual([true, false]);
    expect(sealSync(dir, "k", ticket).reason).toBe("superseded");
  });

  test("one that is stored without a lease can publish, and nobody waits for it", () => {
    const ticket = `${BigInt(Date.now()) * 1_000_000n}`;
    const ledger = {
      version: 1,
      last: ticket,
      open: [ticket],
      written: null,
      fence: null,
      revoked: null,
      cursor: null,
    };
    const dir = scratch({ ".holdfast.k.ledger": JSON.stringify(ledger) });
    expect(takeSync(dir, "k", { waitMs: Infinity }).inProgress).toBe(false);
    expect(publishSync(dir, "k", ticket, "text").published).toBe(true);
  });

  test("the oldest of too many is closed", () => {
    const dir = scratch();
    const tickets = Array.from(
      { length: OPEN_TICKETS_KEPT + 1 },
      () => beginSync(dir, "k", { durability: "process" }).ticket,
    );
    expect(tickets.slice(0, 2).map((ticket) => publishSync(dir, "k", ticket, "x").published)).toEqual([false, true]);
  });
});

describe("waiting", () => {
  test("of two waiters, one is served", async () => {
    const dir = scratch();
    const { ticket } = await sentinel.begin(dir, "k");
    const waiters = [1, 2].map(() => sentinel.take(dir, "k", { waitMs: Infinity }));
    await sentinel.write(dir, "k", ticket, "text");
    await sentinel.seal(dir, "k", ticket);
    expect((await Promise.all(waiters)).map(({ context }) => context).sort()).toEqual([null, "text"]);
    expect(await sentinel.exists(dir, "k")).toBe(true);
    expect((await sentinel.peek(dir, "k", { after: 0n })).context).toBe("text");
  });

  test("it ends at the cap, at a signal, or when the producer gives up", async () => {
    const dir = scratch();
    const { ticket } = beginSync(dir, "k");
    expect(takeSync(dir, "k", { waitMs: 30 }).inProgress).toBe(true);
    const signal = AbortSignal.timeout(30);
    await expect(sentinel.peek(dir, "k", { waitMs: Infinity, signal })).rejects.toEqual(failure("aborted"));
    const waiter = sentinel.take(dir, "k", { waitMs: Infinity });
    expect(await sentinel.abandon(dir, "k", ticket)).toEqual({ abandoned: true });
    expect((await waiter).inProgress).toBe(false);
  });
});

describe("a producer that died", () => {
  const later = (ms) => vi.spyOn(Date, "now").mockReturnValue(Date.now() + ms);

  test.each([LEASE_MS, -LEASE_MS - 60_000])("nobody waits for it once the clock has moved by %d ms", (ms) => {
    const dir = scratch();
    const { ticket } = beginSync(dir, "k");
    expect(peekSync(dir, "k").inProgress).toBe(true);
    later(ms);
    expect(takeSync(dir, "k", { waitMs: Infinity })).toMatchObject({ context: null, inProgress: false });
    expect(publishSync(dir, "k", ticket, "only slow").published).toBe(true);
  });

  test("a wait ends with the lease, also between a write and its seal", async () => {
    const dir = scratch();
    writeSync(dir, "k", beginSync(dir, "k", { leaseMs: 80 }).ticket, "never sealed");
    expect(await sentinel.take(dir, "k", { waitMs: Infinity })).toMatchObject({ context: null, inProgress: false });
  });

  test("an endless lease is kept, and a clock that was set back does not shorten a new one", () => {
    const dir = scratch(original("k", "k", BIG * 2n));
    takeSync(dir, "k");
    beginSync(dir, "k");
    expect(peekSync(dir, "k").inProgress).toBe(true);
    beginSync(dir, "k", { leaseMs: Infinity });
    later(1e12);
    expect(peekSync(dir, "k").inProgress).toBe(true);
  });
});

describe.runIf(process.platform === "linux")("a producer's process", () => {
  test.each([
    ["a later process with its pid is not it", (name) => `${name}0`, false],
    ["one in another container is waited for", (name) => `0${name}0`, true],
  ])("%s", (_, rename, inProgress) => {
    const dir = scratch();
    driveSync(begin(slotOf(dir, "k"), LEASE_MS, rename(processName(process.pid))));
    expect(peekSync(dir, "k").inProgress).toBe(inProgress);
  });
});

describe("prune", () => {
  const FLOOR = [".holdfast.~.floor-v1", ".holdfast.~.floor-v1.lock"];

  test("it removes invalidated keys and dead producers' keys, and leaves one floor", async () => {
    const dir = scratch();
    for (const key of ["a", "B", "c/d", "会话"]) {
      publish(dir, key, "text");
      invalidateSync(dir, key);
    }
    beginSync(dir, "dead", { leaseMs: 0 });
    expect(await sentinel.prune(dir)).toEqual({ pruned: 5 });
    expect(readdirSync(dir).sort()).toEqual(FLOOR);
    expect(sentinel.pruneSync(join(dir, "none"))).toEqual({ pruned: 0 });
  });

  test("it spares buffers, producers in progress, what the original keeps, and files that are not a key's", () => {
    const foreign = { ".holdfast.settings.json.lock": "", ".holdfast.x.ledger": "{}" };
    const dir = scratch({ ...original("a_b", "a/b"), ...foreign });
    publish(dir, "ready", "text");
    beginSync(dir, "fetching");
    expect(takeSync(dir, "a/b").context).toBe("theirs");
    const before = filesIn(dir);
    expect(sentinel.pruneSync(dir)).toEqual({ pruned: 0 });
    expect(filesIn(dir)).toEqual(before);
  });

  test("the floor is the highest ticket of all that were ever pruned", () => {
    const dir = scratch();
    const clock = vi.spyOn(Date, "now");
    const tickets = { a: 2000, b: 4000, c: 3000, d: 1000 };
    for (const [key, now] of Object.entries(tickets)) {
      clock.mockReturnValue(now);
      beginSync(dir, key);
    }
    for (const keys of ["abc", "d"]) {
      for (const key of keys) invalidateSync(dir, key);
      expect(sentinel.pruneSync(dir)).toEqual({ pruned: keys.length });
    }
    expect(beginSync(dir, "b").ticket).toBeGreaterThan(4_000_000_000n);
  });

  test("a pruned key refuses its old ticket, and its tokens rise although the clock was set back", () => {
    const dir = scratch();
    const { ticket } = beginSync(dir, "k");
    invalidateSync(dir, "k");
    sentinel.pruneSync(dir);
    vi.spyOn(Date, "now").mockReturnValue(1000);
    expect(publishSync(dir, "k", ticket, "late").reason).toBe("invalidated");
    expect(publish(dir, "k", "new")).toBe(ticket + 1n);
  });
});

test("calls on one key run in the order made, each with the arguments that it was given", async () => {
  const dir = scratch();
  const { ticket } = await sentinel.begin(dir, "k");
  const prepared = { context: "text", telemetry: { tries: [1] } };
  const calls = [sentinel.publish(dir, "k", ticket, prepared), sentinel.take(dir, "k"), sentinel.invalidate(dir, "k")];
  prepared.telemetry.tries.push(2);
  expect((await Promise.all(calls))[1]).toEqual({
    context: "text",
    query: "",
    telemetry: { tries: [1] },
    token: ticket,
  });
});

describe("damage", () => {
  test.each([
    ["k.buffer.done", "[]"],
    ["k.buffer.done", '{"token":1e999}'],
    ["k.buffer.done", '{"schema":9,"token":1}'],
    ["k.buffer.done", `{"token":${"9".repeat(31)}}`],
    ["k.buffer.done", ""],
    ["k.buffer.json", "[]"],
    ["k.buffer.json", "{}"],
    ["k.buffer.json", '{"context":"cut'],
    ["k.buffer.json", Buffer.from('{"context":"\xff"}', "latin1")],
    ["k.buffer.json", `{"context":"x","telemetry":{"a":${"[".repeat(99)}${"]".repeat(99)}}}`],
    ["k.buffer.json", '{"schema":2,"context":""}'],
    ["k.buffer.json", '{"context":"","query":1}'],
    ["k.buffer.json", '{"context":"","token":"soon"}'],
    [".holdfast.k.ledger", '{"version":1}'],
    [".holdfast.k.ledger", '{"version":0}'],
  ])("a bad %s is a miss that names it, and a publish repairs it (%#)", (name, content) => {
    const dir = scratch({ ...original("k", "k"), [name]: content });
    expect(takeSync(dir, "k")).toMatchObject({
      context: null,
      reason: "damaged",
      detail: expect.stringContaining(name),
    });
    publish(dir, "k", "new");
    expect(takeSync(dir, "k").context).toBe("new");
  });

  test.each([
    ["missing", (path) => rmSync(path)],
    ["not a regular file", (path) => (rmSync(path), mkdirSync(path))],
    ["over the limit", (path) => truncateSync(path, PAYLOAD_LIMIT_BYTES + 1)],
  ])("a payload that is %s is a miss that says so", (detail, spoil) => {
    const dir = scratch(original("k", "k"));
    spoil(join(dir, "k.buffer.json"));
    expect(takeSync(dir, "k")).toMatchObject({ reason: "damaged", detail: expect.stringContaining(detail) });
  });

  test("a folder in the payload's place is refused before the ticket is spent", () => {
    const dir = scratch();
    const { ticket } = beginSync(dir, "k");
    mkdirSync(join(dir, "k.buffer.json"));
    expect(() => publishSync(dir, "k", ticket, "text")).toThrow(failure("not-a-file"));
    rmSync(join(dir, "k.buffer.json"), { recursive: true });
    expect(publishSync(dir, "k", ticket, "text").published).toBe(true);
  });

  test("a damaged floor does not stop a new key, and a lock file that leads nowhere is an error", () => {
    const dir = scratch({ ".holdfast.~.floor-v1": "{" });
    publish(dir, "k", "text");
    expect(takeSync(dir, "k").context).toBe("text");
    symlinkSync("nowhere", join(dir, ".holdfast.linked.lock"));
    expect(() => beginSync(dir, "linked")).toThrow(failure("untrusted"));
  });

  test("a ledger of a later version is left alone", () => {
    const dir = scratch({ ".holdfast.k.ledger": '{"version":2}' });
    expect(() => beginSync(dir, "k")).toThrow(failure("unsupported"));
    expect(filesIn(dir)[".holdfast.k.ledger"]).toBe('{"version":2}');
  });

  test("an invalidation that cannot remove a file is an error, and still closes the tickets", () => {
    const dir = scratch(original("k", "k"));
    const { ticket } = beginSync(dir, "k");
    rmSync(join(dir, "k.buffer.done"));
    mkdirSync(join(dir, "k.buffer.done"));
    expect(() => invalidateSync(dir, "k")).toThrow(failure("unconfirmed"));
    expect(peekSync(dir, "k").reason).toBe("damaged");
    expect(publishSync(dir, "k", ticket, "late").reason).toBe("invalidated");
  });
});

test("input that cannot be stored is refused, and the ticket stays open", () => {
  const dir = scratch();
  const { ticket } = beginSync(dir, "k");
  const loop = {};
  loop.self = loop;
  expect(() => publishSync(dir, "k", ticket, "x".repeat(PAYLOAD_LIMIT_BYTES + 1))).toThrow(failure("too-large"));
  expect(() => publishSync(dir, "k", ticket, '"'.repeat(PAYLOAD_LIMIT_BYTES / 2))).toThrow(failure("too-large"));
  for (const prepared of [
    null,
    7,
    { context: "x", telemetry: loop },
    { context: "x", telemetry: Promise.resolve({}) },
    { context: "x", telemetry: { n: 1n } },
  ]) {
    expect(() => publishSync(dir, "k", ticket, prepared)).toThrow(failure("bad-input"));
  }
  expect(() => publishSync(dir, "k", Number(ticket), "x")).toThrow(failure("bad-input"));
  expect(() => beginSync(dir, "k", { leaseMs: -1 })).toThrow(failure("bad-input"));
  expect(() => peekSync(dir, "k", { after: "soon" })).toThrow(failure("bad-input"));
  expect(() => beginSync(dir, "k".repeat(5000))).toThrow(failure("bad-input"));
  expect(publishSync(dir, "k", ticket, "").published).toBe(true);
  expect(takeSync(dir, "k").context).toBe("");
});

test("a ticket that comes after its key was pruned, or with a mistyped folder, leaves no file", () => {
  const dir = scratch();
  const { ticket } = beginSync(dir, "k");
  invalidateSync(dir, "k");
  sentinel.pruneSync(dir);
  const before = readdirSync(dir);
  const late = [publishSync(dir, "k", ticket, "x"), writeSync(dir, "k", ticket, "x"), sealSync(dir, "k", ticket)];
  expect(late.map(({ reason }) => reason)).toEqual(Array(3).fill("invalidated"));
  expect(sentinel.abandonSync(dir, "k", ticket)).toEqual({ abandoned: false });
  expect(publishSync(join(dir, "typo"), "k", ticket, "x").reason).toBe("unknown-ticket");
  expect(readdirSync(dir)).toEqual(before);
});

test.each([Promise.resolve(1), new Map([[1, 2]]), new Set([1])])("telemetry that holds %s is refused", (value) => {
  const prepared = { context: "text", telemetry: { list: [{ value }] } };
  expect(() => publish(scratch(), "k", prepared)).toThrow(failure("bad-input"));
});
