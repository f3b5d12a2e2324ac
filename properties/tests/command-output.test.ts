/** What all commands share: output that cannot be written, input that cannot be read, and text in a terminal. */
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import * as mailbox from "../../impl/mailbox/index.js";
import * as sentinel from "../../impl/sentinel/index.js";
import { HOLDFAST, holdfast, run, scratch } from "./support/index.js";

/** Runs a shell script in `dir`, with `holdfast` as a command. */
const shell = (dir, script) =>
  run("sh", ["-c", `holdfast() { "$0" "${HOLDFAST}" "$@"; }; ${script}`, process.execPath], {
    cwd: dir,
    env: { CAMUS_HOME: dir, HINDSIGHT_PREFETCH_BUFFER_DIR: dir },
  });

/** Opens descriptor 4 as a pipe whose reader has gone. */
const CLOSED_PIPE = "mkfifo pipe; exec 3<>pipe 4>pipe 3<&-;";
const unwritten = (outcome = "") => ({
  status: 1,
  stderr: expect.stringMatching(
    new RegExp(`^holdfast: standard output cannot be written \\(E\\w+\\).*${outcome}.*\\n$`),
  ),
});

describe("output that cannot be written", () => {
  test.each([
    "--version",
    "gate --help",
    "mailbox list --json",
    "mailbox read job",
    "steer-read job",
    "briefing --help",
  ])("fails holdfast %s", (command) =>
    expect(shell(scratch(), `${CLOSED_PIPE} holdfast ${command} >&4`)).toMatchObject(unwritten()),
  );

  test.each([
    ["a file that may not grow", "ulimit -f 8; holdfast sentinel take k --json > out"],
    ["a closed pipe", `${CLOSED_PIPE} holdfast sentinel take k --wait=0 >&4`],
  ])("%s leaves the buffer to be taken again", (_, script) => {
    const dir = scratch();
    sentinel.publishSync(dir, "k", sentinel.beginSync(dir, "k").ticket, "x".repeat(100_000));
    expect(shell(dir, script)).toMatchObject(unwritten("taken again"));
    expect(sentinel.takeSync(dir, "k").context).toHaveLength(100_000);
  });

  test("a ticket that nobody saw is not waited for", () => {
    const dir = scratch();
    expect(shell(dir, `${CLOSED_PIPE} holdfast sentinel begin k >&4`)).toMatchObject(unwritten("abandoned"));
    expect(sentinel.peekSync(dir, "k").inProgress).toBe(false);
  });

  test("a consume keeps the note if that shows beforehand, and otherwise points to the receipt", () => {
    const dir = scratch({ "read-only": "" });
    const { sha } = mailbox.postSync(dir, "job", "note");
    expect(shell(dir, `holdfast steer-read job --consume --expect-sha ${sha} 1<read-only`)).toMatchObject(
      unwritten("nothing was done"),
    );
    expect(mailbox.readSync(dir, "job").note).toBe("note");
    expect(shell(dir, `${CLOSED_PIPE} holdfast mailbox consume job --expect-sha ${sha} >&4`)).toMatchObject(
      unwritten("receipt"),
    );
    expect(mailbox.receiptSync(dir, "job").note).toBe("note");
  });

  test("a slow reader is no failure", () => {
    const dir = scratch({ "steer/job.json": "x".repeat(1_000_000) });
    const { stdout, stderr } = shell(dir, "holdfast mailbox read job --wait=0 | { sleep 0.3; wc -c; }");
    expect([Number(stdout), stderr]).toEqual([1_000_070, ""]);
  });
});

test.each([
  ["mailbox post job < .", 2, "a folder"],
  ["sentinel publish k --ticket 1 < .", 2, "a folder"],
  ["mailbox post job 0> /dev/null", 1, "cannot be read"],
])("holdfast %s is an error, and stores nothing", (command, status, cause) => {
  const dir = scratch();
  expect(shell(dir, `holdfast ${command}`)).toMatchObject({ status, stderr: expect.stringContaining(cause) });
  expect(fs.readdirSync(dir)).toEqual([]);
});

test("neither a usage error nor JSON passes control characters to the terminal", () => {
  const controls = "\x1b[2J\x9b2J\u202e\x7f";
  const dir = scratch({ "steer/job.json": controls });
  const usage = holdfast(["mailbox", "post", "job", `--${controls}`, "--dir", dir, "--json"]);
  const read = holdfast(["mailbox", "read", "job", "--dir", dir, "--json"]);
  expect(usage.stderr).toContain("\\u001b[2J");
  expect(usage.stdout + usage.stderr + read.stdout).toMatch(/^[ -~\n]+$/);
  expect(read.json.note).toBe(controls);
});
