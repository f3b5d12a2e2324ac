/** JUnit XML, with a test case per invariant, per broken variant, or per condition and finding of a table. */
import { printable } from "../../impl/sys/terminal.js";
import { isAccepted, partsOf, type Condition } from "../scenario/conditions.js";
import type { Counterexample } from "./counterexample.js";
import { acceptLines, gistOf, NOT_TESTED } from "./table-text.js";
import { counterexamplesOf, wasTested, type Report, type SuiteReport } from "./tally.js";
import { catchName, counterexampleLines, type Replays } from "./text.js";

const WIDTH = 120;

interface Case {
  readonly name: string;
  readonly problem?: {
    readonly tag: "failure" | "error" | "skipped";
    readonly message: string;
    readonly body?: string;
  };
}

/** XML cannot hold most control characters, or half a surrogate pair, even as references. */
export function escapeXml(text: string): string {
  return printable(text)
    .replace(/[\p{Cs}\ufffe\uffff]/gu, "\ufffd")
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

const skipped = (name: string, message: string): Case => ({ name, problem: { tag: "skipped", message } });

/** An accepted finding is skipped: it has not passed, and fails nothing. */
function tableCases(suite: SuiteReport, replays: Replays): Case[] {
  const { conditions, findings, accept, doubts } = suite;
  const others = counterexamplesOf(suite).filter((one) =>
    findings.every(({ counterexample }) => counterexample !== one),
  );
  const bodyOf = (example: Counterexample): string =>
    counterexampleLines(example, replays(example)?.command, WIDTH).join("\n");
  const rows = (Object.keys(conditions) as Condition[]).flatMap((name): Case[] => {
    const own = findings.filter(({ id }) => partsOf(id)[0] === name);
    if (own.length > 0) {
      return own.map(({ id, accepted, counterexample }) => {
        const message = `${accepted ? "accepted: " : ""}${gistOf(counterexample)}`;
        return { name: id, problem: { tag: accepted ? "skipped" : "failure", message, body: bodyOf(counterexample) } };
      });
    }
    if (conditions[name] === "pass") return [{ name }];
    const unfinished = isAccepted(accept, name) ? "accepted, and inconclusive" : "inconclusive";
    const message = conditions[name] === "violation" ? "it does only harms that are listed already" : unfinished;
    return [skipped(name, message)];
  });
  return [
    ...rows,
    ...suite.untested.map((name) => skipped(name, NOT_TESTED)),
    ...others.map((example, index): Case => ({
      name: `culprit ${index + 2}`,
      problem: { tag: "failure", message: gistOf(example), body: bodyOf(example) },
    })),
    ...doubts.map(doubtCase),
  ];
}

const doubtCase = (message: string): Case => ({ name: "conclusive", problem: { tag: "error", message } });

function casesOf(suite: SuiteReport, replays: Replays): Case[] {
  if (Object.keys(suite.conditions).length > 0) return tableCases(suite, replays);
  const { catches, violated, doubts } = suite;
  const examples = counterexamplesOf(suite);
  // A suite may blame an invariant that its specification forgot to list.
  const broken = new Set([...examples.map(({ invariant }) => invariant), ...(violated === null ? [] : [violated])]);
  const invariants = [...new Set([...suite.invariants.map(({ id }) => id), ...broken])].map((id): Case => {
    const listed = suite.invariants.find((invariant) => invariant.id === id);
    const name = `${id} ${listed?.sentence ?? ""}`;
    if (violated === null && listed && !wasTested(listed)) return skipped(name, NOT_TESTED);
    if (violated === null) return doubts.length > 0 ? skipped(name, "inconclusive") : { name };
    if (!broken.has(id)) return skipped(name, `the check stopped at ${violated}`);
    const own = examples.filter(({ invariant }) => invariant === id);
    const lines = own.flatMap((example) => counterexampleLines(example, replays(example)?.command, WIDTH));
    const body = lines.join("\n") || (suite.model?.breach?.detail ?? "");
    return { name, problem: { tag: "failure", message: `${id} is violated`, body } };
  });
  const variants = catches.map((one): Case => ({
    name: `catches ${catchName(one)}`,
    ...(one.counterexample === null && {
      problem: { tag: "failure", message: `no violation of ${one.invariant} was found` },
    }),
  }));
  return [...(catches.length > 0 ? variants : invariants), ...doubts.map(doubtCase)];
}

function suiteXml(suite: SuiteReport, replays: Replays, command: string | undefined): string[] {
  const said = [
    command ?? [],
    acceptLines(suite),
    suite.scope ?? [],
    suite.notCovered.map((gap) => `not covered: ${gap}`),
  ].flat();
  const cases = casesOf(suite, replays);
  const count = (tag: string): number => cases.filter(({ problem }) => problem?.tag === tag).length;
  const name = escapeXml(suite.name);
  return [
    `  <testsuite name="${name}" tests="${cases.length}" failures="${count("failure")}" errors="${count("error")}" skipped="${count("skipped")}">`,
    ...cases.map(({ name: title, problem }) => {
      const inner =
        problem &&
        `<${problem.tag} message="${escapeXml(problem.message)}">${escapeXml(problem.body ?? "")}</${problem.tag}>`;
      return `    <testcase classname="${name}" name="${escapeXml(title)}">${inner ?? ""}</testcase>`;
    }),
    `    <system-out>${escapeXml(said.join("\n"))}</system-out>`,
    "  </testsuite>",
  ];
}

export function junit(report: Report, replays: Replays): string {
  const suites = report.suites.flatMap((suite) => suiteXml(suite, replays, report.command));
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<testsuites name="holdfast-check">',
    ...suites,
    "</testsuites>",
    "",
  ].join("\n");
}
