/** The record, the stream and its index, as other programs and damage leave them. */
import { EPOCH_MS } from "../../../fuzz/suite/suite.js";
import { beside, sha256 } from "../../../impl/durable/names.js";
import { subjectAt } from "../../../impl/gate/layout.js";
import * as gate from "../../../impl/gate/operations.js";
import { requestOf, type ClockOptions, type SupersedeOptions, type VerifyOptions } from "../../../impl/gate/options.js";
import * as ownership from "../../../impl/gate/ownership.js";
import { SKEW_LIMIT_SECONDS, TRAIL_BATCH, TRAIL_KEPT, UNINDEXED_LIMIT_BYTES } from "../../../spec/gate/terms.js";
import type { Op } from "../../../spec/syscalls.js";
import { amending, answering, failing, interrupted, put } from "../../examples/arrange.js";
import { underEachFailure } from "../../examples/each-failure.js";
import type { Examples } from "../../examples/examples.js";
import { avoids, expect, fails, gives, givesAway, holds, lists, makes, textAt } from "../../examples/expect.js";
import { tamper } from "../../tamper.js";
import { eventLine, RECORD, recordText, STREAM, SUBJECT } from "../files.js";
import { as, opOf, publish, READY } from "./calls.js";

const INDEX = beside(STREAM, "index");
const heldBy = (holder: string, subject = SUBJECT): string =>
  recordText({ holder, superseded: [], serial: 0 }, subject);
const claimed = (actor: string, at = EPOCH_MS, subject = SUBJECT): string =>
  eventLine({ type: "claim", actor, at }, subject);
const padding = (bytes: number): string => `${" ".repeat(bytes - 1)}\n`;

const LONG_TRAIL = JSON.stringify({
  ...(JSON.parse(heldBy("ann")) as object),
  audit_trail: Array(TRAIL_KEPT + TRAIL_BATCH - 1).fill({}),
});

const status = (root: string, options: VerifyOptions & ClockOptions = {}, subject = SUBJECT): Op<unknown> =>
  opOf(gate.status(`${root}/${subject}`, { ...as("cy"), ...options }));
const claim = (root: string, subject = SUBJECT): Op<unknown> => opOf(gate.claim(`${root}/${subject}`, as("ann")));
const heartbeat = (root: string, throttleSeconds = 0): Op<unknown> =>
  opOf(gate.heartbeat(`${root}/${SUBJECT}`, { ...as("ann"), throttleSeconds }));
const isHeldBy = (actor: string, op: Op<unknown>): Op<unknown> =>
  gives(op, { effective_state: "held", holder: { actor } });

function ofLaterVersion(_line: string, header: string): string {
  const later = header.replace('"version":1', '"version":2');
  return `${sha256(later).slice(0, 16)} ${later}`;
}

/** Expects an operation to read less of the stream than the index spares it, and to leave the index as it is. */
function* fromIndex(op: Op<unknown>): Op<void> {
  let bytes = 0;
  yield* tamper(avoids("rename", op), (call, pathOf) => {
    if (call.name === "read" && pathOf(call.fd).endsWith(STREAM)) bytes += call.length;
    return undefined;
  });
  expect("whether the index was used", bytes < UNINDEXED_LIMIT_BYTES / 2, true);
}

