/** The ways to make a case's call: as a function, as its Sync form, and as a command. */
import { execFile } from "node:child_process";
import { join } from "node:path";
import { inspect, promisify } from "node:util";
import type { Case, Scene, Trial } from "./scene.js";

const HOLDFAST = join(import.meta.dirname, "../../../impl/cli/holdfast.cjs");
/** Results with which a call would be timed on a refusal or a miss, and not on its work. */
const IDLE = {
  ...{ posted: false, consumed: false, cleared: false, written: false, published: false, abandoned: false },
  ...{ ok: false, note: null, context: null, state: "absent", outcome: "crashed" },
};

const entryOf = (protocol: string): string => `../../../impl/${protocol}/index.js`;

export interface Form {
  readonly name: string;
  run(trial: Trial): unknown;
}

export function requireWork(name: string, result: unknown): void {
  const fields = Object(result) as Record<string, unknown>;
  const isIdle = result === null || Object.entries(IDLE).some(([field, value]) => fields[field] === value);
  if (isIdle || String(fields["problems"] ?? "")) throw new Error(`${name} did not do its work: ${inspect(result)}`);
  // A lock.
  if (typeof fields["release"] === "function") fields["release"]();
}

function commandForm(command: string): Form {
  async function run({ words = [], input = "", env }: Trial): Promise<void> {
    const args = [HOLDFAST, ...command.split(" "), ...words];
    const running = promisify(execFile)(process.execPath, args, {
      env: { ...process.env, ...env },
      maxBuffer: Infinity,
    });
    running.child.stdin?.on("error", () => undefined).end(input);
    await running;
  }
  return { name: `holdfast ${command}`, run };
}

export async function formsOf({ protocol }: Scene, { call, command }: Case): Promise<Form[]> {
  const forms: Form[] = [];
  if (call !== undefined) {
    const entry = (await import(entryOf(protocol))) as Record<string, (...args: unknown[]) => unknown>;
    for (const name of [call, `${call}Sync`]) {
      const work = entry[name];
      if (work) forms.push({ name: `${protocol}.${name}`, run: ({ args = [] }) => work(...args) });
    }
  }
  return command === undefined ? forms : [...forms, commandForm(command)];
}
