/**
 * One subject, as its callers see it. Every decision is a look-up in the specification's table. What a power cut does
 * to a write that nobody was told of is added by `gate/unacknowledged.ts`, and `gate/laws.ts` has its laws.
 */
import { JOIN, type JoinRow } from "../spec/gate/tables.js";
import { DEFAULT_TTL_SECONDS, SKEW_LIMIT_SECONDS } from "../spec/gate/terms.js";
import type { Outcome } from "../spec/model.js";

export interface Hold {
  readonly holder: string | null;
  /** Those whose hold was taken away, and who have not held since. */
  readonly superseded: readonly string[];
  /** Counts the changes, to tell a hold from a later one of the same actor. */
  readonly serial: number;
  /** It is held for a person. */
  readonly human?: true | undefined;
  /** The holder had no stable identity. */
  readonly unstable?: true | undefined;
  /** What the next lease inherits, if it is not the default. */
  readonly ttlSeconds?: number | undefined;
}

export interface Event {
  readonly type: "claim" | "heartbeat" | "release";
  readonly actor: string;
  readonly at: number;
  readonly ttlSeconds?: number | undefined;
}

/** What lies ready to be published. */
export interface Work {
  readonly name: string;
  /** Whether it passes the shape tier. */
  readonly sound: boolean;
  /** Whether its folder holds more than a bundle and companions. */
  readonly hasOthers: boolean;
}

export interface State {
  readonly hold: Hold;
  readonly events: readonly Event[];
  readonly work: Work;
  readonly delivery: string | null;
}

type View = Pick<State, "hold" | "events">;
type Question = "status" | "verify" | "takeover";
type Terms = { readonly ttlSeconds?: number; readonly human?: true; readonly unstable?: true };

export interface Caller {
  readonly actor: string;
  /** It has no stable identity, so an earlier call of its own may have had another name. */
  readonly unstable?: true | undefined;
  readonly advisory?: true | undefined;
}

export type Command =
  | ({ readonly op: "claim"; readonly actor: string; readonly ifFree?: true } & Terms)
  | { readonly op: "heartbeat"; readonly actor: string; readonly throttleSeconds?: number }
  | { readonly op: "release" | "forceRelease" | "forceSupersede"; readonly actor: string }
  | ({ readonly op: Question } & Caller)
  | { readonly op: "supersede"; readonly actor: string; readonly graceMs: number; readonly from?: string }
  /** With `whole`, it publishes the whole folder, and the caller's check is the shape tier. */
  | ({ readonly op: "publish"; readonly whole?: true } & Caller)
  | { readonly op: "read" };

export type Operation =
  | Command
  /** An answer may be about a `view` that is older than the time by which it is judged. */
  | { readonly op: "judge"; readonly view: View; readonly command: Command & { op: Question | "supersede" } }
  | {
      readonly op: "judgeAgain";
      readonly actor: string;
      readonly serial: number;
      readonly seen: number;
      readonly since: number;
      readonly graceMs: number;
    }
  /** Others see a change's events before its new hold. Both happen only to the `version` that was decided about. */
  | { readonly op: "append"; readonly version: number; readonly events: readonly Event[]; readonly hold: Hold | null }
  | { readonly op: "assign"; readonly version: number; readonly hold: Hold }
  | ({ readonly op: "deliver"; readonly delivery: string; readonly leftOut: boolean } & Caller);

export interface Result {
  readonly ok?: boolean;
  /** The reason of a refused change, or the tier that refused a publish. */
  readonly refused?: string;
  /** Whose hold was taken away. */
  readonly superseded?: string | undefined;
  readonly throttled?: boolean;
  readonly state?: string;
  readonly reason?: string;
  readonly holder?: string | null;
  /** When a fresh actor was last seen. */
  readonly seen?: number;
  readonly action?: string;
  readonly delivery?: string | null;
  /** Whether a warning says that files were not published. */
  readonly leftOut?: boolean;
}

