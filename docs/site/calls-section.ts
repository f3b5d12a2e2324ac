/** The page that shows each command's system calls, and what a kill between them leaves. */
import { atMost, blocks, code, listing, prose, table, wrapped } from "./markdown.js";
import type { Difference, Kill, Recording } from "./recording.js";

const FILE_LIMIT = 6;
const REPAIR_LIMIT = 8;

const SEEN: Readonly<Record<Kill["seen"], string>> = {
  undone: "Callers find it **not done**.",
  done: "Callers find it **done**.",
  either: "Callers find the same as without the kill.",
  other: "Callers find it **partly done**.",
};

/** The start of a content would pass for an example of its format. */
const withoutCutContent = (text: string): string => text.replace(/:? ?‹.*…›/, "");

function describeDifference({ path, change, content }: Difference): string {
  const shown =
    content === "‹›" ? "(empty)" : /[\p{Cc}\ufffd]/u.test(content) ? "(binary)" : code(withoutCutContent(content));
  return `${change} ${code(path)} ${shown}`.trimEnd();
}

function describeRecovery({ seen, surprises, recovery }: Kill): string {
  const repairs = recovery.flatMap(({ name, calls }) => [
    `The next ${prose(name)} does:`,
    ...atMost(
      REPAIR_LIMIT,
      calls.map(({ text }) => code(withoutCutContent(text))),
    ),
  ]);
  const results = surprises.slice(0, 1).map(({ name, ending }) => `The next ${prose(name)} ${code(ending)}`);
  return [SEEN[seen], ...results, ...repairs].join("<br>");
}

function killRow(kill: Kill, index: number, kills: readonly Kill[]): string[] {
  const { first, last, left } = kill;
  const [recovery, above] = [describeRecovery(kill), index > 0 && describeRecovery(kills[index - 1] as Kill)];
  return [
    first === last ? String(first) : `${first}–${last}`,
    left.map(describeDifference).join("<br>") || "No change.",
    recovery === above ? "As above." : recovery,
  ];
}

function recordingBlocks({ command, start, after, before, closing, whole, kills }: Recording): string {
  const steps = whole.calls.flatMap(({ text, changes }, index) => {
    const [first, ...rest] = wrapped(withoutCutContent(text), 8);
    return [`${String(index + 1).padStart(3)} ${changes ? "*" : " "} ${first}`, ...rest];
  });
  const files = atMost(FILE_LIMIT, before.map(code)).join(", ") || "no files";
  const setting = [`From the start ${code(start)}`, ...after.map((one) => `after ${code(one)}`)].join(", ");
  return blocks(
    `## ${prose(command)}${after.includes(command) ? ", again" : ""}`,
    `${setting}, with ${files}:`,
    listing([whole.operation, ...steps, whole.ending]),
    kills.length === 1
      ? "A kill at any step leaves the files as they were."
      : blocks(
          `After each kill, a fresh process runs ${closing.map(code).join(", ")}.`,
          table(["Killed after step", "This is left, beyond the rows above", "Recovery does this"], kills.map(killRow)),
        ),
  );
}

export function callsSection(recordings: readonly Recording[]): string {
  return blocks(
    "It shows what each command really does, and what is left if its process is killed midway. Each was " +
      "recorded as it ran, in the simplest setting where it changes a file, and once more after itself. A run that makes " +
      "the same changes as an earlier one is left out. A `*` marks a call that may change the files, and `‹…›` is a whole content. A long one is left out.",
    "There is no separate program for recovery. Each operation first repairs what a dead one has left, and the tables " +
      "show those extra calls. Often there are none.",
    ...recordings.map(recordingBlocks),
  );
}
