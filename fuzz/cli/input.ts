import { decodeJson, parseJson } from "../../impl/files/json-syntax.js";
import { absolute } from "../../impl/files/names.js";
import { readFile } from "../../impl/files/read.js";
import { driveSync } from "../../impl/io/sync-driver.js";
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
