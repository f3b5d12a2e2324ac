/** `--impl`: the vendored copy that is checked in place of the shipped implementation. */
import { realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { absolute } from "../../impl/durable/names.js";
import { requireRecord } from "../../impl/vendor/record.js";
import { UsageError } from "../suite/suite.js";
import type { Catalog } from "./catalog.js";
import type { Copy } from "./copy-hooks.js";

/** `located` are the suites that are to run against it. */
export function openCopy(folder: string, located: readonly string[]): Copy {
  let record;
  try {
    record = requireRecord(absolute(folder));
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
  const { protocols, files } = record;
  const foreign = located.find((name) => !protocols.includes(name));
  if (foreign !== undefined) throw new UsageError(`${folder} holds ${protocols.join(", ")}, and not ${foreign}`);
  return { url: `${pathToFileURL(realpathSync(folder)).href}/`, protocols, files: Object.keys(files) };
}

export function suitesOf(catalog: Catalog, { protocols }: Copy): string[] {
  const suites = protocols.filter((name) => Object.hasOwn(catalog.suites, name));
  if (suites.length === 0) throw new UsageError(`there is no suite for ${protocols.join(", ")}`);
  return suites;
}
