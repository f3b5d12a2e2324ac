/** What the suite's actors can be told to do, and what each command means to the model. */
import fc from "fast-check";
import type { Binding, Operations } from "../../fuzz/suite/suite.js";
import { CORRUPT, type Verdicts } from "../../model/hold.js";
import { formOf, inBothForms, isAlone, options, YES } from "../public-calls.js";
import { FAULTS } from "./controls.js";
import type { Operation, Particulars, Result } from "./surroundings.js";

const verdict = fc.constantFrom("hold", "refuse", "ungranted", "stop", "broken");

/** A call that is given no verdict passes. */
const window = { args: options({ t1: verdict, t2: verdict }) };

export const PUBLIC = inBothForms({
  set: {},
  show: {},
  list: {},
  clear: { args: options({ stale: YES }) },
  begin: window,
  resume: window,
});

export const operations: Operations = { ...PUBLIC, plainSet: {} };

function asking(program: boolean): Operations[string] {
  const fault = fc.constantFrom(...FAULTS[program ? "program" : "function"]);
  return { args: options({ fault, t1: fc.constantFrom("hold", "refuse") }) };
}

/** Every kind of control, and every way in which one fails. No promise settles within a step, so Sync forms ask the program. */
export const CONTROLS: Operations = {
  resume: asking(false),
  resumeSync: asking(true),
  screenEntry: asking(false),
  screenEntrySync: asking(true),
};

interface Given extends Particulars {
  readonly t1?: Verdicts[number];
  readonly t2?: Verdicts[number];
  readonly again?: true;
  readonly stale?: true;
  /** The Sync forms ask a program. */
  readonly programs?: true;
}

/** A clear expects the mark that its actor saw last, or else the one that most starts hold. */
export function bind(command: string, binding: Binding<Result>): Operation {
  const { label, actor, seen, args } = binding;
  const { name: op, manner } = formOf(command, args);
  const { t1 = "pass", t2 = "pass", again, stale, programs, ...rest } = args as Given;
  const common = {
    ...rest,
    ...(manner.sync && { sync: manner.sync }),
    ...(programs && manner.sync && { program: true as const }),
  };
  const verdicts: Verdicts = rest.fault ? ["broken", "broken"] : [t1, t2];
  if (op === "screenEntry") return { op, verdicts, ...common };
  if (op === "begin" || op === "resume")
    return { op, driver: label, verdicts, ...common, ...(isAlone(binding) && { alone: true }) };
  // Each new mark costs a run of the real git, so an actor has only one.
  if (op === "set" || op === "plainSet") return { op, call: again ? "t1" : actor.toLowerCase(), ...common };
  if (op !== "clear") return { op: op as "show", ...common };
  const known = seen.findLast(({ mark }) => mark && mark !== CORRUPT)?.mark ?? "t1";
  return { op, call: stale ? "t0" : known, ...common };
}
