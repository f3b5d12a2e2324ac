/**
 * One subject, as its callers see it. Every decision is a look-up in the specification's table. What a power cut does
 * to a write that nobody was told of is added by `gate/unacknowledged.ts`, and `gate/laws.ts` has its laws.
 */
import { JOIN, type JoinRow } from "../spec/gate/tables.js";
import { DEFAULT_TTL_SECONDS, SKEW_LIMIT_SECONDS, type JoinReason } from "../spec/gate/terms.js";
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
  /** The same for its branch. */
  readonly branch?: string | undefined;
  /** When it was claimed. */
  readonly since?: number | undefined;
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
export type Terms = { readonly ttlSeconds?: number; readonly human?: true; readonly branch?: string };
type Taking = { readonly actor: string; readonly from?: string } & Terms;

/** Whom a state that an issue tracker has computed names, if it names a holder. */
export const GIVEN_HOLDER = "tracy";
const DAY_MS = 86_400_000;

export interface Caller {
  readonly actor: string;
  /** It has no stable identity, so an earlier call of its own may have had another name. */
  readonly unstable?: true | undefined;
  readonly advisory?: true | undefined;
  readonly strict?: true | undefined;
  readonly assignee?: string | undefined;
  /** An issue tracker keeps the assignments, and `given` is the state that it has computed, if any. */
  readonly tracked?: true | undefined;
  readonly given?: JoinReason | undefined;
  /** The time to judge by, in place of the clock. */
  readonly at?: number | undefined;
  readonly graceMs?: number | undefined;
}

export type Command =
  | ({ readonly op: "claim"; readonly actor: string; readonly ifFree?: true } & Terms)
  | { readonly op: "heartbeat"; readonly actor: string; readonly throttleSeconds?: number }
  | { readonly op: "release" | "forceRelease"; readonly actor: string; readonly reason?: string }
  | ({ readonly op: "forceSupersede" } & Taking)
  | ({ readonly op: Question } & Caller)
  | ({ readonly op: "supersede"; readonly graceMs: number } & Taking)
  /** With `whole`, it publishes the whole folder, and the caller's check is the shape tier. `checked` adds that check to a bundle's. */
  | ({ readonly op: "publish"; readonly whole?: true; readonly checked?: true } & Caller)
  | { readonly op: "read" };

/** What a successor has seen of the hold that it means to take. */
type Lapse = { readonly actor: string; readonly terms: Terms; readonly serial: number; readonly seen: number };

export type Operation =
  | Command
  /** An answer may be about a `view` that is older than the time by which it is judged. */
  | { readonly op: "judge"; readonly view: View; readonly command: Command & { op: Question | "supersede" } }
  | ({ readonly op: "wait"; readonly since: number; readonly graceMs: number } & Lapse)
  | ({ readonly op: "judgeAgain" } & Lapse)
  /** The clock is read once more for the new hold's stamp. */
  | { readonly op: "take"; readonly version: number; readonly actor: string; readonly terms: Terms }
  /** Others see a change's events before its new hold. Both happen only to the `version` that was decided about. */
  | {
      readonly op: "append";
      readonly version: number;
      readonly actor: string;
      readonly events: readonly Event[];
      readonly hold: Hold | null;
    }
  | { readonly op: "assign"; readonly version: number; readonly actor: string; readonly hold: Hold }
  | ({
      readonly op: "deliver";
      readonly delivery: string;
      readonly leftOut: boolean;
      readonly listed: string;
    } & Caller);

/** How a subject stands, for one caller. */
export interface Standing {
  readonly state: string;
  readonly reason: string;
  readonly holder?: string;
  /** When a fresh actor was last seen, or a stale one claimed. */
  readonly seen?: number;
  /** Of a person's hold. */
  readonly idleDays?: number;
  readonly assignee?: string;
}

