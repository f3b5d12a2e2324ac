/** Reads one file and plans its change. The verbs that write and those that only look both start here. */
import type { Op } from "../../spec/syscalls.js";
import { beside, sha256 } from "../durable/names.js";
import type { FileContent } from "../durable/read.js";
import { limitOf, parse, UnsafeEdit, write } from "./formats/index.js";
import { foreignText, typeName, valueOf, type Document, type Member } from "./formats/tree.js";
import type { Job } from "./job.js";
import { loadPatiently, type Rejection } from "./load.js";
import type { Medium } from "./plan/draft.js";
import { plan, type Plan } from "./plan/planner.js";
import { obstacleTo } from "./store/access.js";
import { auditPath } from "./store/audit.js";
import type { Ledger } from "./store/ledger.js";

export interface Proposal {
  readonly base: FileContent | null;
  readonly before: string;
  readonly plan: Plan;
  /** The new content, if it differs. */
  readonly next: Uint8Array | null;
  /** We made the file, and the last owner leaves it with nothing in it. */
  readonly deletes: boolean;
  readonly warnings: readonly string[];
}

/** The kind of value that the policy takes the whole file to be. */
function rootKind({ rules }: Job): "object" | "array" | undefined {
  const rule = rules.find(({ kind }) => kind !== "operator");
  const isList = rule && (rule.path.length === 0 ? rule.kind === "items" : typeof rule.path[0] !== "string");
  return rule && (isList ? "array" : "object");
}

/** A copy keeps the value's own text, with its comments, where the format has that in one piece. */
function copyText({ format }: Job, document: Document, member: Member): string {
  const value = valueOf(member.value);
  if (format === "text") return (value as string[]).join("\n");
  if (format === "json") return document.spell(member);
  return document.quote?.(member) ?? JSON.stringify(value, (_, part: string) => foreignText(part) ?? part, 2);
}

function mediumFor(job: Job, path: string): Medium {
  return {
    parse: (text) => parse(job, path, text),
    write: (document, before) => write(job, path, before, document),
    copyOf(document, member) {
      const text = `${copyText(job, document, member)}\n`;
      return { file: beside(path, `copy-${sha256(text).slice(0, 8)}`), text };
    },
  };
}

/** `plan`, with what the ledger must say of the file itself. */
function withProvenance(job: Job, planned: Plan, made: string | undefined): Plan {
  const { siblings } = job;
  const holdings = planned.ledger.holdings.map((one) =>
    one.owner === job.owner && siblings?.length ? { ...one, siblings } : one,
  );
  return { ...planned, ledger: { ...planned.ledger, holdings, made } };
}

/** `source` is the name that holds the content of `path`, which is another while a change is unfinished. */
export function* propose(given: Job, path: string, ledger: Ledger, source = path): Op<Proposal | Rejection> {
  const claims = ledger.holdings.find(({ owner }) => owner === given.owner)?.claims;
  const hasClaims = claims !== undefined;
  // Once the policy has dropped its last block, only the ledger says that the file is text.
  const isText = given.rules.length === 0 && claims?.some((one) => one.kind === "value" && one.policy === "block");
  const job: Job = isText ? { ...given, format: "text" } : given;
  const loaded = yield* loadPatiently(source, job, {
    mayBeBlank: (job.remove === true && !hasClaims) || (ledger.made !== undefined && ledger.holdings.length === 0),
    log: hasClaims ? undefined : auditPath(job.state),
  });
  if (loaded && "refused" in loaded) return loaded;
  const kind = rootKind(job);
  const blank = job.format !== "json" ? "" : kind === "array" ? "[]\n" : "{}\n";
  const before = loaded?.text ?? blank;
  const medium = mediumFor(job, path);
  const document = loaded?.document ?? medium.parse(before);
  const root = document.root.value;
  if (kind && root.kind !== kind && !root.vacant) {
    return { refused: "not-an-object", error: `${path} holds ${typeName(root)}, not an ${kind}` };
  }
  let planned: Plan;
  try {
    planned = plan(medium, before, document, ledger, job);
  } catch (error) {
    if (error instanceof UnsafeEdit) return { refused: "unsafe-edit", error: error.message };
    throw error;
  }
  const base = loaded?.file ?? null;
  const next = planned.text === before ? null : Buffer.from(planned.text);
  if (next && next.length > limitOf(job)) {
    return {
      refused: "oversized",
      error: `${path} would grow to ${next.length} bytes, over the limit of ${limitOf(job)}`,
    };
  }
  const obstacle = next && (yield* obstacleTo(path, base));
  if (obstacle) return obstacle;

  const isMade = base === null ? next !== null : ledger.made !== undefined && ledger.made === sha256(base.bytes);
  const isLeft = planned.ledger.holdings.length === 0;
  const deletes = isMade && isLeft && planned.text.length < 16 && /^\s*(?:\{\}|\[\])?\s*$/.test(planned.text);
  const warnings = [...(job.remove ? [] : job.warnings), ...planned.warnings];
  if (job.runtime === "claude-code" && document.liberties?.length) {
    const found = document.liberties.join(" and ");
    warnings.push(`${job.target} has ${found}. Claude Code reads strict JSON only, and may ignore the whole file`);
  }
  const made = isMade && (deletes || !isLeft) ? (next ? sha256(next) : ledger.made) : undefined;
  return { base, before, plan: withProvenance(job, planned, made), next, deletes, warnings };
}