export type Outcomes = Outcome<State, Operation, Result>[];

/** The name of the delivery that a publish of `work` makes. */
export const deliveryOf = ({ name, hasOthers }: Work, whole = false): string =>
  whole && hasOthers ? `${name} with its other files` : name;

const counted = ({ events }: View, now: number): Event[] =>
  events.filter(({ at }) => at <= now + SKEW_LIMIT_SECONDS * 1000);

type Lease = { seen: number; ttlMs: number; open: boolean; fresh: boolean };

function leaseOf(view: View, actor: string | null, now: number): Lease {
  const own = counted(view, now).filter((event) => event.actor === actor);
  const seen = Math.max(0, ...own.map(({ at }) => at));
  const claim = own.findLast(({ type }) => type === "claim");
  const ttlMs = (claim?.ttlSeconds ?? DEFAULT_TTL_SECONDS) * 1000;
  const released = own.at(-1)?.type === "release";
  return { seen, ttlMs, open: !released && claim !== undefined, fresh: !released && now - seen < ttlMs };
}

/** The row of the join that `caller` sees, and the actor that it names. */
export function rowOf(view: View, caller: string, now: number): JoinRow & { readonly actor: string | null } {
  const { holder, human } = view.hold;
  const assignment = holder === null ? "none" : human ? "human" : holder === caller ? "caller" : "other";
  const watched = holder === null ? counted(view, now).map(({ actor }) => actor) : [holder];
  const present = watched.find((actor) => actor !== caller && leaseOf(view, actor, now).fresh);
  const fresh = present !== undefined;
  const row = JOIN.find((each) => each.assignment === assignment && (each.fresh ?? fresh) === fresh) as JoinRow;
  return { ...row, actor: holder ?? present ?? null };
}

function mayPublish(view: View, { actor, unstable, advisory }: Caller, now: number): boolean {
  if (unstable && (advisory || (view.hold.unstable && !view.hold.human))) return true;
  const { verify } = rowOf(view, actor, now);
  return verify === "pass" || (verify === "unless superseded" && !view.hold.superseded.includes(actor));
}

function answerTo(question: Question, view: View, caller: Caller, now: number): Result {
  const { state, reason, actor, fresh, takeover, takeoverOk } = rowOf(view, caller.actor, now);
  const ok = mayPublish(view, caller, now);
  if (question === "verify") return { state: ok && caller.unstable ? "not_evaluated" : state, ok };
  if (question === "takeover") return { state, reason, action: takeover, ok: takeoverOk };
  if (state === "human-held") return { state, reason };
  return { state, reason, holder: actor, ...(fresh && { seen: leaseOf(view, actor, now).seen }) };
}

const versionOf = ({ hold, events }: View): number => hold.serial + events.length;

/** The hold and the events by which `actor` comes to hold. */
function claiming({ hold }: View, actor: string, now: number, terms: Terms = {}): { hold: Hold; events: Event[] } {
  const superseded = [...hold.superseded, hold.holder ?? actor].filter((loser) => loser !== actor);
  const human = terms.human ?? (hold.holder === actor ? hold.human : undefined);
  const ttlSeconds = terms.ttlSeconds ?? hold.ttlSeconds;
  return {
    hold: { holder: actor, superseded, serial: hold.serial + 1, human, unstable: terms.unstable, ttlSeconds },
    events: [{ type: "claim", actor, at: now, ttlSeconds }],
  };
}

