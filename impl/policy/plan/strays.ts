/** With `claim`: names what still runs our program though the policy does not have it, such as a dropped hook. */
import { isCommandSetting } from "../claude-code/settings.js";
import { membersOf, type Node } from "../formats/tree.js";
import { programsIn, wordsOf } from "../shell.js";
import { isList, isObject, pathName, type Json, type Path } from "../values.js";
import type { Draft } from "./draft.js";
import { namesOwner } from "./lineage.js";

const STRAYS_SHOWN = 20;
const isCommand = (key: unknown): boolean => key === "command" || key === "cmd" || isCommandSetting(key);

function commandsIn(value: Json | undefined, key?: unknown): string[] {
  if (typeof value === "string") return isCommand(key) ? [value] : [];
  if (isList(value)) return value.flatMap((part) => commandsIn(part));
  return Object.entries(isObject(value) ? value : {}).flatMap(([name, part]) => commandsIn(part, name));
}

/** The folders of a command's programs, but for those that all programs share. */
const foldersOf = (command: string, home: string | undefined): string[] =>
  programsIn(wordsOf(command, home))
    .map(({ text }) => text.slice(0, Math.max(text.lastIndexOf("/"), 0)))
    .filter((folder) => folder !== "" && folder !== home && !/(?:^|\/usr|\/\.?local|\/homebrew)\/s?bin$/.test(folder));

export function warnOfStrays(draft: Draft): void {
  const { owner, home, rules } = draft.intent;
  const known = rules.flatMap((rule) =>
    commandsIn(rule as unknown as Json).concat("value" in rule ? commandsIn(rule.value, rule.path.at(-1)) : []),
  );
  const held = [...draft.claims.values(), ...draft.rivals.claims].flatMap((claim) => commandsIn(claim as Json));
  const wanted = new Set([...held, ...(draft.intent.remove ? [] : known)]);
  const folders = new Set(known.flatMap((command) => foldersOf(command, home)));
  const isOurs = (command: string): boolean =>
    ![...wanted].some((one) => command.includes(one)) &&
    (namesOwner(command.replaceAll(home ?? "\0", ""), owner) ||
      foldersOf(command, home).some((one) => folders.has(one)));
  const strays: string[] = [];
  function look(node: Node, path: Path): void {
    if (node.kind === "scalar" && isCommand(path.at(-1)) && typeof node.scalar === "string" && isOurs(node.scalar))
      strays.push(pathName(path));
    for (const [index, { key, value }] of (node.obstacle ? [] : membersOf(node)).entries())
      look(value, [...path, key ?? index]);
  }
  look(draft.editor.document.root.value, []);
  if (strays.length === 0) return;
  const more = strays.length > STRAYS_SHOWN ? ` and ${strays.length - STRAYS_SHOWN} more` : "";
  const advice = "If an earlier version put that there, delete it";
  draft.warn(
    "left-behind",
    `${strays.slice(0, STRAYS_SHOWN).join(", ")}${more} may run ${owner}, and the policy has no such entry. ${advice}`,
  );
}
