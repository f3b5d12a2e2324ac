/** A dialect binds a suite to a command line. It is all that `port` knows about a protocol. */
import * as v from "valibot";
import type { View } from "../disk/disk.js";
import type { Args } from "../suite/commands.js";
import type { Breach, Suite } from "../suite/suite.js";

/** An answer in the model's words. */
export interface Reading<Result> {
  readonly result: Result;
  /** The command must then exit 1, and otherwise 0. */
  readonly refused?: boolean;
}

/** What a command prints in place of an answer. */
export const FAILURE = v.object({
  error: v.string(),
  code: v.string(),
  applied: v.optional(v.string()),
  path: v.nullish(v.string()),
});

/** One operation as a command. */
export interface CommandUse<Result = unknown> {
  readonly verb: string;
  /** Those after the verb, without `--json`. A `file` stands for the path of one with that text. */
  readonly words: readonly (string | { readonly file: string })[];
  readonly input?: string | undefined;
  readonly env?: Readonly<Record<string, string>>;
  /** How far its wall clock is ahead of the run's. */
  readonly aheadMs?: number | undefined;
  /** In place of that, for a command that judges the age of a file: how far it is ahead of the real time. */
  readonly realTimeAheadMs?: number;
  /** Throws a `ValiError` for JSON that is no answer of this verb. */
  read(json: unknown): Reading<Result>;
  /** For a failure that the model has as a result. */
  refusal?(failure: v.InferOutput<typeof FAILURE>): Result | undefined;
}

export interface Dialect<Operation = unknown, Result = unknown> {
  /** With only the starts and operations that a real process can meet. */
  readonly suite: Suite;
  /** Those that the model covers, and whether each is there to change something. */
  readonly verbs: Readonly<Record<string, "changes" | "looks">>;
  /** Undefined for an operation that no command line can ask for. */
  invocationOf(operation: Operation, root: string): CommandUse<Result> | undefined;
  /** What the protocol takes for granted of a power cut, if it is more than the weakest disk gives. */
  readonly disk?: "ordered";
  /** The user's variables that must not reach a command, since they would change its answers. */
  readonly hidden?: RegExp;
  /** False for commands that cannot be judged in one run. Those of the start's history are among them. */
  mixes?(commands: readonly { readonly name: string; readonly args: Args }[]): boolean;
  /** For a command that may wait: the same with a cap that it cannot reach. It is used where its wait must end by itself. */
  uncapped?(command: string): string | undefined;
  /** Looks at the files that an operation has left, when it ran alone and to its end. */
  after?(operation: Operation, view: View): Breach | null;
  /** What the suite checks in holdfast, and `port` cannot check in a program. */
  readonly notCovered: readonly string[];
}

export function defineDialect<Operation, Result>(dialect: Dialect<Operation, Result>): Dialect {
  return dialect as unknown as Dialect;
}

export const loadDialect = async (url: string): Promise<Dialect> => (await import(url)).default as Dialect;

/** The words for each option that has a value. `true` gives the bare flag. */
export function optionWords(options: Readonly<Record<string, string | number | boolean | undefined>>): string[] {
  return Object.entries(options).flatMap(([name, value]) =>
    value === undefined || value === false ? [] : value === true ? [`--${name}`] : [`--${name}`, String(value)],
  );
}
