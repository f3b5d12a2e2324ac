/** The table of conditions and findings, for people. It is short enough to fit on a screen. */
import { printable } from "../../impl/sys/terminal.js";
import { partsOf, type Condition } from "../scenario/conditions.js";
import type { Counterexample } from "./counterexample.js";
import type { Table } from "./table.js";
import type { Tally } from "./tally.js";

export const NOT_TESTED = "not tested";
const OPERATIONS_LIMIT = 56;
/** Up to so many findings may take two lines each. */
const WRAPPED_LIMIT = 10;

const cut = (text: string, limit: number): string =>
  text.length > limit ? `${text.slice(0, limit - 1).replace(/\p{Surrogate}$/u, "")}…` : text;

/** What ran, and what came of it. */
export function gistOf({ rows, detail, gist }: Counterexample): string {
  const begun = rows.filter(({ kind, actor }) => kind === "begin" && actor !== "Z");
  const operations = gist ?? begun.map(({ text }) => text).join(" ‖ ");
  return printable(`${cut(operations, OPERATIONS_LIMIT)}: ${detail}`.replace(/\s*\n\s*/g, " "));
}

export function tableLines({ conditions, untested, findings }: Table, width: number): string[] {
  const names = Object.keys(conditions) as Condition[];
  const rest = names.filter((name) => !findings.some(({ id }) => partsOf(id)[0] === name));
  const group = (label: string, verdict: string): [string, string][] => {
    const members = rest.filter((name) => conditions[name] === verdict);
    return members.length > 0 ? [[label, members.join(", ")]] : [];
  };
  const gists = findings.map(({ counterexample }) => gistOf(counterexample));
  const found = findings.map(({ id, accepted }, at): [string, string] => {
    const first = gists.indexOf(gists[at] as string);
    return [accepted ? `${id} (accepted)` : id, first < at ? `as ${findings[first]?.id}` : (gists[at] as string)];
  });
  const others = [
    ...group("nothing new", "violation"),
    ...group("inconclusive", "inconclusive"),
    ...group("pass", "pass"),
  ];
  if (untested.length > 0) others.push([NOT_TESTED, untested.join(", ")]);
  const column = Math.max(...[...found, ...others].map(([label]) => label.length), 0) + 2;
  const line = ([label, text]: [string, string]): string => `  ${label.padEnd(column)}${text}`;
  const room = width - column - 2;
  const lines = ([label, text]: [string, string]): string[] => {
    if (text.length <= room || found.length > WRAPPED_LIMIT) return [line([label, cut(text, room)])];
    const end = Math.max(text.lastIndexOf(" ", room), room >> 1);
    return [line([label, text.slice(0, end)]), line(["", cut(text.slice(end).trimStart(), room)])];
  };
  return [...found.flatMap(lines), ...others.map(line)];
}

/** How to change `accept`, in the form in which the user gives it. */
export function acceptLines({ findings, toAccept: pasted, gone, acceptBy }: Table & Pick<Tally, "acceptBy">): string[] {
  const failing = acceptBy === null ? [] : findings.filter(({ accepted }) => !accepted).map(({ id }) => id);
  const list = (items: readonly string[]): string => items.map((item) => `"${item}"`).join(", ");
  const field = acceptBy === "flag" ? "--accept" : acceptBy === "file" ? '"accept"' : "accept";
  return [
    ...(gone.length > 0
      ? [`Accepted, and no longer found: ${list(gone)}. Remove that from ${field}, so that it stays away.`]
      : []),
    ...(failing.length > 0
      ? [
          "To go on with what the code never promised, and stay strict about the rest, add:",
          acceptBy === "flag" ? `  ${field} ${pasted.join(",")}` : `  ${field}: [${list(pasted)}],`,
        ]
      : []),
  ];
}

/** A row for each condition: its name, its verdict, and the harms that it does. */
export function conditionRows({ conditions, untested, findings }: Table): [string, string, string][] {
  return [...Object.entries(conditions), ...untested.map((name) => [name, NOT_TESTED] as const)].map(
    ([name, verdict]) => {
      const own = findings.filter(({ id }) => partsOf(id)[0] === name);
      const harms = own.map(({ id, accepted }) => `${partsOf(id)[1]}${accepted ? " (accepted)" : ""}`);
      return [name, verdict, harms.join(", ") || (verdict === "violation" ? "nothing new" : "")];
    },
  );
}
