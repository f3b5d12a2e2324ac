/** A writer that ignores the lock. It lands by exchange rather than rename only so that it can say what it overwrote. */
import { makeFolder, syncFolder } from "../../impl/durable/folders.js";
import { readFile } from "../../impl/durable/read.js";
import { stageAt } from "../../impl/durable/write.js";
import * as sys from "../../impl/sys/calls.js";
import { afterCommit } from "../../impl/sys/errors.js";
import type { Note, Result } from "../../model/mailbox.js";
import { NOTE_LIMIT_BYTES } from "../../spec/mailbox.js";
import type { Op } from "../../spec/syscalls.js";
import { bytesOf, FOLDER, LIVE, noteOf } from "./notes.js";

function* report(root: string, staged: string): Op<Result> {
  const overwritten = yield* readFile(staged, NOTE_LIMIT_BYTES);
  yield* syncFolder(`${root}/${FOLDER}`);
  return { note: noteOf(overwritten && Buffer.from(overwritten.bytes).toString()) };
}

export function* land(root: string, note: Note): Op<Result> {
  const staged = `${root}/${note}.landing`;
  const live = `${root}/${LIVE}`;
  yield* makeFolder(`${root}/${FOLDER}`);
  yield* stageAt(staged, bytesOf(note));
  while ((yield* sys.exchange(staged, live, "ENOENT")) && (yield* sys.renameNoReplace(staged, live, "EEXIST")));
  return yield* afterCommit(report(root, staged));
}
