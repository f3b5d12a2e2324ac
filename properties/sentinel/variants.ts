import { overlap, type Story } from "../../fuzz/suite/events.js";
import { type Variant } from "../../fuzz/suite/suite.js";
import { UNKNOWN, type State } from "../../model/sentinel.js";
import { Failure, type Call, type Op, type Stat } from "../../spec/syscalls.js";
import { believingAll, droppingOwner, followingLinks } from "../intruder.js";
import { some } from "../public-calls.js";
import { shownFrom } from "../shown-from.js";
import { ignoringFailure, withoutSharingRetry } from "../refusals.js";
import { instead, pretend, tamper, withoutLocks, withoutSyncOf, type Tampering } from "../tamper.js";
import {
  FOLDER,
  KEY,
  LEDGER,
  LOCK,
  NUMBERS,
  PAYLOAD,
  SENTINEL,
  STAGED_LEDGER,
  tokenIn,
  STAGED_PAYLOAD,
  type Bound,
  type Seen,
} from "./buffers.js";
import { performOriginal } from "./original.js";
import { perform } from "./perform.js";
import { starts, writtenByOriginal } from "./starts.js";

type SentinelVariant = Variant<State, Bound, Seen>;
type History = Story<Bound, Seen>["history"];

/** Tampers with the given operations, or with all. */
function tampered(flaw: string, breaks: string, tampering: Tampering, ...ops: Bound["op"][]): SentinelVariant {
  return {
    flaw,
    breaks,
    perform: (operation, root) =>
      ops.length > 0 && !ops.includes(operation.op)
        ? perform(operation, root)
        : tamper(perform(operation, root), tampering),
  };
}

/** Rewrites what is written to the staged ledger, as if the code had recorded something else. */
const recording =
  (edit: (ledger: Record<string, unknown>) => object): Tampering =>
  (call, pathOf) => {
    if (call.name !== "write" || !pathOf(call.fd).endsWith(STAGED_LEDGER)) return undefined;
    const text = Buffer.from(call.bytes).toString();
    // The rest of a short write is not a whole ledger.
    if (!text.startsWith('{"version"')) return undefined;
    const edited = JSON.stringify(edit(JSON.parse(text) as Record<string, unknown>));
    return (function* (): Op<unknown> {
      const reply = yield { ...call, bytes: Buffer.from(edited) };
      return reply === edited.length ? call.bytes.length : new Failure("EIO");
    })();
  };

/** Reads a payload as if it carried the token of the sentinel that was read before it. */
function withSentinelsToken(): Tampering {
  let token: bigint | null = null;
  function* reading(call: Call, path: string): Op<unknown> {
    const reply = yield call;
    if (!(reply instanceof Uint8Array)) return reply;
    const text = String(Buffer.from(reply));
    if (path.endsWith(SENTINEL)) token = tokenIn(text) ?? token;
    return path.endsWith(PAYLOAD) && token ? Buffer.from(text.replace(/"token":"\d+"/, `"token":"${token}"`)) : reply;
  }
  return (call, pathOf) => (call.name === "read" ? reading(call, pathOf(call.fd)) : undefined);
}

const skipping =
  (name: "unlink" | "sleep", suffix = ""): Tampering =>
  (call) =>
    call.name === name && (!("path" in call) || call.path.endsWith(suffix)) ? pretend() : undefined;

const published = (history: History): History => history.filter(({ result }) => result?.done && result.token);
const tokenOf = ({ result }: History[number]): bigint => BigInt(result?.token ?? 0);
const begun = (history: History, { operation }: History[number]): History[number] | undefined =>
  history.find(({ result }) => result?.ticket && "work" in operation && result.work === operation.work);
const invalidations = (history: History): History => history.filter(({ operation }) => operation.op === "invalidate");

