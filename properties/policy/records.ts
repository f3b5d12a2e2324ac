/** What must be true of the files once the closing operations have recovered them. */
import { hash } from "node:crypto";
import { basename, dirname } from "node:path";
import { toText, type View } from "../../fuzz/disk/disk.js";
import type { Breach } from "../../fuzz/suite/suite.js";
import { NAMES, type Name, type State } from "../../model/policy.js";
import {
  contentOf,
  COPY,
  EXCLUDE,
  FILES,
  IDLE_FILES,
  MARK,
  NO_EXCHANGE,
  NO_MODES,
  PRIVATE,
  SECRET,
} from "./contents.js";
import { kindOf, logOf, manifestOf } from "./perform.js";
import { FIRST_RUN, NEIGHBOURS } from "./starts.js";

/** The names that a write has only while it runs. Any other file may be there for good, such as a copy's own log. */
const STAGED =
  /\/\.holdfast\..*\.(journal|merged|record|install|intent|swap|new|tmp(-[\w-]+)?|kept\/(staged|merged|(next|job)-\w+))$/;

const besideOf = (name: Name): string => `${dirname(FILES[name])}/.holdfast.${basename(FILES[name])}.`;

type Line = Partial<Record<"action" | "id" | "target", string>>;

/** A fragment that a crash left is not a line. */
function parsed(lines: readonly string[]): Line[] {
  return lines.flatMap((line) => {
    try {
      return [JSON.parse(line) as Line];
    } catch {
      return [];
    }
  });
}

/** An owner's log has its changes in order, each once, and at least those up to its last merge that returned. */
function checkLog(view: View, state: State, owner: string, name: Name): Breach | null {
  const log = view.text(logOf(owner)) ?? "";
  if (log.includes(MARK)) return { invariant: "POLICY-10", detail: `${logOf(owner)} holds a value from the file` };
  const logged = parsed(log.split("\n")).filter(({ target = FILES.settings }) => target.endsWith(FILES[name]));
  // The model has one word for all the lines of a kind that one change gives. A line that is there twice still counts twice.
  const [changes, seen] = [new Set<string>(), new Set<unknown>()];
  const found = logged.flatMap(({ action = "", id }) => {
    const isNew = changes.size < changes.add(`${id?.split("-")[0]} ${kindOf(action)}`).size;
    return seen.size === seen.add(id).size || isNew ? kindOf(action) : [];
  });
  const committed = state[name].changes[owner] ?? [];
  const due = Math.max(found.length, state[name].logged[owner] ?? 0);
  if (found.join() === committed.slice(0, due).join()) return null;
  return {
    invariant: "POLICY-3",
    detail: `${owner} logged [${found.join(", ")}], and committed [${committed.join(", ")}]`,
  };
}

/** The digest of the list in a file, computed apart from the implementation. */
function digestOf(view: View, name: Name): string {
  const text = view.text(FILES[name])?.trim() || "{}";
  const { deny = [] } = JSON.parse(name === "rules" ? `{"deny": ${text.replace(/^deny = /, "")}}` : text) as {
    deny?: string[];
  };
  return hash("sha256", JSON.stringify(deny).replaceAll(",", ", ").replaceAll("é", "\\u00e9"));
}

/** Each install has one stamp for each file that it is in. Those of the last merge have the files' digests. */
function checkStamps(view: View, state: State, name: Name): Breach | null {
  for (const [claimant, isThere] of Object.entries(state[name].stamped)) {
    const [owner = "", scope] = claimant.split("/");
    const { surfaces = [] } = JSON.parse(view.text(manifestOf(owner)) ?? "{}") as {
      surfaces?: Record<string, string>[];
    };
    const digests = surfaces
      .filter(
        ({ surface, install, target = FILES.settings }) =>
          surface === "settings:deny" && !install === !scope && target.endsWith(FILES[name]),
      )
      .map((stamp) => stamp.content_sha256);
    const isLast = state.last?.claimant === claimant && state.last.names.includes(name);
    if (digests.length !== Number(isThere) || (isLast && isThere && digests[0] !== digestOf(view, name)))
      return { invariant: "POLICY-9", detail: `${manifestOf(owner)} does not describe ${FILES[name]}` };
  }
  return null;
}

