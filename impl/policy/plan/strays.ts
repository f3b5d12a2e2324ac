/** With `claim`: names what still runs our program though the policy does not have it, such as a dropped hook. */
import { isCommandSetting } from "../claude-code/settings.js";
import { membersOf, type Node } from "../formats/tree.js";
import { programsIn, wordsOf } from "../shell.js";
import { isList, isObject, pathName, type Json, type Path } from "../values.js";
import type { Draft } from "./draft.js";
import { namesOwner } from "./lineage.js";

const STRAYS_SHOWN = 20;
/** How many characters of a JSON file are read only for this search. A host may keep its whole history in one. */
const SEARCH_LIMIT = 512 * 1024;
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
  let allowance = SEARCH_LIMIT;
  function look(node: Node, path: Path, isAllowed = false): void {
    const { kind, members, span } = node;
    const cost = isAllowed || kind === "scalar" || members || !span ? 0 : span.end - span.start;
    if (cost > allowance) return;
    allowance -= cost;
    if (node.kind === "scalar" && isCommand(path.at(-1)) && typeof node.scalar === "string" && isOurs(node.scalar))
      strays.push(pathName(path));
    for (const [index, { key, value }] of (node.obstacle ? [] : membersOf(node)).entries())
      look(value, [...path, key ?? index], isAllowed || cost > 0);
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
