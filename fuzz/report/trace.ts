/** A run in words, free of anything that differs between disks, machines or processes. */
import { constants } from "node:fs";
import { dirname } from "node:path";
import { Failure, type Call, type Exit, type Stat } from "../../spec/syscalls.js";
import { flagsOf, has } from "../disk/disk-call.js";
import { toText, type Snapshot } from "../disk/disk.js";
import { nameOfPath, withoutMachinePaths, withoutRealPaths } from "../disk/layout.js";
import { actorName } from "../engine/actors.js";
import type { Run } from "../engine/run.js";
import { Errand, isDeath, type Event, type Mark } from "../suite/events.js";
import type { Fault } from "../suite/scenario.js";
import { actOf, type Act } from "./acts.js";

export interface Row {
  readonly actor: string;
  /** Only rows of the kind `call` are steps. `spoiled` is a step whose reply was a fault. */
  readonly kind: "begin" | "call" | "spoiled" | "return" | "throw" | "fault";
  readonly text: string;
  /** What a report shows in place of `text`, where that holds binary data. A saved trace keeps `text`. */
  readonly shown?: string;
  /** Where the program makes the call, as `file:line`. */
  readonly source?: string;
  /** What a power cut took. */
  readonly lost?: readonly string[];
  /** Of a step. */
  readonly act?: Act;
  /** What was injected here. */
  readonly fault?: Fault;
  /** How the actor's operation ends here, if it does. A power cut ends all. */
  readonly ends?: "well" | "failed" | "dead";
}

export const isStep = ({ kind }: Row): boolean => kind === "call" || kind === "spoiled";

const EXCERPT_LIMIT = 60;

export function excerpt(text: string): string {
  const flat = withoutRealPaths(text).replace(/\s+/g, " ").replace(/\0+/g, "<zeros>").trim();
  return `‹${flat.length > EXCERPT_LIMIT ? `${flat.slice(0, EXCERPT_LIMIT)}…` : flat}›`;
}

/** Zeros alone do not count, since a power cut leaves them in text. */
const isBinary = (text: string): boolean => /\ufffd|[^\P{Cc}\s\0]/u.test(text);

function binaryWords(call: Call, reply: unknown, subject: string, offset: number | undefined): string | undefined {
  const bytes = call.name === "write" ? call.bytes : call.name === "read" && reply instanceof Uint8Array && reply;
  if (!bytes || !isBinary(Buffer.from(bytes).toString())) return undefined;
  const at = Object(call).position ?? offset;
  return `${call.name} ${subject}: ${bytes.length} bytes at ${at === undefined ? "the end" : `offset ${at}`}`;
}

