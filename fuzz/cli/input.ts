/** Reads what the command line names. */
import { InvalidArgumentError } from "commander";
import { decodeJson, parseJson } from "../../impl/durable/json.js";
import { absolute } from "../../impl/durable/names.js";
import { readFile } from "../../impl/durable/read.js";
import { driveSync } from "../../impl/runtime/entry.js";
import { UsageError } from "../suite/suite.js";

const INPUT_LIMIT_BYTES = 16 * 1024 * 1024;

/** Reads a JSON file that was named on the command line. */
export function readJsonInput(path: string): unknown {
  try {
    const file = driveSync(readFile(absolute(path), INPUT_LIMIT_BYTES));
    if (file !== null) return parseJson(path, decodeJson(path, file.bytes));
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
  throw new UsageError(`${path} does not exist`);
}

/** Parses the value of `--shard`. */
export function shardOption(text: string): { index: number; count: number } {
  const [, index = NaN, count = NaN] = /^(\d+)\/(\d+)$/.exec(text.trim())?.map(Number) ?? [];
  if (index >= 1 && index <= count) return { index, count };
  throw new InvalidArgumentError("It must be I/N, with I from 1 to N.");
}
