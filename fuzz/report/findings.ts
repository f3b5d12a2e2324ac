/** For `--all`: keeps one counterexample for each culprit, without explaining every one of thousands of failing runs. */
import type { Run, Simulator } from "../engine/run.js";
import { untraced } from "../engine/sites.js";
import type { Subject } from "../engine/subject.js";
import { isSmaller } from "../search/shrink.js";
import { storyOf } from "../suite/events.js";
import { confirm, shrinkRun, type Counterexample } from "./counterexample.js";
import { culpritKey } from "./blame/culprit.js";

/** How many failing runs that differ in their outline one job explains. */
const OUTLINE_LIMIT = 200;

/** The smallest of each culprit, and the smallest first. */
export function distinct(examples: readonly Counterexample[]): Counterexample[] {
  const kept = new Map<string, Counterexample>();
  for (const example of examples) {
    const other = kept.get(culpritKey(example));
    if (other === undefined || isSmaller(example, other)) kept.set(culpritKey(example), example);
  }
  return [...kept.values()].sort((one, other) => Number(isSmaller(other, one)) - Number(isSmaller(one, other)));
}

/** What broke, and where each operation met a fault. Runs that agree in that seldom have different culprits. */
function outlineOf({ breach, events }: Run): string {
  const { history, faults } = storyOf(events);
  const entries = history.map(({ actor, operation, ending, calls, faults: met }) => {
    const where =
      ending === "returned" && met.length === 0
        ? ""
        : calls.findLast(({ fault }) => fault || met.length === 0 || ending !== "threw")?.call.name;
    return [actor, Object(operation).op ?? operation, ending, where];
  });
  const lost = events.flatMap((event) => (event.type === "fault" ? (event.lost ?? []) : []));
  return JSON.stringify([
    breach?.invariant,
    entries,
    faults.map(({ kind }) => kind),
    lost.length === 1 ? lost : lost.length > 0,
  ]);
}

export class Findings {
  readonly #simulator: Simulator<Subject>;
  readonly #outlines = new Set<string>();
  readonly #keys = new Set<string>();
  readonly #found: Counterexample[] = [];
  #isCut = false;

  constructor(simulator: Simulator<Subject>) {
    this.#simulator = simulator;
  }

  add(run: Run): void {
    const outline = outlineOf(run);
    if (run.breach === null || this.#outlines.has(outline)) return;
    this.#isCut ||= this.#outlines.size === OUTLINE_LIMIT;
    if (this.#isCut) return;
    this.#outlines.add(outline);
    const finding = { invariant: run.breach.invariant };
    const whole = confirm(this.#simulator, run, finding);
    if (whole === null || (whole.culprit && this.#keys.has(culpritKey(whole)))) return;
    // Shrinking may slip to another fault that breaks the same invariant, so the whole run stays a candidate.
    const shrunk = confirm(
      this.#simulator,
      untraced(() => shrinkRun(this.#simulator, run, finding)),
      finding,
    );
    const isSimple = storyOf(run.events).faults.length < 2 && whole.culprit;
    for (const example of [shrunk ?? whole, ...(isSimple ? [whole] : [])]) {
      this.#keys.add(culpritKey(example));
      this.#found.push(example);
    }
  }

  addTo(tally: Record<"doubts" | "notCovered", string[]> & { counterexamples: Counterexample[] }): void {
    tally.counterexamples = distinct(this.#found);
    if (this.#isCut) tally.notCovered.push(`culprits beyond those of the first ${OUTLINE_LIMIT} kinds of failing run`);
    if (this.#outlines.size > 0 && this.#found.length === 0)
      tally.doubts.push("a run failed, but not again in a real folder");
  }
}
