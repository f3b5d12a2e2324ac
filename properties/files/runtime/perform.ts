/** Runs a program in a simulated process, keeps a journal for each file, and holds those to the runtime's model. */
import { Inconclusive } from "../../../fuzz/base/errors.js";
import { toText, type Snapshot } from "../../../fuzz/disk/disk.js";
import { setUp } from "../../../fuzz/engine/setup.js";
import { UNSETTLED } from "../../../fuzz/module/guest.js";
import { runExport } from "../../../fuzz/module/in-process.js";
import type { Witness } from "../../../fuzz/suite/suite.js";
import { breachOf, type Called, type Content, type Journal, type Program, type Step } from "../../../model/runtime.js";
import { someEntry } from "../../stories.js";
import type { Flaw } from "./flaws.js";
import { DESCRIPTOR_LIMIT, Machine } from "./machine.js";
import type { Host } from "./tasks.js";

export interface Verdict {
  /** The invariant, or null if none is violated. */
  readonly broken: string | null;
  readonly detail?: string;
  /** For the witnesses: what the run put to the test. */
  readonly had?: readonly string[];
}

const FOLDER = { "state/": "", alias: { symlink: "state" } };
const FILES = { "state/one": "[]", "state/two": "[]" };
/** Past the size from which a driver uses the thread pool. */
const PADDING = "é".repeat(40_000);
/** Of the states that a power cut could leave, so many are looked at, the first and the last among them. */
const CUT_LIMIT = 24;

function contentOf(text: string | null): Content | null {
  try {
    return (JSON.parse(text ?? "[]") as unknown[]).filter((one) => typeof one === "number");
  } catch {
    return null;
  }
}

function contentIn(files: Snapshot, name: string): Content | null {
  const entry = files.get(name);
  return contentOf(entry?.kind === "file" ? toText(entry.content) : null);
}

class Recorder implements Host {
  readonly tasks: Program["tasks"];
  readonly descriptorLimit = DESCRIPTOR_LIMIT;
  readonly machine: Machine;
  readonly all: Called[] = [];
  readonly #names = new Map<number, string>();
  readonly #shown = new Map<string, { at: number; content: Content | null }[]>();
  readonly #times: number[] = [];
  readonly #faults: number[] = [];
  #rivalUntil = -1;