const original: SentinelVariant = {
  flaw: "The algorithm of switchroom's prefetch buffer, which has no lock, no tickets and no token in its payload.",
  // Nobody gives it a ticket that it has not issued.
  perform: (operation, root) =>
    ("work" in operation && operation.work === UNKNOWN ? perform : performOriginal)(operation, root),
  overrides: {
    starts: {
      "the original's buffer": { ...writtenByOriginal, reach: 0 },
      "and a history": { ...writtenByOriginal, operations: some({}, ["begin", "publish"]), reach: 1 },
      "and long ones": { ...writtenByOriginal, reach: 6 },
    },
    operations: some({}, ["begin", "write", "publish", "take", "invalidate"]),
    closing: ["take"],
    faults: ["pause", "clock-jump"],
    watch: () => null,
    sweep: { look: "take" },
    runs: 12_000,
  },
  breaks: {
    "S1, a payload is served under the token of the one before": {
      invariant: "SENTINEL-1",
      shows: ({ history }) => history.some(({ result }) => result?.token === NUMBERS.s && result.served !== "s"),
    },
    "S3, an invalidation forgets the token, so the next buffer is never served": {
      invariant: "SENTINEL-2",
      shows: ({ history }) =>
        published(history).some(
          (entry) =>
            invalidations(history).some(({ end }) => end < entry.begin) &&
            history.some((take) => take.result?.served && tokenOf(take) >= tokenOf(entry)),
        ),
    },
    "S4, a late sentinel makes the token fall": {
      invariant: "SENTINEL-3",
      shows: ({ history }) =>
        invalidations(history).length === 0 &&
        published(history).some((first) =>
          published(history).some(
            (late) => overlap(first, late) && first.end < late.end && tokenOf(late) < tokenOf(first),
          ),
        ),
    },
    "S5, work begun before an invalidation is published after it": {
      invariant: "SENTINEL-4",
      shows: ({ history }) =>
        published(history).some((entry) =>
          invalidations(history).some(
            ({ begin, end }) => (begun(history, entry)?.end ?? Infinity) < begin && end < entry.begin,
          ),
        ),
    },
  },
};

const broken: Record<string, SentinelVariant> = {
  original,
  "trusts-sentinel": {
    flaw: "A reader does not compare the payload's token with the sentinel's.",
    breaks: "SENTINEL-1",
    perform: (operation, root) =>
      "work" in operation ? perform(operation, root) : tamper(perform(operation, root), withSentinelsToken()),
  },
  "forgets-last-token": tampered(
    "After an invalidation, the tokens start again from the clock.",
    "SENTINEL-2",
    (call, pathOf) => (call.name === "read" && pathOf(call.fd).endsWith(LEDGER) ? asNeverUsed(call) : undefined),
    "begin",
  ),
  "publishes-without-lock": tampered("A producer takes no lock.", "SENTINEL-3", withoutLocks, "publish"),
  "keeps-tickets": tampered(
    "An invalidation removes the buffer, and leaves the tickets open.",
    "SENTINEL-4",
    (call) => (call.name === "rename" ? instead({ name: "unlink", path: call.path }) : undefined),
    "invalidate",
  ),
  "takes-without-lock": tampered(
    "A take reads the cursor and moves it with no lock.",
    "SENTINEL-5",
    withoutLocks,
    "take",
  ),
  "begin-drops-buffer": tampered(
    "Opening a ticket withdraws the buffer that is there.",
    "SENTINEL-6",
    recording((ledger) => ({ ...ledger, fence: ledger["written"] })),
    "begin",
  ),
  "never-waits": {
    flaw: "A waiter looks once, even if a producer is in progress.",
    breaks: "SENTINEL-7",
    perform: (operation, root) => perform(operation.op === "wait" ? { op: "take" } : operation, root),
  },
  "async-take-drops-wait": {
    flaw: "The asynchronous `take` does not pass `waitMs` on.",
    breaks: "SENTINEL-7",
    perform: (operation, root) =>
      perform(operation.op === "wait" && !operation.sync ? { op: "take" } : operation, root),
  },
  "no-sync-after-take": tampered("A take never syncs the folder.", "SENTINEL-8", withoutSyncOf(/\/buffers$/), "take"),
  "no-sync-before-sentinel": tampered(
    "A publish never syncs the folder, so its sentinel can reach the disk first.",
    "SENTINEL-9",
    withoutSyncOf(/\/buffers$/),
    "publish",
  ),
  spins: tampered(
    "A waiter does not sleep between its looks, so it gives up before its cap.",
    "SENTINEL-7",
    skipping("sleep"),
  ),
  "leaves-staged-payload": tampered(
    "An invalidation leaves the payload that a killed producer was staging.",
    "SENTINEL-11",
    skipping("unlink", STAGED_PAYLOAD),
    "invalidate",
  ),
  "hides-failed-unlink": tampered(
    "An invalidation ignores an unlink that fails.",
    "SENTINEL-11",
    (call) => (call.name === "unlink" ? ignoringFailure(call) : undefined),
    "invalidate",
  ),
  "waits-for-the-dead": {
    flaw: "A ticket stays in progress however old it is.",
    breaks: "SENTINEL-7",
    perform: (operation, root) => perform(operation.op === "wait" ? { ...operation, elapsedMs: 0 } : operation, root),
  },
  "prunes-without-floor": tampered(
    "A prune forgets the key's highest token.",
    "SENTINEL-2",
    (call) => (call.name === "rename" ? instead({ name: "unlink", path: call.path }) : undefined),
    "prune",
  ),
  "prunes-without-lock": tampered(
    "A prune does not wait for a producer that is beginning.",
    "SENTINEL-10",
    withoutLocks,
    "prune",
  ),
  "trusts-removed-lock": tampered(
    "A producer goes ahead with a lock file that a prune has removed.",
    "SENTINEL-10",
    (call, pathOf) => (call.name === "fstat" && pathOf(call.fd).endsWith(LOCK) ? stillLinked(call) : undefined),
  ),
  "overlooks-keys": tampered(
    "A prune finds no key to remove.",
    "SENTINEL-12",
    (call) => (call.name === "readdir" ? pretend([]) : undefined),
    "prune",
  ),
  "erases-all-staged": tampered(
    "An invalidation removes the staged payloads of other keys too.",
    "SENTINEL-13",
    (call) => (call.name === "readdir" ? removingStaged(call) : undefined),
    "invalidate",
  ),
  "forgets-former-name": tampered(
    "A take looks for a key with a newer letter only under its hashed name.",
    "SENTINEL-6",
    (call) => (call.name === "readdir" ? pretend([]) : undefined),
    "take",
  ),
  "follows-links": tampered("It follows a link under one of its names.", "SENTINEL-14", followingLinks),
  "believes-strangers": tampered("It does not ask whose a buffer is.", "SENTINEL-14", believingAll),
  "drops-owner": tampered("A replaced file goes to its writer.", "SENTINEL-15", droppingOwner),
  "narrows-any-folder": tampered("A write makes any folder private.", "SENTINEL-15", (call, pathOf) =>
    call.name === "fsync" && pathOf(call.fd).endsWith(FOLDER) ? narrowing(call) : undefined,
  ),
  "ignores-case": {
    flaw: "A key's files are named after it as it is spelled, so on Windows `K` gets those of `k`.",
    breaks: "SENTINEL-13",
    perform: (operation, root) => perform(operation.key ? { ...operation, key: KEY } : operation, root),
  },
  "no-sharing-retry": tampered(
    "It gives up when Windows refuses to move a file that a virus scanner has open.",
    "SENTINEL-10",
    withoutSharingRetry,
  ),
};

