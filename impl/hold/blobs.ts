/** Writing a blob so that it can be read back, now and after a power cut. */
import { dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { syncFolder } from "../durable/folders.js";
import { closing } from "../durable/steps.js";
import * as sys from "../sys/calls.js";
import { git, gitFailed, syncingArguments, textOf } from "./git.js";
import { objectPath } from "./layout.js";
import { readObjects } from "./read.js";

/** For a file that git found in place and so did not sync. If it is absent, git has packed it. */
export function* syncLooseFile(path: string): Op<void> {
  if (!(yield* sys.durable())) return;
  const fd = yield* sys.open(path, "read", "ENOENT");
  if (fd !== "ENOENT") yield* closing(fd, path, sys.fsync(fd));
}

function* hash(repo: string, stdin: Uint8Array): Op<string> {
  const args = [...(yield* syncingArguments("loose-object")), "hash-object", "-w", "--stdin"];
  const { status, stdout, stderr } = yield* git(repo, args, { stdin });
  const oid = textOf(stdout).trim();
  if (status !== 0 || !/^[0-9a-f]{40,64}$/.test(oid)) throw gitFailed(repo, "hash-object", textOf(stderr));
  return oid;
}

function* readsBack(repo: string, oid: string, bytes: Uint8Array): Op<boolean> {
  const [object] = yield* readObjects(repo, [oid]);
  return object?.type === "blob" && object.bytes.equals(bytes);
}

/** Returns the blob's id once it is durable. Git trusts any file of that name, so after a sign of damage, `verify`. */
export function* storeBlob(repo: string, bytes: Uint8Array, verify: boolean): Op<string> {
  const oid = yield* hash(repo, bytes);
  const path = objectPath(repo, oid);
  if (verify && !(yield* readsBack(repo, oid, bytes))) {
    // Nothing is lost: its name says that it should hold the bytes that we have.
    yield* sys.unlink(path, "ENOENT");
    yield* hash(repo, bytes);
    if (!(yield* readsBack(repo, oid, bytes))) {
      throw gitFailed(repo, "hash-object", `the blob ${oid} does not read back: run git fsck`);
    }
  }
  // Otherwise a power cut could keep the ref and lose its blob.
  yield* syncLooseFile(path);
  for (const folder of [dirname(path), dirname(dirname(path))]) yield* syncFolder(folder, "ENOENT");
  return oid;
}
