/** Reads from a run what each operation of its script came to. */
import type { History, Performed } from "../../oracle/harm.js";
import { OBSERVER } from "../../oracle/serial.js";
import type { Entry, Errand, Event, Story } from "../../suite/events.js";
import { UNSETTLED } from "../guest.js";
import type { Processes } from "../processes.js";
import type { Cast, Member } from "./cast.js";
import { conclusionsOf, type Conclusion } from "./quiet.js";
import { answerOf } from "./serial-runs.js";

export const RECOVER = "recover";
/** Takes the place of `recover` if there is none, and does nothing. */
export const END = "end";
export const afterAt = (index: number): string => `after[${index}]`;
/** Added to the command of a process that is tried again an hour later. */
export const LATER = " later";
/** Put before the command of an actor that is run again, to see that the store still works. */
export const AGAIN = "again ";

export type Told = Readonly<Entry<unknown, unknown>>;

export const commandOf = ({ operation }: Told): string => (operation as Errand).command;

/** The last try of a closing command. */
export const tryOf = ({ history }: Story, command: string): Told | undefined =>
  history.findLast((entry) => commandOf(entry).replace(LATER, "") === command);

/** Undefined if it was cut short. A process that a signal's handler has ended was cut short too. */
export function conclusionOf({ ending, result, error }: Told): Conclusion | undefined {
  if (ending === "returned") return { result };
  return error && !/^SIG/.test(error.code) ? { error } : undefined;
}

export interface Traced extends Performed {
  readonly conclusion: Conclusion | undefined;
}

type Span = Pick<Traced, "id" | "begin" | "end" | "conclusion">;

function spansOf(entry: Told, ids: readonly number[]): Span[] {
  const { marks = [] } = entry;
  return conclusionsOf(ids.length, marks, conclusionOf(entry)).flatMap((conclusion, part) => {
    const [begun, ended] = marks.filter((mark) => mark.part === part);
    if (ids.length > 1 && !begun && !conclusion) return [];
    const begin = begun?.at ?? marks.at(-1)?.at ?? entry.begin;
    return {
      id: ids[part] as number,
      begin: begun || part === 0 ? begin : begin + 0.1,
      end: ended?.at ?? entry.end,
      conclusion,
    };
  });
}

/**
 * A fault excuses the failure of every operation that it could have reached. Only an error that has passed does not
 * reach the later operations of its own process, beyond the one that may have to report it.
 */
function isExcused({ faults }: Story, actor: number, span: Span, siblings: readonly Span[]): boolean {
  if (span.conclusion && "error" in span.conclusion && span.conclusion.error.code === UNSETTLED.code) return false;
  return faults.some(({ kind, at, actor: struck }) => {
    if (at > span.end) return false;
    if (struck !== actor || (kind !== "error" && kind !== "short-write")) return true;
    return !siblings.some((other) => other.end > at && other.end < span.begin);
  });
}

/** In the order of their ids, and the observer last. */
export function tracedIn(processes: Processes, cast: Cast, story: Story, end: number): Traced[] {
  const count = cast.script.processes.length;
  const performed = (span: Span, role: Performed["role"], excused: boolean): Traced => ({
    ...span,
    label: (cast.members[span.id] as Member | undefined)?.label ?? RECOVER,
    answered: span.conclusion && answerOf(processes, span.conclusion, span.id !== OBSERVER),
    excused,
    role,
  });
  const acting = story.history
    .filter(({ actor }) => actor < count)
    .flatMap((entry) => {
      const spans = spansOf(entry, cast.idsOf(entry.actor));
      // Whoever writes the scenario may have an actor that gives up, as on a lock that is taken.
      const mayThrow = ({ conclusion }: Span): boolean =>
        processes.plan.actors !== undefined &&
        !(conclusion && "error" in conclusion && conclusion.error.code === UNSETTLED.code);
      return spans.map((span) =>
        performed(span, "acting", mayThrow(span) || isExcused(story, entry.actor, span, spans)),
      );
    });
  const closing = cast.script.after.flatMap((_, index) => {
    const entry = tryOf(story, afterAt(index));
    return entry ? spansOf(entry, cast.idsOf(count + index)).map((span) => performed(span, "closing", false)) : [];
  });
  const recovery = tryOf(story, RECOVER);
  const [look = { id: OBSERVER, begin: end, end: end + 1, conclusion: undefined }] = recovery
    ? spansOf(recovery, [OBSERVER])
    : [];
  return [...acting.sort((one, other) => one.id - other.id), ...closing, performed(look, "observes", false)];
}

/** Places are numbered without gaps, so that runs which differ only in their steps have one history. */
export function historyOf(traced: readonly Traced[], story: Story, events: readonly Event[], began: number): History {
  const cuts = story.faults.filter(({ kind }) => kind === "power-cut").map(({ at }) => at);
  const places = [...new Set([...traced.flatMap(({ begin, end }) => [begin, end]), ...cuts])].sort((a, b) => a - b);
  const rank = (at: number): number => places.indexOf(at);
  // Of the times between two places, only the last is kept.
  const clock = new Map([[-2, began]]);
  for (const [at, event] of events.entries()) {
    const next = event.type === "clock" ? places.findIndex((place) => place > at) : -1;
    if (event.type === "clock" && next !== -1) clock.set(next - 0.5, event.now);
  }
  return {
    performed: traced.map(({ conclusion: _, ...one }) => ({ ...one, begin: rank(one.begin), end: rank(one.end) })),
    cuts: cuts.map(rank),
    clock: [...clock].map(([at, now]) => ({ at, now })),
    faulted: story.faults.some(({ kind }) => kind !== "pause"),
  };
}
