/** What the suite sees in the folder itself, during a run and after it. */
import { toText, type SnapshotEntry, type View } from "../../fuzz/disk/disk.js";
import type { Breach } from "../../fuzz/suite/suite.js";
import type { State } from "../../model/files.js";
import { CONFLICT, contentOf, DRAFT, FILE, isPartOfContent, LOG, PRIVATE_MODE, TORN } from "./contents.js";
import { NEIGHBOURS, PRIVATE_MARK } from "./starts.js";
import { intrusion, STICKY_MARK } from "./users.js";

/** The specification's names for what is staged. */
const STAGED = /\.holdfast\.(staging|.+\.(tmp-[^.]+|new|swap|intent|merged|journal))$/;

const isCopy = (entry: SnapshotEntry): boolean => entry.kind === "file" && isPartOfContent(toText(entry.content));

/** An edited copy of the code may stage under other names, and may keep files that are no leftovers, such as a log. */
function isLeftover([path, entry]: readonly [string, SnapshotEntry]): boolean {
  if (path.endsWith("/data.json") || path.startsWith(DRAFT) || CONFLICT.test(path)) return false;
  return STAGED.test(path) || entry.kind === "symlink" || isCopy(entry);
}

/** Every copy of a private file, staged or live, is at most as open as the file was. */
function exposure(view: View): Breach | null {
  for (const [path, entry] of view.snapshot()) {
    if (entry.kind !== "file" || !isCopy(entry)) continue;
    const isRight = path === FILE ? entry.mode === PRIVATE_MODE : (entry.mode & ~PRIVATE_MODE) === 0;
    if (!isRight) return { invariant: "FILES-9", detail: `${path} has the mode ${entry.mode.toString(8)}` };
  }
  return null;
}

export function watch(view: View): Breach | null {
  const text = view.text(FILE);
  if (text !== null && contentOf(text) === TORN) return { invariant: "FILES-1", detail: `${FILE} is torn` };
  if (view.text(STICKY_MARK) !== null) return intrusion(view);
  return view.text(PRIVATE_MARK) === null ? null : exposure(view);
}

export function atEnd(view: View, state: State): Breach | null {
  // What a stranger has planted stays, and can keep recovery from running.
  if (view.text(STICKY_MARK) !== null) return null;
  const entries = [...view.snapshot()].filter(([path]) => !(path in NEIGHBOURS));
  const litter = entries.find(isLeftover);
  if (litter) return { invariant: "FILES-5", detail: `${litter[0]} is still there` };

  const neighbours = Object.entries(NEIGHBOURS);
  const harmed = neighbours.filter(([path, text]) => view.text(path) !== text);
  if (harmed[0] && harmed.length < neighbours.length) {
    return { invariant: "FILES-5", detail: `${harmed[0][0]}, which is not ours, was changed or removed` };
  }

  const texts = entries.flatMap(([path, entry]) =>
    CONFLICT.test(path) && entry.kind === "file" ? [toText(entry.content)] : [],
  );
  if (state.lines) {
    const line = state.lines.find((one) => ![view.text(LOG), ...texts].some((text) => text?.includes(one)));
    return line === undefined ? null : { invariant: "FILES-6", detail: `the appended line ${line} is in no file` };
  }

  const kept = texts.map(contentOf);
  const lost = state.conflicts.find((save) => !kept.includes(save));
  if (lost !== undefined) return { invariant: "FILES-6", detail: `the displaced save ${lost} is in no conflict file` };
  if (kept.length === state.conflicts.length) return null;
  return { invariant: "FILES-6", detail: `a conflict file is left that holds no displaced save: ${kept.join(", ")}` };
}