  constructor(program: Program) {
    // Without the addon, a Sync call kills the `flock` programs of earlier calls, which the simulation cannot follow.
    // And no update of a missing file can leave it as it is.
    const isKept = (key: string, value: unknown): boolean =>
      !(key === "sync" && program.addon === false) && !(value === "nothing" && program.absent);
    this.tasks = JSON.parse(JSON.stringify(program.tasks), (key, value: unknown) =>
      isKept(key, value) ? value : undefined,
    ) as Step[][];
    this.machine = new Machine(program, {
      changed: () => this.#look(),
      failed: () => this.#faults.push(this.now()),
      rivalLeft: () => (this.#rivalUntil = this.now()),
    });
    const staged = program.rival === "commits" && { "state/.holdfast.one.new": "" };
    setUp(this.machine.disk, { state: null, files: { ...FOLDER, ...(!program.absent && FILES), ...staged } });
    if (!program.rival) return;
    this.#rivalUntil = Infinity;
    this.machine.lockAsRival(`${this.machine.disk.root}/state/.holdfast.one.lock`);
  }

  now(): number {
    return this.#times.push(this.machine.now) - 1;
  }

  pathOf({ file }: Step, id: number): string {
    return `${this.machine.disk.root}/${file === "alias" ? "alias/one" : this.#names.get(id)}`;
  }

  textOf(content: Content, isLarge: boolean): string {
    return JSON.stringify(isLarge ? [PADDING, ...content] : content);
  }

  made(step: Step, within: readonly Called[], file?: number): Called {
    const call = { id: this.all.length + 1, step, within, made: this.now(), runs: [], ended: Infinity };
    const name = `state/${file ?? (step.file === "other" ? "two" : "one")}`;
    this.#names.set(call.id, name);
    if (!this.#shown.has(name)) this.#shown.set(name, [{ at: -1, content: [] }]);
    this.all.push(call);
    return call;
  }

  ended(call: Called, outcome: Pick<Called, "code" | "result">): void {
    Object.assign(call, outcome, { ended: this.now() });
    if (outcome.code !== undefined || (call.step.call !== "write" && call.step.call !== "update")) return;
    const cuts = this.machine.disk.cuts();
    const stride = Math.ceil(cuts.length / CUT_LIMIT);
    const some = cuts.filter((_, at) => at % stride === 0 || at === cuts.length - 1);
    call.kept = some.map((cut) => contentIn(cut.snapshot, this.#names.get(call.id) as string));
  }

  #look(): void {
    for (const [name, shown] of this.#shown) {
      const content = contentOf(this.machine.disk.text(name));
      if (String(content) !== String(shown.at(-1)?.content)) shown.push({ at: this.now(), content });
    }
  }

  journals(): Journal[] {
    const [all, faults, timeOf] = [this.all, this.#faults, (at: number): number => this.#times[at] ?? Infinity];
    return [...this.#shown].map(([name, shown]) => ({
      ...{ all, faults, timeOf, shown },
      calls: all.filter(({ id }) => this.#names.get(id) === name),
      rivalUntil: name === "state/one" ? this.#rivalUntil : -1,
    }));
  }
}

/** What happened to one file, in order. */
function told({ calls, shown, faults }: Journal): string {
  const events = [
    ...shown.slice(1).map(({ at, content }) => [at, `the file holds [${content}]`] as const),
    ...faults.map((at) => [at, "a system call fails"] as const),
    ...calls.flatMap(({ id, step, made, runs, aborted, ended, code, within }) => [
      [
        made,
        `${id} is ${step.call}${step.sync ? "Sync" : ""}${within.length > 0 ? ` inside ${within.at(-1)?.id}` : ""}`,
      ] as const,
      ...runs.flatMap(({ from, to }) => [[from, `${id} enters`] as const, [to, `${id} leaves`] as const]),
      [aborted ?? Infinity, `the signal of ${id} fires`] as const,
      [ended, code === undefined ? `${id} returns` : `${id} fails with ${code}`] as const,
    ]),
  ];
  const happened = events.filter(([at]) => at < Infinity).sort(([one], [other]) => one - other);
  return happened.map(([, text]) => text).join(", ");
}

const SITUATIONS: Readonly<Record<string, readonly [string, (call: Called, journal: Journal) => boolean]>> = {
  "FILES-13": [
    "a write was called while an earlier update of its process was under way",
    ({ step, made }, { calls }) =>
      step.call === "write" && calls.some((one) => one.step.call === "update" && one.made < made && made < one.ended),
  ],
  "FILES-14": [
    "a call took the lock of the section that it was inside",
    ({ within, runs }, { calls }) =>
      runs.length > 0 && within.some((one) => one.step.call === "withLock" && calls.includes(one)),
  ],
  "FILES-15": [
    "a signal ended a call that was waiting",
    ({ code, made, aborted = -1 }) => code === "aborted" && aborted > made,
  ],
};

export const witnesses: Record<string, Witness<unknown, object>> = Object.fromEntries(
  Object.entries(SITUATIONS).map(([id, [situation]]) => [
    id,
    someEntry<unknown, object>(situation, ({ result }) => (result as Verdict | undefined)?.had?.includes(id) === true),
  ]),
);

/** `module` is the URL of the library. */
export function performTasks(program: Program, module: string, flaw?: Flaw): Verdict {
  const recorder = new Recorder(program);
  const { machine } = recorder;
  const script = import.meta.resolve("./tasks.js");
  const env: Record<string, string> = program.addon === false ? { HOLDFAST_ADDON: "0" } : {};
  const call = { root: machine.disk.root, module, script, name: "runTasks", args: [recorder, flaw], env };
  const ending = runExport(call, (calls, guest) => guest.aside(() => machine.answer(calls)));
  const journals = recorder.journals();
  const isStuck = recorder.all.some(({ ended }) => ended === Infinity);
  if (ending && "inconclusive" in ending && !(isStuck && ending.inconclusive.includes(UNSETTLED.message)))
    throw new Inconclusive(ending.inconclusive);
  if (ending && ("crash" in ending || "error" in ending))
    return { broken: "FILES-7", detail: `the process ended: ${JSON.stringify(ending)}` };
  for (const journal of journals) {
    const breach = breachOf(journal);
    if (breach) return { broken: breach.invariant, detail: `${breach.detail}: ${told(journal)}` };
  }
  if (machine.openCount > 0) return { broken: "FILES-7", detail: "a descriptor is left open" };
  const had = Object.keys(SITUATIONS).filter((id) =>
    journals.some((journal) => journal.calls.some((one) => SITUATIONS[id]?.[1](one, journal))),
  );
  return { broken: null, had };
}