export interface Result {
  readonly ok?: boolean;
  /** The reason of a refused change, or the tier that refused a publish. */
  readonly refused?: string;
  /** Whose hold was taken away. */
  readonly superseded?: string | undefined;
  readonly throttled?: boolean;
  readonly actor?: string;
  /** Null for the default one. */
  readonly branch?: string | null | undefined;
  readonly status?: Standing;
  readonly state?: string;
  /** Null for a sentence. */
  readonly reason?: string | null;
  readonly holder?: string | undefined;
  /** Whether a warning says that the hold was not checked, and whether the caller is told what to do. */
  readonly unchecked?: boolean;
  readonly advised?: boolean;
  readonly action?: string;
  readonly graceMs?: number | undefined;
  /** Which files the result lists: `the set`, or `all`. */
  readonly listed?: string;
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

/** The same for a caller whose options may stand in for the files. */
function rowFor(view: View, { actor, assignee, given }: Caller, now: number): ReturnType<typeof rowOf> {
  const reason = given ?? (assignee !== undefined && view.hold.holder === null && "assignee_without_claim_record");
  const row = JOIN.find((each) => each.reason === reason);
  return row ? { ...row, actor: row.assignment === "other" ? GIVEN_HOLDER : null } : rowOf(view, actor, now);
}

function standingOf(view: View, caller: Caller, now: number): Standing {
  const { state, reason, assignment, fresh, actor } = rowFor(view, caller, now);
  const { since } = view.hold;
  if (assignment === "assignee") return { state, reason, assignee: caller.assignee as string };
  if (assignment === "human")
    return { state, reason, idleDays: Math.max(0, Math.floor((now - (since ?? now)) / DAY_MS)) };
  const seen =
    caller.given || fresh === null || actor === null ? undefined : fresh ? leaseOf(view, actor, now).seen : since;
  return { state, reason, ...(actor !== null && { holder: actor }), ...(seen !== undefined && { seen }) };
}

function verdictOn(view: View, caller: Caller, now: number): Result & { readonly ok: boolean } {
  const { actor, unstable, advisory, strict, tracked, given } = caller;
  const unjudged = (reason: string, ok: boolean): Result & { ok: boolean } => ({
    ok,
    state: "not_evaluated",
    reason,
    unchecked: ok,
    advised: true,
  });
  if (tracked && !given) return unjudged("provider_not_evaluated", advisory === true);
  const { verify, assignment } = rowFor(view, caller, now);
  const { state, reason, holder } = standingOf(view, caller, now);
  const isFenced = !given && view.hold.superseded.includes(actor);
  const ok = verify === "pass" || (verify === "unless superseded" && !isFenced);
  const mayBeOwn = ok || (!given && assignment === "other" && view.hold.unstable);
  if (unstable && (strict || advisory || mayBeOwn))
    return { ...unjudged("actor-identity-unstable-advisory-only", !strict), holder };
  return { ok, state, reason: ok ? reason : null, holder, unchecked: false, advised: !ok };
}

function answerTo(question: Question, view: View, caller: Caller, clock: number): Result {
  const now = caller.at ?? clock;
  if (question === "verify") return verdictOn(view, caller, now);
  const status = standingOf(view, caller, now);
  if (question === "status") return { status };
  const { takeover: action, takeoverOk: ok } = rowFor(view, caller, now);
  const waits = action === "grace-then-supersede";
  return {
    ok,
    action,
    status,
    advised: true,
    graceMs: waits ? caller.graceMs : undefined,
    branch: waits ? (view.hold.branch ?? null) : undefined,
  };
}

const versionOf = ({ hold, events }: View): number => hold.serial + events.length;

/** The hold and the events by which `actor` comes to hold. */
function claiming({ hold }: View, actor: string, now: number, terms: Terms = {}): { hold: Hold; events: Event[] } {
  const superseded = [...hold.superseded, hold.holder ?? actor].filter((loser) => loser !== actor);
  const human = terms.human ?? (hold.holder === actor ? hold.human : undefined);
  const { ttlSeconds = hold.ttlSeconds, branch = hold.branch } = terms;
  return {
    hold: { holder: actor, superseded, serial: hold.serial + 1, human, ttlSeconds, branch, since: now - (now % 1000) },
    events: [{ type: "claim", actor, at: now, ttlSeconds }],
  };
}

export function step(state: State, operation: Operation, now: number): Outcomes {
  const { hold, events, work } = state;
  const { holder, serial } = hold;
  const answer = (result: Result): Outcomes => [{ next: state, result }];
  const actor = "actor" in operation ? operation.actor : "command" in operation ? operation.command.actor : "";
  const refuse = (refused: string, view: View = state): Outcomes =>
    answer({ ok: false, refused, status: standingOf(view, { actor }, now) });
  const goOn = (then: Operation): Outcomes => [{ next: state, then }];
  const write = (change: { hold: Hold | null; events: Event[] }): Outcomes =>
    goOn({ op: "append", version: versionOf(state), actor, ...change });
  const take = (terms: Terms): Outcomes => goOn({ op: "take", version: versionOf(state), actor, terms });

  switch (operation.op) {
    case "take":
      return versionOf(state) === operation.version ? write(claiming(state, actor, now, operation.terms)) : [];
    case "claim": {
      const { ifFree } = operation;
      const taken = holder === null ? ifFree && rowOf(state, actor, now).state !== "free" : holder !== actor;
      return taken ? refuse("held-by-another") : take(operation);
    }
    case "heartbeat": {
      const { throttleSeconds = 0 } = operation;
      const { open, seen, ttlMs } = leaseOf(state, actor, now);
      if (hold.superseded.includes(actor)) return refuse("superseded");
      if (holder !== actor && !open) return refuse("no-claim");
      const recent = throttleSeconds > 0 && open && now - seen < Math.min(throttleSeconds * 1000, ttlMs / 2);
      if (recent) return answer({ ok: true, actor, throttled: true });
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
      if (holder !== (operation.from ?? holder)) return refuse("hold-changed");
      const change = claiming(state, actor, now, operation);
      return write({ ...change, events: [...change.events, { type: "release", actor: holder, at: now }] });
    }
    case "status":
    case "verify":
    case "takeover":
    case "supersede":
      return goOn({ op: "judge", view: { hold, events }, command: operation as Command & { op: Question } });
    case "judge": {
      const { view, command } = operation;
      if (command.op !== "supersede") return answer(answerTo(command.op, view, command, now));
      const old = view.hold.holder;
      if (old !== null && old !== actor && old !== (command.from ?? old)) return refuse("hold-changed", view);
      if (rowOf(view, actor, now).state !== "reclaimable") return refuse("not-reclaimable", view);
      const { seen } = leaseOf(view, old, now);
      return goOn({
        op: "wait",
        actor,
        terms: command,
        serial: view.hold.serial,
        seen,
        since: now,
        graceMs: command.graceMs,
      });
    }
    case "wait": {
      const { since, graceMs, ...lapse } = operation;
      // The grace is time that passes, so after the clock has been set back it counts from there.
      if (now < since) return goOn({ ...operation, since: now });
      return now - since < graceMs ? [] : goOn({ ...lapse, op: "judgeAgain" });
    }
    case "judgeAgain": {
      if (serial !== operation.serial) return refuse("hold-changed");
      const { seen, fresh } = leaseOf(state, holder, now);
      return seen === operation.seen && !fresh ? take(operation.terms) : refuse("holder-alive");
    }
    case "append": {
      if (versionOf(state) !== operation.version) return [];
      const next = { ...state, events: [...events, ...operation.events] };
      if (operation.hold === null)
        return [
          {
            next,
            result: { ok: true, actor, branch: undefined, superseded: undefined, throttled: false },
            durable: true,
          },
        ];
      return [{ next, then: { op: "assign", version: versionOf(next), actor, hold: operation.hold } }];
    }
    case "assign": {
      if (versionOf(state) !== operation.version) return [];
      const superseded = operation.hold.superseded.find((loser) => loser === holder);
      const branch = operation.hold.holder === null ? undefined : (operation.hold.branch ?? null);
      const result = { ok: true, actor, branch, superseded, throttled: false };
      return [{ next: { ...state, hold: operation.hold }, result, durable: true }];
    }
    case "publish": {
      const { op: _, whole, ...caller } = operation;
      if (!work.sound) return answer({ ok: false, refused: "shape" });
      const [leftOut, listed] = [work.hasOthers && !whole, work.hasOthers && whole ? "all" : "the set"];
      return goOn({ op: "deliver", ...caller, delivery: deliveryOf(work, whole), leftOut, listed });
    }
    case "deliver": {
      const { delivery, leftOut, listed } = operation;
      const { holder: _, advised: __, ...verdict } = verdictOn(state, operation, now);
      if (!verdict.ok) return answer({ ok: false, refused: "hold" });
      return [{ next: { ...state, delivery }, result: { ...verdict, leftOut, listed }, durable: true }];
    }
    case "read":
      return answer({ delivery: state.delivery });
  }
}
