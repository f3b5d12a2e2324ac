import { basename, dirname } from "node:path";
import type { Op } from "../../spec/syscalls.js";
import { absolute, inside, isWindowsName } from "../durable/names.js";
import * as sys from "../sys/calls.js";
import { badInput } from "../sys/errors.js";
import { segment } from "./text.js";

/** One subject and its paths. */
export interface Subject {
  readonly id: string;
  /** Holds the bundle and its companions. */
  readonly folder: string;
  /** Where the original keeps the record. Its lock guards every subject whose name is spelt alike there. */
  readonly record: string;
  readonly stream: string;
}

export function subjectId(id: string): string {
  if (typeof id !== "string" || /^\.{0,2}$|^\.holdfast|^\.git$|[/\0]|\p{Cs}/u.test(id)) {
    throw badInput(`${JSON.stringify(id)} cannot be a subject: it must be one folder name, not .git or .holdfast*`);
  }
  return id;
}

/** A subject names folders, so on Windows it cannot be `CON`, `a:b` or `a\b`, nor end in a dot. */
export function* requireLegalHere(id: string): Op<void> {
  if (isWindowsName(id) || (yield* sys.can("anyName"))) return;
  throw badInput(`${JSON.stringify(id)} cannot be a subject on this system, which allows no folder of that name`);
}

/** The base name of `folder` is the subject, and its parent is the root. */
export function subjectAt(given: string): Subject {
  const folder = absolute(given);
  const id = subjectId(basename(folder));
  const root = dirname(folder);
  return {
    id,
    folder,
    record: inside(inside(root, "assignment"), `${segment(id)}.json`),
    stream: inside(inside(root, "liveness"), "events.jsonl"),
  };
}

export const deliveriesIn = (repo: string): string => inside(repo, "delivery");
export const deliveryOf = (repo: string, id: string): string => inside(deliveriesIn(repo), id);

/** Git never looks into a folder named `.git`. An ignore file would itself show until it had been written. */
export const stagingIn = (repo: string): string => inside(inside(repo, ".holdfast.staging"), ".git");
export const ASIDE_NAME = "aside";
/** Holds a delivery, under its subject's name, between the two renames that replace it. */
export const asideIn = (repo: string): string => inside(stagingIn(repo), ASIDE_NAME);
export const asideOf = (repo: string, id: string): string => inside(asideIn(repo), id);
