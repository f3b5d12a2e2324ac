/** Times one scene in its small and its large folder, and prints JSON. A process has one back end, so each gets its own. */
import { formsOf, requireWork, type Form } from "./forms.js";
import { SCALE, type Case, type Site } from "./scene.js";
import { SCENES } from "./scenes.js";

const MOST_ROUNDS = 15;
/** No round begins after this long. */
const BUDGET_MS = 80;
/** One slow call could put a case among the worst, so a growth past this gets a longer budget. */
const SUSPECT_GROWTH = 1.5;
const SUSPECT_BUDGET_MS = 1000;

interface Sample {
  readonly ms: number;
  /** The longest time for which no timer could run. Null unless the call is an asynchronous function's. */
  readonly heldMs: number | null;
}

export interface Timing {
  /** Which case of which scene it is. */
  readonly of: string;
  readonly name: string;
  readonly how: string | undefined;
  readonly smallMs: number;
  readonly largeMs: number;
  /** The large call's time over the small one's, and over the growth of the job itself. */
  readonly growth: number;
  readonly heldMs: number | null;
}

async function sample(form: Form, one: Case, site: Site): Promise<Sample> {
  const trial = await one.prepare(site);
  await new Promise(setImmediate);
  const start = performance.now();
  let [last, heldMs] = [start, 0];
  function tick(): void {
    const now = performance.now();
    [last, heldMs] = [now, Math.max(heldMs, now - last)];
  }
  const timer = setInterval(tick, 1);
  const started = form.run(trial);
  const isAsync = started instanceof Promise;
  const result: unknown = isAsync ? await started : started;
  tick();
  clearInterval(timer);
  requireWork(form.name, result);
  return { ms: last - start, heldMs: isAsync && !form.name.startsWith("holdfast ") ? heldMs : null };
}

/** The two sizes take turns. Each figure is the least that was seen, since a busy machine only adds to it. */
async function time(form: Form, one: Case, small: Site, large: Site): Promise<Omit<Timing, "of">> {
  let [smallMs, largeMs, heldMs] = [Infinity, Infinity, null as number | null];
  const growth = (): number => largeMs / smallMs / (one.grows ? SCALE : 1);
  const start = performance.now();
  for (let round = 0; round < MOST_ROUNDS; round++) {
    smallMs = Math.min(smallMs, (await sample(form, one, small)).ms);
    const found = await sample(form, one, large);
    largeMs = Math.min(largeMs, found.ms);
    heldMs = found.heldMs === null ? null : Math.min(heldMs ?? Infinity, found.heldMs);
    if (performance.now() - start > (growth() < SUSPECT_GROWTH ? BUDGET_MS : SUSPECT_BUDGET_MS)) break;
  }
  return { name: form.name, how: one.how, smallMs, largeMs, growth: growth(), heldMs };
}

const [index, smallFolder = "", largeFolder = "", which] = process.argv.slice(2);
const scene = SCENES[Number(index)];
if (scene === undefined) throw new Error(`there is no scene ${index}`);
const [small, large] = [
  { folder: smallFolder, size: scene.size },
  { folder: largeFolder, size: scene.size * SCALE },
];
const timings: Timing[] = [];
for (const [number, one] of scene.cases.entries()) {
  const forms = (await formsOf(scene, one)).slice(0, which === "first-form" ? 1 : undefined);
  // Otherwise the small size would pay for loading the code, and hide the growth.
  if (one.call && forms[0]) await sample(forms[0], one, small);
  for (const form of forms) timings.push({ of: `${index}.${number}`, ...(await time(form, one, small, large)) });
}
console.log(JSON.stringify(timings));
