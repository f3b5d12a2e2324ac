/** Judges the runs of one script by its serial runs. Where the time or chance shows in the answers, it allows for that. */
import { remembered } from "../../base/remembered.js";
import type { Contents } from "../../oracle/answers.js";
import type { History, Performed } from "../../oracle/harm.js";
import { compare } from "../../oracle/likeness.js";
import { OBSERVER, SerialOracle, serialOrders, type Likeness, type SerialVerdict } from "../../oracle/serial.js";
import { overlaps } from "../../scenario/script.js";
import type { Processes } from "../processes.js";
import type { Cast } from "./cast.js";
import { HOUR_MS, type Beginning } from "./quiet.js";
import { ScriptRuns, type Variation } from "./serial-runs.js";

/** Changes the hour, the minute, the second and the millisecond. */
const OTHER_TIME_MS = 3_661_111;
const OTHER_DAY_MS = 24 * HOUR_MS + OTHER_TIME_MS;
/** No more passes between the processes of a run in which nobody waits. */
const QUIET_MS = 50;
/** Up to so many operations, every order is run to learn which names the code leaves. */
const ALL_ORDERS = 3;

const UNCLEAR =
  "what recover gives depends on the time or on random values, and a run that waits or overlaps matches no serial run " +
  "in order: leave those values out, or sort by something else";

export interface Allowances extends SerialVerdict {
  /** It passes only because times and random values were not compared. */
  readonly isLoose?: boolean;
}

export class SerialJudgement {
  readonly runs: ScriptRuns;
  /** Each operation alone, and the script's own order at each length. */
  readonly samples: readonly (readonly number[])[];
  readonly oracle: SerialOracle;
  readonly #cast: Cast;
  readonly #vary: (variation: Variation) => ScriptRuns;
  readonly #oracleOf: (runs: ScriptRuns) => SerialOracle;
  readonly #timed = new Map<string, { readonly oracle: SerialOracle; readonly twin: ScriptRuns }>();
  #showsTime: boolean | undefined;
  #opensVisibly: boolean | undefined;

  constructor(processes: Processes, cast: Cast, from: Beginning) {
    const ids = [...cast.members.keys()];
    const some = [[], ...ids.map((id) => [id]), ...ids.slice(1).map((id) => ids.slice(0, id + 1))];
    const isPossible = (order: readonly number[]): boolean =>
      order.every(
        (id, at) =>
          at === 0 ||
          id > (order[at - 1] as number) ||
          !cast.isLater(cast.members[order[at - 1] as number]?.process ?? 0),
      );
    this.#cast = cast;
    this.#vary = (variation) => new ScriptRuns(processes, cast, from, variation);
    this.#oracleOf = (runs) => new SerialOracle(runs, this.samples, processes.plan.durable);
    this.samples = ids.length <= ALL_ORDERS ? serialOrders(ids.length).filter(isPossible) : some;
    this.runs = this.#vary({});
    this.oracle = this.#oracleOf(this.runs);
  }

  /** How the serial runs differ when they are made in another way, if they do. */
  differenceWith(variation: Variation, orders = this.samples): string | null {
    const label = (id: number): string => this.#cast.members[id]?.label ?? "";
    return this.oracle.differenceWith(this.#vary(variation), orders, label);
  }

  /** Opening a store may give it an id, say. Each process may then have got only so far. */
  #withOpenings(history: History): History {
    const cast = this.#cast;
    const opensVisibly = (this.#opensVisibly ??= [...cast.script.processes.keys()].some((process) =>
      this.oracle.shows(cast.openingOf(process)),
    ));
    const openings = [...cast.script.processes.keys()].map((process): Performed => {
      const [id, answered] = [cast.openingOf(process), undefined];
      return { id, label: "open", begin: -1, end: -1, answered, excused: true, role: "acting" };
    });
    return opensVisibly ? { ...history, performed: [...openings, ...history.performed] } : history;
  }

  judge(given: History, files: () => Contents): Allowances {
    const plain = this.oracle.judge(given, files);
    if (plain.breach === null && plain.doubt === null) return plain;
    const history = this.#withOpenings(given);
    const usual = history === given ? plain : this.oracle.judge(history, files);
    if (usual.breach === null && usual.doubt === null) return usual;
    const times = history.clock.map(({ now }) => now);
    const hasWaited = Math.max(...times) - Math.min(...times) > QUIET_MS;
    const ids = [...this.#cast.members.keys()];
    const shift = (id: number, at: number): number => (id === 0 ? at + OTHER_DAY_MS : at);
    const showsTime = (this.#showsTime ??=
      this.differenceWith(
        { begins: shift },
        ids.map((id) => ids.slice(0, id + 1)),
      ) !== null);
    if (!hasWaited && !showsTime && !overlaps(this.#cast.script)) return usual;

    // What a clock that is behind makes the code lose, it would lose in serial runs too. So theirs never goes back.
    const isBehind = times.some((now, at) => now < (times[at - 1] ?? now));
    const { oracle, twin } = this.#atTimesOf(history, showsTime, isBehind);
    const timed = oracle.judge(history, files);
    if (timed.breach === null && timed.doubt === null) return timed;
    // An operation that did not wait has had just the time of its serial run. And an older state, to the letter, is a loss.
    const movedWithin = history.clock.some(({ at }) =>
      history.performed.some(({ begin, end }) => begin < at && at < end),
    );
    const isInexact = overlaps(this.#cast.script) || (showsTime && (movedWithin || isBehind || history !== given));
    if (!isInexact || timed.breach?.harm === "lost") return timed;
    const loosely = (least: "alike" | "unclear"): SerialVerdict => {
      const isLike: Likeness = (given, expected, again, id) => {
        const likeness = compare(given, expected, again(twin));
        return likeness === "alike" || (likeness === "unclear" && (id !== OBSERVER || least === "unclear"));
      };
      return oracle.judge(history, files, isLike);
    };
    const alike = loosely("alike");
    if (alike.breach === null) return { ...alike, isLoose: true };
    const unclear = loosely("unclear");
    if (unclear.breach) return unclear;
    const isExplained =
      isBehind && this.#atTimesOf(history, showsTime, false).oracle.judge(history, files).breach === null;
    return { breach: null, doubt: isExplained ? null : UNCLEAR };
  }

  /** Serial runs in which each process begins when its operation did. Only code that shows the time may see two in one millisecond. */
  #atTimesOf(
    { performed, clock }: History,
    exactly: boolean,
    onlyForward: boolean,
  ): { readonly oracle: SerialOracle; readonly twin: ScriptRuns } {
    const times = new Map(performed.map(({ id, begin }) => [id, clock.findLast(({ at }) => at < begin)?.now]));
    const begins = (id: number, usual: number): number => {
      const time = times.get(id) ?? usual;
      if (time < usual - HOUR_MS) return onlyForward ? usual : time;
      return exactly || time > usual ? time : usual;
    };
    const shift = !exactly ? 0 : onlyForward ? OTHER_DAY_MS : OTHER_TIME_MS;
    return remembered(this.#timed, [onlyForward, ...times].join(), () => ({
      oracle: this.#oracleOf(this.#vary({ begins })),
      twin: this.#vary({
        begins: (id, usual) => begins(id, usual - shift) + shift,
        otherSeeds: overlaps(this.#cast.script),
      }),
    }));
  }
}
