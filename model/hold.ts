import type { Model, Outcome } from "../spec/model.js";

/** The agent's step, in order. */
export const CALLS = ["t1", "t2"];
export const CORRUPT = "corrupt";

export interface State {
  /** The id of the held call, or {@link CORRUPT}. */
  readonly mark: string | null;
  /** `t1 started` when a call begins to run, and `t1 ran`, `t1 refused` or `t1 unknown` for its result. */
  readonly log: readonly string[];
  /** The last to open the window. An earlier one is dead or done, and can do no more. */
  readonly driver?: string;
  /** Another program's git holds a lock that a clear needs. */
  readonly blocked?: true;
  /** The other agents that have a mark. Nothing here changes theirs. */
  readonly others?: readonly string[];
}

/** What the control says to each call, unless its tool is `ungranted` or a `stop` is requested while it is asked. */
export type Verdicts = readonly ("pass" | "refuse" | "hold" | "broken" | "ungranted" | "stop")[];
type Action =
  { readonly log: string } | { readonly release: string } | { readonly hold: string } | { readonly end: Result };

export type Operation =
  | { readonly op: "set" | "plainSet" | "clear"; readonly call: string }
  /** A set in another user's repository, and one for an agent that the filesystem cannot tell from this one. */
  | { readonly op: "strangerSet" | "twinSet" }
  | { readonly op: "show" | "list" | "gitLocks" }
  /** `alone`: no other driver is running, so the lease must be free. */
  | { readonly op: "begin" | "resume"; readonly driver: string; readonly verdicts: Verdicts; readonly alone?: true }
  | { readonly op: "window"; readonly driver: string; readonly todo: readonly Action[] };

export interface Result {
  readonly mark?: string | null;
  readonly cleared?: boolean;
  readonly blocked?: boolean;
  readonly outcome?: string;
  readonly call?: string;
  readonly unknown?: readonly string[];
  readonly corrupt?: boolean;
  readonly others?: readonly string[];
  readonly refused?: boolean;
  /** What an implementation had not synced when it should have. The model never says this. */
  readonly unsynced?: readonly string[];
}

type Outcomes = Outcome<State, Operation, Result>[];

const answering = (calls: readonly string[], kind: string): Action[] =>
  calls.map((call) => ({ log: `${call} ${kind}` }));

function proceed([call, ...rest]: readonly string[], mark: string | null, verdicts: Verdicts): Action[] {
  if (call === undefined) return [{ end: { outcome: "completed" } }];
  const verdict = verdicts[CALLS.indexOf(call)];
  if (verdict === "broken") return [{ end: { outcome: "control-failed", call } }];
  if (verdict === "ungranted") return [{ log: `${call} ungranted` }, ...proceed(rest, mark, verdicts)];
  if (verdict === "stop") return [...answering([call, ...rest], "interrupted"), { end: { outcome: "stopped" } }];
  if (verdict === "hold") return [{ hold: call }];
  const effects = (verdict === "pass" ? ["started", "ran"] : ["refused"]).map((what) => ({ log: `${call} ${what}` }));
  return [...(call === mark ? [{ release: call }] : []), ...effects, ...proceed(rest, mark, verdicts)];
}

function plan({ mark, log }: State, isNew: boolean, verdicts: Verdicts): Action[] {
  const open = CALLS.filter((call) => !log.some((line) => line.startsWith(call) && line !== `${call} started`));
  if (mark !== null && open.includes(mark)) return proceed(open, mark, verdicts);
  const stale = mark === null || mark === CORRUPT ? [] : [{ release: mark }];
  if (isNew || open.length === 0) return [...stale, ...proceed(open, null, verdicts)];
  return [
    ...stale,
    ...answering(open, "unknown"),
    { end: { outcome: "crashed", unknown: open, corrupt: mark === CORRUPT } },
  ];
}

function act(state: State, driver: string, [action, ...todo]: readonly Action[]): Outcomes {
  if (action === undefined || state.driver !== driver) return [];
  const then = { op: "window", driver, todo } as const;
  if ("log" in action) return [{ next: { ...state, log: [...state.log, action.log] }, then }];
  if ("hold" in action)
    return [{ next: { ...state, mark: action.hold }, result: { outcome: "held", mark: action.hold }, durable: true }];
  if ("end" in action) return [{ next: state, result: action.end, durable: action.end.outcome === "completed" }];
  if (state.mark !== action.release) return [{ next: state, result: { outcome: "superseded" } }];
  return [{ next: { ...state, mark: null }, then }];
}

function step(state: State, operation: Operation): Outcomes {
  const { mark } = state;
  switch (operation.op) {
    case "set":
    case "plainSet":
      return [{ next: { ...state, mark: operation.call }, result: { mark: operation.call }, durable: true }];
    case "show":
      return [{ next: state, result: { mark } }];
    case "list":
      return [{ next: state, result: { mark, others: state.others ?? [] } }];
    case "strangerSet":
      return [{ next: state, result: { refused: true } }];
    case "twinSet":
      return [{ next: state, result: { refused: mark !== null } }];
    case "clear":
      if (mark !== operation.call && mark !== CORRUPT) return [{ next: state, result: { cleared: false, mark } }];
      if (state.blocked) return [{ next: state, result: { blocked: true } }];
      return [{ next: { ...state, mark: null }, result: { cleared: true, mark }, durable: true }];
    case "gitLocks":
      return [{ next: { ...state, blocked: true }, result: { blocked: true } }];
    case "begin":
    case "resume": {
      const { op, driver, verdicts, alone } = operation;
      const then = { op: "window", driver, todo: plan(state, op === "begin", verdicts) } as const;
      return [{ next: { ...state, driver }, then }, ...(alone ? [] : [{ next: state, result: { outcome: "leased" } }])];
    }
    case "window":
      return act(state, operation.driver, operation.todo);
  }
}

export const model: Model<State, Operation, Result> = { step };
