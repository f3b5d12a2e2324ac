/**
 * What callers may see of a file that editors also save, whenever they like. The models of files and policy build on it.
 *
 * The promise is that a change never discards a save which it has not read. The price is that a change made on stale
 * content may show for a while. Such a change is tentative: it hides the save, until it is decided.
 */

/** The entries of a file in order, joined by `+`. */
export type Content = string;

/** `Effects` is whatever else becomes true with a change, such as a record of it. */
export interface SharedFile<Effects = null> {
  /** What a reader sees. Null if there is no file. */
  readonly live: Content | null;
  /** The live content is an editor's, so a change that is under way may not have read it. */
  readonly byEditor: boolean;
  readonly tentative: { readonly shows: Content; readonly hides: Content; readonly effects: Effects } | null;
  /** Saves that are kept beside the file, for a person to merge. */
  readonly conflicts: readonly Content[];
}

export const holding = <Effects = null>(live: Content | null): SharedFile<Effects> => ({
  live,
  byEditor: false,
  tentative: null,
  conflicts: [],
});

/** An editor's save always lands, whatever is under way. */
export function save<Effects>(file: SharedFile<Effects>, content: Content): SharedFile<Effects> {
  return { ...file, live: content, byEditor: true };
}

export interface Changed<Effects> {
  readonly file: SharedFile<Effects>;
  /** After `stale`, the caller reads again. After `tentative`, somebody must {@link decide} before the next change. */
  readonly fate: "made" | "stale" | "tentative";
}

/** What may come of changing the file to `next`, for a caller that read `base`. */
export function change<Effects>(
  file: SharedFile<Effects>,
  base: Content | null,
  next: Content,
  effects: Effects,
): Changed<Effects>[] {
  const { live } = file;
  if (file.tentative) return [{ file, fate: "stale" }];
  if (live === base) return [{ file: { ...file, live: next, byEditor: false }, fate: "made" }];
  if (!file.byEditor || live === null) return [{ file, fate: "stale" }];
  return [
    { file, fate: "stale" },
    {
      file: { ...file, live: next, byEditor: false, tentative: { shows: next, hides: live, effects } },
      fate: "tentative",
    },
  ];
}

export interface Decided<Effects> {
  readonly file: SharedFile<Effects>;
  /**
   * `withdrawn`: the change never happened. Otherwise an editor has saved over it, so there are two saves, and one
   * becomes a conflict: the hidden one if the change is `overtaken`, and the later one if it is `forked`.
   */
  readonly fate: "withdrawn" | "overtaken" | "forked";
  readonly effects: Effects;
}

/** What may become of a tentative change. A conflict arises only if a second save has landed. */
export function decide<Effects>({ live, tentative, conflicts }: SharedFile<Effects>): Decided<Effects>[] {
  if (tentative === null || live === null) return [];
  const { shows, hides, effects } = tentative;
  const leaving = (content: Content, ...aside: Content[]): SharedFile<Effects> => ({
    live: content,
    byEditor: true,
    tentative: null,
    conflicts: [...conflicts, ...aside],
  });
  if (live === shows) return [{ file: leaving(hides), fate: "withdrawn", effects }];
  return [
    { file: leaving(live, hides), fate: "overtaken", effects },
    { file: leaving(hides, live), fate: "forked", effects },
  ];
}

/** After a fork, the live save and the newest conflict change places, so that the later of the two is live again. */
export function giveBack<Effects>(file: SharedFile<Effects>): SharedFile<Effects> {
  const [{ live, conflicts }, later] = [file, file.conflicts.at(-1)];
  return live === null || later === undefined ? file : { ...file, live: later, conflicts: conflicts.with(-1, live) };
}

/** The contents that no change may discard. What a tentative change shows is not among them. */
export function surviving<Effects>({ live, tentative, conflicts }: SharedFile<Effects>): Content[] {
  return [live === tentative?.shows ? null : live, tentative?.hides ?? null, ...conflicts].filter(
    (one) => one !== null,
  );
}
