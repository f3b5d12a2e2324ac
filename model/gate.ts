/** One subject. Every decision is a look-up in the specification's table. */
import { JOIN, type JoinRow } from "../spec/gate/tables.js";
import { DEFAULT_TTL_SECONDS, SKEW_LIMIT_SECONDS, type JoinReason } from "../spec/gate/terms.js";
import type { Model, Outcome } from "../spec/model.js";

export const GRACE_MS = 5000;
/** The one bundle that fails the shape check. */
export const UNSOUND = "unsound";

export interface Hold {
  readonly holder: string | null;
  /** Those whose hold was taken away, and who have not held since. */
  readonly superseded: readonly string[];
  /** Counts the changes, to tell a hold from a later one of the same actor. */
  readonly serial: number;
}

export interface Event {
  readonly type: "claim" | "heartbeat" | "release";
  readonly actor: string;
  readonly at: number;
  /** Not acknowledged, so a power cut may drop it. */
  readonly loose?: true | undefined;
}

interface Values {
  readonly hold: Hold;
  readonly bundle: string;
  readonly delivery: string | null;
}

export interface State extends Values {
  readonly events: readonly Event[];
  /** What a power cut may bring back, where the writer that replaced it did not live to say so. */
  readonly earlier: { readonly [Name in keyof Values]: readonly Values[Name][] };
}

type View = Pick<State, "hold" | "events">;

export type Command =
  | { readonly op: "claim" | "heartbeat" | "release" | "forceRelease" | "supersede"; readonly actor: string }
  | { readonly op: "status" | "publish"; readonly actor: string }
  /** A publish whose last sync fails. As a command, it leaves a search's faults for what comes next. */
  | { readonly op: "publishUnconfirmed"; readonly actor: string }
  /** A writer that takes no lock replaces the bundle. */
  | { readonly op: "edit"; readonly bundle: string }
  | { readonly op: "read" };

export type Operation =
  | Command
  /** Without the lock, the files are seen first and the clock is read after. */
  | { readonly op: "judge"; readonly actor: string; readonly view: View; readonly toSupersede: boolean }
  | {
      readonly op: "judgeAgain";
      readonly actor: string;
      readonly serial: number;
      readonly seen: number;
      readonly since: number;
    }
  /** These two carry out a decision, and only on the `version` that it was made about. */
  | { readonly op: "append"; readonly version: number; readonly event: Event; readonly hold: Hold | null }
  | { readonly op: "assign"; readonly version: number; readonly hold: Hold }
  | { readonly op: "commit"; readonly actor: string; readonly bundle: string }
  /** Has no outcome: only a kill, a power cut or `unconfirmed` ends the operation. */
  | { readonly op: "die" };

export interface Result {
  readonly ok?: boolean;
  readonly reason?: JoinReason;
  readonly refused?: "shape" | "hold";
  readonly delivery?: string | null;
}

type Outcomes = Outcome<State, Operation, Result>[];

function leaseOf({ events }: View, actor: string | null, now: number): { seen: number; open: boolean; fresh: boolean } {
  const own = events.filter((event) => event.actor === actor && event.at <= now + SKEW_LIMIT_SECONDS * 1000);
  const seen = Math.max(0, ...own.map(({ at }) => at));
  const released = own.at(-1)?.type === "release";
  const open = !released && own.some(({ type }) => type === "claim");
  return { seen, open, fresh: !released && now - seen < DEFAULT_TTL_SECONDS * 1000 };
}

export function rowOf(view: View, caller: string, now: number): JoinRow {
  const { holder } = view.hold;
  const assignment = holder === null ? "none" : holder === caller ? "caller" : "other";
  const watched = holder === null ? view.events.map(({ actor }) => actor) : [holder];
  const fresh = watched.some((actor) => actor !== caller && leaseOf(view, actor, now).fresh);
  return JOIN.find((row) => row.assignment === assignment && (row.fresh ?? fresh) === fresh) as JoinRow;
}

function mayPublish(view: View, caller: string, now: number): boolean {
  const { verify } = rowOf(view, caller, now);
  return verify === "pass" || (verify === "unless superseded" && !view.hold.superseded.includes(caller));
}

const versionOf = ({ hold, events }: View): number => hold.serial + events.length;
const firm = ({ loose: _, ...event }: Event): Event => event;

/** A write is acknowledged and durable, or its writer dies and a power cut may undo it. */
function writing<Name extends keyof Values>(state: State, name: Name, value: Values[Name]): Outcomes {
  const next = (earlier: unknown[]): State => ({
    ...state,
    [name]: value,
    earlier: { ...state.earlier, [name]: earlier },
  });
  return [
    { next: next([]), result: { ok: true }, durable: true },
    { next: next([...state.earlier[name], state[name]]), then: { op: "die" } },
  ];
}

