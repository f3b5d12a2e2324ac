/** What the model leaves out: each kind of damage, the original's shared names, modes, and the corners of a prune. */
import { basename } from "node:path";
import { EPOCH_MS } from "../../fuzz/suite/suite.js";
import { handOver } from "../../impl/sentinel/hand-over.js";
import { floorOf, slotOf } from "../../impl/sentinel/layout.js";
import { giveBack } from "../../impl/sentinel/take.js";
import * as sys from "../../impl/sys/calls.js";
import { PAYLOAD_LIMIT_BYTES } from "../../spec/sentinel/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { amending, answering, chmod, failing, failingAfter, interrupted, put } from "../examples/arrange.js";
import { underEachFailure } from "../examples/each-failure.js";
import type { Examples } from "../examples/examples.js";
import {
  avoids,
  expect,
  fails,
  gives,
  givesAway,
  hasMode,
  holds,
  lists,
  makes,
  makesExactly,
} from "../examples/expect.js";
import { wrongOptions } from "../examples/wrong-options.js";
import {
  FOLDER,
  KEY,
  LEDGER,
  ledgerText,
  LOCK,
  NUMBERS,
  pathsOf,
  PAYLOAD,
  payloadText,
  SENTINEL,
  sentinelText,
  STAGED_LEDGER,
  STAGED_PAYLOAD,
  textOf,
} from "./buffers.js";
import { callsOf, MODULE } from "./perform.js";

const { s, t, u } = NUMBERS;
const SYNC = `fsync ${FOLDER}`;
const SEALED = {
  [LOCK]: "",
  [PAYLOAD]: payloadText("s", s),
  [SENTINEL]: sentinelText(s, "ours"),
  [LEDGER]: ledgerText(s, [t, u]),
};
const RETIRED = ledgerText(null, [], { fence: u });

/** The original gives both keys the files of `a_b`. */
const [SHARING, SHARING_TOO] = ["a/b", "a:b"];
const SHARED = pathsOf("a_b");
const BY_ORIGINAL = {
  [SHARED.payload]: payloadText("s", undefined, SHARING),
  [SHARED.sentinel]: sentinelText(s, "original"),
};

const dirIn = (root: string): string => `${root}/${FOLDER}`;
const peek = (root: string, key = KEY): Op<unknown> => callsOf(root).peek(dirIn(root), key, {});
const take = (root: string, key = KEY): Op<unknown> => callsOf(root).take(dirIn(root), key, {});
const exists = (root: string, key: string): Op<unknown> => callsOf(root).exists(dirIn(root), key, {});
const invalidate = (root: string, key = KEY): Op<unknown> => callsOf(root).invalidate(dirIn(root), key, {});
const begin = (root: string, key = KEY): Op<{ ticket: bigint }> => callsOf(root).begin(dirIn(root), key, {});
const publish = (root: string): Op<unknown> => callsOf(root).publish(dirIn(root), KEY, u, "new", {});
const prune = (root: string): Op<unknown> => callsOf(root).prune(dirIn(root), {});

function* produce(root: string, key = KEY): Op<unknown> {
  return yield* callsOf(root).publish(dirIn(root), key, (yield* begin(root, key)).ticket, "new", {});
}

const payloadWith = (fields: object): string => JSON.stringify({ context: "", token: s, ...fields });

const TOO_LONG_FOR_ORIGINAL = 10n ** 30n;

const DAMAGE: readonly (readonly [path: string, text: string, detail: RegExp])[] = [
  [SENTINEL, "{", /not JSON/],
  [SENTINEL, "[]", /not a JSON object/],
  [SENTINEL, `{"schema":2,"token":${s}}`, /schema/],
  [SENTINEL, '{"token":"soon"}', /no token/],
  [SENTINEL, sentinelText(TOO_LONG_FOR_ORIGINAL, "original"), /no token/],
  [PAYLOAD, "{", /not JSON/],
  [PAYLOAD, payloadWith({ schema: 2 }), /schema/],
  [PAYLOAD, payloadWith({ context: 1 }), /no context/],
  [PAYLOAD, payloadWith({ query: 1 }), /malformed/],
  [PAYLOAD, payloadWith({ token: "soon" }), /malformed/],
  [LEDGER, ledgerText(s, [], { open: 1 }), /not a ledger/],
  [LEDGER, ledgerText(s, [], { version: 0 }), /not a ledger/],
  [LEDGER, ledgerText(s, [], { version: 2 }), /later/],
];

