import { fc, test } from "@fast-check/vitest";
import { afterAll, expect } from "vitest";
import { runSequence, sequences } from "../../sequences.js";
import suite from "../suite.js";

const VERBS = [
  ...["claim", "claimIfFree", "claimBriefly", "claimForPerson", "heartbeat", "heartbeatThrottled", "release"],
  ...["forceRelease", "supersede", "supersedeFromCy", "forceSupersede", "status", "verify", "takeover"],
  ...["publish", "publish", "publishFolder", "publishFolder"],
];
const acting = fc.tuple(fc.constantFrom("ann", "bob", "dee", "dée"), fc.constantFrom(...VERBS));
const command = fc.oneof(
  { arbitrary: acting.map((words) => words.join(" ")), weight: 6 },
  fc.constantFrom("anon publish", "anon publishAdvisory", "anon verify"),
  fc.constantFrom("read", "read", "edit", "edit", "spoil"),
);
const starts = ["lapsed", "nothing yet", "long stream", "a whole folder", "a neighbour has the record's name"];
const endings = new Set();

function run(sequence) {
  for (const { operation, ending } of runSequence(suite, sequence).history) endings.add(`${operation.op} ${ending}`);
}

test.prop([sequences(suite, { starts, commands: () => command, maxStep: 80 })], { seed: 1, numRuns: 40 })(
  "long sequences of every command, with crashes, keep the model",
  run,
);

const withoutExchange = { starts: ["no exchange", "killed between two renames"], maxStep: 130, maxCommands: 15 };
test.prop([sequences(suite, { ...withoutExchange, commands: () => command })], { seed: 1, numRuns: 20 })(
  "so do they where a delivery is replaced by two renames",
  run,
);

afterAll(() =>
  expect([...endings]).toEqual(expect.arrayContaining(["publish killed", "claim killed", "publish threw"])),
);
