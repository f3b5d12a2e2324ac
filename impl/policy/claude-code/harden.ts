/** Asserts, and then grades the configuration in the file's folder. */
import { dirname, isAbsolute } from "node:path";
import { GRADING_RULES, PENALTIES, UNSCANNED } from "../../../spec/policy/grading.js";
import { SCANNED_LIMIT_BYTES, SETTINGS_LIMIT_BYTES } from "../../../spec/policy/limits.js";
import type { Op } from "../../../spec/syscalls.js";
import { decodeJson, scanJson } from "../../durable/json.js";
import { inside } from "../../durable/names.js";
import { exists, readFile } from "../../durable/read.js";
import * as sys from "../../sys/calls.js";
import { DENIED, HoldfastError } from "../../sys/errors.js";
import { parseJson } from "../formats/json.js";
import { membersOf, valueOf } from "../formats/tree.js";
import type { Install } from "../job.js";
import { merge } from "../merge.js";
import type { Report } from "../report.js";
import { wordsOf } from "../shell.js";
import type { JsonObject } from "../values.js";
import { commandsIn, scanInstructions, scanServers, scanSettings, SCANNED_KEYS, type Hit } from "./scan-rules.js";

export interface ScanFinding {
  readonly rule: string;
  readonly severity: "critical" | "high" | "medium" | "low";
  readonly file: string;
  readonly where: string;
}

export interface HardenReport extends Report {
  /** F if there is a critical finding, or if anything could not be scanned. */
  readonly scan_grade: "A" | "B" | "C" | "D" | "F";
  readonly scan_score: number;
  readonly scan_findings: readonly ScanFinding[];
}

type Kind = "settings" | "servers" | "instructions";

const SCANNED: Readonly<Record<string, Kind>> = {
  "settings.json": "settings",
  "settings.local.json": "settings",
  ".mcp.json": "servers",
  "mcp.json": "servers",
  "CLAUDE.md": "instructions",
  "AGENTS.md": "instructions",
  "GEMINI.md": "instructions",
};

function* scanScripts(settings: JsonObject, home: string | undefined): Op<Hit[]> {
  const hits: Hit[] = [];
  for (const { command, args, where } of commandsIn(settings.hooks, "hooks")) {
    const path = args ? command : (wordsOf(command, home)[0]?.text ?? "");
    if (!isAbsolute(path) || path.includes("\0")) continue;
    const found = yield* sys.stat(path, "ENOENT", "ENOTDIR", "ENAMETOOLONG", "ELOOP", ...DENIED);
    if (typeof found === "string") hits.push(["hook-script-missing", where]);
    else if (found.mode & 0o022 && (yield* sys.can("permissions"))) hits.push(["hook-world-writable", where]);
  }
  return hits;
}

function* scanFile(path: string, kind: Kind, home: string | undefined): Op<Hit[]> {
  try {
    const file = yield* readFile(path, kind === "instructions" ? SCANNED_LIMIT_BYTES : SETTINGS_LIMIT_BYTES);
    if (file === null) return (yield* exists(path)) ? [["config-unreadable", "a dangling link"]] : [];
    const text = decodeJson(path, file.bytes);
    if (kind === "instructions") return scanInstructions(text);
    // Strictly, since the host sets aside a file with a comment, and all the deny rules in it.
    scanJson(path, text);
    const root = parseJson(path, text).root.value;
    if (root.kind !== "object") return [["config-unparseable", "the top level"]];
    // Only these are built, and they count towards the limit on values.
    const parts = membersOf(root).filter(({ key = "" }) => SCANNED_KEYS[kind].includes(key));
    const value = Object.fromEntries(parts.map((part) => [part.key, valueOf(part.value)]));
    return kind === "servers" ? scanServers(value) : [...scanSettings(value), ...(yield* scanScripts(value, home))];
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    const where = /line \d+, column \d+/.exec(error.message)?.[0] ?? error.errno ?? error.code;
    return [[error.code === "invalid-json" ? "config-unparseable" : "config-unreadable", where]];
  }
}

export function* harden(install: Install): Op<HardenReport> {
  const jobs = install.jobs.filter(({ runtime }) => install.targets === undefined || runtime === "claude-code");
  if (jobs.length === 0) {
    throw new HoldfastError(
      "bad-input",
      "harden grades Claude Code's settings, and no target of the policy here is one",
    );
  }
  const report = yield* merge(install);
  return { ...report, ...(yield* grade(jobs)) };
}

function* grade(jobs: Install["jobs"]): Op<Omit<HardenReport, keyof Report>> {
  const files = new Map<string, Kind>();
  for (const { target } of jobs) {
    for (const [name, kind] of Object.entries(SCANNED)) files.set(inside(dirname(target), name), kind);
    if (!files.has(target)) files.set(target, "settings");
  }
  const findings: ScanFinding[] = [];
  let failed = false;
  for (const [file, kind] of files) {
    for (const [rule, where] of yield* scanFile(file, kind, jobs[0]?.home)) {
      const [severity] = GRADING_RULES[rule];
      findings.push({ rule, severity, file, where });
      failed ||= severity === "critical" || UNSCANNED.includes(rule);
    }
  }
  const score = findings.reduce((left, { severity }) => Math.max(left - PENALTIES[severity], 0), 100);
  const letter = (["A", "B", "C", "D"] as const).find((_, rank) => !failed && score >= 90 - 10 * rank) ?? "F";
  return { scan_grade: letter, scan_score: score, scan_findings: findings };
}
