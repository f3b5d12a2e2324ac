/** Finds the handlers of one event that run a given command. A file's base name is never evidence. */
import { matcherKey } from "../claude-code/hooks.js";
import { membersNamed, membersOf, valueOf, type Member, type Node } from "../formats/tree.js";
import { commandIn, plainWords, scriptsIn, stretchOf, wordsOf, type Word } from "../shell.js";
import { fieldOf, groupBy, type JsonObject } from "../values.js";

export interface Command {
  readonly command: string;
  readonly args?: readonly string[] | undefined;
}

export interface Handler extends Command {
  readonly member: Member;
  readonly fields: JsonObject;
  /** The group that holds it, that group's list of handlers, and the key of its matcher. */
  readonly group: Member;
  readonly list: Node;
  readonly matcher: string;
  readonly words: readonly Word[];
  /** The whole command is a shell comment, whose words are in `words`. */
  readonly commentedOut: boolean;
}

export const commandKey = ({ command, args }: Command): string => JSON.stringify([command, args]);
export const wordsIn = ({ command, args }: Command, home?: string): Word[] =>
  args ? plainWords([command, ...args]) : wordsOf(command, home);

function handlersIn(event: string, group: Member, home: string | undefined): Handler[] {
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
    const words = wordsIn({ command: live, args }, home);
    return [{ member, fields, group, list, matcher, command, args, words, commentedOut: live !== command }];
  });
}

const wordsKey = ({ args }: Command, words: readonly Word[]): string =>
  JSON.stringify([args === undefined, words.map(({ text, kind }) => [kind, text])]);

/** The words of `handler` that are the command `words`. */
export const placeIn = (handler: Handler, words: readonly Word[], mayGoOn = true): Word[] | undefined =>
  scriptsIn(words).length > 0 ? stretchOf(handler.words, words) : commandIn(handler.words, words, !mayGoOn);

export class Handlers {
  readonly all: readonly Handler[];
  readonly #home: string | undefined;
  readonly #byWords: Map<string, Handler[]>;
  readonly #byWord: Map<string, { readonly handler: Handler }[]>;

  /** Groups and handlers of another shape are passed over. `home` is what `~` and `$HOME` stand for. */
  constructor(event: string, groups: Node | undefined, home: string | undefined) {
    this.all = groups ? membersOf(groups).flatMap((group) => handlersIn(event, group, home)) : [];
    this.#home = home;
    this.#byWords = groupBy(this.all, (one) => wordsKey(one, one.words));
    const uses = this.all.flatMap((handler) => handler.words.map(({ text }) => ({ handler, text })));
    this.#byWord = groupBy(uses, ({ text }) => text);
  }

  /** Those that are `command` word for word, however each word is quoted and the home folder is spelled. */
  exactly(command: Command): Handler[] {
    const key = wordsKey(command, wordsIn(command, this.#home));
    return this.#byWords.get(key)?.filter(({ member }) => !member.removed) ?? [];
  }

  /**
   * Those that are `command`, and then those that have more around it, such as an interpreter or a redirect. A command
   * with no script of its own may have more arguments only if it `isOnRecord`: they could make it another one.
   */
  running(command: Command, isOnRecord = false): Handler[] {
    const words = wordsIn(command, this.#home);
    if (words.length === 0) return this.exactly(command);
    // By its rarest word, since many hooks may share one script.
    const uses = words
      .map(({ text }) => this.#byWord.get(text) ?? [])
      .reduce((one, other) => (other.length < one.length ? other : one));
    const around = uses
      .map(({ handler }) => handler)
      .filter((one) => !one.member.removed && placeIn(one, words, isOnRecord));
    return [...new Set([...this.exactly(command), ...around])];
  }
}