export const records: Examples = {
  "a record that cannot be trusted": {
    invariant: "GATE-1",
    files: { [RECORD]: "" },
    *run(root) {
      for (const text of ["{", "[]", heldBy("bob", "another")]) {
        yield* put(`${root}/${RECORD}`, text);
        yield* fails(claim(root), "bad-record");
      }
      yield* fails(failing(claim(root), `open ${RECORD}`, "EACCES"), "io");
    },
  },
  "a mistyped root": {
    invariant: "GATE-10",
    *run(root) {
      yield* gives(heartbeat(`${root}/typo`), { reason: "no-claim" });
      yield* gives(opOf(gate.release(`${root}/typo/${SUBJECT}`, as("ann"))), { reason: "not-holder" });
      yield* lists(root, []);
    },
  },
  "answers that do not come from the files": {
    invariant: "GATE-3",
    *run(root) {
      const verify = (options: VerifyOptions): Op<unknown> => opOf(gate.verify(`${root}/${SUBJECT}`, options));
      const precomputed = { effective_state: "held", reason: "fresh_liveness_heartbeat", holder: null } as const;
      yield* gives(status(root, { assignee: "Zoë" }), { reason: "assignee_without_claim_record" });
      yield* gives(verify({ ...as("cy"), provider: "github" }), { reason: "provider_not_evaluated" });
      yield* gives(verify({ ...as("cy"), provider: "github", precomputed }), { ok: false, effective_state: "held" });
      yield* gives(verify({ env: {} }), { reason: "actor-identity-unstable-advisory-only" });
    },
  },
  "the hold changes hands during a look": {
    invariant: "GATE-8",
    files: { [RECORD]: heldBy("ann"), [STREAM]: claimed("bob") },
    run: (root) =>
      isHeldBy("bob", interrupted(status(root), `open ${STREAM}`, put(`${root}/${RECORD}`, heldBy("bob")))),
  },
  "the audit trail": {
    invariant: "GATE-3",
    files: READY,
    *run(root) {
      const folder = `${root}/${SUBJECT}`;
      yield* makes(
        claim(root),
        ...[`open ${STREAM}`, `fsync ${root}`, "fsync liveness", `write ${STREAM}`, `fsync ${STREAM}`],
        ...["rename", "fsync assignment"],
      );
      yield* lists(`${root}/assignment`, [/lock$/, /^job/]);
      yield* holds(`${root}/${STREAM}`, /^{.*}\n$/);
      yield* avoids("fsync", gives(heartbeat(root, 60), { throttled: true }));
      yield* makes(publish(root), "flock", "fsync assignment", "rename");
      yield* opOf(gate.release(folder, as("ann")));
      yield* claim(root);
      yield* opOf(gate.release(folder, { ...as("bob"), force: true, reason: "why" }));
      const audit_trail = [{}, { forced_by: undefined }, {}, { forced_by: "bob", reason: "why" }];
      expect("the record", JSON.parse((yield* textAt(`${root}/${RECORD}`)) ?? ""), {
        audit_trail,
        audit_trail_archived: undefined,
      });
    },
  },
  "each failure of a claim that archives": underEachFailure({
    invariant: "GATE-9",
    files: { [RECORD]: LONG_TRAIL, [beside(`/${RECORD}`, "lock").slice(1)]: "" },
    // Only root gives a new stream to the owner of its folder.
    excused: ["stat liveness", "stat run"],
    run: claim,
  }),
  "a takeover that is forced, or called off": {
    invariant: "GATE-7",
    files: { [RECORD]: heldBy("ann") },
    *run(root) {
      const supersede = (actor: string, options: SupersedeOptions): Op<unknown> =>
        opOf(gate.supersede(`${root}/${SUBJECT}`, { ...as(actor), ...options }));
      yield* fails(failing(supersede("bob", { graceSeconds: 1 }), "sleep", "ECANCELED"), "aborted");
      for (const from of ["an", "anna", "Ann"]) yield* gives(supersede("bob", { from }), { reason: "hold-changed" });
      const replaced = put(`${root}/${RECORD}`, heldBy("cy"));
      yield* gives(interrupted(supersede("bob", { graceSeconds: 1 }), "sleep", replaced), { reason: "hold-changed" });
      yield* avoids("sleep", gives(supersede("bob", { force: true, reason: "why" }), { superseded: "cy" }));
    },
  },
  "a long audit trail": {
    invariant: "GATE-9",
    files: { [RECORD]: LONG_TRAIL },
    *run(root) {
      const archiving = "rename trail-v1-*";
      for (const call of [archiving, "fsync assignment"]) yield* fails(failing(claim(root), call), "io");
      yield* makes(claim(root), archiving, "fsync assignment", `rename ${RECORD}`);
      yield* holds(`${root}/${RECORD}`, new RegExp(`"audit_trail_archived": ${TRAIL_BATCH}`));
    },
  },
  "a first claim under sudo, by a caller with no stable identity": {
    invariant: "GATE-10",
    *run(root) {
      const request = requestOf(as("ann"));
      const unstable = ownership.claim(subjectAt(`${root}/${SUBJECT}`), {
        ...request,
        caller: { ...request.caller, stable: false },
      });
      yield* gives(givesAway(unstable, "liveness", STREAM), { warnings: [/no stable identity/] });
      yield* avoids("stat liveness", heartbeat(root));
    },
  },
  "a torn line, and short writes": {
    invariant: "GATE-8",
    files: { [RECORD]: heldBy("ann"), [STREAM]: '{"ty' },
    *run(root) {
      yield* heartbeat(root);
      yield* heartbeat(root);
      yield* holds(`${root}/${STREAM}`, /^{"ty\n{.*}\n{.*}\n$/);
      const rewriting = makes(heartbeat(root), "write", "write", "write", "write", `fsync ${STREAM}`);
      yield* gives(answering(rewriting, "write", 0, 3), { ok: true });
      yield* holds(`${root}/${STREAM}`, /^{"ty\n{.*}\n{.*}\n\n{.*}\n$/);
      yield* fails(answering(heartbeat(root), "write", 0, Infinity), "unconfirmed");
      for (const op of [heartbeat, status])
        yield* fails(amending(op(root), `fstat ${STREAM}`, { kind: "other" }), "not-a-file");
      // The holder needs no stream to know that it holds.
      yield* gives(failing(status(root, as("ann")), `open ${STREAM}`), { reason: "self_is_holder" });
      // The stream was cut short after its size had been taken.
      yield* isHeldBy("ann", amending(status(root), `fstat ${STREAM}`, { size: 9999 }));
    },
  },
  "the life of an index": {
    invariant: "GATE-8",
    files: { [STREAM]: claimed("nina", EPOCH_MS, "other") + claimed("bob") },
    *run(root) {
      const [stream, index] = [`${root}/${STREAM}`, `${root}/${INDEX}`];
      const both = function* (): Op<void> {
        yield* fromIndex(isHeldBy("bob", status(root)));
        yield* fromIndex(isHeldBy("nina", status(root, {}, "other")));
      };
      yield* avoids("rename", avoids(`open ${INDEX}`, status(root)));
      for (let round = 0; round < 2; round++) {
        yield* put(stream, padding(UNINDEXED_LIMIT_BYTES + 1), "append");
        yield* makes(status(root), `rename ${INDEX}`);
        yield* both();
      }
      yield* isHeldBy("bob", failing(status(root), `read ${INDEX}`));
      yield* fromIndex(gives(status(root, {}, "unknown"), { effective_state: "free" }));
      for (const damage of [/"bob"/, /"version":1/]) {
        yield* put(
          index,
          ((yield* textAt(index)) ?? "").replace(damage, (text) => text.toUpperCase()),
        );
        yield* isHeldBy("bob", status(root));
        yield* both();
      }
      // An event from the future does not count, though the index has summed it up.
      const earliest = EPOCH_MS - SKEW_LIMIT_SECONDS * 1000;
      yield* gives(status(root, { now: new Date(earliest - 1) }), { effective_state: "free" });
      yield* isHeldBy("bob", status(root, { now: new Date(earliest) }));
      yield* fromIndex(status(root, { now: new Date(earliest) }));
      yield* put(index, ((yield* textAt(index)) ?? "").replace(/^\w+ (.*)/, ofLaterVersion));
      yield* makes(status(root), `rename ${INDEX}`);
    },
  },
  "an open line that spans two reads": {
    invariant: "GATE-8",
    files: { [STREAM]: " ".repeat(128 * 1024 - 9) + claimed("bob").trimEnd() },
    // Its writer may not be done, so nothing can be indexed yet.
    run: (root) => avoids("rename", isHeldBy("bob", status(root))),
  },
  "a writer renews the index": {
    invariant: "GATE-8",
    files: { [RECORD]: heldBy("ann"), [STREAM]: padding(UNINDEXED_LIMIT_BYTES / 2 - 1) },
    *run(root) {
      yield* makes(heartbeat(root), `rename ${INDEX}`);
      yield* avoids(`open ${INDEX}`, heartbeat(root));
    },
  },
  "on Windows, a subject whose record would have a reserved name": {
    invariant: "GATE-10",
    disk: "windows",
    *run(root) {
      yield* avoids("open con.json", claim(root, "con!"));
      yield* fails(claim(root, "con"), "bad-input", /this system/);
      yield* isHeldBy("ann", status(root, {}, "con!"));
    },
  },
  "a subject that only Windows forbids": {
    invariant: "GATE-10",
    *run(root) {
      yield* claim(root, "con");
      yield* holds(`${root}/assignment/con.json`, /"ann"/);
    },
  },
};
