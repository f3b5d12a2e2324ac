/** What a reviewer reads first: a protocol's promises, their exceptions, and where each is kept. */
import type { Specification, Table } from "../../spec/specification.js";
import { codeHeading } from "./code-section.js";
import { evidenceHeading } from "./evidence-section.js";
import { linkTo } from "./excerpts.js";
import { keepersFor, type Keeper } from "./keepers.js";
import { anchorOf, blocks, code, list, named, prose, section, table } from "./markdown.js";
import type { Protocol } from "./protocols.js";
import type { Sources } from "./sources.js";

const hasExceptions = ({ notPromised }: Specification, id: string): boolean =>
  notPromised.some((one) => new RegExp(`\\b${id}\\b`).test(one));

export const tableSection = ({ title, columns, rows }: Table): string =>
  section(
    `## ${prose(title)}`,
    table(
      columns.map(prose),
      rows.map((row) => row.map(prose)),
    ),
  );

/** File by file, each declaration once. */
function placesOf(keepers: readonly Keeper[]): string {
  const files = new Map<string, Map<string, Keeper>>();
  for (const keeper of keepers.filter(({ isOverview }) => !isOverview)) {
    const places = files.get(keeper.path) ?? new Map<string, Keeper>();
    const name = keeper.name ?? `line ${keeper.first}`;
    files.set(keeper.path, places.set(name, places.get(name) ?? keeper));
  }
  const links = (places: Map<string, Keeper>): string =>
    [...places].map(([name, keeper]) => linkTo(keeper, "../../", code(name))).join(", ");
  return [...files].map(([path, places]) => `${links(places)} in ${code(path.replace("impl/", ""))}`).join("; ");
}

function invariantBlocks({ spec, unstated = {} }: Protocol, { keepers }: Sources, id: string): string {
  const { sentence = "" } = spec.invariants[id] ?? {};
  const further = [
    `[${id in unstated ? "Its lines" : "Its law and lines"}](${spec.name}/code.md#${anchorOf(codeHeading(id))})`,
    `[evidence](${spec.name}/evidence.md#${anchorOf(evidenceHeading(id))})`,
    ...(hasExceptions(spec, id) ? ["[exceptions](#not-promised)"] : []),
  ];
  const kept = `Kept by ${placesOf(keepersFor(keepers, spec.name, id))}. ${further.join(", ")}.`;
  return blocks(`### ${id}`, `${prose(sentence)}\n${list([kept])}`);
}

export function promisesSection(protocol: Protocol, sources: Sources): string {
  const spec: Specification = protocol.spec;
  return blocks(
    section(
      "## Invariants",
      "An invariant is a promise that holds whatever crashes and whoever else is running. Reports name it by its id. " +
        "[Files on disk](#files-on-disk) and [Operations](#operations) explain its words.",
      ...Object.keys(spec.invariants).map((id) => invariantBlocks(protocol, sources, id)),
    ),
    section("## Files on disk", named(["Path", "What it holds"], spec.files)),
    section("## Operations", named(["Operation", "What it does and returns"], spec.operations)),
    section("## After a crash", list(spec.crashes.map(prose))),
    section("## Assumptions", list(spec.assumptions.map(prose))),
    section("## Not promised", list(spec.notPromised.map(prose))),
    ...(spec.tables ?? []).filter(({ limitsPromises }) => limitsPromises).map(tableSection),
    section("## Limits", list(spec.limits.map(prose))),
  );
}

/** What only a port, or a user of the original, has to look up. */
export const rulesSection = (spec: Specification): string =>
  blocks(
    ...(spec.tables ?? []).filter(({ limitsPromises }) => !limitsPromises).map(tableSection),
    section("## Deliberate differences", list(spec.differences.map(prose))),
  );
