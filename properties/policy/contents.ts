/** How the model's contents are written in real files, and how its merges are written as policies. */
import type { Installer, Policy, Surface, Target } from "../../impl/policy/index.js";
import { contentFrom, entriesOf, PARTS, UNUSABLE, type Content, type Merge, type Name } from "../../model/policy.js";

/** What the model need not know of how a merge or a plan is asked for. */
export interface Asking {
  /** The public function, where the model has one operation for several. */
  readonly verb?: "restore" | "harden" | "status";
  /** Its policy also has parts that must change nothing, such as a host that is not installed. */
  readonly hasIdleParts?: true;
  /** The operator makes the settings private once the change is staged. */
  readonly isNarrowed?: true;
}

/** They have a folder each, since a sync of one says nothing of the other. */
export const FILES: Readonly<Record<Name, string>> = { settings: "host/settings.json", rules: "other/rules.toml" };
/** It is there once the operator has made the settings private. */
export const PRIVATE = "host/private";
/** The folder of the project's copy. */
export const COPY = "copy";
/** This scope is no name. Its policy has relative targets, so the working folder tells it apart. */
export const PROJECT = "project";
/** A value of the operator's that is no entry of the model. */
export const SECRET = "hunter2";
/** Marks a start whose records are searched for values at every step. All others are searched at the end. */
export const GUARDED = "host/guarded";
/** Marks a start on a system that cannot exchange two files. */
export const NO_EXCHANGE = "host/no-exchange";
/** Marks a start on a system whose files have no modes. */
export const NO_MODES = "host/no-modes";
/** A start that has it is in a git repository. */
export const EXCLUDE = ".git/info/exclude";
export const TORN: Content = "torn";
export const HALF_WRITTEN = '{"deny": ["rule:é:s", ';
export const BLANK = " \n";
/** No merge may make these: the first is the file of a host that is not installed, and the second needs no change. */
export const IDLE_FILES = ["uninstalled/settings.json", "third/settings.json"] as const;
/** Every value in a file starts with this, so that one in a log is easy to find. */
export const MARK = "rule:";
export const valueOf = (entry: string): string => `${MARK}é:${entry}`;

/** These entries each have a kind of surface to themselves. All others are items of one list. */
const KINDS: Readonly<Record<string, { readonly surface: Surface; readonly part: object }>> = {
  own: {
    surface: { path: ["env", "OWN"], policy: "own", value: valueOf("own") },
    part: { env: { OWN: valueOf("own") } },
  },
  seed: { surface: { path: ["seed"], policy: "seed", value: valueOf("seed") }, part: { seed: valueOf("seed") } },
  entry: {
    surface: { path: ["servers", { name: "a" }], policy: "entry", value: { args: [valueOf("entry")] } },
    part: { servers: [{ name: "a", args: [valueOf("entry")] }] },
  },
  hook: {
    surface: { path: ["hooks"], policy: "own-subset", hooks: [{ id: "h", event: "Stop", command: valueOf("hook") }] },
    part: { hooks: { Stop: [{ hooks: [{ type: "command", command: valueOf("hook") }] }] } },
  },
};

export const itemsOf = (entries: readonly string[]): string[] =>
  entries.filter((entry) => !KINDS[entry] && !PARTS.includes(entry)).map(valueOf);

/** With the entry `long`, all that differs between two contents lies past the first 4 KiB. */
export function textOf(content: Content, name: Name = "settings"): string {
  const entries = entriesOf(content);
  const deny = itemsOf(entries);
  if (name === "rules") return `deny = ${JSON.stringify(deny)}\n`;
  const pad = entries.includes("long") ? { pad: "-".repeat(4200) } : {};
  return JSON.stringify(Object.assign({ ...pad, deny }, ...entries.map((entry) => KINDS[entry]?.part)));
}

export function contentOf(text: string, name: Name = "settings"): Content {
  if (text === HALF_WRITTEN) return UNUSABLE;
  if (text === BLANK) return "";
  try {
    JSON.parse(name === "rules" ? text.replace(/^deny = /, "") : text);
  } catch {
    return TORN;
  }
  return contentFrom([...text.matchAll(/"rule:é:(\w+)"/g)].map(([, entry = ""]) => entry));
}

/** A removal's policy is the one that acme first asserts. */
export function policyOf(
  { owner, scope, wanted, names, dropped, hasIdleParts }: Omit<Merge, "op"> & Asking,
  root: string,
): Policy | Installer {
  const items = itemsOf(wanted.length > 0 ? wanted : ["x", "y"]);
  const args = ["entry", ...wanted.filter((entry) => PARTS.includes(entry))].map(valueOf);
  const surfaces: Surface[] = [
    { path: ["deny"], policy: "own-subset", items },
    ...wanted
      .flatMap((entry) => KINDS[entry]?.surface ?? [])
      .map((surface) => (surface.policy === "entry" ? { ...surface, value: { args } } : surface)),
  ];
  if (scope === PROJECT)
    return {
      owner,
      targets: names.filter((name) => name !== dropped).map((name) => ({ file: FILES[name], surfaces })),
    };
  if (names.length === 1) return { owner, scope, runtime: "json", surfaces };
  const targets = names.map((name) => ({ file: `${root}/${FILES[name]}`, surfaces }));
  if (!hasIdleParts) return { owner, scope, targets };
  const unshipped = { id: "h", event: "Stop", command: `${root}/unshipped.sh`, optional: true };
  const idle: Target[] = [
    { file: `${root}/${IDLE_FILES[0]}`, when: "folder-exists", surfaces },
    { file: `${root}/${IDLE_FILES[1]}`, surfaces: [{ path: ["hooks"], policy: "own-subset", hooks: [unshipped] }] },
  ];
  return { owner, targets: [...targets, ...idle] };
}
