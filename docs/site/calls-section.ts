/** The part of a page that shows each command's system calls, and what a kill between them leaves. */
import { wrap } from "../../fuzz/report/lanes.js";
import { atMost, blocks, code, listing, prose, table } from "./markdown.js";
import type { Difference, Kill, Recording } from "./recording.js";

const CELL_LIMIT = 6;
const CALL_COLUMNS = 90;

const SEEN: Readonly<Record<Kill["seen"], string>> = {
  undone: "Callers find it **not done**.",
  done: "Callers find it **done**.",
  either: "Callers find the same as without the kill.",
  other: "Callers find it **partly done**.",
};

function describeDifference({ path, change, content }: Difference): string {
  const shown = content === "‹›" ? "(empty)" : /[\p{Cc}\ufffd]/u.test(content) ? "(binary)" : code(content);
  return `${change} ${code(path)} ${shown}`.trimEnd();
}

function killRow({ first, last, left, seen, surprises, recovery }: Kill): string[] {
  const repairs = recovery.flatMap(({ name, calls }) =>
    calls.map(({ text }) => `The next ${prose(name)}: ${code(text)}`),
  );
  const results = surprises.slice(0, 1).map(({ name, ending }) => `The next ${prose(name)} ${code(ending)}`);
  return [
    first === last ? String(first) : `${first}–${last}`,
    atMost(CELL_LIMIT, left.map(describeDifference)).join("<br>") || "No change.",
    [...atMost(CELL_LIMIT, repairs), SEEN[seen], ...results].join("<br>"),
  ];
}

function recordingBlocks({ command, start, after, before, closing, whole, kills }: Recording): string {
  const steps = whole.calls.map(
    ({ text, changes }, index) =>
      `${String(index + 1).padStart(3)} ${changes ? "*" : " "} ${wrap(text, CALL_COLUMNS).join("\n".padEnd(9))}`,
  );
  const files = atMost(CELL_LIMIT, before.map(code)).join(", ") || "no files";
  const setting = [`From the start ${code(start)}`, ...after.map((one) => `after ${code(one)}`)].join(", ");
  return blocks(
    `### ${prose(command)}`,
    `${setting}, with ${files}:`,
    listing([whole.operation, ...steps, whole.ending]),
    kills.length === 1
      ? "A kill at any step leaves the files as they were."
      : blocks(
          `After each kill, a fresh process runs ${closing.map(code).join(", ")}.`,
          table(["Killed after step", "This is left", "Recovery does this"], kills.map(killRow)),
        ),
  );
}

export function callsSection(recordings: readonly Recording[]): string {
  return blocks(
    "## System calls, and a kill at each",
    "Each of the suite's commands is recorded here as it ran, in the simplest setting where it changes a file. " +
      "One that makes the same calls as an earlier one of its kind is left out. A `*` marks a call that may " +
      "change what a kill leaves, and `‹…›` is how a content begins. Recovery is no separate program: it is what " +
      "later operations do beyond their usual calls, and is often nothing.",
    ...recordings.map(recordingBlocks),
  );
}
