/** What an inquiry has found, and the words for a step. */
import type { Frame } from "../../suite/events.js";
import type { Row } from "../trace.js";
import type { Act, Action } from "../acts.js";
import type { TracedOperation, Step } from "./timeline.js";

/** The change that made the run pass. */
export type Cure = "sync-file" | "sync-folder" | "syncs" | "exclude" | "keep-lock" | "atomic" | "handle";

export interface Diagnosis {
  readonly step: Step;
  /** What happened, beginning with a verb whose subject is the step. */
  readonly story: string;
  readonly cure?: readonly [Cure, advice: string];
  /** The other steps that the words name. The first is the one that `step` must be set right against. */
  readonly related?: readonly Step[];
  /** Where the edit belongs, if not at the step. */
  readonly stack?: readonly Frame[] | undefined;
  /** No experiment has told the step from the related ones. */
  readonly isUnsure?: boolean;
}

const TEXT_LIMIT = 80;

export function quoted(text: string): string {
  return `\`${text.replaceAll("`", "'")}\``;
}

const brief = (text: string): string => quoted(text.length > TEXT_LIMIT ? `${text.slice(0, TEXT_LIMIT)}…` : text);

/** Git's settings would fill the room before its command is named. */
const withoutSettings = (command: string): string => command.replace(/ -c \S+=\S+/g, "");

/** As it is done, and as it is tried. */
const VERBS: Readonly<Record<Action, readonly [string, string]>> = {
  open: ["opens", "open"],
  look: ["looks at", "find"],
  list: ["lists", "list"],
  read: ["reads", "read"],
  write: ["writes", "write"],
  append: ["appends to", "append to"],
  truncate: ["truncates", "truncate"],
  attributes: ["sets the attributes of", "set the attributes of"],
  create: ["creates", "create"],
  claim: ["creates", "create"],
  mkdir: ["creates", "create"],
  symlink: ["creates", "create"],
  link: ["links", "link"],
  rename: ["renames", "rename"],
  exchange: ["exchanges", "exchange"],
  remove: ["removes", "remove"],
  run: ["runs", "run"],
  sync: ["syncs", "sync"],
  lock: ["locks", "lock"],
  close: ["closes", "close"],
  other: ["calls", "call"],
};

export function doing({ action, paths: [path, to], refused, row }: Act & { readonly row?: Row }): string {
  const verb = refused ? `fails to ${VERBS[action][1]}` : VERBS[action][0];
  if (path === undefined)
    return `${action === "read" ? "runs" : verb} ${brief(withoutSettings(row?.shown ?? row?.text ?? "a program"))}`;
  const second = to === undefined ? "" : ` ${action === "exchange" ? "with" : "to"} ${quoted(to)}`;
  return `${verb} ${quoted(path)}${second}`;
}

export const naming = (step: Step): string => `step ${step.number}, which ${doing(step)}`;

/** How an operation that has answered did so. */
export function answering({ last }: TracedOperation): string {
  const [, value] = /^returns (.*)/s.exec(last?.text ?? "") ?? [];
  return value === undefined ? (last?.text ?? "ends") : `returns ${brief(value)}`;
}
