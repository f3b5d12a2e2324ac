/** JUnit XML, with a test case per invariant or per broken variant. */
import { printable } from "../../impl/io/terminal.js";
import type { Report, SuiteReport } from "../campaign/tally.js";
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

function casesOf(suite: SuiteReport, replays: Replays): Case[] {
  const { catches, counterexample, violated, doubts } = suite;
  const body = counterexample
    ? counterexampleLines(counterexample, replays(counterexample), WIDTH).join("\n")
    : (suite.model?.breach?.detail ?? "");
  // A suite may blame an invariant that its specification forgot to list.
  const ids = new Set([...suite.invariants.map(({ id }) => id), ...(violated === null ? [] : [violated])]);
  const invariants = [...ids].map((id): Case => {
    const name = `${id} ${suite.invariants.find((invariant) => invariant.id === id)?.sentence ?? ""}`;
    if (violated === id) return { name, problem: { tag: "failure", message: `${id} is violated`, body } };
    return violated === null
      ? { name }
      : { name, problem: { tag: "skipped", message: `the check stopped at ${violated}` } };
  });
  const variants = catches.map((one): Case => ({
    name: `catches ${catchName(one)}`,
    ...(one.counterexample === null && {
      problem: { tag: "failure", message: `no violation of ${one.invariant} was found` },
    }),
  }));
  const inconclusive = doubts.map((message): Case => ({ name: "conclusive", problem: { tag: "error", message } }));
  return [...(catches.length > 0 ? variants : invariants), ...inconclusive];
}

function suiteXml(suite: SuiteReport, replays: Replays): string[] {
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
    "  </testsuite>",
  ];
}

export function junit(report: Report, replays: Replays): string {
  const suites = report.suites.flatMap((suite) => suiteXml(suite, replays));
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<testsuites name="holdfast-check">',
    ...suites,
    "</testsuites>",
    "",
  ].join("\n");
}
