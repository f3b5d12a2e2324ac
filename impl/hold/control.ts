/** HOLD-3: asking the control. Anything but a well-formed verdict is a fault. */
import { dirname } from "node:path";
import { VERDICT_LIMIT_BYTES } from "../../spec/hold/limits.js";
import { Failure, type Exit, type Op, type Program } from "../../spec/syscalls.js";
import { absolute } from "../durable/names.js";
import { requireType } from "../runtime/entry.js";
import * as sys from "../sys/calls.js";
import { badInput } from "../sys/errors.js";
import { quoted, textOf } from "./git.js";
import { valueIn } from "./mark.js";

export interface ToolCall {
  readonly id: string;
  readonly name: string;
  readonly input?: unknown;
}

/** What a control is asked. A command reads it as JSON on its standard input. */
export interface ControlRequest {
  readonly id: string;
  readonly name: string;
  readonly input: unknown;
  readonly role: string;
  readonly agent_id: string;
}

export type Verdict =
  | { readonly verdict: "pass" }
  | { readonly verdict: "refuse"; readonly reason: string }
  | { readonly verdict: "hold"; readonly reason: string };

/** A program that is started once per call, without arguments or a shell, and prints a {@link Verdict}. */
export interface ControlCommand {
  readonly command: string;
  /** Where it runs, and its `LITANY_CONV_REPO`. The default is the folder that holds the repository. */
  readonly workspace?: string | undefined;
  /** After this long it is killed, which is a fault. The default is no limit. */
  readonly timeoutMs?: number | undefined;
}

/** It may be asked about one call many times, so it must have no side effects. */
export type Control = ((request: ControlRequest) => Verdict | Promise<Verdict>) | ControlCommand;

export interface ControlOptions {
  /** Without one, every call passes. */
  readonly control?: Control | undefined;
  /** Passed on to the control. The default is the empty string. */
  readonly role?: string | undefined;
}

export type Ruling = Verdict | { readonly verdict: "fault"; readonly reason: string };
export type Launcher = (program: Program) => Exit | Failure | Promise<Exit | Failure>;

const LONGEST_TIMER_MS = 2 ** 31 - 1;
const FAILURES: Readonly<Record<string, string>> = {
  ETIMEDOUT: "ran out of time",
  ENOBUFS: `printed more than ${VERDICT_LIMIT_BYTES} bytes`,
  ECANCELED: "was stopped",
};

const fault = (what: string): Ruling => ({ verdict: "fault", reason: `the control ${what}` });

/** HOLD-3: only these three forms are verdicts. */
function rulingOf(answer: unknown): Ruling {
  if (typeof answer !== "object" || answer === null || Array.isArray(answer)) return fault("gave no JSON object");
  const { verdict, reason, ...others } = answer as Record<string, unknown>;
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) return fault(`gave the unknown field "${quoted(unknown)}"`);
  if (verdict === "pass") return reason === undefined ? { verdict } : fault("gave a reason with pass");
  if (verdict !== "refuse" && verdict !== "hold") return fault('gave no verdict of "pass", "refuse" or "hold"');
  if (typeof reason !== "string") return fault(`gave no reason with ${verdict}`);
  // A reason that was cut in the middle of a character must not keep its hold from being recorded.
  return { verdict, reason: reason.replace(/\p{Cs}/gu, "\ufffd") };
}

function rulingOfOutput(output: Uint8Array): Ruling {
  const ruling = rulingOf(valueIn(output));
  if (ruling.verdict === "fault") return ruling;
  // `JSON.parse` keeps the last of a repeated key, so a reason pasted in without escaping could overrule its verdict.
  const colons =
    textOf(output)
      .replace(/\\./g, "")
      .replace(/"[^"]*"/g, "")
      .split(":").length - 1;
  return colons > Object.keys(ruling).length ? fault("gave a field twice") : ruling;
}

function rulingOfExit(command: string, exit: Exit | Failure): Ruling {
  if (exit instanceof Failure) return fault(`${command} ${FAILURES[exit.errno] ?? `cannot start (${exit.errno})`}`);
  if (exit.status === 0) return rulingOfOutput(exit.stdout);
  const said = quoted(textOf(exit.stderr));
  return fault(
    `${command} ${exit.status === null ? "was killed" : `exited with ${exit.status}`}${said && `: ${said}`}`,
  );
}

function programOf(repo: string, agent: string, control: ControlCommand): Program {
  const { command, workspace = dirname(repo), timeoutMs } = (control as ControlCommand | null) ?? { command: "" };
  if (typeof command !== "string" || command === "" || command.includes("\0")) {
    throw badInput("a control must be a function, or an object whose command is a program's name or path");
  }
  if (timeoutMs !== undefined && !(Number.isInteger(timeoutMs) && timeoutMs > 0 && timeoutMs <= LONGEST_TIMER_MS)) {
    throw badInput(`a control's timeoutMs must be a whole number from 1 to ${LONGEST_TIMER_MS}`);
  }
  const cwd = absolute(workspace);
  // A control that was written for lernie would find its variables empty, and might pass what it should hold.
  const env = { LITANY_CONV_REPO: cwd, LITANY_CONV_BRANCH: agent, LERNIE_CONV_REPO: cwd, LERNIE_CONV_BRANCH: agent };
  return { command, args: [], cwd, env, timeoutMs, outputLimit: VERDICT_LIMIT_BYTES };
}

/** Makes the way to ask about a call. A command goes to `launch` and not to the driver, so that a stop can kill it. */
export function askerOf(
  repo: string,
  agent: string,
  { control = () => ({ verdict: "pass" }), role = "" }: ControlOptions,
  launch: Launcher,
): (call: ToolCall) => Op<Ruling> {
  requireType("the role", role, "string");
  const program = typeof control === "function" ? null : programOf(repo, agent, control);
  return function* ({ id, name, input = null }) {
    const request = { id, name, input, role, agent_id: agent };
    try {
      if (program === null)
        return rulingOf(yield* sys.invoke(() => (control as Exclude<Control, ControlCommand>)(request)));
      const stdin = Buffer.from(JSON.stringify(request));
      const judge = (exit: Exit | Failure): Ruling => rulingOfExit(program.command, exit);
      return yield* sys.invoke(() => {
        const exit = launch({ ...program, stdin });
        return exit instanceof Promise ? exit.then(judge) : judge(exit);
      });
    } catch (error) {
      return fault(`threw: ${quoted(error instanceof Error ? error.message : String(error))}`);
    }
  };
}
