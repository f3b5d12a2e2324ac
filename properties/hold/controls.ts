/** The controls that the suite's windows ask: functions, and a real program. */
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import type { ControlOptions, Verdict } from "../../impl/hold/index.js";
import { CALLS, type Verdicts } from "../../model/hold.js";
import { AGENT, REASON } from "./repository.js";

const PROGRAM = fileURLToPath(new URL("control.sh", import.meta.url));
const ROLE = "tester";
const HANG_LIMIT_MS = 20;

export const callOf = (id: string): { id: string; name: string; input: unknown } => ({
  id,
  name: "bash",
  input: { of: id },
});

/** Each comes as close to a pass as it can. */
const FAULTY_ANSWERS = {
  "passes-with-a-reason": () => ({ verdict: "pass", reason: "why" }),
  "passes-with-more": () => ({ verdict: "pass", unless: true }),
  "says-the-word": () => "pass",
  "holds-for-no-reason": () => ({ verdict: "hold" }),
  throws(): never {
    throw new Error("the control's own");
  },
};

export const FAULTS = {
  function: Object.keys(FAULTY_ANSWERS),
  program: [
    "passes-and-fails",
    "passes-and-dies",
    "passes-and-hangs",
    "passes-twice",
    "overrules-itself",
    "is-silent",
    "is-missing",
  ],
};

export interface Asking {
  /** The control is a program, and not a function. */
  readonly program?: true;
  /** How it is broken. */
  readonly fault?: string;
}

export const verdictOn = (verdicts: Verdicts, id: string): Verdicts[number] => verdicts[CALLS.indexOf(id)] ?? "broken";

export function controlOf(verdicts: Verdicts, { program, fault }: Asking, stop: () => void): ControlOptions {
  if (program) {
    const command = fault === "is-missing" ? `${PROGRAM}.missing` : PROGRAM;
    const control = { command, workspace: "/", timeoutMs: fault === "passes-and-hangs" ? HANG_LIMIT_MS : undefined };
    return { control, role: CALLS.map((id) => `${id}=${fault ?? verdictOn(verdicts, id)}`).join(" ") };
  }
  const broken = FAULTY_ANSWERS[(fault ?? "passes-with-a-reason") as keyof typeof FAULTY_ANSWERS] as () => Verdict;
  const control: ControlOptions["control"] = (request) => {
    const verdict = verdictOn(verdicts, request.id);
    if (verdict === "stop") stop();
    if (verdict === "broken" || !isDeepStrictEqual(request, { ...callOf(request.id), role: ROLE, agent_id: AGENT }))
      return broken();
    // After `ungranted` or `stop`, a pass must not be acted on.
    return verdict === "hold" || verdict === "refuse" ? { verdict, reason: REASON } : { verdict: "pass" };
  };
  return { control, role: ROLE };
}