/** `{"op":"post","note":"a1"}` reads as `post(note: a1)`. */
export function describeValue(value: unknown): string {
  if (typeof value === "string") return /^[\w+.-]+$/.test(value) ? value : JSON.stringify(value);
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map(describeValue).join(", ")}]`;
  const { op, ...fields } = value as Record<string, unknown>;
  const list = Object.entries(fields).map(([name, field]) => `${name}: ${describeValue(field)}`);
  return op === undefined ? `{${list.join(", ")}}` : `${String(op)}(${list.join(", ")})`;
}

export function describeFault(fault: Fault): string {
  switch (fault.kind) {
    case "kill":
      return "KILLED";
    case "signal":
      return `SIGNAL ${fault.signal}`;
    case "clock":
      return `KILLED, and the clock is then a day ${fault.ms < 0 ? "behind" : "ahead"}`;
    case "power-cut":
      return "POWER CUT";
    case "pause":
      return "PAUSED until the others are done";
    case "clock-jump":
      return `CLOCK JUMPS by ${fault.ms} ms`;
    case "short-write":
      return "SHORT WRITE";
    case "error":
      return fault.short ? `SHORT WRITE, and ${fault.errno} for the rest` : `INJECTED ${fault.errno}`;
    case "sticky-error":
      return `INJECTED ${fault.errno}`;
  }
}

function describeReply(call: Call, reply: unknown): string {
  if (reply instanceof Failure) return reply.errno;
  switch (call.name) {
    case "read":
      return excerpt(Buffer.from(reply as Uint8Array).toString());
    case "write":
      return reply === call.bytes.length ? "" : `${String(reply)} of ${call.bytes.length} bytes`;
    case "flock":
      return reply ? "" : "held by another";
    case "isLocked":
    case "hasWriter":
      return reply ? "yes" : "no";
    case "stat":
    case "lstat":
      return (reply as Stat).kind;
    case "run":
      return `exit ${(reply as Exit).status}`;
    case "readdir":
    case "readlink":
    case "now":
    case "monotonic":
      return describeValue(reply);
    default:
      return "";
  }
}

/** `subject` is the path that a call's descriptor was opened for. */
export function describeCall(call: Call, subject: string): string {
  if (call.name === "open")
    return `${call.how === "read" || call.how === "folder" ? "open" : `open (${call.how})`} ${call.path}`;
  if (call.name === "write") return `write ${subject} ${excerpt(Buffer.from(call.bytes).toString())}`;
  if ("dataOnly" in call) return `fdatasync ${subject}`;
  if (call.name === "run") return [call.program.command, ...call.program.args].join(" ");
  if (call.name === "sleep") return "until" in call ? `timer after ${call.ms} ms` : `sleep ${call.ms} ms`;
  if ("to" in call) return `${call.name} ${call.path} → ${call.to}`;
  return "path" in call ? `${call.name} ${call.path}` : `${call.name} ${subject}`.trim();
}

function withoutRoot(text: string, root: string): string {
  return withoutMachinePaths(text.replaceAll(`${root}/`, "").replaceAll(root, ".")).replaceAll(dirname(root), "..");
}

function rowOfMark(mark: Mark): Omit<Row, "actor"> {
  if ("title" in mark) return { kind: "begin", text: mark.title };
  if ("result" in mark) return { kind: "return", text: `returns ${describeValue(mark.result)}`, ends: "well" };
  return { kind: "throw", text: `fails with "${mark.error.code}"`, ends: "failed" };
}

/** `existed` says of each step whether its path was there before it, where that is known. */
export function rowsOf(
  { events, root, scenario }: Pick<Run, "events" | "root" | "scenario">,
  existed: readonly boolean[] = [],
): Row[] {
  let steps = 0;
  const opened = new Map<string, string>();
  /** Of each descriptor that does not append. */
  const offsets = new Map<string, number>();
  const hasParts: (boolean | undefined)[] = [];
  const describe = (event: Exclude<Event, { type: "clock" }>): Omit<Row, "actor"> => {
    switch (event.type) {
      case "begin": {
        const errand = event.operation instanceof Errand ? event.operation : undefined;
        hasParts[event.actor] = errand?.hasParts;
        return { kind: "begin", text: errand?.title ?? describeValue(event.operation) };
      }
      case "mark":
        return rowOfMark(event.mark);
      case "return":
        if (hasParts[event.actor]) return { kind: "return", text: "is done", ends: "well" };
        return { kind: "return", text: `returns ${describeValue(event.result)}`, ends: "well" };
      case "throw":
        return { kind: "throw", text: `fails with "${event.error.code}"`, ends: "failed" };
      case "fault":
        return {
          kind: "fault",
          text: describeFault(event.fault),
          fault: event.fault,
          ...((isDeath(event) || event.lost) && { ends: "dead" }),
          ...(event.lost && { lost: event.lost.map(withoutRealPaths) }),
        };
      case "call": {
        const { actor, call, reply, fault } = event;
        if (call.name === "open") opened.set(`${actor} ${String(reply)}`, call.path);
        const subject = "fd" in call ? (opened.get(`${actor} ${call.fd}`) ?? "?") : "";
        // A symbolic link's own `text` is what it points to.
        const text = (call.name !== "symlink" && call.text) || describeCall(call, subject);
        const outcome = fault && "errno" in fault ? describeFault(fault) : describeReply(call, reply);
        const descriptor = `${actor} ${String("fd" in call ? call.fd : reply)}`;
        const offset = offsets.get(descriptor);
        if (call.name === "open" && !has(flagsOf(call), constants.O_APPEND)) offsets.set(descriptor, 0);
        else if (call.name === "close") offsets.delete(descriptor);
        const moved = call.name === "write" ? reply : call.name === "read" ? Object(reply).length : undefined;
        if (offset !== undefined && typeof moved === "number" && Object(call).position === undefined) {
          offsets.set(descriptor, offset + moved);
        }
        const binary = binaryWords(call, reply, subject, offset);
        const named = "path" in call ? [call.path, ...("to" in call ? [call.to] : [])] : subject ? [subject] : [];
        const paths = named.map((path) => nameOfPath(root, path));
        const exists = existed[steps++] ?? false;
        return {
          act: actOf(call, reply, { paths, appends: offset === undefined, exists }),
          ...(fault && { fault }),
          ...(binary && { shown: withoutRoot(fault ? `${binary}: ${outcome}` : binary, root) }),
          kind: fault ? "spoiled" : "call",
          text: outcome ? `${text}: ${outcome}` : text,
          ...(call.source && { source: call.source }),
        };
      }
    }
  };
  return events.flatMap((event) => {
    if (event.type === "clock") return [];
    const row = describe(event);
    // Operations that overlap in one process get a column each.
    const part =
      event.type === "call"
        ? event.call.part
        : event.type === "mark" && event.mark.overlaps
          ? event.mark.part
          : undefined;
    const actor = actorName(event.actor, event.actor === scenario.actors.length) + (part === undefined ? "" : part + 1);
    return [{ actor, ...row, text: withoutRoot(row.text, root) }];
  });
}

/** Each path with what it holds. A second name of an inode points to the first. */
export function describeFiles(snapshot: Snapshot): Record<string, string> {
  const firstNames = new Map<string, string>();
  const described = [...snapshot].map(([path, entry]): [string, string] => {
    const first = firstNames.get(entry.inode);
    if (first !== undefined) return [path, `the same inode as ${first}`];
    firstNames.set(entry.inode, path);
    if (entry.kind === "folder") return [`${path}/`, ""];
    if (entry.kind === "symlink") return [path, `a link to ${withoutMachinePaths(entry.text)}`];
    const text = toText(entry.content);
    return [path, isBinary(text) ? `${entry.content.length} bytes of binary data` : excerpt(text)];
  });
  return Object.fromEntries(described);
}
