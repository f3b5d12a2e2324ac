/**
 * The calls that wait for the disk go to Node's thread pool: syncs, and large reads and writes. The others
 * are made on the spot, since a trip to the pool costs ten times as much as they do. In a burst, calls share
 * the sync and the listing of a folder.
 *
 * Each call here can safely be made a second time while the first is in flight. That lets a Sync function finish an
 * earlier asynchronous call, although it cannot wait for the pool.
 */
import { Failure, type Call } from "../../spec/syscalls.js";
import { fs } from "../sys/builtins.js";
import { descriptors, inodeOf, type Descriptor } from "../sys/descriptors.js";
import { toFailure } from "../sys/errors.js";
import { soon } from "../sys/timers.js";
import { isBurst } from "./slots.js";

const SMALL_BYTES = 64 * 1024;

function pooled<T = void>(
  start: (done: (error: Error | null, value: T) => void) => void,
  convert: (value: T) => unknown = () => undefined,
): Promise<unknown> {
  return new Promise<T>((resolve, reject) => start((error, value) => (error ? reject(error) : resolve(value)))).then(
    convert,
    toFailure,
  );
}

const fsync = (fd: number): Promise<unknown> => pooled((done) => fs.fsync(fd, done));

/** Whether a sync reports lost data. EBADF and EINVAL say only that the pool came to it after we had closed the file. */
export const isLoss = (reply: unknown): reply is Failure =>
  reply instanceof Failure && !/EBADF|EINVAL/.test(reply.errno);

interface SyncRequest {
  readonly fd: number;
  readonly descriptor: Descriptor;
  readonly resolve: (reply: unknown) => void;
}

/** For each folder with a sync in flight, the requests that have come since it began. */
const folderSyncs = new Map<string, SyncRequest[]>();

const isOpen = ({ fd, descriptor }: SyncRequest): boolean => descriptors.get(fd) === descriptor;

/** Group commit. A sync covers only what was done before it began, so a request never joins one that is in flight. */
async function syncInGroups(inode: string, waiting: SyncRequest[]): Promise<void> {
  folderSyncs.set(inode, waiting);
  while (waiting.length > 0) {
    const group = waiting.splice(0);
    const leader = group.find(isOpen);
    const reply = leader && (await fsync(leader.fd));
    // If a Sync call has closed the leader's descriptor meanwhile, the pool may have synced something else.
    if (leader && !isOpen(leader) && !isLoss(reply)) waiting.push(...group);
    else for (const { resolve } of group) resolve(reply);
  }
  folderSyncs.delete(inode);
}

function syncFolder(fd: number, descriptor: Descriptor): Promise<unknown> {
  return new Promise((resolve) => {
    const [inode, request] = [inodeOf(fd), { fd, descriptor, resolve }];
    if (!folderSyncs.get(inode)?.push(request)) void syncInGroups(inode, [request]);
  });
}

/** For each folder, the listing that is about to be made. */
const listings = new Map<string, Promise<unknown>>();

/** The requests of one turn of the event loop share a listing. It is made after the last of them, so none is stale. */
function list(path: string): Promise<unknown> {
  const make = (): string[] => (listings.delete(path), fs.readdirSync(path).sort());
  const listing = listings.get(path) ?? new Promise<void>(soon).then(make).catch(toFailure);
  listings.set(path, listing);
  return listing;
}

function write(fd: number, descriptor: Descriptor, bytes: Uint8Array): Promise<unknown> {
  const position = descriptor.written;
  descriptor.positioned = true;
  const writing = pooled<number>(
    (done) => fs.write(fd, bytes, 0, bytes.length, position, done),
    (count) => ((descriptor.written = Math.max(descriptor.written, position + count)), count),
  );
  descriptor.pooledWrite = writing;
  return writing.finally(() => (descriptor.pooledWrite = undefined));
}

/** Starts `call` on the pool, or gives undefined if it is one to make on the spot. */
export function startPooled(call: Call): Promise<unknown> | undefined {
  if (call.pin || call.toPin) return undefined;
  const descriptor = "fd" in call ? descriptors.get(call.fd) : undefined;
  if (call.name === "fsync") return descriptor?.how === "folder" ? syncFolder(call.fd, descriptor) : fsync(call.fd);
  // A rename frees the blocks of the file that it replaces, which is most of the work in a burst of writes.
  if (call.name === "rename" && call.unique && isBurst()) return pooled((done) => fs.rename(call.path, call.to, done));
  if (call.name === "readdir" && isBurst()) return list(call.path);
  if (call.name === "read" && call.length > SMALL_BYTES) {
    const buffer = Buffer.allocUnsafe(call.length);
    return pooled<number>(
      (done) => fs.read(call.fd, buffer, 0, call.length, call.position, done),
      (count) => buffer.subarray(0, count),
    );
  }
  // An append cannot be made twice.
  if (call.name === "write" && call.bytes.length > SMALL_BYTES && descriptor && descriptor.how !== "append") {
    return write(call.fd, descriptor, call.bytes);
  }
  return undefined;
}
