/** What the suite sees in the folder itself, during a run and after it. */
import { toText, type View } from "../../fuzz/disk/disk.js";
import type { Breach } from "../../fuzz/suite/suite.js";
import type { State } from "../../model/files.js";
import { contentOf, FILE, TORN } from "./contents.js";
import { NEIGHBOURS, PRIVATE_MARK, PRIVATE_MODE } from "./starts.js";

const STAYS = /\.(lock|ledger|conflict-\d+)$/;

/** Every copy of a private file, staged or live, is at most as open as the file was. */
function exposure(view: View): Breach | null {
  for (const [path, entry] of view.snapshot()) {
    if (entry.kind !== "file" || !path.startsWith("state/") || path.endsWith(".lock")) continue;
    const isRight = path === FILE ? entry.mode === PRIVATE_MODE : (entry.mode & ~PRIVATE_MODE) === 0;
    if (!isRight) return { invariant: "FILES-9", detail: `${path} has the mode ${entry.mode.toString(8)}` };
  }
  return null;
}

export function watch(view: View): Breach | null {
  const text = view.text(FILE);
  if (text !== null && contentOf(text) === TORN) return { invariant: "FILES-1", detail: `${FILE} is torn` };
  return view.text(PRIVATE_MARK) === null ? null : exposure(view);
}

export function atEnd(view: View, state: State): Breach | null {
  const entries = [...view.snapshot()].filter(([path]) => !(path in NEIGHBOURS));
  const [litter] = entries.filter(([path]) => path.includes(".holdfast.") && !STAYS.test(path));
  if (litter) return { invariant: "FILES-5", detail: `${litter[0]} is still there` };

  const neighbours = Object.entries(NEIGHBOURS);
  const harmed = neighbours.filter(([path, text]) => view.text(path) !== text);
  if (harmed[0] && harmed.length < neighbours.length) {
    return { invariant: "FILES-5", detail: `${harmed[0][0]}, which is not ours, was changed or removed` };
  }

  const kept = entries.flatMap(([path, entry]) =>
    path.includes(".conflict-") && entry.kind === "file" ? [contentOf(toText(entry.content))] : [],
  );
  const lost = state.conflicts.find((save) => !kept.includes(save));
  if (lost !== undefined) return { invariant: "FILES-6", detail: `the displaced save ${lost} is in no conflict file` };
  if (kept.length === state.conflicts.length) return null;
  return { invariant: "FILES-6", detail: `a conflict file is left that holds no displaced save: ${kept.join(", ")}` };
}
