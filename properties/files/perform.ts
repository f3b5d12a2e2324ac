/** The model's operations, carried out by the shipped code from its requests down. */
import { asUser } from "../../fuzz/disk/users.js";
import { syncFolder } from "../../impl/durable/folders.js";
import { readFile } from "../../impl/durable/read.js";
import { closing } from "../../impl/durable/steps.js";
import { stageAt, writeAll } from "../../impl/durable/write.js";
import { asJson, asText } from "../../impl/files/formats.js";
import * as requests from "../../impl/files/requests.js";
import type { Follower, Request } from "../../impl/runtime/request.js";
import * as sys from "../../impl/sys/calls.js";
import { afterCommit, HoldfastError } from "../../impl/sys/errors.js";
import type { Content, Edit, Result } from "../../model/files.js";
import { JSON_LIMIT_BYTES } from "../../spec/files.js";
import type { Op } from "../../spec/syscalls.js";
import { instead, tamper, type Tampering } from "../tamper.js";
import { contentOf, DRAFT, FILE, LOG, textOf } from "./contents.js";
import { OWN_ERROR, resultOfGroup, type Operation, type Updated } from "./operations.js";
import { performPublicly } from "./public.js";
import { keepsAccess, simulating } from "./systems.js";
import { plant, unlessTaken } from "./users.js";

const PAST_ANY_LEASE_MS = 7 * 86_400_000;

const opOf = <T>({ op }: Request<T>, followers: Follower[] = []): Op<T> =>
  typeof op === "function" ? op((limit) => followers.splice(0, limit) as never) : op;

export function* read(path: string): Op<Content | null> {
  const file = yield* readFile(path, JSON_LIMIT_BYTES);
  return file && contentOf(Buffer.from(file.bytes).toString());
}

/** Gives `bytes` in two parts, and then ends or fails. */
function streamOf(bytes: Uint8Array, fails: boolean): () => Op<Uint8Array | null> {
  const parts = [bytes.subarray(0, 3), bytes.subarray(3)];
  return () =>
    sys.invoke(() => {
      if (fails && parts.length === 1) throw OWN_ERROR;
      return parts.shift() ?? null;
    });
}

function* write(path: string, content: Content, by?: Operation["by"]): Op<Result> {
  const bytes = Buffer.from(textOf(content));
  if (by === "waiting") yield* sys.sleep(PAST_ANY_LEASE_MS);
  yield* opOf(requests.writeRequest(path, by === "stream" ? streamOf(bytes, false) : bytes, {}));
  return { content };
}

/** As a careful editor saves: by rename, and with no regard for the lock. */
export function* save(root: string, content: Content): Op<Result> {
  const draft = `${root}/${DRAFT}${content}`;
  yield* stageAt(draft, Buffer.from(textOf(content)));
  yield* sys.rename(draft, `${root}/${FILE}`);
  yield* afterCommit(syncFolder(`${root}/state`));
  return { content };
}

/** As a shell's `>>` does. */
function* appendLine(path: string, label: string): Op<Result> {
  const fd = yield* sys.create(path, "append", 0o644);
  yield* closing(fd, path, writeAll(fd, Buffer.from(`${label}\n`)));
  return { content: null };
}

function* updateLog(path: string, label: string): Op<Result> {
  requests.resultOf(yield* opOf(requests.updateRequest(asText, path, (text = "") => `${text}${label}\n`, {})));
  return { content: null };
}

const withoutWaiting: Tampering = (call) => (call.name === "flock" ? instead({ ...call, wait: false }) : undefined);

/** Whether the lock is found held. `unheeded` asks beside a holder, when either answer is right. */
function* findsLocked(path: string, by: Operation["by"]): Op<boolean> {
  if (by !== "trying") return (yield* opOf(requests.isLockedRequest(path))) && by !== "unheeded";
  try {
    yield* sys.close(yield* tamper(opOf(requests.lockRequest(path)), withoutWaiting));
    return false;
  } catch (error) {
    if (error instanceof HoldfastError && error.code === "busy") return true;
    throw error;
  }
}

function* writeFailing(path: string): Op<Result> {
  try {
    yield* opOf(requests.writeRequest(path, streamOf(Buffer.from(textOf("never")), true), {}));
    return { content: "never" };
  } catch (error) {
    if (error === OWN_ERROR) return { refused: true };
    throw error;
  }
}

export function* append(path: string, label: string): Op<Result> {
  return yield* write(path, [yield* read(path), label].filter(Boolean).join("+"));
}

