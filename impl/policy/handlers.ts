/** Finds the handlers of one event that run a given command. A file's base name is never evidence. */
import { matcherKey } from "./claude-code.js";
import { plainWords, scriptsIn, stretchOf, wordsOf, type Word } from "./shell.js";
import type { Container, Member } from "./syntax.js";
import { membersNamed, membersOf, valueOf } from "./tree.js";
import { fieldOf, groupBy, type JsonObject } from "./values.js";

export interface Command {
  readonly command: string;
  readonly args?: readonly string[] | undefined;
}

export interface Handler extends Command {
  readonly member: Member;
  readonly fields: JsonObject;
  /** The group that holds it, that group's list of handlers, and the key of its matcher. */
  readonly group: Member;
  readonly list: Container;
  readonly matcher: string;
  readonly words: readonly Word[];
  /** The whole command is a shell comment, whose words are in `words`. */
  readonly commentedOut: boolean;
}

export const commandKey = ({ command, args }: Command): string => JSON.stringify([command, args]);
export const wordsIn = ({ command, args }: Command): Word[] =>
  args ? plainWords([command, ...args]) : wordsOf(command);

function handlersIn(event: string, group: Member): Handler[] {
  if (group.value.kind !== "object") return [];
  const list = membersNamed(group.value, "hooks").at(-1)?.value;
  if (list?.kind !== "array") return [];
  const spelled = membersNamed(group.value, "matcher").at(-1);
  const matcher = matcherKey(event, spelled && valueOf(spelled.value));
  return membersOf(list).flatMap((member) => {
    const fields = valueOf(member.value) as JsonObject;
    const command = fieldOf(fields, "command");
    if (typeof command !== "string") return [];
    const args = Array.isArray(fields.args)
      ? fields.args.map((arg) => (typeof arg === "string" ? arg : ""))
      : undefined;
    const live = args ? command : command.replace(/^\s*#+\s*(?=.*$)/, "");
    const words = wordsIn({ command: live, args });
    return [{ member, fields, group, list, matcher, command, args, words, commentedOut: live !== command }];
  });
}

export class Handlers {
  readonly #byCommand: Map<string, Handler[]>;
  readonly #byScript: Map<string, { readonly handler: Handler }[]>;

  /** Groups and handlers of another shape are passed over. */
  constructor(event: string, groups: Container | undefined) {
    const all = groups ? membersOf(groups).flatMap((group) => handlersIn(event, group)) : [];
    const uses = all.flatMap((handler) => scriptsIn(handler.words).map(({ text }) => ({ handler, text })));
    this.#byCommand = groupBy(all, (one) =>
      commandKey(one.commentedOut ? { command: one.command.replace(/^\s*#+\s*/, "") } : one),
    );
    this.#byScript = groupBy(uses, ({ text }) => text);
  }

  exactly(command: Command): Handler[] {
    return this.#byCommand.get(commandKey(command))?.filter(({ member }) => !member.removed) ?? [];
  }

  /** Those that are `command`, and then those that have more around it, such as an interpreter or a redirect. */
  running(command: Command): Handler[] {
    const words = wordsIn(command);
    const uses = this.#byScript.get(scriptsIn(words)[0]?.text ?? "") ?? [];
    const around = uses
      .map(({ handler }) => handler)
      .filter((one) => !one.member.removed && stretchOf(one.words, words));
    return [...new Set([...this.exactly(command), ...around])];
  }
}
