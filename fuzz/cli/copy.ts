/** `--impl`: the vendored copy that is checked in place of the shipped implementation. */
import { realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { absolute } from "../../impl/durable/names.js";
import { requireFinished } from "../../impl/vendor/journal.js";
import { outdatedIn, requireRecord } from "../../impl/vendor/record.js";
import { releaseOf } from "../../impl/vendor/upstream.js";
import { UsageError } from "../base/errors.js";
import type { Catalog } from "./catalog.js";
import type { Copy } from "./copy-hooks.js";

/** `located` are the suites that are to run against it. */
export function openCopy(folder: string, located: readonly string[]): Copy {
  let record, outdated;
  try {
    record = requireRecord(absolute(folder));
    requireFinished(absolute(folder));
    outdated = outdatedIn(record, releaseOf(record.protocols));
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
  const { protocols } = record;
  const foreign = located.find((name) => !protocols.includes(name));
  if (foreign !== undefined) throw new UsageError(`${folder} holds ${protocols.join(", ")}, and not ${foreign}`);
  // Our files would stand in for those that it lacks, and a pass would say nothing about the copy.
  if (outdated.length > 0) {
    const problem = `${folder} is a copy of another holdfast than this one (${record.version}), and has not been updated`;
    throw new UsageError(`${problem}: run \`holdfast vendor update\` on it first`);
  }
  return { url: `${pathToFileURL(realpathSync(folder)).href}/`, protocols };
}

export function suitesOf(catalog: Catalog, { protocols }: Copy): string[] {
  const suites = protocols.filter((name) => Object.hasOwn(catalog.suites, name));
  if (suites.length === 0) throw new UsageError(`there is no suite for ${protocols.join(", ")}`);
  return suites;
}