function checkLeftovers(view: View, state: State): Breach | null {
  const neighbours = view.text(FIRST_RUN) === null ? Object.keys(NEIGHBOURS) : [];
  const harmed = neighbours.find((path) => view.text(path) !== NEIGHBOURS[path]);
  if (harmed) return { invariant: "POLICY-8", detail: `${harmed}, which is another file's, was changed` };
  const needless = IDLE_FILES.find((path) => view.text(path) !== null);
  if (needless) return { invariant: "POLICY-11", detail: `${needless} was made, though its target asks for nothing` };
  const isOthers = (path: string): boolean =>
    path.replace(`${COPY}/`, "") in NEIGHBOURS ||
    /^(?:acme|beta)\//.exec(path)?.[0] === (state.last?.claimant.startsWith("acme") ? "beta/" : "acme/");
  const ours = [...view.snapshot()].filter(([path]) => path.includes("/.holdfast.") && !isOthers(path));
  // What a dead `writeAtomic` has staged is for the next one to remove.
  const litter = ours.find(([path]) => STAGED.test(path) && !path.startsWith(`${besideOf("settings")}tmp-`));
  if (litter) return { invariant: "POLICY-8", detail: `${litter[0]} is still there` };
  for (const name of NAMES) {
    const kept = ours.flatMap(([path, entry]) =>
      path.replace(".kept/", ".").startsWith(`${besideOf(name)}conflict-`) && entry.kind === "file"
        ? [contentOf(toText(entry.content), name)]
        : [],
    );
    const { conflicts } = state[name].file;
    if (kept.join() === conflicts.join()) continue;
    const detail = `the conflict files hold [${kept.join(", ")}], where [${conflicts.join(", ")}] were displaced`;
    return { invariant: "POLICY-2", detail };
  }
  return null;
}

/** Neither the private file, nor a record that quotes it, may be open to others. */
function checkAccess(view: View): Breach | null {
  if (view.text(PRIVATE) === null) return null;
  const quotes = (path: string, content: string): boolean =>
    path.startsWith(besideOf("settings")) && content.includes(MARK);
  for (const [path, entry] of view.snapshot()) {
    if (entry.kind !== "file" || !(path === FILES.settings || quotes(path, entry.content))) continue;
    if (entry.mode & 0o077) return { invariant: "POLICY-13", detail: `${path} has the mode ${entry.mode.toString(8)}` };
  }
  return null;
}

/** Whether `path` is what a rename is about to publish: the one kind of file with values that may lie beside the operator's. */
function awaitsRename(view: View, path: string): boolean {
  // What a `writeAtomic` stages is its caller's, and no record of a policy's.
  if (/\.tmp-[\w+-]+$/.test(path)) return true;
  const name = NAMES.find((one) => path === `${besideOf(one)}merged`);
  return name !== undefined && (view.text(NO_EXCHANGE) !== null || view.text(FILES[name]) === null);
}

const isOpenToReaders = (mode: number): boolean => (mode & 0o044 & ~((mode & 0o022) << 1)) !== 0;

/**
 * A file of ours that has any value lies where neither git nor a mere reader finds it, whatever git comes to ignore.
 * One that awaits its rename is excluded, if there is a repository.
 */
export function checkSecrets(view: View): Breach | null {
  const [excluded, snapshot] = [view.text(EXCLUDE)?.split("\n"), view.snapshot()];
  for (const [path, entry] of snapshot) {
    if (entry.kind !== "file" || !path.includes("/.holdfast.")) continue;
    if (!entry.content.includes(SECRET) && !entry.content.includes(MARK)) continue;
    const isBeside = awaitsRename(view, path);
    const isIgnored = isBeside
      ? (excluded?.includes(`/${path.replace(/[^.]+$/, "*")}`) ?? true)
      : view.text(`${dirname(path)}/.gitignore`) === "*\n";
    if (!isIgnored) return { invariant: "POLICY-16", detail: `${path} has a value, and git would take it` };
    if (isBeside || view.text(NO_MODES) !== null) continue;
    // The staged content has the file's own mode, so only its folder keeps readers out.
    const guard = path.endsWith("/merged") ? snapshot.get(dirname(path)) : entry;
    if (guard && guard.kind !== "symlink" && isOpenToReaders(guard.mode))
      return { invariant: "POLICY-16", detail: `${path} has a value, and is open to the file's readers` };
  }
  return null;
}

/** Every list of closing commands ends its merges with one that includes each file which may have been changed. */
export function atEnd(view: View, state: State): Breach | null {
  const logs = ["acme", "beta"].flatMap((owner) => NAMES.map((name) => checkLog(view, state, owner, name)));
  return (
    checkLeftovers(view, state) ??
    checkAccess(view) ??
    (state.isPlanted ? null : checkSecrets(view)) ??
    logs.find(Boolean) ??
    NAMES.map((name) => checkStamps(view, state, name)).find(Boolean) ??
    null
  );
}
