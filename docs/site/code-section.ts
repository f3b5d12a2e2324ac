/** The page that shows each invariant with its law and the lines that keep it. */
import type { Specification } from "../../spec/specification.js";
import { shown } from "./excerpts.js";
import { keepersFor, type Keeper } from "./keepers.js";
import { blocks, code, prose } from "./markdown.js";
import type { Protocol } from "./protocols.js";
import type { Sources } from "./sources.js";

const ROOT = "../../../";

/** Not the bare id, which is the heading of its definition. */
export const codeHeading = (id: string): string => `Law and code of ${id}`;

const captionOf = ({ name, isOverview }: Keeper): string =>
  isOverview ? "**Explained** in" : name === undefined ? "**Kept** at" : `**Kept** in ${code(name)},`;

function lawBlocks(spec: Specification, id: string, { laws }: Sources, why: string | undefined): string[] {
  if (why === undefined) return laws.filter((law) => law.id === id).map((law) => shown(law, ROOT, "**Law**,"));
  return [`**No law**, since ${prose(why)}. What checks it instead: ${prose(spec.invariants[id]?.check ?? "")}`];
}

export function codeSection({ spec, unstated = {} }: Protocol, sources: Sources): string {
  return blocks(
    "Each invariant stands here with its *law*, which says the same of [the model](model.md) in a form that runs, and " +
      "with the lines that keep it. Most laws take one step of the model: the state `before`, the operation, and its " +
      "outcome, which has the `next` state and either a `result` or the step that follows, `then`. Where a law says less " +
      "than its sentence, [the checker](evidence.md) holds the real code to the rest.",
    "In the code, `yield* sys.…` is one system call. `afterCommit` marks what comes after the commit point, where a " +
      "failure is `unconfirmed`. Protocols are built from `impl/durable/`, so some of the lines are there.",
    ...Object.entries(spec.invariants).map(([id, { sentence }]) =>
      blocks(
        `## ${codeHeading(id)}`,
        `> ${id}: ${prose(sentence)}`,
        ...lawBlocks(spec, id, sources, unstated[id]),
        ...keepersFor(sources.keepers, spec.name, id).map((keeper) => shown(keeper, ROOT, captionOf(keeper))),
      ),
    ),
  );
}
