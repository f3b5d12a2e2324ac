import type { Call } from "../../spec/syscalls.js";
import { instead, type Tampering } from "../tamper.js";

/** No call tells a link from what it leads to. */
export const followingLinks: Tampering = (call) => {
  if (call.name === "lstat") return instead({ ...call, name: "stat" });
  return call.name === "open" ? instead({ ...call, noFollow: undefined } as unknown as Call) : undefined;
};
