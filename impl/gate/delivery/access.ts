/** Who may use a copy: nobody who could not use its source (GATE-19). */
import { posix } from "node:path";
import type { Op, Stat } from "../../../spec/syscalls.js";
import { keptAttributes, type Attributes } from "../../durable/attributes.js";
import { isUsersOwn } from "../../durable/folders.js";
import { inside } from "../../durable/names.js";
import * as sys from "../../sys/calls.js";

/** Below this, a look at each file is quick enough. */
const FEW_ENTRIES = 16;
/** As many of the longest paths fit on one command line. */
const NAMES_PER_LOOK = 256;

/** The user to whom root's copies in `folder` go, since that user could not replace them otherwise. */
export function* heirIn(folder: string): Op<Stat | null> {
  if ((yield* sys.user()) !== 0) return null;
  const stat = yield* sys.stat(folder);
  return isUsersOwn(stat) ? stat : null;
}

/** GATE-19: a copy has the mode, group, ACL and attributes of its source. With `isPlain`, neither has an ACL. */
export function* attributesLike(path: string, stat: Stat, heir: Stat | null, isPlain = false): Op<Attributes> {
  const mode = stat.mode & 0o777;
  const { gid, acl, aclOf, extended } = yield* keptAttributes(path, stat, { mode });
  const needed = stat.kind === "folder" ? 0o055 : 0o044;
  // An owner can give itself any access, so it gets only what it could read already.
  const mayRead = stat.uid === heir?.uid || ((mode & needed) === needed && !acl);
  return {
    mode,
    uid: mayRead ? heir?.uid : undefined,
    gid,
    acl,
    aclOf: isPlain ? undefined : aclOf,
    extended,
  };
}

/** For each path, whether it is shown to have no ACL. BusyBox, which marks none, refuses `--author`. */
function* lackAcls(paths: readonly string[]): Op<boolean[]> {
  const exit = yield* sys.run({ command: "/bin/ls", args: ["-dlnqUH", "--author", "--", ...paths] }, "ENOENT");
  const lines = exit === "ENOENT" || exit.status !== 0 ? [] : Buffer.from(exit.stdout).toString().split("\n");
  return paths.map((_, index) => lines.length === paths.length + 1 && /^.{10}[ .]/.test(lines[index] ?? ""));
}

/**
 * Without the addon each look at an ACL is a process, so this looks at many at once. Gives those of `names`, listed with
 * each folder before what it holds, that have no ACL in `from` and would inherit none in `to`.
 */
export function* plainAmong(from: string, names: readonly string[], to: string): Op<ReadonlySet<string>> {
  const plain = new Set<string>();
  if (names.length < FEW_ENTRIES || (yield* sys.can("attributes")) || !(yield* sys.can("permissions"))) return plain;
  if ((yield* lackAcls([from, to])).includes(false)) return plain;
  plain.add(".");
  for (let start = 0; start < names.length; start += NAMES_PER_LOOK) {
    const some = names.slice(start, start + NAMES_PER_LOOK);
    const lacking = yield* lackAcls(some.map((name) => inside(from, name)));
    for (const [index, name] of some.entries()) if (lacking[index] && plain.has(posix.dirname(name))) plain.add(name);
  }
  return plain;
}
