/** The model's operations, carried out by the public functions. */
import { dirname } from "node:path";
import { asUser } from "../../fuzz/disk/users.js";
import { callExport } from "../../fuzz/module/in-process.js";
import * as files from "../../impl/files/index.js";
import * as sys from "../../impl/sys/calls.js";
import { afterCommit, HoldfastError } from "../../impl/sys/errors.js";
import { FAILED, type Content, type Edit, type Result } from "../../model/files.js";
import { LISTING_AGE_MS } from "../../spec/files.js";
import type { Op } from "../../spec/syscalls.js";
import { publicCalls, stepped, type Calls } from "../public-calls.js";
import { instead, tamper, type Tampering } from "../tamper.js";
import { CONFLICT, contentOf, contentOfList, FILE, LOG, textOf } from "./contents.js";
import { appendLine, meeting, overtaking, read, save } from "./editors.js";
import type { Lasting } from "./lasting.js";
import type { Answer, Bound, Operation } from "./operations.js";
import { performTasks } from "./runtime/perform.js";
import { keepsAccess, simulating } from "./systems.js";
import type { Answer as Told } from "./together.js";
import { plant, unlessTaken } from "./users.js";

export const MODULE = import.meta.resolve("../../impl/files/index.js");
const callsOf = publicCalls(files, MODULE);

const PAST_ANY_LEASE_MS = 7 * 86_400_000;
/** What a failing callback or stream throws. */
const OWN_ERROR = new Error("the caller's own");

/** A result that the model never gives, in place of one that hides what the operation did. */
export const MISREPORTS = {
  mode: "left without the mode or owner that was asked for",
  exposed: "staged more openly than the file, or without its mode, ACL or attributes",
};

const optionsOf = ({ tries, mode, chown, durability }: Operation): files.FileOptions & files.Options => ({
  ...{ mode, chown, durability },
  timeoutMs: tries ? 0 : undefined,
});

/** No promise settles within a step. So the write is given a stream that it never gets to, and its reads are answered. */
function streaming(calls: Calls<typeof files>, path: string, content: Content, operation: Operation): Op<void> {
  const bytes = Buffer.from(textOf(content));
  const parts = [bytes.subarray(0, 3), bytes.subarray(3)];
  const callback = (): Uint8Array | null => {
    if (operation.op === "writeFailing" && parts.length === 1) throw OWN_ERROR;
    return parts.shift() ?? null;
  };
  const stream = { [Symbol.asyncIterator]: () => undefined };
  const write = calls.writeAtomic(path, stream as never, optionsOf(operation));
  return tamper(write, (call) => (call.name === "invoke" ? instead({ ...call, callback }) : undefined));
}

function* writeLater(root: string, content: Content, { lasting }: Operation): Op<Result> {
  const given: Lasting = {
    path: `${root}/${FILE}`,
    text: textOf(content),
    digits: yield* sys.random(),
    waitMs: LISTING_AGE_MS + 1,
    isClockStopped: lasting !== true,
  };
  const script = import.meta.resolve("./lasting.js");
  yield* callExport({ root, module: MODULE, script, name: "writeLater", args: [given] });
  return { content };
}

function* write(root: string, content: Content, operation: Operation): Op<Result> {
  const [calls, path, { encoding, asBytes, later, overtaken }] = [
    callsOf(root, operation),
    `${root}/${FILE}`,
    operation,
  ];
  if (later) yield* sys.sleep(PAST_ANY_LEASE_MS);
  if (operation.lasting) return yield* writeLater(root, content, operation);
  const bytes = Buffer.from(textOf(content));
  const op =
    operation.op === "writeFailing" || "streams" in operation
      ? streaming(calls, path, content, operation)
      : calls.writeAtomic(path, asBytes ? bytes : bytes.toString(encoding), { ...optionsOf(operation), encoding });
  yield* overtaken ? tamper(op, overtaking()) : op;
  return { content };
}

export function* append(root: string, label: string, { sync }: Pick<Operation, "sync"> = {}): Op<Result> {
  const content = [yield* read(`${root}/${FILE}`), label].filter(Boolean).join("+");
  return yield* write(root, content, { op: "write", label, ...(sync && { sync }) });
}

function* update(root: string, edit: Edit, operation: Operation): Op<Result> {
  const [calls, path] = [callsOf(root, operation), `${root}/${FILE}`];
  const onList = (list: unknown = []): unknown[] => {
    if (edit === false && !operation.unawaited) throw OWN_ERROR;
    return edit === null ? (list as unknown[]) : [...(list as unknown[]), edit || Promise.resolve("late")];
  };
  const onText = (text?: string): string =>
    edit === null && text ? text : JSON.stringify(onList(JSON.parse(text ?? "[]")));
  const { value, changed, conflicts, guard } = yield* operation.by === "updateText"
    ? calls.updateText(path, onText, optionsOf(operation))
    : calls.updateJson(path, onList, optionsOf(operation));
  const named = conflicts.filter((one) => one.startsWith(`${dirname(path)}/`) && CONFLICT.test(one));
  const content = typeof value === "string" ? contentOf(value) : contentOfList(value as string[]);
  return { values: [content], changed: [changed], conflicts: new Set(named).size, guard };
}

