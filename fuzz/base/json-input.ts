import { decodeJson, parseJson } from "../../impl/durable/json.js";
import { absolute } from "../../impl/durable/names.js";
import { readFile } from "../../impl/durable/read.js";
import { driveSync } from "../../impl/runtime/entry.js";
import { UsageError } from "./errors.js";

const INPUT_LIMIT_BYTES = 16 * 1024 * 1024;

/** Reads a JSON file that was named by the user. */
export function readJsonInput(path: string): unknown {
  try {
    const file = driveSync(readFile(absolute(path), INPUT_LIMIT_BYTES));
    if (file !== null) return parseJson(path, decodeJson(path, file.bytes));
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
  throw new UsageError(`${path} does not exist`);
}
