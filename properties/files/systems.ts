/** Folders and files that the simulated disk does not have by itself, made by changing the replies to calls. */
import { closing } from "../../impl/durable/steps.js";
import { ACL } from "../../impl/sys/access.js";
import * as sys from "../../impl/sys/calls.js";
import { Failure, type Call, type Op, type Stat } from "../../spec/syscalls.js";
import { instead, type Tampering } from "../tamper.js";
import { FILE, PRIVATE_MODE } from "./contents.js";

export type System = "large" | "acl" | "trickle" | "narrowed";

/** As Linux stores `u::rw,u:1500:r,g::-,m::r,o::-`. */
const ENTRIES = "0200000001000600ffffffff02000400dc05000004000000ffffffff10000400ffffffff20000000ffffffff";
const EXTENDED = Object.entries({ [ACL]: Buffer.from(ENTRIES, "hex"), "user.origin": Buffer.from("kept") });

export function* makePrivate(root: string): Op<void> {
  const fd = yield* sys.open(`${root}/${FILE}`, "read");
  yield* sys.fchmod(fd, PRIVATE_MODE);
  for (const [name, value] of EXTENDED) yield* sys.fsetxattr(fd, name, value);
  yield* sys.close(fd);
}

/** Whether the file still has the mode that `system` gave it. */
export function* keepsAccess(system: System | undefined, path: string): Op<boolean> {
  return system !== "narrowed" || (yield* sys.stat(path)).mode === 0o600;
}

/** Makes `call`, and changes its reply. */
export function* replying(call: Call, change: (reply: unknown) => unknown): Op<unknown> {
  return change(yield call);
}

const restating = (call: Call, change: (stat: Stat) => Partial<Stat>): Op<unknown> =>
  replying(call, (reply) => (reply instanceof Failure ? reply : { ...(reply as Stat), ...change(reply as Stat) }));

/** What one operation did that its result must not hide. */
export interface Findings {
  /** It put a file in place that was made with a wider mode than the old one's, or that lacks one of its attributes. */
  exposed: boolean;
}

/** Whoever opens a staged file while its mode is wide can read what is written later. */
function watchingModes(findings: Findings): Tampering {
  const made = new Map<string, { readonly isWide: boolean; readonly given: Map<string, Uint8Array> }>();
  let names: string[] = [];
  return (call, pathOf) => {
    if (call.name === "listxattr") return replying(call, (reply) => (Array.isArray(reply) ? (names = reply) : reply));
    if (call.name === "open" && (call.how === "create-new" || call.how === "truncate")) {
      made.set(call.path, { isWide: (call.mode & ~PRIVATE_MODE) !== 0, given: new Map() });
    }
    if (call.name === "fsetxattr") made.get(pathOf(call.fd))?.given.set(call.attribute, call.bytes);
    const moved = "to" in call && made.get(call.path);
    if (!moved) return undefined;
    made.set(call.to, moved);
    const isLost = ([name, value]: [string, Buffer]): boolean =>
      names.includes(name) && !value.equals(moved.given.get(name) ?? Buffer.alloc(0));
    findings.exposed ||= call.to.endsWith(FILE) && (moved.isWide || EXTENDED.some(isLost));
    return undefined;
  };
}

/** The owner makes the file private while its next content is being written. */
const narrowing = (path: string): Tampering =>
  function* (call): Op<unknown> {
    if (call.name === "write") {
      const fd = yield* sys.open(path, "read");
      yield* closing(fd, path, sys.fchmod(fd, 0o600));
    }
    return yield call;
  };

/** On Windows every folder has the size 0, however many names it holds. */
const inLargeFolder: Tampering = (call) =>
  call.name === "stat"
    ? restating(call, ({ kind, size }) => (kind === "folder" && size > 0 ? { size: 2 ** 30 } : {}))
    : undefined;

const trickling: Tampering = (call) =>
  call.name === "read" ? instead({ ...call, length: Math.min(call.length, 3000) }) : undefined;

export function simulating(system: System, path: string, findings: Findings): Tampering {
  return { acl: watchingModes(findings), narrowed: narrowing(path), large: inLargeFolder, trickle: trickling }[system];
}
