/** Folders and files that the simulated disk does not have by itself, made by changing the replies to calls. */
import { Failure, type Call, type Op, type Stat } from "../../spec/syscalls.js";
import { instead, pretend, type Tampering } from "../tamper.js";
import { FILE } from "./contents.js";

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
  /** It put a file in place that did not have the old one's ACL. */
  exposed: boolean;
  /** It renamed over the file, where an editor's save could have been lost. */
  renamed: boolean;
}

export function simulating(system: System | undefined, findings: Findings): Tampering {
  let hasAcl = false;
  return (call) => {
    if (call.name === "rename" && call.to.endsWith("/data.json")) findings.renamed = true;
    if (system === "large")
      return call.name === "stat"
        ? restating(call, ({ kind }) => (kind === "folder" ? { size: 2 ** 20 } : {}))
        : undefined;
    if (system === "trickle")
      return call.name === "read" ? instead({ ...call, length: Math.min(call.length, 3000) }) : undefined;
    if (system !== "acl") return undefined;
    if (call.name === "getxattr") return pretend(call.ifCheap ? new Failure("ENOSYS") : ACL);
    if (call.name === "open" && call.how === "create-new") hasAcl = false;
    if (call.name === "fsetxattr") {
      hasAcl = ACL.equals(call.bytes);
      return replying(call, (reply) => (reply instanceof Failure && reply.errno === "ENOTSUP" ? undefined : reply));
    }
    if ("to" in call && call.to.endsWith(FILE) && !hasAcl) findings.exposed = true;
    return undefined;
  };
}
