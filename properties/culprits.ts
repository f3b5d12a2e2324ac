/** Holds the checker's blame to what is known: a broken variant's culprit must lie in the code that it changed. */
import { isDeepStrictEqual } from "node:util";
import { withScratch } from "../fuzz/disk/folder.js";
import { actorName, bindingOf } from "../fuzz/engine/actors.js";
import { hasEnded, type Process } from "../fuzz/engine/front-end.js";
import { GeneratorProcess } from "../fuzz/engine/generator.js";
import { Simulator, type Run } from "../fuzz/engine/run.js";
import type { Counterexample } from "../fuzz/report/counterexample.js";
import { storyOf } from "../fuzz/suite/events.js";
import { backEndOf, withVariant, type Suite } from "../fuzz/suite/suite.js";

const outline = (next: Process["next"]): unknown => (hasEnded(next) ? next : next.map((call) => ({ ...call })));

/** Whether the shipped code, given the same replies, would have done otherwise in the operation that made `step`. */
function differs(shipped: Suite, broken: Suite, { events, root, scenario }: Run, step: number): boolean {
  const { history } = storyOf(events);
  const blamed = events.filter(({ type }) => type === "call")[step - 1];
  const entry = history.find(({ calls }) => calls.some((call) => call === blamed));
  if (entry === undefined) return false;
  const task = history.filter(({ actor }) => actor === entry.actor).indexOf(entry);
  const { label } = bindingOf(actorName(entry.actor, entry.actor === scenario.actors.length), task, []);
  const backEnd = backEndOf(broken, scenario.start);
  const [one, other] = [shipped, broken].map(
    (suite) => new GeneratorProcess(() => suite.perform(entry.operation, root), parseInt(label, 36), backEnd),
  ) as [GeneratorProcess, GeneratorProcess];
  for (const { reply } of entry.calls) {
    if (!isDeepStrictEqual(outline(one.next), outline(other.next))) return true;
    for (const process of [one, other]) process.answer(0, reply);
  }
  return !isDeepStrictEqual(outline(one.next), outline(other.next));
}

/** True as well if the report says that it has no culprit. */
export function blamesChangedCode(suite: Suite, variant: string, { scenario, culprit }: Counterexample): boolean {
  if (!culprit) return culprit === null;
  const broken = withVariant(suite, variant);
  return withScratch((scratch) => {
    const simulator = new Simulator(broken, scratch);
    const run = simulator.run(scenario, simulator.quickest);
    // The advice names two suspects where no experiment can part them: both sides of a race, or a writer and a reader.
    return [culprit.step, ...(culprit.related ?? [])].some((step) => differs(suite, broken, run, step));
  });
}
