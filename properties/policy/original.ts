/** The algorithm of arkaos: load, merge, replace the file, replace the manifest, append to the log. It has no lock. */
import { dirname } from "node:path";
import { closing } from "../../impl/durable/steps.js";
import { writeAtomic } from "../../impl/durable/write-atomic.js";
import { writeAll } from "../../impl/durable/write.js";
import { digestOf } from "../../impl/policy/values.js";
import * as sys from "../../impl/sys/calls.js";
import { afterCommit, bestEffort } from "../../impl/sys/errors.js";
import { contentFrom, entriesOf, type Content, type Result } from "../../model/policy.js";
import type { Op } from "../../spec/syscalls.js";
import { FILES, itemsOf, textOf } from "./contents.js";
import { read } from "./editors.js";
import type { Bound } from "./operations.js";
import { logOf, manifestOf, perform } from "./perform.js";

export function* appendLine(path: string, record: object): Op<void> {
  yield* sys.mkdir(dirname(path), 0o700, "EEXIST");
  const fd = yield* sys.create(path, "append", 0o600);
  yield* closing(fd, path, writeAll(fd, Buffer.from(`${JSON.stringify(record)}\n`)));
}

function* record(root: string, owner: string, content: Content, changed: boolean): Op<Result> {
  const surfaces = [{ surface: "settings:deny", content_sha256: digestOf(itemsOf(entriesOf(content))) }];
  yield* writeAtomic(`${root}/${manifestOf(owner)}`, Buffer.from(JSON.stringify({ version: 1, surfaces })));
  if (changed) yield* bestEffort(appendLine(`${root}/${logOf(owner)}`, { action: "repaired" }));
  return { changed, actions: changed ? "added" : "", conflicts: 0 };
}

export function* performOriginal(operation: Bound, root: string): Op<Result> {
  if (operation.op !== "merge") return yield* perform(operation, root);
  const found = yield* read(root);
  const content = contentFrom([...new Set([...entriesOf(found), ...operation.wanted])]);
  if (content !== found) yield* writeAtomic(`${root}/${FILES.settings}`, Buffer.from(textOf(content)));
  return yield* afterCommit(record(root, operation.owner, content, content !== found));
}
