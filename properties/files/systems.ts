/** Folders and files that the simulated disk does not have by itself, made by changing the replies to calls. */
import { Failure, type Call, type Op, type Stat } from "../../spec/syscalls.js";
import { instead, pretend, type Tampering } from "../tamper.js";
import { FILE, PRIVATE_MODE } from "./contents.js";

export type System = "large" | "acl" | "trickle";

/** As Linux stores `u::rw,u:1500:r,g::-,m::r,o::-`. */
const ACL = Buffer.from(
  "0200000001000600ffffffff02000400dc05000004000000ffffffff10000400ffffffff20000000ffffffff",
  "hex",
);

/** Makes `call`, and changes its reply. */
export function* replying(call: Call, change: (reply: unknown) => unknown): Op<unknown> {
  return change(yield call);
}

const restating = (call: Call, change: (stat: Stat) => Partial<Stat>): Op<unknown> =>
  replying(call, (reply) => (reply instanceof Failure ? reply : { ...(reply as Stat), ...change(reply as Stat) }));

/** What one operation did that its result must not hide. */
export interface Findings {
  /** It put a file in place that was made with a wider mode than the old one's, or that lacks its ACL. */
  exposed: boolean;
  /** It renamed over the file, where an editor's save could have been lost. */
  renamed: boolean;
}

/** The file has an ACL. Whoever opens a staged file while its mode is wide can read what is written later. */
function withAcl(findings: Findings): Tampering {
  const made = new Map<string, { readonly isWide: boolean; hasAcl: boolean }>();
  return (call, pathOf) => {
    if (call.name === "getxattr") return pretend(ACL);
    if (call.name === "open" && (call.how === "create-new" || call.how === "truncate")) {
      made.set(call.path, { isWide: (call.mode & ~PRIVATE_MODE) !== 0, hasAcl: false });
    }
    if (call.name === "fsetxattr") {
      const file = made.get(pathOf(call.fd));
      if (file) file.hasAcl = ACL.equals(call.bytes);
      return replying(call, (reply) => (reply instanceof Failure && reply.errno === "ENOTSUP" ? undefined : reply));
    }
    const moved = "to" in call && made.get(call.path);
    if (!moved) return undefined;
    made.set(call.to, moved);
    findings.exposed ||= call.to.endsWith(FILE) && (moved.isWide || !moved.hasAcl);
    return undefined;
  };
}

/** On Windows every folder has the size 0, however many names it holds. */
const inLargeFolder: Tampering = (call) =>
  call.name === "stat"
    ? restating(call, ({ kind, size }) => (kind === "folder" && size > 0 ? { size: 2 ** 30 } : {}))
    : undefined;

const trickling: Tampering = (call) =>
  call.name === "read" ? instead({ ...call, length: Math.min(call.length, 3000) }) : undefined;

export function simulating(system: System | undefined, findings: Findings): Tampering {
  const tampering =
    system === "acl" ? withAcl(findings) : system && { large: inLargeFolder, trickle: trickling }[system];
  return (call, pathOf) => {
    if (call.name === "rename" && call.to.endsWith("/data.json")) findings.renamed = true;
    return tampering?.(call, pathOf);
  };
}
