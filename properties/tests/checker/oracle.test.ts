import { expect, test } from "vitest";
import { Oracle } from "../../../fuzz/oracle/linearizability.js";

const register = {
  step: (value, operation) =>
    operation === "get" ? [{ next: value, result: value }] : [{ next: operation, result: "ok", durable: true }],
};

/** "A:x" begins a write of x, or a get. "A=v" returns v. "A!" is a kill, "A?no" an error, and "cut" a power cut. */
function accepts(history) {
  const events = history.split(" ").map((word) => {
    if (word === "cut") return { type: "fault", actor: 0, fault: { kind: "power-cut", choice: 0 } };
    const [actor, mark, rest] = ["AB".indexOf(word[0]), word[1], word.slice(2)];
    if (mark === ":") return { type: "begin", actor, operation: rest };
    if (mark === "=") return { type: "return", actor, result: rest };
    return mark === "!"
      ? { type: "fault", actor, fault: { kind: "kill" } }
      : { type: "throw", actor, error: { applied: rest } };
  });
  const start = Oracle.begin({ model: register, durable: true }, ["0"], 0, true);
  return events.reduce((oracle, event) => oracle.after(event), start).satisfied;
}

test.each([
  ["a read sees a finished write", "A:x A=ok B:get B=x", "A:x A=ok B:get B=0"],
  ["a value does not flicker", "A:x B:get B=0 B:get B=x A=ok", "A:x B:get B=x B:get B=0 A=ok"],
  ["a killed write does not take effect later", "A:x A! B:get B=x B:get B=x", "A:x A! B:get B=0 B:get B=x"],
  ["an error that says 'not applied' means it", "A:x A?maybe B:get B=x", "A:x A?no B:get B=x"],
  ["only what is unacknowledged can be taken back", "A:x B:get B=x cut B:get B=0", "A:x A=ok cut B:get B=0"],
  [
    "a power cut stops at the last acknowledged write",
    "A:x A=ok A:y A! cut B:get B=x",
    "A:x A! A:y A=ok cut B:get B=x",
  ],
  [
    "what survived one power cut survives the next",
    "A:x cut B:get B=x cut B:get B=x",
    "A:x cut B:get B=x cut B:get B=0",
  ],
])("%s", (_, legal, illegal) => {
  expect([accepts(legal), accepts(illegal)]).toEqual([true, false]);
});