export const examples: Examples = {
  "wrong options": wrongOptions("SENTINEL-10", MODULE, (root) => ({
    begin: [[root, KEY], { leaseMs: -1 }],
    publish: [[root, KEY, s, "text"]],
    write: [[root, KEY, s, "text"]],
    seal: [[root, KEY, s]],
    abandon: [[root, KEY, s]],
    peek: [[root, KEY], { after: "soon" }, { waitMs: "long" }],
    take: [[root, KEY], { waitMs: "long" }],
    exists: [[root, KEY]],
    invalidate: [[root, KEY]],
    prune: [[root]],
  })),
  "each kind of damage": {
    invariant: "SENTINEL-10",
    files: SEALED,
    *run(root) {
      const damaged = (op: Op<unknown>, detail: RegExp): Op<unknown> => gives(op, { reason: "damaged", detail });
      for (const [path, text, detail] of DAMAGE) {
        yield* put(`${root}/${path}`, text);
        yield* damaged(peek(root), detail);
        yield* put(`${root}/${path}`, SEALED[path] as string);
      }
      yield* damaged(amending(peek(root), `fstat ${PAYLOAD}`, { size: PAYLOAD_LIMIT_BYTES + 1 }), /over the limit/);
      yield* damaged(amending(peek(root), `fstat ${PAYLOAD}`, { kind: "folder" }), /not a regular file/);
      yield* damaged(answering(peek(root), `read ${PAYLOAD}`, Buffer.from([0xff])), /not UTF-8/);
      yield* damaged(failing(peek(root), `open ${PAYLOAD}`, "ENOENT"), /missing/);
      yield* fails(failing(peek(root), `read ${PAYLOAD}`), "io");
      for (const path of [LEDGER, SENTINEL]) yield* fails(failing(begin(root), `open ${path}`, "EACCES"), "io");
      yield* put(`${root}/${SENTINEL}`, sentinelText(TOO_LONG_FOR_ORIGINAL, "ours"));
      yield* gives(peek(root), { reason: "unsealed" });
    },
  },
  "a ledger of a later release": {
    invariant: "SENTINEL-10",
    files: { ...SEALED, [LEDGER]: ledgerText(s, [], { version: 2 }) },
    run: (root) => avoids("rename", fails(begin(root), "unsupported")),
  },
  "each reason for a miss": {
    invariant: "SENTINEL-1",
    files: SEALED,
    *run(root) {
      yield* put(`${root}/${PAYLOAD}`, payloadText("s", s, "another"));
      yield* gives(peek(root), { reason: "other-key" });
      yield* put(`${root}/${PAYLOAD}`, payloadText("t", t));
      yield* avoids("flock", gives(take(root), { reason: "unsealed" }));
      yield* put(`${root}/${LEDGER}`, ledgerText(null, [], { fence: s }));
      yield* gives(peek(root), { reason: "invalidated" });
      // The original's tokens may lie below our fence, so only the one that was seen counts as invalidated.
      yield* put(`${root}/${PAYLOAD}`, payloadText("s"));
      yield* put(`${root}/${SENTINEL}`, sentinelText(s, "original"));
      yield* gives(peek(root), { token: BigInt(s) });
      yield* fails(failing(invalidate(root), "unlink"), "unconfirmed");
      yield* gives(peek(root), { reason: "invalidated" });
    },
  },
  "a producer begins and writes during a look": {
    invariant: "SENTINEL-7",
    files: { ...SEALED, [LEDGER]: ledgerText(s, []) },
    *run(root) {
      function* rival(): Op<unknown> {
        return yield* callsOf(root).write(dirIn(root), KEY, (yield* begin(root)).ticket, "new", {});
      }
      yield* gives(interrupted(peek(root), `open ${PAYLOAD}`, rival()), { reason: "unsealed", inProgress: true });
    },
  },
  "the last moment of a lease": {
    invariant: "SENTINEL-7",
    files: { [LEDGER]: ledgerText(null, [u], { leases: { [u]: [EPOCH_MS - 9, 10] } }) },
    *run(root) {
      yield* gives(peek(root), { inProgress: true });
      yield* sys.sleep(1);
      yield* gives(peek(root), { inProgress: false });
    },
  },
  "each reason for a refusal": {
    invariant: "SENTINEL-3",
    files: SEALED,
    *run(root) {
      const [calls, dir] = [callsOf(root), dirIn(root)];
      yield* gives(calls.seal(dir, KEY, `${u}0`, {}), { reason: "unknown-ticket" });
      yield* gives(calls.seal(dir, KEY, u, {}), { reason: "not-written" });
      yield* gives(calls.write(dir, KEY, u, "first", {}), { written: true });
      yield* gives(calls.write(dir, KEY, u, "second", {}), { reason: "superseded" });
      const { ticket } = yield* begin(root);
      for (const abandoned of [true, false]) yield* gives(calls.abandon(dir, KEY, ticket, {}), { abandoned });
      yield* gives(peek(root), { inProgress: true });
      yield* gives(calls.abandon(dir, KEY, u, {}), { abandoned: true });
      yield* gives(calls.seal(dir, KEY, u, {}), { reason: "superseded" });
      yield* avoids("mkdir", gives(calls.seal(`${root}/typo`, KEY, u, {}), { reason: "unknown-ticket" }));
      yield* gives(giveBack(slotOf(dir, KEY), BigInt(s)), false);
    },
  },
  "a key whose name the original shares with others": {
    invariant: "SENTINEL-13",
    files: { ...BY_ORIGINAL, [pathsOf("damaged").payload]: "{" },
    *run(root) {
      yield* gives(exists(root, SHARING), true);
      yield* gives(exists(root, SHARING_TOO), false);
      yield* invalidate(root, SHARING_TOO);
      yield* gives(take(root, SHARING), { context: textOf("s"), token: BigInt(s) });
      // Only its ledger says that the buffer was taken.
      yield* gives(prune(root), { pruned: 1 });
      yield* gives(take(root, SHARING), { reason: "not-newer" });
      const { token } = (yield* produce(root, SHARING)) as { token: bigint };
      yield* put(`${root}/${SHARED.sentinel}`, sentinelText(token, "original"));
      yield* gives(peek(root, SHARING), { context: "new" });
      yield* put(`${root}/${SHARED.sentinel}`, sentinelText(BigInt(u) * 2n, "original"));
      yield* gives(peek(root, SHARING), { context: textOf("s") });
      yield* put(`${root}/${SHARED.sentinel}`, sentinelText(BigInt(u) * 2n, "ours"));
      yield* gives(peek(root, SHARING), { context: "new" });
      yield* invalidate(root, SHARING);
      for (const path of Object.keys(BY_ORIGINAL)) yield* holds(`${root}/${path}`, null);
    },
  },
  "a folder that others can enter": {
    invariant: "SENTINEL-11",
    files: { [LOCK]: "" },
    *run(root) {
      const dir = dirIn(root);
      yield* avoids(`fchmod ${FOLDER}`, answering(produce(root), "can permissions", false, Infinity));
      yield* avoids(`fchmod ${FOLDER}`, amending(produce(root), `fstat ${FOLDER}`, { mode: 0o1777 }));
      yield* chmod(dir, "folder", 0o755);
      yield* fails(failing(produce(root), `fchmod ${FOLDER}`), "io");
      yield* gives(failing(produce(root), `fchmod ${FOLDER}`, "EPERM"), { published: true });
      yield* makes(produce(root), `fchmod ${FOLDER}`, `open ${STAGED_PAYLOAD}`);
      yield* hasMode(dir, 0o700);
    },
  },
  "a lock file under sudo, and one that leads nowhere": {
    invariant: "SENTINEL-10",
    files: { [pathsOf("linked").lock]: { symlink: "nowhere" } },
    *run(root) {
      yield* givesAway(begin(root), FOLDER, LOCK);
      yield* fails(begin(root, "linked"), "io");
    },
  },
  "a producer that ends well hands its ticket over": {
    invariant: "SENTINEL-7",
    files: {
      [LOCK]: "",
      [LEDGER]: ledgerText(null, [t, u], { leases: { [t]: [EPOCH_MS, 9, "p"], [u]: [EPOCH_MS, 9, "q"] } }),
    },
    *run(root) {
      const slot = slotOf(dirIn(root), KEY);
      yield* avoids("mkdir", handOver(slotOf(`${root}/removed`, KEY), "p"));
      yield* avoids("flock", handOver(slot, "another"));
      yield* fails(failing(handOver(slot, "p"), "rename"), "io");
      yield* makes(handOver(slot, "p"), "rename", SYNC);
      yield* holds(slot.ledger, /,9\],.*,9,"q"\]/);
      yield* fails(failingAfter(handOver(slot, "q"), "rename", SYNC), "unconfirmed");
    },
  },
  "the order of a publish": {
    invariant: "SENTINEL-9",
    files: SEALED,
    run: (root) =>
      makes(publish(root), ...[LEDGER, PAYLOAD, SENTINEL].flatMap((path) => [SYNC, `rename ${path}`]), SYNC),
  },
  "each failure of a publish": underEachFailure({ invariant: "SENTINEL-8", files: SEALED, run: publish }),
  "each failure of a prune": underEachFailure({
    invariant: "SENTINEL-12",
    files: { [LOCK]: "", [LEDGER]: RETIRED, [floorOf(`/${FOLDER}`).lock.slice(1)]: "" },
    run: prune,
  }),
  "an invalidation of ours, and then the original's buffer with the same token": {
    invariant: "SENTINEL-4",
    files: SEALED,
    *run(root) {
      yield* fails(failing(invalidate(root), "readdir"), "unconfirmed");
      for (const path of [SENTINEL, PAYLOAD]) yield* holds(`${root}/${path}`, null);
      yield* put(`${root}/${PAYLOAD}`, payloadText("s"));
      yield* put(`${root}/${SENTINEL}`, sentinelText(s, "original"));
      yield* gives(peek(root), { token: BigInt(s) });
    },
  },
  "the order of an invalidation": {
    invariant: "SENTINEL-11",
    files: { ...SEALED, [STAGED_PAYLOAD]: "" },
    *run(root) {
      yield* fails(failing(invalidate(root), `unlink ${STAGED_PAYLOAD}`), "unconfirmed");
      yield* produce(root);
      yield* makes(invalidate(root), `rename ${LEDGER}`, SYNC, `unlink ${SENTINEL}`, `unlink ${PAYLOAD}`, SYNC);
      yield* lists(
        dirIn(root),
        [LEDGER, LOCK].map((path) => basename(path)),
      );
    },
  },
  "what a prune removes, and in which order": {
    invariant: "SENTINEL-12",
    files: { [LOCK]: "", [LEDGER]: RETIRED, [STAGED_LEDGER]: "", [pathsOf("damaged").ledger]: "{" },
    *run(root) {
      const floor = floorOf(dirIn(root)).path;
      yield* gives(callsOf(root).prune(`${root}/nowhere`, {}), { pruned: 0 });
      yield* lists(root, [FOLDER]);
      yield* fails(failing(prune(root), "rename"), "io");
      yield* fails(failing(prune(root), "unlink"), "unconfirmed");
      yield* makes(gives(prune(root), { pruned: 1 }), SYNC, `unlink ${LEDGER}`, `unlink ${LOCK}`, SYNC);
      yield* lists(dirIn(root), [/damaged/, /floor/, /floor/]);
      // A key with older tickets must not lower the floor.
      yield* put(`${root}/${LEDGER}`, ledgerText(null, [], { last: s, fence: s }));
      yield* fails(failing(prune(root), `unlink ${LOCK}`), "unconfirmed");
      yield* holds(floor, new RegExp(u));
      expect("whether the next ticket is above the old ones", (yield* begin(root)).ticket > BigInt(u), true);
      yield* put(floor, "{");
      yield* gives(begin(root, "new"), { ticket: BigInt(EPOCH_MS) * 1_000_000n });
    },
  },
  "a prune of several keys": {
    invariant: "SENTINEL-2",
    files: Object.fromEntries(
      [s, u, t].map((last, index) => [pathsOf(`k${index}`).ledger, ledgerText(null, [], { last, fence: last })]),
    ),
    *run(root) {
      yield* gives(prune(root), { pruned: 3 });
      yield* holds(floorOf(dirIn(root)).path, new RegExp(u));
    },
  },
  "keys that differ only in case, or far from their start": {
    invariant: "SENTINEL-13",
    *run(root) {
      const long = "é".repeat(150);
      for (const [one, other] of [
        ["Ab", "AB"],
        [`${long}a`, `${long}b`],
      ]) {
        yield* produce(root, one);
        yield* gives(peek(root, other), { reason: "absent" });
      }
    },
  },
  "a rival makes the lock file first": {
    invariant: "SENTINEL-10",
    files: { [LOCK]: "" },
    // Only its maker gives a lock file away, which takes a second look at the folder.
    run: (root) => makesExactly(1, `stat ${FOLDER}`, failing(begin(root), `open ${LOCK}`, "ENOENT")),
  },
  "a key is used again during a prune": {
    invariant: "SENTINEL-12",
    files: { [LOCK]: "", [LEDGER]: RETIRED },
    *run(root) {
      function* useAndRetire(): Op<void> {
        yield* produce(root);
        yield* invalidate(root);
      }
      yield* gives(interrupted(prune(root), `open ${LOCK}`, useAndRetire()), { pruned: 0 });
      // The lock that the producer waited for is gone, so it must take the new one.
      yield* makes(
        interrupted(begin(root), `flock ${LOCK}`, sys.unlink(`${root}/${LOCK}`)),
        "flock",
        "flock",
        "rename",
      );
    },
  },
};