/** A failing edit first changes its value in place, which the next one must not see. */
function callbackOf(edit: Edit, by: Operation["by"]): (current: never) => unknown {
  const onList = (list: unknown[] = []): unknown[] => {
    if (edit !== null) list.push(edit || (by === "promise" ? Promise.resolve("late") : "spoiled"));
    if (edit === false && by !== "promise") throw OWN_ERROR;
    return list;
  };
  if (by !== "text") return onList;
  return (text?: string) =>
    edit === null && text ? text : JSON.stringify(onList(JSON.parse(text ?? "[]") as unknown[]));
}

function* hasMode(path: string, mode: number): Op<boolean> {
  return (yield* sys.stat(path)).mode === mode;
}

/** Makes the first update with the others waiting behind it. Gives what each was told, and how many were left to wait. */
export function* lead(
  path: string,
  edits: readonly Edit[],
  by?: Operation["by"],
): Op<{ told: Updated[]; left: number }> {
  const [leader, ...others] = edits.map((edit) =>
    requests.updateRequest(
      by === "text" ? asText : asJson,
      path,
      callbackOf(edit, by),
      by === "mode" ? { mode: 0o600 } : {},
    ),
  );
  const settled: Updated[] = [];
  const followers = others.map(({ batch }, index) => ({
    item: batch?.item,
    invoke: sys.invoke,
    resolve: (result: unknown) => void (settled[index] = result as Updated),
    reject: (error: unknown) => void (settled[index] = { error }),
    giveBack: () => undefined,
  }));
  const own = yield* opOf(leader as Request<Updated>, followers);
  return { told: [own, ...settled], left: followers.length };
}

function* update(path: string, edits: readonly Edit[], by: Operation["by"]): Op<Result> {
  const { told } = yield* lead(path, edits, by);
  if (by === "mode" && !(yield* afterCommit(hasMode(path, 0o600)))) return { content: MISREPORTS.mode };
  return resultOfGroup(told);
}

function* appendHolding(path: string, label: string): Op<Result> {
  const isLocked = yield* opOf(requests.isLockedRequest(path));
  return isLocked ? yield* append(path, label) : { locked: false };
}

function* dispatch(operation: Operation, root: string): Op<Result> {
  const path = `${root}/${FILE}`;
  switch (operation.op) {
    case "save":
      return yield* save(root, operation.label);
    case "appendLine":
      return yield* appendLine(`${root}/${LOG}`, operation.label);
    case "updateLog":
      return yield* updateLog(`${root}/${LOG}`, operation.label);
    case "plant":
      return yield* plant(root);
    case "read":
      return { content: yield* read(path) };
    case "isLocked":
      return { locked: yield* findsLocked(path, operation.by) };
    case "hold":
      return {
        locked: yield* closing(yield* opOf(requests.lockRequest(path)), path, opOf(requests.isLockedRequest(path))),
      };
    case "write":
      return yield* write(path, operation.label, operation.by);
    case "writeFailing":
      return yield* writeFailing(path);
    case "appendLocked":
      return yield* closing(yield* opOf(requests.lockRequest(path)), path, appendHolding(path, operation.label));
    default:
      return yield* update(path, "edits" in operation ? operation.edits : [], operation.by);
  }
}

/** A result that the model never gives, in place of one that hides what the operation did. */
export const MISREPORTS = {
  mode: "left with its old mode",
  exposed: "staged more openly than the file, or without its mode, ACL or attributes",
  guard: "unguarded, but reported as exchanged",
};

/** `flaw` changes the calls before the system sees them, for a broken variant. */
export function* perform(operation: Operation, root: string, flaw?: Tampering): Op<Result> {
  const findings = { exposed: false, renamed: false };
  const { through, on, uid, amongStrangers } = operation;
  const path = `${root}/${FILE}`;
  let op = through ? performPublicly(operation, root, through) : dispatch(operation, root);
  if (amongStrangers) op = unlessTaken(op);
  op = tamper(flaw ? tamper(op, flaw) : op, simulating(on, path, findings));
  const result = yield* uid === undefined ? op : asUser(uid, op);
  if (findings.exposed || (operation.op !== "read" && !(yield* afterCommit(keepsAccess(on, path))))) {
    return { content: MISREPORTS.exposed };
  }
  return findings.renamed && "guard" in result && result.guard === "exchange" ? { content: MISREPORTS.guard } : result;
}
