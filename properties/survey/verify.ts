/**
 * The `verify` of a script that exec cannot judge by itself, since it knows only whole actors and lets any of them fail.
 * It gives the same serial oracle each operation on its own, and fails only for the harm that is looked for.
 */
import { readFileSync } from "node:fs";
import type { Answered } from "../../fuzz/oracle/answers.js";
import type { Performed } from "../../fuzz/oracle/harm.js";
import { OBSERVER, SerialOracle } from "../../fuzz/oracle/serial.js";
import type { Harm } from "../../fuzz/scenario/conditions.js";
import { answersIn, HOUR_SECONDS, NEXT_PROCESS, redate, runIn } from "./real.js";
import type { SpeltScript } from "./simulated.js";

/** By order, such as `1,0`: what its last operation and then `read` gave in real processes. */
export type SerialAnswers = Record<string, { readonly last: Answered; readonly read: Answered }>;

/** What the file holds whose path is the one argument. */
export interface Charge {
  readonly adapter: string;
  readonly script: SpeltScript;
  readonly harm: Harm;
  readonly faulted: boolean;
  /** After a kill, the files are dated so many seconds ahead. */
  readonly ahead: number;
  readonly serial: SerialAnswers;
}

const json = (path = ""): unknown => JSON.parse(readFileSync(path, "utf8"));
const { adapter, script, harm, faulted, ahead, serial } = json(process.argv[2]) as Charge;
const results = json(process.env["HOLDFAST_RESULTS"]) as { exit: number | null; stdout: string }[];

/** What fails has another try an hour later. */
function patiently(operations: readonly string[]): Answered {
  const first = runIn(".", adapter, operations);
  if (first.failure === undefined) return first;
  redate(".", -HOUR_SECONDS);
  return runIn(".", adapter, operations);
}

const performed: Performed[] = [];
function add(label: string, role: Performed["role"], begin: number, answered?: Answered, excused = false): void {
  const id = role === "observes" ? OBSERVER : performed.length;
  performed.push({ id, label, role, begin, end: begin + 1, answered, excused });
}

// Where the order is not known, the operations count as having run at once, which can only excuse a run.
const isOrdered = script.form === "in turn";
const outputs = results.flatMap(({ stdout }) => stdout.split(`${NEXT_PROCESS}\n`));
for (const [at, operations] of script.processes.entries()) {
  const answers = answersIn(outputs[at] ?? "");
  // One fault strikes one operation, and has passed when the next of that process begins.
  const struck = answers.findIndex((answer) => answer?.failure !== undefined);
  const isExcused = (place: number): boolean => faulted && (!isOrdered || place === struck);
  for (const [place, label] of operations.entries())
    add(label, "acting", isOrdered ? 2 * performed.length : 0, answers[place], isExcused(place));
}
if (results.some(({ exit }) => exit === null)) redate(".", ahead);
for (const label of script.after) add(label, "closing", 2 * performed.length, patiently([label]));
add("read", "observes", 2 * performed.length, patiently([]));

const ofOrder = (order: readonly number[]): SerialAnswers[string] => serial[order.join()] as SerialAnswers[string];
const oracle = new SerialOracle(
  { answer: (order) => ofOrder(order).last, recovered: (order) => ofOrder(order).read, files: () => new Map() },
  [[]],
  true,
);
const { breach } = oracle.judge({ performed, cuts: [], clock: [], faulted }, () => new Map());
if (breach?.harm === harm) {
  console.log(breach.detail);
  process.exitCode = 1;
}
