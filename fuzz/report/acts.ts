/** What a step does, in one vocabulary for every front end. Blame and folding go by this, and never by a row's words. */
import { constants } from "node:fs";
import { Failure } from "../../spec/syscalls.js";
import { flagsOf, has, type DiskCall } from "../disk/disk-call.js";

const OF_DATA = ["write", "append", "truncate", "attributes"] as const;
/** `create` has made a file that might have been there, and `claim` one that must be new. */
const OF_NAMES = ["create", "claim", "mkdir", "symlink", "link", "rename", "exchange", "remove"] as const;
const CHANGES = [...OF_DATA, ...OF_NAMES, "run"] as const;
const LOOKS = ["open", "look", "list", "read"] as const;

export type Action = (typeof CHANGES | typeof LOOKS)[number] | "sync" | "lock" | "close" | "other";

export interface Act {
  readonly action: Action;
  /** Relative to the root, which is `.`. A link, rename or exchange has the old name and then the new one. */
  readonly paths: readonly string[];
  /** The errno with which it failed, and so changed nothing. For a lock that another holds, that is `EAGAIN`. */
  readonly refused?: string;
}

export const folderOf = (path: string): string => (path.includes("/") ? path.slice(0, path.lastIndexOf("/")) : ".");

const isOneOf =
  (actions: readonly string[]) =>
  ({ action }: Act): boolean =>
    actions.includes(action);

export const triesChange = isOneOf(CHANGES);
export const changes = (act: Act): boolean => triesChange(act) && !act.refused;
/** A change or a lock that is refused has shown what is there. */
export const looks = (act: Act): boolean => isOneOf(LOOKS)(act) || (act.refused !== undefined && act.action !== "sync");
export const changesData = isOneOf(OF_DATA);
export const changesName = isOneOf(OF_NAMES);
/** It succeeds only where the name is free, as the taking of a lock file does. */
export const claims = isOneOf(["claim", "mkdir", "symlink", "link"]);

const ACTIONS: Readonly<Record<string, Action>> = Object.fromEntries(
  Object.entries({
    read: "read",
    list: "readdir",
    look: "stat lstat fstat access readlink listxattr getxattr hasWriter isLocked",
    write: "write",
    truncate: "ftruncate",
    attributes: "fchmod fchown futimes chmod chown utimes fsetxattr fremovexattr copyAcl",
    mkdir: "mkdir",
    symlink: "symlink",
    link: "link",
    rename: "rename renameNoReplace",
    exchange: "exchange",
    remove: "unlink rmdir",
    run: "run",
    sync: "fsync",
    lock: "flock",
    close: "close",
  }).flatMap(([action, names]) => names.split(" ").map((name) => [name, action as Action])),
);

/** `flags` are those of `fs.constants`. */
export function actionOfOpen(flags: number, exists: boolean): Action {
  if (has(flags, constants.O_CREAT | constants.O_EXCL)) return "claim";
  if (!exists && has(flags, constants.O_CREAT)) return "create";
  return has(flags, constants.O_TRUNC) ? "truncate" : "open";
}

/** `appends`: the call's descriptor writes at the end. `exists`: its path was there before it. */
export function actOf(
  call: DiskCall,
  reply: unknown,
  { paths, appends, exists }: { paths: readonly string[]; appends: boolean; exists: boolean },
): Act {
  const plain = call.name === "open" ? actionOfOpen(flagsOf(call), exists) : (ACTIONS[call.name] ?? "other");
  const refused = reply instanceof Failure ? reply.errno : plain === "lock" && reply === false && "EAGAIN";
  return { action: plain === "write" && appends ? "append" : plain, paths, ...(refused && { refused }) };
}
