/** The briefing's few files. They go through the driver, where a FIFO in a file's place cannot block start-up. */
import { dirname } from "node:path";
import { FILE_LIMIT_BYTES } from "../../spec/briefing/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { giveToFolderOwner, makeFolder, shareWithTeam } from "../durable/folders.js";
import { breakAtEnd } from "../durable/lines.js";
import { absolute, inside } from "../durable/names.js";
import { openOwn, requireNoSquatter } from "../durable/own.js";
import { readFile, requireFile } from "../durable/read.js";
import { closing } from "../durable/steps.js";
import { writeAll } from "../durable/write.js";
import { driveSync } from "../runtime/entry.js";
import * as sys from "../sys/calls.js";
import { bestEffort } from "../sys/errors.js";
import { homeFolder } from "../sys/home.js";

export type Environment = Readonly<Record<string, string | undefined>>;

export const hindsightHome = (env: Environment): string => inside(homeFolder(env), ".hindsight");

export const decode = (bytes: Uint8Array): string => new TextDecoder("utf-8", { fatal: true }).decode(bytes);

/** Null if the file is absent. Throws if it cannot be read, or is not UTF-8. */
export function readText(path: string): string | null {
  const file = driveSync(readFile(absolute(path), FILE_LIMIT_BYTES));
  return file && decode(file.bytes);
}

function* appendTo(fd: number, path: string, line: string): Op<void> {
  const stat = yield* sys.fstat(fd);
  requireFile(path, stat);
  yield* requireNoSquatter(path, stat);
  if (stat.size === 0) {
    yield* bestEffort(shareWithTeam(fd, path, stat));
    yield* bestEffort(giveToFolderOwner(fd, path));
  }
  yield* writeAll(fd, Buffer.from(`${yield* breakAtEnd(fd, stat.size)}${line}\n`));
}

function* append(path: string, line: string): Op<void> {
  yield* makeFolder(dirname(path), 0o755);
  const fd = yield* openOwn(path, "append", 0o644); // It follows no link (BRIEFING-12).
  yield* closing(fd, path, appendTo(fd, path, line));
}

/**
 * Fixes the path of the refresh requests, and returns the function that appends one. It does not sync: if a power cut
 * loses the request, the next cold start makes another.
 */
export function refresherFor(env: Environment): (bank: string, model: string) => void {
  let path: string;
  try {
    path = inside(absolute(env["HINDSIGHT_STATE_DIR"] || hindsightHome(env)), "orientation-refresh-pending.jsonl");
  } catch (error) {
    // A folder that cannot be used matters only once a request is to be made.
    return () => {
      throw error;
    };
  }
  return (bank, model) => driveSync(append(path, JSON.stringify({ bank_id: bank, model })), { durability: "process" });
}
