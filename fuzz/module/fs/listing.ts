/** `readdir`, with types and with its walk. */
import type { Dirent } from "node:fs";
import { posix } from "node:path";
import { Failure, type Kind } from "../../../spec/syscalls.js";
import { running } from "../guest.js";
import { encoded, optionsOf, pathOf } from "./arguments.js";
import type { Form } from "./forms.js";
import { entryOf } from "./stats.js";
import { attempt, make, statOf, systemError, type FsWork } from "./system.js";
import { nodeHas } from "./traits.js";

type Listing = (readonly [name: string, kind: Kind])[];

/** The types come with the names. A suite's disk may be a real folder, whose driver gives only names. */
export function* listing(path: string): FsWork<Listing | Failure> {
  if (!running().identity.inSuite) return yield* attempt<Listing>({ name: "readdir", path, kinds: true });
  const names = yield* attempt<string[]>({ name: "readdir", path });
  if (names instanceof Failure) return names;
  const entries: Listing = [];
  for (const name of names) {
    const stat = yield* statOf(`${path}/${name}`, false);
    if (!(stat instanceof Failure)) entries.push([name, stat.kind]);
    else if (stat.errno !== "ENOENT") return stat;
  }
  return entries;
}

export function* listed(path: string, syscall: string): FsWork<Listing> {
  const entries = yield* listing(path);
  if (entries instanceof Failure) throw systemError(entries.errno, syscall, path);
  return entries;
}

/** Whether a walk goes into an entry. Node asks `stat` about more entries than it needs to, in most of its walks. */
function* enters(path: string, kind: Kind, typed: boolean, form: Form | "opendir"): FsWork<boolean> {
  const isNative = nodeHas("nativeWalk");
  const trustsType = form === "opendir" || (typed && !isNative && (form === "promise" || !nodeHas("entersLinks")));
  if (trustsType || (isNative && kind !== "symlink") || (typed && kind === "folder")) return kind === "folder";
  const stat = yield* statOf(path, true);
  return !(stat instanceof Failure) && stat.kind === "folder";
}

export function* readdir(given: unknown, how: unknown, form: Form | "opendir"): FsWork<(string | Buffer | Dirent)[]> {
  const [top, options] = [pathOf(given), optionsOf(how)];
  const [typed, syscall] = [Boolean(options["withFileTypes"]), form === "opendir" ? form : "scandir"];
  if (!typed && !options["recursive"])
    return (yield* make<string[]>({ name: "readdir", path: top }, syscall)).map((name) => encoded(name, options));
  // This walk lists a folder when it meets it, and goes on with the last that it met.
  const isStack = form === "promise" && !nodeHas("nativeWalk");
  const found: (string | Buffer | Dirent)[] = [];
  const folders: [folder: string, entries?: Listing][] = [[""]];
  for (let next = folders.pop(); next; next = isStack ? folders.pop() : folders.shift()) {
    const [folder, entries] = next;
    const path = folder === "" ? top : posix.join(top, folder);
    for (const [name, kind] of entries ?? (yield* listed(path, syscall))) {
      const [relative, whole] = [posix.join(folder, name), posix.join(path, name)];
      found.push(typed ? entryOf(encoded(name, options), kind, path) : encoded(relative, options));
      if (options["recursive"] && (yield* enters(whole, kind, typed, form)))
        folders.push(isStack ? [relative, yield* listed(whole, syscall)] : [relative]);
    }
  }
  return found;
}
