/** Replaces `{{name}}` in a policy, and quotes each value for whatever will read it. */
import { basename } from "node:path";
import { HoldfastError } from "../sys/errors.js";
import { isCommandSetting } from "./claude-code/settings.js";
import { badPolicy, type Block, type Surface, type Target } from "./schema.js";
import { fillForShell, scriptAmong, VARIABLE, type Filling, type Shell } from "./shell-quoting.js";
import { isList, isObject, type Json, type JsonObject } from "./values.js";

const VALUE_LIMIT = 65_536;

/** The top-level settings in which a `command` is a command line. */
const RUN_BY_A_SHELL = ["hooks", "statusLine", "subagentStatusLine", "fileSuggestion"];

const SHELL_FILES: readonly (readonly [RegExp, Shell])[] = [
  [/\.fish$/, "fish"],
  [/\.psm?1$/, "powershell"],
  [/\.(?:bat|cmd)$/, "cmd"],
  [
    /\.(?:ba|z|k)?sh$|^\.?(?:(?:ba|z|k|mk)?shrc|[zx]?profile|zshenv|zlog(?:in|out)|bash[_.]\w+|envrc|aliases|exports|xinitrc)(?:\.\w+)?$/,
    "sh",
  ],
  [/^(?:pre|post|prepare)-[a-z-]+$|^commit-msg$/, "sh"],
];

export class Variables implements Filling {
  readonly #source: string;
  readonly #known: Map<string, string>;

  /** `builtIn` are always there. `given` override those that the policy has `declared`. */
  constructor(
    source: string,
    builtIn: Record<string, string>,
    declared: Readonly<Record<string, string>>,
    given: Readonly<Record<string, string>>,
  ) {
    this.#source = source;
    this.#known = new Map(Object.entries(builtIn));
    const unknown = Object.keys(given).find((name) => !Object.hasOwn(declared, name));
    if (unknown !== undefined) throw new HoldfastError("bad-input", `${source} has no variable named ${unknown}`);
    for (const [name, value] of Object.entries(declared)) {
      const filled = Object.hasOwn(given, name) ? String(given[name]) : this.fill(value);
      if (filled.length > VALUE_LIMIT) throw badPolicy(source, `{{${name}}} has more than 65,536 characters`);
      this.#known.set(name, filled);
    }
  }

  readonly valueOf = (name: string): string => {
    const value = this.#known.get(name);
    if (value === undefined) throw badPolicy(this.#source, `{{${name}}} is not defined before its use`);
    return value;
  };

  readonly refuse = (name: string, why: string): never => {
    const advice = "pass it as an argument, or assign it to a shell variable first";
    throw badPolicy(this.#source, `{{${name}}} stands ${why}, where its value could be run as code: ${advice}`);
  };

  fill(text: string, shell?: Shell): string {
    return shell ? fillForShell(shell, text, this) : text.replace(VARIABLE, (_, name: string) => this.valueOf(name));
  }

  /** `shell` runs a `command` that has no `args`, unless `onlyHooks` limits that to those of the type `command`. */
  #walk(value: Json, shell: Shell | undefined, onlyHooks: boolean): Json {
    if (typeof value === "string") return this.fill(value);
    if (isList(value)) return value.map((part) => this.#walk(part, shell, onlyHooks));
    if (!isObject(value)) return value;
    const { command, args } = value;
    const script = typeof command === "string" && isList(args) ? scriptAmong(this.fill(command), args) : undefined;
    const part = (key: string, inner: Json): Json => {
      if (key === "args" && script && isList(inner)) {
        return inner.map((arg, index) =>
          index === script.index && typeof arg === "string"
            ? this.fill(arg, script.shell)
            : this.#walk(arg, shell, onlyHooks),
        );
      }
      const isRun =
        key === "command" ? args === undefined && (!onlyHooks || value.type === "command") : isCommandSetting(key);
      if (!isRun || typeof inner !== "string") return this.#walk(inner, shell, onlyHooks);
      return this.fill(inner, value.shell === "powershell" ? "powershell" : shell);
    };
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, part(key, inner)]));
  }

  surface(surface: Surface | Block, file: string, chosen: Target["shell"]): Surface | Block {
    const named = chosen === "none" ? undefined : chosen;
    if (surface.policy === "block") {
      const byName = SHELL_FILES.find(([pattern]) => pattern.test(basename(file).toLowerCase()))?.[1];
      return { ...surface, text: this.fill(surface.text, chosen ? named : byName) };
    }
    const shell = chosen ? named : "sh";
    // An entry is usually an MCP server, whose command is a program's path and meets no shell.
    const [first, last] = [surface.path[0], surface.path.at(-1)];
    const isRun = typeof first === "string" && RUN_BY_A_SHELL.includes(first);
    const onlyHooks = surface.policy === "entry" && !chosen && !isRun;
    const filled = this.#walk(surface as unknown as JsonObject, shell, onlyHooks) as unknown as Surface;
    const isCommand = isCommandSetting(last) || (isRun && last === "command");
    return isCommand && "value" in surface && typeof surface.value === "string"
      ? ({ ...filled, value: this.fill(surface.value, shell) } as Surface)
      : filled;
  }
}
