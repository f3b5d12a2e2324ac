/** Appends to the stream. It is never rewritten, so no rival's append can be lost, and no lock is needed for it. */
import { dirname } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { giveToFolderOwner, makeFolder, shareWithTeam, syncFolder } from "../../durable/folders.js";
import { breakAtEnd, NEWLINE } from "../../durable/lines.js";
import { openOwn, requireNoSquatter } from "../../durable/own.js";
import { requireFile } from "../../durable/read.js";
import { closing } from "../../durable/steps.js";
import * as sys from "../../sys/calls.js";
import { afterCommit, bestEffort, callError } from "../../sys/errors.js";
import { inMade } from "../folders.js";
import type { LivenessEvent } from "./events.js";

const ATTEMPT_LIMIT = 8;

/** The stream's size around an append, leaving out what rivals added meanwhile. */
export interface Growth {
  readonly before: number;
  readonly after: number;
}

/** Whether `bytes`, written to a stream that had `size`, start a line. A rival may have died in mid-line since. */
function* startsLine(fd: number, size: number, bytes: Buffer): Op<boolean> {
  const added = (yield* sys.fstat(fd)).size - size;
  if (added <= bytes.length) return true;
  const tail = Buffer.from(yield* sys.read(fd, added, size));
  const at = tail.indexOf(bytes);
  return at === 0 || bytes[0] === NEWLINE || tail[at - 1] === NEWLINE;
}

function* finish(fd: number, lines: string, isSound: Op<boolean> | false): Op<void> {
  let whole = isSound && (yield* isSound);
  // The rest of a short write could land behind a rival's line, so all of it is written again, on a new line.
  const again = Buffer.from(`\n${lines}`);
  for (let attempt = 0; !whole; attempt++) {
    if (attempt === ATTEMPT_LIMIT) throw callError("write", "ENOSPC", []);
    whole = (yield* sys.write(fd, again)) === again.length;
  }
  // GATE-9: otherwise a power cut could take back an acknowledged heartbeat, or leave a hold without its lease.
  yield* sys.fsync(fd);
}

function* appendTo(fd: number, path: string, lines: string): Op<Growth> {
  const stat = yield* sys.fstat(fd);
  requireFile(path, stat);
  yield* requireNoSquatter(path, stat);
  if (stat.size === 0) {
    yield* bestEffort(shareWithTeam(fd, path, stat));
    yield* bestEffort(giveToFolderOwner(fd, path));
    // Before the first byte, so that whoever finds bytes there knows that the name survives a power cut.
    yield* makeFolder(dirname(path));
    yield* syncFolder(dirname(path));
  }
  // GATE-8: a line that a dead writer left open would swallow ours, for a reader that parses whole lines only.
  const bytes = Buffer.from((yield* breakAtEnd(fd, stat.size)) + lines);
  const written = yield* sys.write(fd, bytes); // Commit point.
  yield* afterCommit(finish(fd, lines, written === bytes.length && startsLine(fd, stat.size, bytes)));
  return { before: stat.size, after: stat.size + bytes.length };
}

export function append(path: string, events: readonly LivenessEvent[]): Op<Growth> {
  return inMade(dirname(path), function* () {
    const fd = yield* openOwn(path, "append", 0o644);
    return yield* closing(fd, path, appendTo(fd, path, events.map((event) => `${JSON.stringify(event)}\n`).join("")));
  });
}