export function step(state: State, operation: Operation, now: number): Outcomes {
  const { hold, events, work } = state;
  const { holder, serial } = hold;
  const answer = (result: Result): Outcomes => [{ next: state, result }];
  const refuse = (refused: string): Outcomes => answer({ ok: false, refused });
  const goOn = (then: Operation): Outcomes => [{ next: state, then }];
  const write = (change: { hold: Hold | null; events: Event[] }): Outcomes =>
    goOn({ op: "append", version: versionOf(state), ...change });

  switch (operation.op) {
    case "claim": {
      const { actor, ifFree } = operation;
      const taken = holder === null ? ifFree && rowOf(state, actor, now).state !== "free" : holder !== actor;
      return taken ? refuse("held-by-another") : write(claiming(state, actor, now, operation));
    }
    case "heartbeat": {
      const { actor, throttleSeconds = 0 } = operation;
      const { open, seen, ttlMs } = leaseOf(state, actor, now);
      if (hold.superseded.includes(actor)) return refuse("superseded");
      if (holder !== actor && !open) return refuse("no-claim");
      const recent = throttleSeconds > 0 && open && now - seen < Math.min(throttleSeconds * 1000, ttlMs / 2);
      if (recent) return answer({ ok: true, throttled: true });
      return write({ hold: null, events: [{ type: "heartbeat", actor, at: now }] });
    }
    case "release":
    case "forceRelease": {
      if (holder === null || (holder !== operation.actor && operation.op === "release")) return refuse("not-holder");
      const superseded = holder === operation.actor ? hold.superseded : [...hold.superseded, holder];
      return write({
        hold: { holder: null, superseded, serial: serial + 1 },
        events: [{ type: "release", actor: holder, at: now }],
      });
    }
    case "forceSupersede": {
      if (holder === null || holder === operation.actor) return refuse("not-reclaimable");
      const change = claiming(state, operation.actor, now);
      return write({ ...change, events: [...change.events, { type: "release", actor: holder, at: now }] });
    }
    case "status":
    case "verify":
    case "takeover":
    case "supersede":
      return goOn({ op: "judge", view: { hold, events }, command: operation as Command & { op: Question } });
    case "judge": {
      const { view, command } = operation;
      const { actor } = command;
      if (command.op !== "supersede") return answer(answerTo(command.op, view, command, now));
      const old = view.hold.holder;
      if (old !== null && old !== actor && old !== (command.from ?? old)) return refuse("hold-changed");
      if (rowOf(view, actor, now).state !== "reclaimable") return refuse("not-reclaimable");
      const { seen } = leaseOf(view, old, now);
      return goOn({ op: "judgeAgain", actor, serial: view.hold.serial, seen, since: now, graceMs: command.graceMs });
    }
    case "judgeAgain": {
      // Either way, since the clock may jump back during the grace.
      if (Math.abs(now - operation.since) < operation.graceMs) return [];
      if (serial !== operation.serial) return refuse("hold-changed");
      const { seen, fresh } = leaseOf(state, holder, now);
      return seen === operation.seen && !fresh ? write(claiming(state, operation.actor, now)) : refuse("holder-alive");
    }
    case "append": {
      if (versionOf(state) !== operation.version) return [];
      const next = { ...state, events: [...events, ...operation.events] };
      if (operation.hold === null) return [{ next, result: { ok: true, throttled: false }, durable: true }];
      return [{ next, then: { op: "assign", version: versionOf(next), hold: operation.hold } }];
    }
    case "assign": {
      if (versionOf(state) !== operation.version) return [];
      const superseded = operation.hold.superseded.find((loser) => loser === holder);
      return [{ next: { ...state, hold: operation.hold }, result: { ok: true, superseded }, durable: true }];
    }
    case "publish": {
      const { op: _, whole, ...caller } = operation;
      if (!work.sound) return refuse("shape");
      return goOn({ op: "deliver", ...caller, delivery: deliveryOf(work, whole), leftOut: work.hasOthers && !whole });
    }
    case "deliver": {
      const { delivery, leftOut } = operation;
      if (!mayPublish(state, operation, now)) return refuse("hold");
      return [{ next: { ...state, delivery }, result: { ok: true, leftOut }, durable: true }];
    }
    case "read":
      return answer({ delivery: state.delivery });
  }
}
