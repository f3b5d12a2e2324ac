/** What `holdfast-check port` says when it is called wrongly, or the program does not speak the command line. */
import { expect, test } from "vitest";
import { holdfastCheck } from "../../tests/support/index.js";
import { itself, port, shell } from "./support.js";

test.each([
  ["files", "", itself("files"), /one of gate, hold, mailbox, sentinel, and not "files"/],
  ["mailbox", "", { words: [], files: {} }, /port needs a command/],
  ["mailbox", "--verbs post,shout", itself("mailbox"), /--verbs has "shout", which is not one of post, read/],
  ["mailbox", "", { words: ["./no-such-port"], files: {} }, /the program cannot be run: .*no-such-port/],
])("port %s %s is bad usage", (protocol, flags, program, message) => {
  const { status, json } = port(protocol, flags, program);
  expect([status, json.error]).toEqual([2, expect.stringMatching(message)]);
});

test("a program that lacks a verb violates command-line, with its own words and a hint", () => {
  const { cwd, status, suite, example } = port("mailbox", "", shell("echo 'no such verb' >&2; exit 2"));
  expect([status, suite.violated]).toEqual([1, "command-line"]);
  expect(example.detail).toMatch(/post did not print one JSON object .*--verbs.* exited 2: no such verb/);

  const bare = holdfastCheck(["--replay", /--replay (\S+)/.exec(example.replay)![1]], { cwd });
  expect([bare.status, bare.stderr]).toEqual([2, expect.stringContaining("whose command must be given again")]);
});

test("a program that hangs is named, and the check is inconclusive", () => {
  const { status, suite } = port("mailbox", "--timeout 1", shell("exec sleep 600"));
  expect([status, suite.doubts]).toEqual([3, [expect.stringMatching(/^in post, from "no folder": .* 1 s.*--timeout/)]]);
});

test("a budget that leaves a verb untried gives no pass", () => {
  const { status, suite } = port("mailbox", "--runs 1", itself("mailbox"));
  expect(status).toBe(3);
  expect(suite.doubts).toContainEqual(expect.stringMatching(/before read, .* could be tried: raise --runs/));
});
