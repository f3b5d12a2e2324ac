/** Where a module's call on a path goes: to the simulated disk as a step, or to the real one, which it may only read. */
import { constants } from "node:fs";
import { posix } from "node:path";
import { Failure } from "../../../spec/syscalls.js";
import { Inconclusive } from "../../base/errors.js";
import { flagsOf, follows, has, type DiskCall, type Listed, type OnPath } from "../../disk/disk-call.js";
import { isBelow, SIMULATED, TEMPORARY_DEVICE, withoutRealPaths } from "../../disk/layout.js";
import { detourOf, LINK_LIMIT } from "../../disk/names.js";
import { running } from "../guest.js";
import { isOutsideFd, onlyLooks, performOutside } from "./outside.js";
import { currentOverlay, type Overlay } from "./overlay.js";
import { isSpecial, noteClosed, noteOpened, openedPath, performSpecial, throughProcess } from "./special.js";
import type { FsWork } from "./work.js";

const ON_ATTRIBUTES = ["chmod", "chown", "utimes", "fchmod", "fchown", "futimes"];

/** Stops the process if the check must begin again. */
function consult<T>(ask: (overlay: Overlay) => T): T {
  const [guest, overlay] = [running(), currentOverlay()];
  if (overlay === undefined) return guest.unseen("uses a path outside its folders");
  try {
    const answer = guest.aside(() => ask(overlay));
    return overlay.isOutdated ? guest.stop({ inconclusive: "the check must begin again" }) : answer;
  } catch (error) {
    const { syscall, message } = error as NodeJS.ErrnoException;
    if (error instanceof Inconclusive) guest.unseen(withoutRealPaths(message));
    if (syscall !== undefined) guest.unseen(`changes a real file that cannot be read (${withoutRealPaths(message)})`);
    throw error;
  }
}

const resolved = (path: string, follow: boolean): string =>
  isBelow(path, SIMULATED) && (!path.includes("..") || isBelow(posix.resolve(path), SIMULATED))
    ? path
    : consult((overlay) => overlay.resolve(path, follow));

/** What Linux says to a call that would make a name, or change a file, where the real disk has a folder. */
function folderRefusal(call: OnPath): Failure | undefined {
  if (call.name === "mkdir" || call.name === "symlink") return new Failure("EEXIST");
  if (call.name === "open" && has(flagsOf(call), constants.O_CREAT | constants.O_EXCL)) return new Failure("EEXIST");
  return call.name === "open" || call.name === "unlink" ? new Failure("EISDIR") : undefined;
}

/** Gives the simulated disk a path that `call` changes, and says what it is called there. */
function taken(call: OnPath, path: string): string | Failure {
  if (isBelow(path, SIMULATED)) return path;
  if (isSpecial(path)) return running().unseen(`changes ${path}`);
  return consult((overlay) => {
    const refusal = overlay.real.lstat(path)?.isDirectory() ? folderRefusal(call) : undefined;
    if (refusal) return overlay.isSimulated(path) ? path : refusal;
    overlay.take(path, !ON_ATTRIBUTES.includes(call.name));
    return overlay.resolve(path, false);
  });
}

const nameOf = (entry: Listed): string => (typeof entry === "string" ? entry : entry[0]);

function readReal(call: OnPath): unknown {
  const { path } = call;
  if (consult(({ real }) => real.isHidden(path))) return new Failure("ENOENT");
  const reply = performOutside(call, true);
  if (call.name === "readdir" && Array.isArray(reply))
    return consult(({ real }) => (reply as Listed[]).filter((one) => !real.isHidden(posix.join(path, nameOf(one)))));
  return onOwnDevice(reply, path);
}

/** A real file must seem to be on the filesystem to which a rename of it would work. */
function onOwnDevice(reply: unknown, path: string): unknown {
  const { inode } = Object(reply) as { inode?: string };
  if (inode === undefined) return reply;
  const device = consult(({ real }) => real.isTemporary(path)) ? TEMPORARY_DEVICE : "";
  return { ...(reply as object), inode: `${device}real.${inode.replace(":", ".")}` };
}

/** A real folder in which some names have been taken has its other names too. */
function withRealNames(call: OnPath, listed: readonly Listed[]): Listed[] {
  const names = new Set(consult((overlay) => overlay.realNames(call.path)));
  for (const entry of listed) names.delete(nameOf(entry));
  const real = names.size === 0 ? [] : (performOutside(call, true) as Listed[]);
  const all = [...listed, ...real.filter((entry) => names.has(nameOf(entry)))];
  return all.sort((one, other) => (nameOf(one) < nameOf(other) ? -1 : 1));
}

function* once(call: OnPath): FsWork<[reply: unknown, made: OnPath]> {
  if (isSpecial(call.path) && !("to" in call)) return [performSpecial(call), call];
  if (onlyLooks(call)) {
    if (isBelow(call.path, SIMULATED)) return [yield call, call];
    if (!consult((overlay) => overlay.isSimulated(call.path))) return [readReal(call), call];
    const reply = yield call;
    return [call.name === "readdir" && Array.isArray(reply) ? withRealNames(call, reply) : reply, call];
  }
  const [path, to] = [taken(call, call.path), "to" in call ? taken(call, call.to) : undefined];
  if (path instanceof Failure) return [path, call];
  const made = { ...call, path, ...(typeof to === "string" && { to }) };
  return [yield made, made];
}

export function* routeDescriptor(call: Extract<DiskCall, { fd: number }>): FsWork<unknown> {
  if (call.name === "close") noteClosed(call.fd);
  if (!isOutsideFd(call.fd)) return yield call;
  const path = openedPath(call.fd);
  if (path === undefined || isSpecial(path)) return performOutside(call);
  // The check then begins again, and opens it on the simulated disk.
  if (ON_ATTRIBUTES.includes(call.name) || call.name === "flock") consult((overlay) => overlay.take(path, false));
  return call.name === "ftruncate" ? new Failure("EINVAL") : onOwnDevice(performOutside(call), path);
}

/** The paths of `given` are absolute. */
export function* routeOnMachine(given: OnPath): FsWork<unknown> {
  let call = given;
  for (let links = 0; links <= LINK_LIMIT; links++) {
    const led = throughProcess({
      ...call,
      path: resolved(call.path, follows(call)),
      ...("to" in call && { to: resolved(call.to, false) }),
    });
    if (led instanceof Failure) return led;
    if (led.again) {
      call = led.call;
      continue;
    }
    const [reply, made] = yield* once(led.call);
    if (made.name === "open" && typeof reply === "number") noteOpened(reply, made.path);
    const [path, to] = [detourOf(reply, made.path), "to" in made ? detourOf(reply, made.to) : undefined];
    if (path === undefined && to === undefined) return reply;
    call = { ...made, ...(path !== undefined && { path }), ...(to !== undefined && { to }) };
  }
  return new Failure("ELOOP");
}