function* together(root: string, edits: readonly Edit[]): Op<Result> {
  const [script, args] = [import.meta.resolve("./together.js"), [`${root}/${FILE}`, edits]];
  const told = (yield* callExport({ root, module: MODULE, script, name: "updateTogether", args })) as Told[];
  return {
    values: told.map((one) => (one ? contentOfList(one.value) : FAILED)),
    changed: told.map((one) => one?.changed ?? false),
  };
}

/** A callback can make no step, so `inside` runs in its place. */
function* holding(root: string, operation: Operation): Op<Result> {
  const [calls, path] = [callsOf(root, operation), `${root}/${FILE}`];
  function* inside(): Op<Result> {
    const locked = yield* calls.isLocked(path);
    return locked && operation.op === "appendLocked" ? yield* append(root, operation.label, operation) : { locked };
  }
  if (operation.by !== "lock") {
    const section = calls.withLock(path, () => undefined, optionsOf(operation));
    return (yield* tamper(section, ({ name }) => (name === "invoke" ? inside() : undefined))) as Result;
  }
  const held = yield* calls.lock(path, optionsOf(operation));
  try {
    return yield* inside();
  } finally {
    yield* stepped(held.release);
  }
}

function* dispatch(operation: Operation, root: string): Op<Result> {
  switch (operation.op) {
    case "save":
      return yield* save(root, operation.label);
    case "appendLine":
      return yield* appendLine(`${root}/${LOG}`, operation.label);
    case "updateLog":
      yield* callsOf(root, operation).updateText(`${root}/${LOG}`, (text = "") => `${text}${operation.label}\n`);
      return { content: null };
    case "plant":
      return yield* plant(root, operation.only);
    case "read":
      return { content: yield* read(`${root}/${FILE}`) };
    case "isLocked":
      return { locked: yield* callsOf(root, operation).isLocked(`${root}/${FILE}`) };
    case "hold":
    case "appendLocked":
      return yield* holding(root, operation);
    case "write":
      return yield* write(root, operation.label, operation);
    case "writeFailing":
      return yield* write(root, "never", operation);
    case "together":
      return yield* together(root, operation.edits);
    case "update": {
      const op = update(root, operation.edits[0] as Edit, operation);
      return yield* operation.meets ? meeting(op, root, operation.meets) : op;
    }
    default:
      throw new Error(`${operation.op} is a step of the model, not a command`);
  }
}

/** Gives the model's word for an error that it knows. */
function* answering(operation: Operation, root: string): Op<Result> {
  try {
    return yield* dispatch(operation, root);
  } catch (error) {
    const code = error instanceof HoldfastError && error.code;
    if (error === OWN_ERROR || code === "invalid-json" || code === "bad-input") return { refused: true };
    // A write that has had to stage again calls every failure unconfirmed.
    const isBusy = code === "busy" || (code === "unconfirmed" && Object((error as Error).cause).code === "busy");
    if (isBusy && operation.tries) return { busy: true };
    if (code === "busy" && "streams" in operation && !(yield* sys.can("permissions"))) return { busy: true };
    throw error;
  }
}

function* hasAttributes(path: string, { mode, chown }: Operation): Op<boolean> {
  const stat = yield* sys.stat(path);
  return (mode ?? stat.mode) === stat.mode && (!chown || (chown.uid === stat.uid && chown.gid === stat.gid));
}

/** `flaw` changes the calls before the system sees them, for a broken variant. */
export function* perform(operation: Bound, root: string, flaw?: Tampering): Op<Answer> {
  if (operation.op === "tasks") return performTasks(operation, MODULE);
  const findings = { exposed: false };
  const { on, uid, amongStrangers, mode, chown } = operation;
  const path = `${root}/${FILE}`;
  let op = answering(operation, root);
  if (amongStrangers) op = unlessTaken(op);
  if (flaw) op = tamper(op, flaw);
  if (on) op = tamper(op, simulating(on, path, findings));
  const result = yield* uid === undefined ? op : asUser(uid, op);
  if (operation.op === "read" || "refused" in result || "busy" in result) return result;
  if (findings.exposed || !(yield* afterCommit(keepsAccess(on, path)))) return { content: MISREPORTS.exposed };
  return (mode ?? chown) && !(yield* afterCommit(hasAttributes(path, operation)))
    ? { content: MISREPORTS.mode }
    : result;
}
