/** What the callers of hold see of one agent: its mark, and what becomes of the calls of its step. */
import type { Model, Outcome } from "../spec/model.js";

export const CALLS = ["t1", "t2"];
export const CORRUPT = "corrupt";

export interface State {
  /** The id of the held call, or {@link CORRUPT}. */
  readonly mark: string | null;
  /** `t1 started` when a call begins to run, and a line such as `t1 ran` or `t1 unknown` for its result. */
  readonly log: readonly string[];
  /** The last to open the window. An earlier one is dead or done, and can do no more. */
  readonly driver?: string;
}

/** What the control says to each call, unless its tool is `ungranted` or a `stop` is requested while it is asked. */
export type Verdicts = readonly ("pass" | "refuse" | "ungranted" | "hold" | "broken" | "stop")[];
/** `alone`: no other driver is running, so this one cannot be turned away. */
type Drive = { op: "begin" | "resume"; driver: string; verdicts: Verdicts; alone?: true };
/** One thing that others can see a window do. */
type Effect = { logs: string } | { clears: string } | { tidies: string } | { holds: string } | { returns: Result };
export type Operation =
  | { op: "set" | "clear"; call: string }
  | { op: "show" | "list" }
  /** It asks about the first call, as an entry of an envelope. */
  | { op: "screenEntry"; verdicts: Verdicts }
  | Drive
  | { op: "window"; driver: string; effects: readonly Effect[] };

export interface Result {
  readonly mark?: string | null;
  readonly cleared?: boolean;
  readonly verdict?: string;
  readonly outcome?: string;
  readonly call?: string;
  readonly unknown?: readonly string[];
  readonly corrupt?: boolean;
}

const logged = (calls: readonly string[], ...words: string[]): Effect[] =>
  calls.flatMap((call) => words.map((word) => ({ logs: `${call} ${word}` })));

/** The window ends at the first effect that holds or returns. */
function effectsOf({ mark, log }: State, { op, verdicts }: Drive): Effect[] {
  const open = CALLS.filter((call) => !log.some((line) => line.startsWith(call) && line !== `${call} started`));
  const isLive = mark !== null && open.includes(mark);
  // A call is known not to have run if its step is new, or if the mark is on it or before it.
  const unknown = open.filter((call) => (isLive ? open.indexOf(call) < open.indexOf(mark) : op === "resume"));
  const reviewed = open.slice(unknown.length).flatMap((call, index, calls): Effect[] => {
    const unmarked = call === mark ? [{ clears: call }] : [];
    const tidied = call === mark ? [{ tidies: call }] : [];
    return {
      pass: [...unmarked, ...logged([call], "started", "ran")],
      refuse: [...unmarked, ...logged([call], "refused")],
      ungranted: [...logged([call], "ungranted"), ...tidied],
      hold: [{ holds: call }],
      broken: [{ returns: { outcome: "control-failed", call } }],
      stop: [...logged(calls.slice(index), "interrupted"), ...tidied, { returns: { outcome: "stopped" } }],
    }[verdicts[CALLS.indexOf(call)] ?? "broken"];
  });
  const stale = isLive || mark === null || mark === CORRUPT ? [] : [{ clears: mark }];
  const crashed = !isLive && unknown.length > 0 && { outcome: "crashed", unknown, corrupt: mark === CORRUPT };
  return [...stale, ...logged(unknown, "unknown"), ...reviewed, { returns: crashed || { outcome: "completed" } }];
}

function step(state: State, operation: Operation): Outcome<State, Operation, Result>[] {
  const { mark, log } = state;
  switch (operation.op) {
    case "show":
    case "list":
      return [{ next: state, result: { mark } }];
    case "screenEntry": {
      const [verdict] = operation.verdicts;
      if (verdict === "broken") return [{ next: state, result: { outcome: "control-failed" } }];
      return [{ next: state, result: { verdict: verdict === "hold" ? "refuse" : (verdict as string) } }];
    }
    case "set":
      return [{ next: { ...state, mark: operation.call }, result: { mark: operation.call }, durable: true }];
    case "clear":
      if (mark !== operation.call && mark !== CORRUPT) return [{ next: state, result: { cleared: false, mark } }];
      return [{ next: { ...state, mark: null }, result: { cleared: true, mark }, durable: true }];
    case "begin":
    case "resume": {
      const { driver, alone } = operation;
      const then = { op: "window", driver, effects: effectsOf(state, operation) } as const;
      return [{ next: { ...state, driver }, then }, ...(alone ? [] : [{ next: state, result: { outcome: "leased" } }])];
    }
    case "window": {
      const [effect, ...effects] = operation.effects;
      const then = { ...operation, effects };
      if (effect === undefined || state.driver !== operation.driver) return [];
      if ("logs" in effect) return [{ next: { ...state, log: [...log, effect.logs] }, then }];
      if ("returns" in effect)
        return [{ next: state, result: effect.returns, durable: effect.returns.outcome === "completed" }];
      if ("holds" in effect)
        return [
          { next: { ...state, mark: effect.holds }, result: { outcome: "held", mark: effect.holds }, durable: true },
        ];
      if ("tidies" in effect) return [{ next: { ...state, mark: mark === effect.tidies ? null : mark }, then }];
      if (mark !== effect.clears) return [{ next: state, result: { outcome: "superseded" } }];
      return [{ next: { ...state, mark: null }, then }];
    }
  }
}

export const model: Model<State, Operation, Result> = { step };