export const variants = shownFrom(broken, starts, {
  "with leases": ["waits-for-the-dead"],
  "links under our names": ["follows-links"],
  "a stranger's files": ["believes-strangers"],
  "shared with a group": ["drops-owner", "narrows-any-folder"],
  "under a former name": ["forgets-former-name"],
  "among neighbours": ["erases-all-staged"],
  "on Windows, beside a key in another case": ["ignores-case", "no-sharing-retry"],
});

function* narrowing(call: Call<"fsync">): Op<unknown> {
  yield { name: "fchmod", fd: call.fd, mode: 0o700 };
  return yield call;
}

function* asNeverUsed(call: Call<"read">): Op<unknown> {
  const reply = yield call;
  const text = reply instanceof Uint8Array ? Buffer.from(reply).toString() : "";
  const isInvalidated = text.includes('"open":[],"written":null');
  return isInvalidated
    ? Buffer.from(text.replace(/(?<="(last|fence)":)"\d+"/g, (token) => "null".padEnd(token.length)))
    : reply;
}

function* stillLinked(call: Call<"fstat">): Op<unknown> {
  const reply = yield call;
  return reply instanceof Failure ? reply : { ...(reply as Stat), links: 1 };
}

function* removingStaged(call: Call<"readdir">): Op<unknown> {
  const names = yield call;
  const suffix = STAGED_PAYLOAD.slice(STAGED_PAYLOAD.lastIndexOf("."));
  for (const name of Array.isArray(names) ? (names as string[]) : []) {
    if (name.endsWith(suffix)) yield { name: "unlink", path: `${call.path}/${name}` };
  }
  return names;
}
