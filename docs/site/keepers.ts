/** Finds the code that keeps each invariant, by the ids in the comments of `impl/`. */
import ts from "typescript";
import { excerptOf, ID, lineAt, nameAround, sourcesWithIds, type Excerpt } from "./excerpts.js";

/** A comment inside a function often speaks of a few statements, so up to this many more lines are taken. */
const FOLLOWING_LINE_LIMIT = 3;

/** A comment that names an invariant, with the code that it is about. */
export interface Keeper extends Excerpt {
  readonly id: string;
  /** The comment opens its file. It says what all of that is for, and so points at no line. */
  readonly isOverview: boolean;
}

/** Where the code ends that a comment above `node` is about. */
function endOfSubject(node: ts.Node, source: ts.SourceFile): number {
  // Such as an `else`, or the brace that ends a block.
  if (ts.isToken(node)) return node.parent.end;
  if (!ts.isStatement(node) || !ts.isBlock(node.parent)) return node.end;
  let { end } = node;
  for (const next of node.parent.statements.slice(node.parent.statements.indexOf(node) + 1)) {
    const isApart = lineAt(source, next.getStart()) > lineAt(source, end) + 1;
    if (isApart || lineAt(source, next.end) > lineAt(source, node.end) + FOLLOWING_LINE_LIMIT) break;
    end = next.end;
  }
  return end;
}

function keepersIn(source: ts.SourceFile): Keeper[] {
  const keepers: Keeper[] = [];
  const seen = new Set<number>();
  function note(ranges: readonly ts.CommentRange[], isOverview: boolean, about: (from: number) => Excerpt): void {
    // The outermost node comes first, and the comment is that one's.
    const fresh = ranges.filter(({ pos }) => seen.size < seen.add(pos).size);
    const ids = new Set(fresh.flatMap(({ pos, end }) => source.text.slice(pos, end).match(ID) ?? []));
    for (const id of ids) keepers.push({ ...about(fresh[0]?.pos ?? 0), id, isOverview });
  }
  function visit(node: ts.Node): void {
    if (ts.isJSDoc(node)) return;
    if (node.kind !== ts.SyntaxKind.SyntaxList) {
      const [above = [], beside = []] = [
        ts.getLeadingCommentRanges(source.text, node.pos),
        ts.getTrailingCommentRanges(source.text, node.end),
      ];
      note(above, false, (from) => excerptOf(source, from, endOfSubject(node, source), nameAround(node)));
      note(beside, false, () => excerptOf(source, node.getStart(), node.end, nameAround(node)));
    }
    node.getChildren().forEach(visit);
  }
  const [head] = ts.getLeadingCommentRanges(source.text, 0) ?? [];
  if (head) note([head], true, (from) => excerptOf(source, from, head.end));
  source.getChildren().forEach(visit);
  return keepers.sort((one, other) => one.first - other.first);
}

export const keepersOf = (root: string): Keeper[] => sourcesWithIds(root, "impl").flatMap(keepersIn);

/** Those of one invariant, with the protocol's own folder first. One that lies inside another is left out. */
export function keepersFor(keepers: readonly Keeper[], protocol: string, id: string): Keeper[] {
  const all = keepers.filter((keeper) => keeper.id === id);
  const isInside = (one: Keeper, other: Keeper): boolean =>
    one !== other && one.path === other.path && other.first < one.first && one.last <= other.last;
  const rank = ({ path }: Keeper): number => Number(!path.startsWith(`impl/${protocol}/`));
  return all.filter((one) => !all.some((other) => isInside(one, other))).sort((one, other) => rank(one) - rank(other));
}

/** Each of the `invariants` that no line keeps, and each id in a comment that is neither one of them nor of `rules`. */
export function keeperGaps(
  keepers: readonly Keeper[],
  invariants: readonly string[],
  rules: readonly string[],
): string[] {
  const unkept = invariants.filter((id) => !keepers.some((keeper) => keeper.id === id && !keeper.isOverview));
  const unknown = keepers.filter(({ id }) => !invariants.includes(id) && !rules.includes(id));
  return [
    ...unkept.map((id) => `no code keeps ${id}: name it in a comment of impl/, above or beside the lines that do`),
    ...unknown.map(({ path, first, id }) => `${path}:${first} names ${id}, which no specification has`),
  ];
}
