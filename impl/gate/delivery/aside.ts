/** Where a delivery waits between the two renames that replace it, and the lock that covers them. */
import type { Op } from "../../../spec/syscalls.js";
import { acquire } from "../../durable/lock.js";
import { closing } from "../../durable/steps.js";
import * as sys from "../../sys/calls.js";
import { isDenied } from "../../sys/errors.js";
import { inAside } from "../folders.js";
import { asideIn, asideOf, deliveryOf } from "../layout.js";

/** The subjects whose delivery is set aside. The other names there are their locks. */
export function* subjectsAside(repo: string): Op<string[]> {
  try {
    const names = yield* inAside<readonly string[]>(repo, [], () => sys.readdir(asideIn(repo)));
    return names.filter((name) => !name.startsWith(".holdfast"));
  } catch (error) {
    if (isDenied(error)) return [];
    throw error;
  }
}

/** The lock is as open as the delivery, so that nobody who cannot read that can keep it from being replaced. */
export function* lockedAside<T>(repo: string, id: string, body: Op<T>): Op<T> {
  const aside = asideOf(repo, id);
  const delivered = yield* sys.lstat(deliveryOf(repo, id), "ENOENT");
  const found = delivered === "ENOENT" ? yield* sys.lstat(aside, "ENOENT") : delivered;
  const stat = found !== "ENOENT" && found.kind === "folder" ? found : null;
  return yield* closing(yield* acquire({ path: aside, stat }), aside, body);
}
