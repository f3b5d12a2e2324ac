/** Decides who does an operation, and makes the line for the shell that does it. */
import { hash } from "node:crypto";
import fs from "node:fs";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { shellWord } from "../../impl/sys/terminal.js";
import type { CommandLine, Shell } from "../exec/stage/subject.js";
import { clipped } from "../report/folding.js";
import { describeValue } from "../report/trace.js";
import type { Dialect, CommandUse } from "./dialect.js";
import { isHoldfasts, type Port, type CastTurn } from "./job.js";

const STAND_IN = fileURLToPath(new URL(`stand-in${extname(import.meta.url)}`, import.meta.url));
const SHOWN_LIMIT = 160;

export interface CastRole {
  readonly operation: unknown;
  /** Undefined for an operation that no command line can ask for, which only holdfast can do. */
  readonly invocation: CommandUse | undefined;
  readonly isProgram: boolean;
}

export class Casting {
  readonly dialect: Dialect;
  readonly root: string;
  readonly #port: Port;
  readonly #aside: string;

  constructor(port: Port, dialect: Dialect, { root, aside }: Pick<Shell, "root" | "aside">) {
    this.dialect = dialect;
    this.root = root;
    this.#port = port;
    this.#aside = aside;
  }

  /** A turn that the program has no verb for falls to holdfast. */
  roleOf(turn: CastTurn, operation: unknown): CastRole {
    const invocation = this.dialect.invocationOf(operation, this.root);
    const isProgram = !isHoldfasts(turn) && invocation !== undefined && this.#port.verbs.includes(invocation.verb);
    return { operation, invocation, isProgram };
  }

  /** It holds no path of this machine, since a replay compares it. */
  titleOf({ operation, invocation, isProgram }: CastRole): string {
    if (invocation === undefined) return `holdfast: ${describeValue(operation)}`;
    const { verb, words, input, aheadMs = invocation.realTimeAheadMs } = invocation;
    const shown = (text: string): string => shellWord(clipped(text.replaceAll(this.root, "."), SHOWN_LIMIT));
    return [
      isProgram ? "PROGRAM" : `holdfast ${this.#port.protocol}`,
      verb,
      ...words.map((word) => (typeof word === "string" ? shown(word) : `<(echo ${shown(word.file)})`)),
      "--json",
      ...(input === undefined ? [] : ["<<<", shown(input)]),
      ...(aheadMs ? [`(with the clock ${Math.abs(aheadMs) / 1000} s ${aheadMs > 0 ? "ahead" : "behind"})`] : []),
    ]
      .join(" ")
      .replaceAll("\n", "\\n");
  }

  /** It runs in the user's own folder, where the program's relative paths mean what they did on the command line. */
  scriptOf(role: CastRole, now: number): CommandLine & { readonly clockMs: number } {
    const { input, env = {}, aheadMs = 0, realTimeAheadMs } = role.invocation ?? {};
    const hidden = Object.keys(process.env).filter((name) => /^\w+$/.test(name) && this.dialect.hidden?.test(name));
    const stdin = input === undefined ? [] : ["<", shellWord(this.#fileWith(input))];
    const line = [
      `cd ${shellWord(process.cwd())}`,
      ...hidden.map((name) => `unset ${name}`),
      ...Object.entries(env).map(([name, value]) => `export ${name}=${shellWord(value)}`),
      ["exec", ...this.#wordsOf(role).map(shellWord), ...stdin].join(" "),
    ].join(" && ");
    const clockMs = realTimeAheadMs === undefined ? now + aheadMs : Date.now() + realTimeAheadMs;
    return { line, title: this.titleOf(role), clockMs };
  }

  #wordsOf({ operation, invocation, isProgram }: CastRole): string[] {
    const { program, holdfast, dialect } = this.#port;
    if (invocation === undefined) return [process.execPath, STAND_IN, dialect, this.root, JSON.stringify(operation)];
    const words = invocation.words.map((word) => (typeof word === "string" ? word : this.#fileWith(word.file)));
    return [...(isProgram ? program : holdfast), invocation.verb, ...words, "--json"];
  }

  #fileWith(text: string): string {
    const path = join(this.#aside, hash("sha1", text));
    // Another actor may be reading it.
    if (!fs.existsSync(path)) fs.writeFileSync(path, text);
    return path;
  }
}
