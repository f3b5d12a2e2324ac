/** Makes the trials of one check. Those of one history share what it leaves. */
import { remembered } from "../../base/remembered.js";
import type { DiskProfile } from "../../disk/profiles.js";
import { scriptKey, textOf, type Invocation, type Script } from "../../scenario/script.js";
import type { Court } from "../judging/judge.js";
import { NamedModel } from "../judging/model.js";
import { after, begin, type Beginning } from "../judging/quiet.js";
import type { ModulePlan } from "../plan.js";
import { Processes } from "../processes.js";
import { Trial } from "./trial.js";

/** Each holds the states of its searches. The conditions take the same scripts at about the same time. */
const TRIAL_LIMIT = 60;
const BEGINNING_LIMIT = 500;

function recent<Value>(table: Map<string, Value>, limit: number, key: string, make: () => Value): Value {
  const value = remembered(table, key, make);
  table.delete(key);
  table.set(key, value);
  if (table.size > limit) table.delete(table.keys().next().value as string);
  return value;
}

export class Trials {
  readonly plan: ModulePlan;
  readonly court: Court;
  readonly #setUp: Beginning;
  readonly #beginnings = new Map<string, Beginning>();
  readonly #trials = new Map<string, Trial>();

  constructor(plan: ModulePlan) {
    const processes = new Processes(plan);
    const model = plan.model && new NamedModel(plan.model);
    this.plan = plan;
    this.court = {
      processes,
      model,
      failures: new Map(),
      active: new Set(),
      observations: new Set(),
      isUnrepeatable: false,
    };
    this.#setUp = begin(processes);
  }

  after(history: readonly Invocation[]): Beginning {
    const key = JSON.stringify(history.map(textOf));
    return recent(this.#beginnings, BEGINNING_LIMIT, key, () => after(this.court.processes, this.#setUp, history));
  }

  of(script: Script, disk: DiskProfile = this.plan.disk): Trial {
    const make = (): Trial => new Trial(this.court, script, this.after(script.history), disk);
    return recent(this.#trials, TRIAL_LIMIT, disk + scriptKey(script), make);
  }
}
