import { hash } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { claimSync, heartbeatSync, statusSync, supersede } from "../../../impl/gate/index.js";
import { readLiveness } from "../../../impl/gate/liveness/read-stream.js";
import { requestOf } from "../../../impl/gate/options.js";
import { heartbeat } from "../../../impl/gate/ownership.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import { UNINDEXED_LIMIT_BYTES } from "../../../spec/gate/terms.js";
import { tamper } from "../../tamper.js";
import { ago, as, clock, line, NOW, record, RECORD, STREAM, world } from "./support.js";

const INDEX = "liveness/.holdfast.events.jsonl.index";
const noise = (lines) =>
  Array.from({ length: lines }, (_, index) => line("heartbeat", "cy", ago(5), { subjectId: `s${index % 50}` })).join(
    "",
  );
const lastSeen = (folder) => statusSync(folder, as("bob", { now: NOW })).holder.last_at;

function bytesRead(op) {
  let total = 0;
  driveSync(
    tamper(op, (call) => void (total += call.name === "read" ? call.length : 0)),
    { durability: "process" },
  );
  return total;
}

function ofLaterVersion(header) {
  const later = header.replace('"version":1', '"version":2');
  return `${hash("sha256", later).slice(0, 16)} ${later}`;
}

function indexed() {
  const made = world({ [RECORD]: record("ann"), [STREAM]: line("claim", "ann", ago(20)) + noise(1000) });
  expect(lastSeen(made.folder)).toBe(ago(20));
  return { ...made, index: join(made.root, INDEX), stream: join(made.root, STREAM) };
}

test("heartbeats keep the index up, so that neither they nor a status read more as the stream grows", () => {
  clock();
  const { root, folder, subject } = world();
  claimSync(folder, as("ann"));
  const most = { heartbeat: 0, status: 0 };
  for (let beat = 0; beat < 3000; beat++) {
    most.heartbeat = Math.max(most.heartbeat, bytesRead(heartbeat(subject, requestOf(as("ann")).caller)));
    if (beat % 500 === 499) most.status = Math.max(most.status, bytesRead(readLiveness(subject)));
  }
  expect(statSync(join(root, STREAM)).size).toBeGreaterThan(7 * UNINDEXED_LIMIT_BYTES);
  // Beside the unindexed part: 4 KiB of header, two seals of 2 KiB, one bucket and the record.
  expect(Math.max(most.heartbeat, most.status)).toBeLessThan(UNINDEXED_LIMIT_BYTES + 10 * 1024);
});

test("the index gives what a plain reading gives, for any events, cuts and times", () => {
  const seconds = fc.integer({ min: -900, max: 900 });
  const event = fc.record({
    type: fc.constantFrom("claim", "heartbeat", "release", "other"),
    actor: fc.constantFrom("ann", "bob"),
    subjectId: fc.constantFrom("job", "jöb"),
    at: seconds.map(ago),
    ttlSeconds: fc.constantFrom(undefined, 5, "9"),
  });
  const round = fc.record({
    events: fc.array(event, { maxLength: 4 }),
    long: fc.boolean(),
    cut: fc.nat(40),
    asOf: seconds,
  });
  const property = fc.property(fc.array(round, { minLength: 2, maxLength: 6 }), (rounds) => {
    const [long, plain] = [world({ [STREAM]: "" }), world({ [STREAM]: "" })];
    let rest = "";
    for (const { events, long: padded, cut, asOf } of rounds) {
      const text = rest + events.map((one) => `${JSON.stringify(one)}\n`).join("");
      const whole = text.length - Math.min(cut, text.length - rest.length);
      // The padding is a blank line between two events, which leaves the plain stream too short for an index.
      const padding = padded ? `${" ".repeat(UNINDEXED_LIMIT_BYTES)}\n` : "";
      appendFileSync(join(long.root, STREAM), rest + padding + text.slice(rest.length, whole));
      appendFileSync(join(plain.root, STREAM), text.slice(0, whole));
      rest = text.slice(whole);
      const leasesOf = ({ subject }) => [
        ...driveSync(readLiveness(subject, Date.parse(ago(asOf))), { durability: "process" }).leases,
      ];
      expect(leasesOf(long)).toEqual(leasesOf(plain));
    }
    expect(existsSync(join(plain.root, INDEX))).toBe(false);
  });
  fc.assert(property, { seed: 6, numRuns: 80 });
});

test("a rival's append behind the index counts, even before its newline", () => {
  const { folder, stream } = indexed();
  appendFileSync(stream, line("heartbeat", "ann", ago(3)).trim());
  expect(lastSeen(folder)).toBe(ago(3));
});

test("an index of a stream that has been rewritten or cut short is ignored", () => {
  const { folder, stream } = indexed();
  writeFileSync(stream, line("claim", "ann", ago(30)) + noise(1010));
  expect(lastSeen(folder)).toBe(ago(30));
  writeFileSync(stream, line("claim", "ann", ago(40)) + noise(600));
  expect(lastSeen(folder)).toBe(ago(40));
});

test.each([
  ["is empty", () => ""],
  ["is cut short", (text) => text.slice(0, text.indexOf("\n") + 5)],
  ["has a changed stamp", (text) => text.replace(ago(20), ago(21))],
  ["is of a later version", (text) => text.replace(/^\w+ (.*)/, (_, header) => ofLaterVersion(header))],
  ["has a changed header", (text) => text.replace('"offset":', '"offset":1')],
])("an index that %s is made again", (_, damage) => {
  const { folder, index } = indexed();
  const whole = readFileSync(index, "utf8");
  writeFileSync(index, damage(whole));
  expect(lastSeen(folder)).toBe(ago(20));
  expect(readFileSync(index, "utf8")).toBe(whole);
});

test("an index that cannot be written fails neither a status nor a heartbeat", () => {
  clock();
  const { folder, index } = indexed();
  rmSync(index);
  mkdirSync(index);
  for (let beat = 0; beat < 250; beat++) expect(heartbeatSync(folder, as("ann")).ok).toBe(true);
  expect(lastSeen(folder)).toBe(NOW);
});

test.each([
  ["a byte-order mark and CRLF", `\uFEFF${line("claim", "ann", ago(9)).trim()}\r\n\r\n`],
  [
    "spaces and an escaped subject",
    `\t{"actor": "ann", "type": "claim", "subjectId": "j\\u006fb", "at": "${ago(9)}"} \n`,
  ],
  ["zeros left by a power cut", "\0".repeat(3_000_000) + line("claim", "ann", ago(9))],
  ["a last line that is open, and spans two reads", " ".repeat(512 * 1024 - 9) + line("claim", "ann", ago(9)).trim()],
  ["two events on one line", line("claim", "ann", ago(9)).trim() + line("claim", "cy", ago(1))],
])("a stream with %s reads as a clean one", (_, text) => {
  expect(lastSeen(world({ [RECORD]: record("ann"), [STREAM]: text }).folder)).toBe(ago(9));
});

test("an abort still ends the grace of a supersede that has had to write the index", async () => {
  const { root, folder } = world({ [RECORD]: record("ann"), [STREAM]: noise(1000) });
  const stop = new AbortController();
  const superseding = supersede(folder, as("bob", { graceSeconds: 20, signal: stop.signal }));
  await vi.waitUntil(() => existsSync(join(root, INDEX)), 10_000);
  stop.abort();
  await expect(superseding).rejects.toMatchObject({ code: "aborted" });
});
