/** Asserts, and then grades the configuration in the file's folder. */
import { homedir } from "node:os";
import { dirname } from "node:path";
import { GRADING_RULES, PENALTIES, UNSCANNED } from "../../spec/policy/grading.js";
import { SETTINGS_LIMIT_BYTES } from "../../spec/policy/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { decodeJson, parseJson } from "../files/json-syntax.js";
import { inside } from "../files/names.js";
import { exists, readFile } from "../files/read.js";
import { HoldfastError } from "../io/errors.js";
import * as sys from "../io/sys.js";
import { merge } from "./merge.js";
import type { Job, Report } from "./proposal.js";
import { commandsIn, scanInstructions, scanServers, scanSettings, type Hit } from "./scan-rules.js";
import { wordsOf } from "./shell.js";
import { isObject, type JsonObject } from "./values.js";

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

function* scanScripts(settings: JsonObject): Op<Hit[]> {
  const hits: Hit[] = [];
  for (const { command, where } of commandsIn(settings.hooks, "hooks")) {
    const first = wordsOf(command)[0]?.text ?? "";
    if (!/^~?\/[^\0]*$/.test(first)) continue;
    const path = first.replace(/^~/, () => homedir());
    const found = yield* sys.stat(path, "ENOENT", "ENOTDIR", "ENAMETOOLONG", "EACCES", "ELOOP");
    if (typeof found === "string") hits.push(["hook-script-missing", where]);
    else if (found.mode & 0o022) hits.push(["hook-world-writable", where]);
  }
  return hits;
}

function* scanFile(path: string, kind: Kind): Op<Hit[]> {
  try {
    const file = yield* readFile(path, SETTINGS_LIMIT_BYTES);
    if (file === null) return (yield* exists(path)) ? [["config-unreadable", "a dangling link"]] : [];
    const text = decodeJson(path, file.bytes);
    if (kind === "instructions") return scanInstructions(text);
    // Strictly, since the host sets aside a file with a comment, and all the deny rules in it.
    const value = parseJson(path, text);
    if (!isObject(value)) return [["config-unparseable", "the top level"]];
    return kind === "servers" ? scanServers(value) : [...scanSettings(value), ...(yield* scanScripts(value))];
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    const where = /line \d+, column \d+/.exec(error.message)?.[0] ?? error.errno ?? error.code;
    return [[error.code === "invalid-json" ? "config-unparseable" : "config-unreadable", where]];
  }
}

export function* harden(job: Job): Op<HardenReport> {
  const report = yield* merge(job);
  const files = new Map(Object.entries(SCANNED).map(([name, kind]) => [inside(dirname(job.target), name), kind]));
  if (!files.has(job.target)) files.set(job.target, "settings");
  const findings: ScanFinding[] = [];
  let failed = false;
  for (const [file, kind] of files) {
    for (const [rule, where] of yield* scanFile(file, kind)) {
      const [severity] = GRADING_RULES[rule];
      findings.push({ rule, severity, file, where });
      failed ||= severity === "critical" || UNSCANNED.includes(rule);
    }
  }
  const score = findings.reduce((left, { severity }) => Math.max(left - PENALTIES[severity], 0), 100);
  const grade = (["A", "B", "C", "D"] as const).find((_, rank) => !failed && score >= 90 - 10 * rank) ?? "F";
  return { ...report, scan_grade: grade, scan_score: score, scan_findings: findings };
}
