/** What one simulated process does: it loads the module, opens it, performs its operations and closes it. */
import { AsyncLocalStorage } from "node:async_hooks";
import type { Ending } from "../engine/front-end.js";
import { clipped } from "../report/folding.js";
import { describeValue } from "../report/trace.js";
import type { Invocation } from "../scenario/script.js";
import type { Mark, PendingCall } from "../suite/events.js";
import { settle, type Guest } from "./guest.js";
import type { ModuleGraph } from "./load/graph.js";
import { load } from "./load/loader.js";
import type { ModulePlan } from "./plan.js";
import { toData } from "./values.js";

/** An operation, and its place among all that its process has in the scenario, which decides its random values. */
export interface Part {
  readonly invocation: Invocation;
  readonly place: number;
}

export interface Life {
  /** Undefined only loads the module. With one, the process's result is the operation's. Several leave marks. */
  readonly parts: readonly Part[] | undefined;
  /** How several begin, if not each when the one before has ended. */
  readonly overlap?: "together" | "staggered" | undefined;
}

export interface Code extends Pick<ModulePlan, "open" | "close"> {
  readonly graph: ModuleGraph;
  /** What an operation has returned, as data. */
  toResult(value: unknown, invocation: Invocation): unknown;
}

const TITLE_LIMIT = 160;
const BEGIN = { name: "begin" } as unknown as PendingCall;

/** Such as `put(key: a, value: 1)`. */
export function titleOf({ operation, args }: Invocation): string {
  const data = args && toData(args.value());
  const isRecord = typeof data === "object" && data !== null && !Array.isArray(data) && !("op" in data);
  const list = args === undefined ? "" : isRecord ? describeValue(data).slice(1, -1) : describeValue(data);
  return `${operation.name}(${clipped(list, TITLE_LIMIT)})`;
}

/** Synchronous code stays so, with no turn of the event loop that its callers would not have. */
function andThen(value: unknown, next: (value: unknown) => unknown): unknown {
  const promise = value as Partial<PromiseLike<unknown>> | undefined;
  return typeof promise?.then === "function" ? promise.then(next) : next(value);
}

/** Runs a part so that all which follows from it, through promises and callbacks, is known to be its own. */
function scopeOf(guest: Guest, parts: readonly Part[]): (part: Part, action: () => unknown) => unknown {
  if (parts.every(({ place }) => place === 0)) return (_, action) => action();
  const storage = new AsyncLocalStorage<number>();
  guest.hasContexts = true;
  guest.part = () => storage.getStore();
  guest.cleanUps.push(() => storage.disable());
  return ({ place }, action) => storage.run(place, action);
}

/** Each begins with a step of its own, so that a rival or a crash can come between two. */
function performAll(
  guest: Guest,
  { parts = [], overlap }: Life,
  code: Code,
  invoke: (part: Part) => unknown,
): Promise<void> {
  const overlaps = overlap !== undefined;
  const mark = (made: Mark): void => void (guest.stopped || (guest.marks = [...guest.marks, made]));
  if (overlaps) guest.overlap = overlap === "together" ? "oldest" : "newest";
  return new Promise((resolve) => {
    let left = parts.length;
    const offer = (index: number): void => guest.start(BEGIN, () => begin(index));
    const ended = (index: number, ending: Ending): void => {
      mark({ part: index, overlaps, ...(ending as { result: unknown }) });
      if (--left === 0) resolve();
      else if (!overlaps) offer(index + 1);
    };
    const begin = (index: number): void => {
      const part = parts[index] as Part;
      const hasNext = index + 1 < parts.length;
      if (hasNext && overlap === "staggered") offer(index + 1);
      mark({ part: index, overlaps, title: guest.aside(() => titleOf(part.invocation)) });
      settle(
        () => invoke(part),
        (value) => code.toResult(value, part.invocation),
        (ending) => ended(index, ending),
      );
      if (hasNext && overlap === "together") begin(index + 1);
    };
    if (left === 0) resolve();
    else offer(0);
  });
}

export function live(guest: Guest, life: Life, code: Code): void {
  const { parts } = life;
  const { graph, open, close } = code;
  const dir = guest.identity.root;
  const nothing = (): undefined => undefined;
  if (parts === undefined) return guest.perform(() => load(graph, nothing), nothing);

  const scope = scopeOf(guest, parts);
  let opened: { readonly value: unknown } | undefined;
  const opening = (use: () => unknown): unknown =>
    load(graph, (module) =>
      andThen(open?.(module, dir), (value) => {
        opened = { value: value ?? module };
        return use();
      }),
    );
  const invoke = (part: Part): unknown => {
    const { operation, args } = part.invocation;
    const given = args && guest.aside(() => args.value());
    const result = scope(part, () => operation.run(opened?.value, dir, given));
    // A method that returns its own object does so for chaining, and says nothing.
    return andThen(result, (value) => (value === opened?.value && operation.name !== "recover" ? undefined : value));
  };
  const closing = (): unknown => opened && close?.(opened.value, dir);

  const [only] = parts;
  if (only === undefined || parts.length > 1)
    return guest.perform(() => opening(() => performAll(guest, life, code, invoke).then(closing)), nothing);
  // The operation is acknowledged already, so a `close` that fails shows only in what it leaves.
  guest.perform(
    () => opening(() => invoke(only)),
    (value) => code.toResult(value, only.invocation),
    () => guest.stopped || settle(closing, nothing, nothing),
  );
}
