/** What must be true of the files once the closing operations have recovered them. */
import { hash } from "node:crypto";
import { toText, type View } from "../../fuzz/disk/disk.js";
import type { Breach } from "../../fuzz/suite/suite.js";
import type { State } from "../../model/policy.js";
import { contentOf, itemsOf, logOf, manifestOf, MARK } from "./perform.js";

/** The actions in a log. A fragment that a crash left is not a line. */
function actionsIn(log: string): string[] {
  return log.split("\n").flatMap((line) => {
    try {
      return [(JSON.parse(line) as { action: string }).action];
    } catch {
      return [];
    }
  });
}

function checkLog(view: View, state: State, owner: string): Breach | null {
  const log = view.text(logOf(owner)) ?? "";
  if (log.includes(MARK)) return { invariant: "POLICY-10", detail: `${logOf(owner)} holds a value from the file` };
  const logged = actionsIn(log).join(", ");
  const committed = state.log.flatMap((line) => (line.startsWith(`${owner} `) ? line.split(" ").slice(1) : []));
  if (logged === committed.join(", ")) return null;
  return { invariant: "POLICY-3", detail: `${owner} logged [${logged}], and committed [${committed.join(", ")}]` };
}

function checkManifest(view: View, state: State, owner: string): Breach | null {
  const { surfaces = [] } = JSON.parse(view.text(manifestOf(owner)) ?? "{}") as { surfaces?: Record<string, string>[] };
  const digest = hash("sha256", JSON.stringify(itemsOf(state.live)).replaceAll(",", ", "));
  const stamped = surfaces.map((surface) => surface.content_sha256).join();
  if (stamped === (owner in state.claims ? digest : "")) return null;
  return { invariant: "POLICY-9", detail: `${manifestOf(owner)} does not describe the file` };
}

function checkLeftovers(view: View, state: State): Breach | null {
  const ours = [...view.snapshot()].filter(([path]) => path.includes("/.holdfast."));
  const [litter] = ours.filter(([path]) => !/\.(lock|ledger|conflict-\d+)$/.test(path));
  if (litter) return { invariant: "POLICY-8", detail: `${litter[0]} is still there` };
  const kept = ours.flatMap(([path, entry]) =>
    path.includes(".conflict-") && entry.kind === "file" ? [contentOf(toText(entry.content))] : [],
  );
  if (kept.join() === state.conflicts.join()) return null;
  const detail = `the conflict files hold [${kept.join(", ")}], where [${state.conflicts.join(", ")}] were displaced`;
  return { invariant: "POLICY-2", detail };
}

/** Every list of closing commands has a merge by each owner that may have run, and acme's is the last. */
export function atEnd(view: View, state: State): Breach | null {
  return (
    checkLeftovers(view, state) ??
    checkLog(view, state, "acme") ??
    checkLog(view, state, "beta") ??
    checkManifest(view, state, "acme")
  );
}
