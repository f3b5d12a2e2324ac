/** The Camus reader's command line: one JSON line, and exit status 0 unless that line cannot be written. */
import { consumeUnlessClaimed } from "../../mailbox/consume.js";
import { folderOf, plainBox } from "../../mailbox/layout.js";
import { readUnlessClaimed } from "../../mailbox/read.js";
import { drivePlainly } from "../../sys/driver.js";
import { jsonLine, write } from "../output.js";
import { defaultHome, ON_ITS_RECEIPT } from "./mailbox-read.js";

const ERROR_LIMIT = 200;
const HELP = `Usage: holdfast steer-read <id> [--consume --expect-sha <hash>]

Reads or consumes the note in $CAMUS_HOME/steer (default: ~/.camus/steer). Prints one JSON line and exits 0,
or exits 1 if the line cannot be written.

Examples:
  holdfast steer-read job1
  holdfast steer-read job1 --consume --expect-sha "$sha"
`;

function expectedSha(args: readonly string[]): string {
  const given = args.map((arg, index) => {
    if (arg === "--expect-sha") return args[index + 1];
    return arg.startsWith("--expect-sha=") ? arg.slice("--expect-sha=".length) : undefined;
  });
  return given.findLast((sha) => sha !== undefined) ?? "";
}

function answer([given, ...flags]: readonly string[]): object {
  if (given === undefined) throw new Error("usage: holdfast steer-read <id> [--consume --expect-sha <hash>]");
  const box = plainBox(folderOf(defaultHome()), given.slice(given.lastIndexOf("/") + 1));
  if (!flags.includes("--consume")) {
    const found = drivePlainly(readUnlessClaimed(box));
    if (found !== "claimed") return { read: true, ...found };
    throw new Error(
      "a stranded claim cannot be put back over the newer note: use holdfast mailbox read for each in turn",
    );
  }
  const sha = expectedSha(flags);
  if (sha === "") throw new Error("--consume needs --expect-sha, with the hash that a read gave");
  const result = drivePlainly(consumeUnlessClaimed(box, sha));
  if (result !== "claimed") return result;
  throw new Error("a stranded claim exists: read first, which puts it back");
}

export function main(args: readonly string[]): void {
  if (args[0] === "--help" || args[0] === "-h") return write("stdout", HELP);
  let line: object;
  try {
    line = answer(args);
  } catch (error) {
    const verb = args.includes("--consume", 1) ? "consumed" : "read";
    line = { [verb]: false, error: (error as Error).message.slice(0, ERROR_LIMIT) };
  }
  const wasConsumed = "consumed" in line && line.consumed === true;
  write("stdout", jsonLine(line), wasConsumed ? () => ON_ITS_RECEIPT : undefined);
}
