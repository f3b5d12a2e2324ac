/** How `port` reads what a command has printed, and which endings its judge excuses. */
import { expect, test } from "vitest";
import { plainOutset } from "../../../fuzz/oracle/judge.js";
import { Casting } from "../../../fuzz/port/casting.js";
import { CommandHistory } from "../../../fuzz/port/history.js";
import dialect from "../../sentinel/dialect.js";

const port = { protocol: "sentinel", verbs: ["begin", "seal"] };
const casting = new Casting(port, dialect, { root: "/root-of-a-run", aside: "/aside" });
const outset = plainOutset(dialect.suite.starts["no folder"]!);

const begins = (actor, command) => ({ type: "begin", actor, task: 0, command });
const ends = (actor, exit, stdout, faulted = false) => ({ type: "end", actor, exit, stdout, stderr: "", faulted });
const breachOf = (events, isSlow = false) => new CommandHistory(casting, outset, events, isSlow).breach();

const TICKET = '{"ticket":"7"}';
const REFUSAL = '{"published":false,"token":null,"reason":"unknown-ticket"}';
const BUSY = '{"code":"busy","applied":"no","error":"locked"}';

test.each([
  ["begin", 0, "7", "did not print one JSON object"],
  ["begin", 0, TICKET + TICKET, "did not print one JSON object"],
  ["begin", 0, "{}", 'gave an answer without "ticket"'],
  ["begin", 0, '{"ticket":7}', 'whose "ticket" is 7, where it must be string'],
  ["begin", 1, TICKET, "must exit 0 with this answer"],
  ["begin", 0, BUSY, "failed, and must then exit 1"],
  ["seal", 0, REFUSAL, "must exit 1 with this answer"],
])("%s that exits %i with %s violates command-line", (command, exit, stdout, words) => {
  const breach = breachOf([begins(0, command), ends(0, exit, stdout)]);
  expect(breach).toMatchObject({ invariant: "command-line", detail: expect.stringContaining(words) });
});

test("an answer may have further fields, and a refusal exits 1", () => {
  expect(breachOf([begins(0, "begin"), ends(0, 0, '{\n "ticket": "7", "by": "me"\n}\n')])).toBeNull();
  expect(breachOf([begins(0, "seal"), ends(0, 1, REFUSAL)])).toBeNull();
});

test("only a command that has met an error may fail, or crash", () => {
  for (const stdout of ['{"code":"io","error":"EIO"}', ""]) {
    expect(breachOf([begins(0, "begin"), ends(0, 1, stdout, true)])).toBeNull();
    expect(breachOf([begins(0, "begin"), ends(0, 1, stdout)])).not.toBeNull();
  }
});

test("a command may give up on a lock only if a rival was held for long", () => {
  const race = [begins(0, "holdfast begin"), begins(1, "begin"), ends(1, 1, BUSY), ends(0, 0, TICKET)];
  expect(breachOf(race, true)).toBeNull();
  expect(breachOf(race)).toMatchObject({ invariant: "SENTINEL-10", harm: "unusable" });
  expect(breachOf([begins(0, "begin"), ends(0, 1, BUSY)], true)).toMatchObject({ invariant: "SENTINEL-10" });
});
