/**
 * The system calls under the simulated `node:fs`. A module has a whole machine. A suite has only the run's folder, where
 * each call is a step: one outside it goes to the real system if it only reads, and is beyond the checker otherwise.
 */
import { constants } from "node:fs";
import { constants as osConstants } from "node:os";
import { posix } from "node:path";
import { getSystemErrorMap } from "node:util";
import { Failure, type Errno, type OpenMode } from "../../../spec/syscalls.js";
import { canWrite, flagsOf, has, type DiskCall, type DiskStat } from "../../disk/disk-call.js";
import { isBelow } from "../../disk/layout.js";
import { running } from "../guest.js";
import { isLogName } from "../logs.js";
import { isOutsideFd, onlyLooks, opensLog, performOutside } from "./outside.js";
import { place } from "./place.js";
import { routeDescriptor, routeOnMachine } from "./routes.js";
import type { FsWork } from "./work.js";

const { O_APPEND, O_CREAT, O_DIRECTORY, O_EXCL, O_NOCTTY, O_NONBLOCK, O_TRUNC } = constants;

export { place, type FsWork };

/** The disk resolves `..` and links itself, so a path is tidied only if it would not get there otherwise. */
export function absolute(path: string): string {
  const whole = path.startsWith("/") ? path : `${place().cwd}/${path}`;
  const { root, inSuite } = running().identity;
  return !inSuite || isBelow(whole, root) ? whole : posix.normalize(whole);
}

/** The disk also has the folder above the run's, to look at and to sync. */
function isSimulated(path: string): boolean {
  const { root } = running().identity;
  const tidy = posix.resolve(path);
  // On Windows, holdfast locks a folder through a file beside it.
  const beside = posix.join(root, `../.holdfast.${posix.basename(root)}.held`);
  return isBelow(tidy, root) || tidy === posix.dirname(root) || tidy === beside;
}

/** The folder of the run has its name in the folder above, so moving or removing it is a write outside. */
function staysInside(call: DiskCall, path: string): boolean {
  const moves = call.name === "rmdir" || "to" in call;
  return isSimulated(path) && !(moves && posix.resolve(path) === running().identity.root);
}

function* route(call: DiskCall): FsWork<unknown> {
  const { inSuite } = running().identity;
  if ("fd" in call && !inSuite) return yield* routeDescriptor(call);
  if ("fd" in call) return isOutsideFd(call.fd) ? performOutside(call) : yield call;
  if (!("path" in call)) return yield call;
  if (call.path === "" || ("to" in call && call.to === "")) return new Failure("ENOENT");
  const path = absolute(call.path);
  if (!inSuite) return yield* routeOnMachine({ ...call, path, ...("to" in call && { to: absolute(call.to) }) });
  if (!("to" in call)) {
    const isStep = staysInside(call, path) && !(isLogName(path) && opensLog(call));
    return isStep ? yield { ...call, path } : performOutside({ ...call, path }, onlyLooks(call));
  }
  const to = absolute(call.to);
  const outside = [path, to].find((one) => !staysInside(call, one));
  return outside === undefined ? yield { ...call, path, to } : performOutside({ ...call, path: outside }, false);
}

/** Makes a call, and gives its result or its {@link Failure}. */
export const attempt = <T = undefined>(call: DiskCall): FsWork<T | Failure> => route(call) as FsWork<T | Failure>;

const ERRORS = new Map([...getSystemErrorMap()].map(([errno, [code, words]]) => [code, { errno, words }]));

export function systemError(code: Errno, syscall: string, path?: string, dest?: string): NodeJS.ErrnoException {
  const fallback = -((osConstants.errno as Record<string, number>)[code] ?? 1);
  const { errno = fallback, words = "unknown error" } = ERRORS.get(code) ?? {};
  const paths = (path === undefined ? "" : ` '${path}'`) + (dest === undefined ? "" : ` -> '${dest}'`);
  const error = Object.assign(new Error(`${code}: ${words}, ${syscall}${paths}`), { errno, code, syscall });
  return Object.assign(error, path !== undefined && { path }, dest !== undefined && { dest });
}

/** Makes a call, and throws as Node does if it fails. `syscall` is what the error calls it. */
export function* make<T = undefined>(call: DiskCall, syscall: string = call.name): FsWork<T> {
  const reply = yield* attempt<T>(call);
  if (!(reply instanceof Failure)) return reply;
  if (call.name === "symlink") throw systemError(reply.errno, syscall, call.text, call.path);
  throw systemError(reply.errno, syscall, "path" in call ? call.path : undefined, "to" in call ? call.to : undefined);
}

function openModeOf(flags: number): OpenMode {
  if (has(flags, O_CREAT | O_EXCL)) return "create-new";
  if (has(flags, O_CREAT | O_APPEND)) return "append";
  if ((flags & (O_CREAT | O_TRUNC)) !== 0) return "truncate";
  return has(flags, O_DIRECTORY) ? "folder" : canWrite(flags) ? "write" : "read";
}

/** The disk applies the real umask, and this the one that the guest may have set. */
export const masked = (mode: number): number => mode & ~(place().umask ?? 0);

/** Flags that the protocols' vocabulary has a word for are given as that word, so a suite sees its usual calls. */
export function openCall(path: string, given: number, mode: number): DiskCall {
  const flags = given & ~(O_NONBLOCK | O_NOCTTY);
  const call = { name: "open", path, how: openModeOf(flags), mode: has(flags, O_CREAT) ? masked(mode) : 0 } as const;
  const plain = flagsOf(call) === flags && !(call.how === "folder" && running().identity.platform === "win32");
  return plain ? call : { ...call, flags };
}

export const statOf = (path: string, follow: boolean): FsWork<DiskStat | Failure> =>
  attempt<DiskStat>({ name: follow ? "stat" : "lstat", path });

/** Work that makes no call. */
export function* atOnce<T>(compute: () => T): FsWork<T> {
  yield* [];
  return compute();
}
