/** Reads one file and plans its change. The verbs that write and those that only look both start here. */
import type { Op } from "../../spec/syscalls.js";
import { sha256, keptPath } from "../durable/names.js";
import type { FileContent } from "../durable/read.js";
import * as sys from "../sys/calls.js";
import { dialectFor, limitOf, parse, write } from "./formats/index.js";
import { UnsafeEdit } from "./formats/lines.js";
import { foreignText, typeName, valueOf, type Document, type Member } from "./formats/tree.js";
import { holdingOf } from "./installs/identity.js";
import type { Job } from "./job.js";
import { loadPatiently, rejectionFor, type Rejection } from "./load.js";
import type { Warning } from "./notices.js";
import type { Medium } from "./plan/draft.js";
import { plan, type Plan } from "./plan/planner.js";
import { obstacleTo } from "./store/access.js";
import { auditPath } from "./store/audit.js";
import type { Ledger } from "./store/ledger.js";
import { ledgerBesideLink } from "./store/linked.js";
import { joinLedgers } from "./store/stub.js";

export interface Proposal {
  readonly base: FileContent | null;
  readonly before: string;
  readonly isText: boolean;
  readonly plan: Plan;
  /** The new content, if it differs. */
  readonly next: Uint8Array | null;
  /** We made the file, and the last owner leaves it with nothing in it. */
  readonly deletes: boolean;
  readonly warnings: readonly Warning[];
  /** For the file, if it has to be made. */
  readonly mode: number | undefined;
  /** The plan has taken in a ledger that lies beside the target, which is a link. */
  readonly hasJoined: boolean;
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
      return { file: keptPath(path, `copy-${sha256(text).slice(0, 8)}`), text };
    },
  };
}

/** What a file that we make starts with. */
function blankFor(job: Job): string {
  if (job.format === "json") return rootKind(job) === "array" ? "[]\n" : "{}\n";
  const { isHook, language } = dialectFor(job, "");
  return job.format === "text" && isHook && language === "sh" ? "#!/bin/sh\n" : "";
}

function* hostWarnings(job: Job, document: Document, base: FileContent | null): Op<Warning[]> {
  const { target, runtime, remove, format } = job;
  if (runtime === "claude-code" && document.liberties?.length) {
    const found = document.liberties.join(" and ");
    return [
      {
        code: "not-strict-json",
        message: `${target} has ${found}. Claude Code reads strict JSON only, and may ignore the whole file`,
      },
    ];
  }
  // Husky has a shell read its hooks.
  const isIdle =
    format === "text" && !remove && base && !(base.stat.mode & 0o100) && /[\\/]\.?(?:git)?hooks[\\/]/.test(target);
  if (!isIdle || !dialectFor(job, "").isHook || !(yield* sys.can("permissions"))) return [];
  return [
    { code: "not-executable", message: `${target} is not executable, so git does not run it: chmod +x turns it on` },
  ];
}

/** `source` is the name that holds the content of `path`, which is another while a change is unfinished. */
export function* propose(job: Job, path: string, own: Ledger, source = path): Op<Proposal | Rejection> {
  const left = yield* ledgerBesideLink(job.target, path);
  const ledger = left ? joinLedgers(own, left.ledger) : own;
  const outcome = yield* proposeOn(job, path, ledger, source);
  return "refused" in outcome
    ? { ...outcome, isUnrecorded: !holdingOf(ledger, job) }
    : { ...outcome, hasJoined: left !== undefined };
}

function* proposeOn(
  given: Job,
  path: string,
  ledger: Ledger,
  source: string,
): Op<Omit<Proposal, "hasJoined"> | Rejection> {
  const claims = holdingOf(ledger, given)?.claims;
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
  const blank = blankFor(job);
  const before = loaded?.text ?? blank;
  const medium = mediumFor(job, path);
  const document = loaded?.document ?? medium.parse(before);
  const root = document.root.value;
  if (kind && root.kind !== kind && !root.vacant) {
    return { refused: "not-an-object", error: `${path} holds ${typeName(root)}, not an ${kind}` };
  }
  let planned: Plan;
  try {
    planned = plan(medium, before, document, ledger, { ...job, isNew: loaded === null });
  } catch (error) {
    if (error instanceof UnsafeEdit) return { refused: "unsafe-edit", error: error.message };
    return rejectionFor(error, job);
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
  const deletes =
    isMade &&
    isLeft &&
    (planned.text === blank || (planned.text.length < 16 && /^\s*(?:\{\}|\[\])?\s*$/.test(planned.text)));
  const warnings = [
    ...(job.remove ? [] : job.warnings),
    ...planned.warnings,
    ...(yield* hostWarnings(job, document, base)),
  ];
  const mode = job.mode ?? (job.format === "text" && dialectFor(job, "").isHook ? 0o700 : undefined);
  const made = isMade && (deletes || !isLeft) ? (next ? sha256(next) : ledger.made) : undefined;
  return {
    base,
    before,
    plan: { ...planned, ledger: { ...planned.ledger, made } },
    next,
    deletes,
    warnings,
    mode,
    isText: job.format === "text",
  };
}
