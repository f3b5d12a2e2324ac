/** The suite's operations, and how the library's answers become the model's results. */
import type { Settled, UpdateResult } from "../../impl/files/update.js";
import { HoldfastError } from "../../impl/sys/errors.js";
import { FAILED, type Content, type Operation as Modelled, type Result } from "../../model/files.js";
import { contentOf, contentOfList } from "./contents.js";
import type { System } from "./systems.js";

/** A form of the public functions. `process` is the asynchronous one with `durability: "process"`. */
export type Form = "async" | "sync" | "process";

/** The model's operation, and which of the ways to carry it out is taken. To the model they are all the same. */
export type Operation = Modelled & {
  readonly by?: "stream" | "text" | "promise" | "mode" | "waiting" | "trying" | "unheeded";
  readonly on?: System;
  readonly through?: Form;
  /** The user who carries it out. */
  readonly uid?: number;
};

export type Updated = Settled<UpdateResult<unknown>>;

/** What a failing callback or stream throws. */
export const OWN_ERROR = new Error("the caller's own");

const isRefusal = (error: unknown): boolean =>
  error === OWN_ERROR ||
  (error instanceof HoldfastError && (error.code === "invalid-json" || error.code === "bad-input"));

/** The model's result for the updates of one group. */
export function resultOfGroup(group: readonly Updated[]): Result & { readonly guard?: string } {
  for (const one of group) if ("error" in one && !isRefusal(one.error)) throw one.error;
  const results = group.map((one) => ("result" in one ? one.result : null));
  const last = results.findLast((one) => one !== null);
  if (!last) return { refused: true };
  const valueOf = (value: unknown): Content =>
    typeof value === "string" ? contentOf(value) : contentOfList(value as string[]);
  return {
    values: results.map((one) => (one ? valueOf(one.value) : FAILED)),
    changed: results.map((one) => one?.changed ?? false),
    conflicts: last.conflicts.length,
    guard: last.guard,
  };
}
