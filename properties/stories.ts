/** Questions that witnesses and findings ask of a run. */
import { overlap, type Entry, type Story } from "../fuzz/suite/events.js";
import type { FaultKind } from "../fuzz/suite/scenario.js";
import type { Witness } from "../fuzz/suite/suite.js";
import { Failure, type Call } from "../spec/syscalls.js";

type AnyEntry = Readonly<Entry<unknown, unknown>>;

/** Whether the operation made a call that fits, and it succeeded. */
export const made = (entry: AnyEntry, fits: (call: Call) => boolean): boolean =>
  entry.calls.some(({ call, reply }) => fits(call) && !(reply instanceof Failure));

/** Whether a fault was injected into a call of this name. */
export const spoiled = (entry: AnyEntry, name: Call["name"]): boolean =>
  entry.calls.some(({ call, fault }) => call.name === name && fault !== undefined);

export const struckBy = (story: Story, kind: FaultKind): boolean => story.faults.some((fault) => fault.kind === kind);

/** Whether two operations that fit ran at the same time. */
export function raced<Operation, Result>(
  { history }: Story<Operation, Result>,
  one: (entry: Readonly<Entry<Operation, Result>>) => boolean,
  other: (entry: Readonly<Entry<Operation, Result>>) => boolean,
): boolean {
  return history.some((first) => one(first) && history.some((second) => overlap(first, second) && other(second)));
}

/** Whether the power was cut after an operation that fits had returned. */
export function cutAfter<Operation, Result>(
  { history, faults }: Story<Operation, Result>,
  fits: (entry: Readonly<Entry<Operation, Result>>) => boolean,
): boolean {
  const cut = faults.findLast(({ kind }) => kind === "power-cut")?.at ?? -1;
  return history.some((entry) => entry.end < cut && entry.ending === "returned" && fits(entry));
}

/** Tells whether an entry's operation has one of these names. */
export function isOneOf<Operation extends { readonly op: string }>(
  ...ops: Operation["op"][]
): (entry: { readonly operation: Operation }) => boolean {
  return ({ operation }) => ops.includes(operation.op);
}

/** A witness that a run reaches if any of its operations fits. */
export function someEntry<Operation, Result>(
  situation: string,
  fits: (entry: Readonly<Entry<Operation, Result>>) => boolean,
): Witness<Operation, Result> {
  return { situation, reached: ({ history }) => history.some(fits) };
}
