/** Replaces `{{name}}` in a policy, and quotes each value for whatever will read it. */
import { HoldfastError } from "../sys/errors.js";
import type { Language } from "./blocks/languages.js";
import { fillBlock } from "./blocks/quoting.js";
import { isCommandSetting } from "./claude-code/settings.js";
import { badPolicy, type Block, type Surface, type Target } from "./schema.js";
import { fillForShell, scriptAmong, VARIABLE, type Filling, type Shell } from "./shell-quoting.js";
import { isList, isObject, type Json, type JsonObject } from "./values.js";

const VALUE_LIMIT = 65_536;

/** The top-level settings in which a `command` is a command line. */
const RUN_BY_A_SHELL = ["hooks", "statusLine", "subagentStatusLine", "fileSuggestion"];
/** The built-in names that differ from one install of a user's to the next. */
const LOCAL = ["here", "state"];
/** Stands for the braces of a name that is only text, while the others are filled. */
const BRACES = "\uFDD1";

export class Variables implements Filling {
  /** The declared names whose values do not come from others'. */
  readonly independent: string[] = [];
  /** Those of them whose values the caller gave, and which may be secret. */
  readonly given = new Set<string>();
  readonly #source: string;
  readonly #known: Map<string, string>;
  readonly #behind = new Map(LOCAL.map((name) => [name, [name]]));
  readonly #isStrict: boolean;

  /** `builtIn` are always there. `given` override those that the policy has `declared`. */
  constructor(
    source: string,
    builtIn: Record<string, string>,
    declared: Readonly<Record<string, string>> | undefined,
    given: Readonly<Record<string, string>>,
  ) {
    this.#source = source;
    this.#known = new Map(Object.entries(builtIn));
    this.#isStrict = declared !== undefined;
    const unknown = Object.keys(given).find((name) => !Object.hasOwn(declared ?? {}, name));
    if (unknown !== undefined) throw new HoldfastError("bad-input", `${source} has no variable named ${unknown}`);
    for (const [name, value] of Object.entries(declared ?? {})) {
      const filled = Object.hasOwn(given, name) ? String(given[name]) : this.fill(value);
      if (filled.length > VALUE_LIMIT) throw badPolicy(source, `{{${name}}} has more than 65,536 characters`);
      const isDerived = value.search(VARIABLE) !== -1 && filled === this.#tried(value);
      if (!isDerived) this.independent.push(name);
      if (!isDerived && filled !== value) this.given.add(name);
      this.#behind.set(name, isDerived ? this.behind(value) : [name]);
      this.#known.set(name, filled);
    }
  }

  #tried(text: string): string {
    return text.replace(VARIABLE, (whole, name: string) => this.#known.get(name) ?? whole);
  }

  readonly valueOf = (name: string): string => {
    const value = this.#known.get(name);
    if (value === undefined) throw badPolicy(this.#source, `{{${name}}} is not defined before its use`);
    return value;
  };

  readonly refuse = (
    name: string,
    why: string,
    advice = "pass it as an argument, or assign it to a shell variable first",
  ): never => {
    throw badPolicy(this.#source, `{{${name}}} stands ${why}, where its value could be run as code: ${advice}`);
  };

  /** The variables that decide what `text` becomes, leaving out those that are the same for all of a user's installs. */
  behind(text: string): string[] {
    return [...new Set([...text.matchAll(VARIABLE)].flatMap(([, name = ""]) => this.#behind.get(name) ?? []))];
  }

  /** For a file's name, or another variable. */
  fill(text: string): string {
    return text.replace(VARIABLE, (_, name: string) => this.valueOf(name));
  }

  /** In a policy that declares no variables, a name that is not built in is text. */
  #within(text: string, fill: (template: string) => string): string {
    if (this.#isStrict || !text.includes("{{")) return fill(text);
    const template = text.replace(VARIABLE, (whole, name: string) =>
      this.#known.has(name) ? whole : `${BRACES}${name}}}`,
    );
    return fill(template).replaceAll(BRACES, "{{");
  }

  #text(text: string, shell?: Shell): string {
    return this.#within(text, (template) => (shell ? fillForShell(shell, template, this) : this.fill(template)));
  }

  json(value: Json): Json {
    return this.#walk(value, undefined, true);
  }

  /** `shell` runs a `command` that has no `args`, unless `onlyHooks` limits that to those of the type `command`. */
  #walk(value: Json, shell: Shell | undefined, onlyHooks: boolean): Json {
    if (typeof value === "string") return this.#text(value);
    if (isList(value)) return value.map((part) => this.#walk(part, shell, onlyHooks));
    if (!isObject(value)) return value;
    const { command, args } = value;
    const script = typeof command === "string" && isList(args) ? scriptAmong(this.#text(command), args) : undefined;
    const part = (key: string, inner: Json): Json => {
      if (key === "args" && script && isList(inner)) {
        return inner.map((arg, index) =>
          index === script.index && typeof arg === "string"
            ? this.#text(arg, script.shell)
            : this.#walk(arg, shell, onlyHooks),
        );
      }
      const isRun =
        key === "command" ? args === undefined && (!onlyHooks || value.type === "command") : isCommandSetting(key);
      if (!isRun || typeof inner !== "string") return this.#walk(inner, shell, onlyHooks);
      return this.#text(inner, value.shell === "powershell" ? "powershell" : shell);
    };
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [this.#text(key), part(key, inner)]));
  }

  /** `language` is that of a text file. `chosen` overrides it. */
  surface(surface: Surface | Block, chosen: Target["shell"], language: Language | undefined): Surface | Block {
    if (surface.policy === "block") {
      const quoting = chosen === "none" ? "plain" : (chosen ?? language);
      const text = this.#within(surface.text, (template) => fillBlock(quoting, template, this));
      return { ...surface, text, place: this.json(surface.place as Json) as Block["place"] };
    }
    const shell = chosen === "none" ? undefined : (chosen ?? "sh");
    // An entry is usually an MCP server, whose command is a program's path and meets no shell.
    const [first, last] = [surface.path[0], surface.path.at(-1)];
    const isRun = typeof first === "string" && RUN_BY_A_SHELL.includes(first);
    const onlyHooks = surface.policy === "entry" && !chosen && !isRun;
    const filled = this.#walk(surface as unknown as JsonObject, shell, onlyHooks) as unknown as Surface;
    const isCommand = isCommandSetting(last) || (isRun && last === "command");
    return isCommand && "value" in surface && typeof surface.value === "string"
      ? ({ ...filled, value: this.#text(surface.value, shell) } as Surface)
      : filled;
  }
}
