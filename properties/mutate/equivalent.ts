/** Mutants that change nothing that a caller could see, by the reason. */
const BY_REASON: Readonly<Record<string, readonly string[]>> = {
  "It only skips a short cut: the longer way makes more calls and comes to the same answer.": [
    "impl/mailbox/list.ts pendingIds: always true: stat.links > 1",
    "impl/mailbox/list.ts pendingIds: bound: stat.links > 1",
    "impl/mailbox/prune.ts prune: always false: doomed.length === 0",
    "impl/mailbox/receipts.ts prepareReceipt: always true: names.length === 0",
    "impl/mailbox/spelling.ts ignoresCase: swap: if (!(yield* exists(inside(home, other)))) return false;",
    "impl/sentinel/look.ts look: always false: found.context !== null",
    "impl/sentinel/tickets.ts runningLeases: always false: leases.length === 0",
    "impl/sentinel/prune.ts idleKeys: always false: !idle.some(({ paths }) => paths.isHashed)",
    "impl/sentinel/prune.ts raiseFloor: bound: floor > (yield* readFloor(path))",
    "impl/gate/append.ts appendTo: always true: stat.size === 0",
    "impl/gate/join.ts observe: always false: observation.liveness === undefined",
    "impl/gate/ownership.ts supersede: always true: graceSeconds > 0",
    "impl/gate/ownership.ts supersede: bound: graceSeconds > 0",
    'impl/gate/publish.ts requireOutside: always false: old === "ENOENT"',
    "impl/gate/staging.ts prepare: always true: names.includes(ASIDE_NAME)",
    "impl/gate/read-stream.ts baselineIn: always true: renew",
    "impl/gate/read-stream.ts sumUp: always true: renew",
    "impl/gate/read-stream.ts sumUp: bound: position < stat.size",
    "impl/gate/stream-index.ts readSummaries: always true: only === undefined",
    "impl/gate/tree.ts copyContent: always true: position > stat.size",
    "impl/gate/tree.ts copyContent: bound: position > stat.size",
    "impl/gate/tree.ts listInto: always false: above.length === 0",
    "impl/hold/write.ts point: bound: attempt > 1",
  ],
  "Both ways give the same value wherever this line is reached.": [
    "impl/mailbox/spelling.ts ignoresCase: always false: name === name.toUpperCase()",
    "impl/sentinel/look.ts readSeals: always true: sentinel instanceof Damage",
    "impl/gate/record.ts readAt: always true: error instanceof HoldfastError",
    "impl/hold/read.ts list: bound: one.agent < other.agent",
  ],
  "The two steps do not depend on each other, and neither changes a file.": [
    "impl/mailbox/spelling.ts spelled: swap: const notes = yield* mustEscape(plain, listed, [plain.live, plain.claim], [escaped.live, e",
    "impl/gate/discover.ts discover: swap: if (best && !(yield* isAncestor(repo, best.id, id))) continue;",
    'impl/hold/transaction.ts transact: swap: const args = [...(yield* syncingArguments("reference")), ...NO_WAITING, "update-ref", "--n',
    "impl/hold/transaction.ts transact: swap: const log = { path, durable: yield* sys.durable() };",
  ],
  "It allows one more of a hundred attempts, a number that nothing promises.": [
    "impl/gate/delivery.ts readFolder: bound: attempt < ATTEMPT_LIMIT",
    "impl/gate/join.ts observe: bound: attempt < ATTEMPT_LIMIT",
    "impl/gate/staging.ts withStagingFolder: bound: attempt < ATTEMPT_LIMIT",
    "impl/sentinel/lock.ts openLockFile: bound: attemptsLeft > 0",
  ],
  "It moves by one byte or millisecond the point at which the index, a cache, is used or renewed.": [
    "impl/gate/read-stream.ts baselineIn: bound: from <= horizon",
    "impl/gate/read-stream.ts baselineIn: bound: stat.size - index.offset > limit * share",
    "impl/gate/read-stream.ts findBaseline: bound: reading.stat.size > UNINDEXED_LIMIT_BYTES * reading.share",
  ],
};

/** The reason for each, by id. */
export const EQUIVALENT: Readonly<Record<string, string>> = Object.fromEntries(
  Object.entries(BY_REASON).flatMap(([reason, ids]) => ids.map((id) => [id, reason])),
);