function step(state: State, operation: Operation, now: number): Outcomes {
  const { hold, events } = state;
  const { holder, serial } = hold;
  const answer = (result: Result): Outcomes => [{ next: state, result }];
  const goOn = (then: Operation): Outcomes => [{ next: state, then }];
  const refuse = answer({ ok: false });
  const decide = (type: Event["type"], actor: string, losers: string[] = []): Outcomes => {
    const next = type === "claim" ? actor : null;
    const superseded = [...hold.superseded, ...losers].filter((loser) => loser !== next);
    const changed = type === "heartbeat" ? null : { holder: next, superseded, serial: serial + 1 };
    return goOn({ op: "append", version: versionOf(state), event: { type, actor, at: now }, hold: changed });
  };

  switch (operation.op) {
    case "claim":
      return holder === null || holder === operation.actor ? decide("claim", operation.actor) : refuse;
    case "heartbeat": {
      const { actor } = operation;
      const present = leaseOf(state, actor, now).open && !hold.superseded.includes(actor);
      return holder === actor || present ? decide("heartbeat", actor) : refuse;
    }
    case "release":
    case "forceRelease":
      if (holder === operation.actor) return decide("release", holder);
      return holder !== null && operation.op === "forceRelease" ? decide("release", holder, [holder]) : refuse;
    case "status":
    case "supersede":
      return goOn({
        op: "judge",
        actor: operation.actor,
        view: { hold, events },
        toSupersede: operation.op !== "status",
      });
    case "judge": {
      const { actor, view } = operation;
      const row = rowOf(view, actor, now);
      if (!operation.toSupersede) return answer({ reason: row.reason, ok: mayPublish(view, actor, now) });
      const { seen } = leaseOf(view, view.hold.holder, now);
      return row.state === "reclaimable"
        ? goOn({ op: "judgeAgain", actor, serial: view.hold.serial, seen, since: now })
        : refuse;
    }
    case "judgeAgain": {
      // Either way, since the clock may jump back during the grace.
      if (Math.abs(now - operation.since) < GRACE_MS) return [];
      const { seen, fresh } = leaseOf(state, holder, now);
      const silent = holder !== null && serial === operation.serial && seen === operation.seen && !fresh;
      return silent ? decide("claim", operation.actor, [holder]) : refuse;
    }
    case "append": {
      if (versionOf(state) !== operation.version) return [];
      const next = { ...state, events: [...events, operation.event] };
      const loose = { ...state, events: [...events, { ...operation.event, loose: true as const }] };
      return [
        operation.hold
          ? { next, then: { op: "assign", version: versionOf(next), hold: operation.hold } }
          : { next, result: { ok: true }, durable: true },
        { next: loose, then: { op: "die" } },
      ];
    }
    case "assign":
      return versionOf(state) === operation.version ? writing(state, "hold", operation.hold) : [];
    case "publish":
      if (state.bundle === UNSOUND) return answer({ ok: false, refused: "shape" });
      return goOn({ op: "commit", actor: operation.actor, bundle: state.bundle });
    case "commit":
      if (!mayPublish(state, operation.actor, now)) return answer({ ok: false, refused: "hold" });
      return writing({ ...state, earlier: { ...state.earlier, hold: [] } }, "delivery", operation.bundle);
    case "publishUnconfirmed":
      if (state.bundle === UNSOUND) return answer({ ok: false, refused: "shape" });
      return step(state, { op: "commit", actor: operation.actor, bundle: state.bundle }, now).flatMap((outcome) =>
        "then" in outcome ? [{ next: outcome.next, result: { ok: false } }] : outcome.result.ok ? [] : [outcome],
      );
    case "edit":
      return writing(state, "bundle", operation.bundle);
    case "read":
      return answer({ delivery: state.delivery });
    case "die":
      return [];
  }
}

export const NOTHING_EARLIER: State["earlier"] = { hold: [], bundle: [], delivery: [] };

/** Each write that was not acknowledged is kept or lost by itself. */
function afterPowerCut(kept: State): State[] {
  let states: State[] = [{ ...kept, events: [], earlier: NOTHING_EARLIER }];
  for (const event of kept.events) {
    const keeping = states.map((state) => ({ ...state, events: [...state.events, firm(event)] }));
    states = event.loose ? [...states, ...keeping] : keeping;
  }
  for (const name of ["hold", "bundle", "delivery"] as const) {
    states = states.flatMap((state) => [state, ...kept.earlier[name].map((value) => ({ ...state, [name]: value }))]);
  }
  return states;
}

export const model: Model<State, Operation, Result> = { step, afterPowerCut };
