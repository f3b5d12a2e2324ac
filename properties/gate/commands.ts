/** What the checker's processes can be told to do: an actor and a verb, such as `ann publish`, or a word alone. */
import type { Binding } from "../../fuzz/suite/suite.js";
import { GRACE_MS, UNSOUND, type Operation, type Result } from "./devices.js";

/** These two keys agree in more characters than the original keeps, and then differ by an accent. */
const LONG_KEYS: Readonly<Record<string, string>> = { dee: `${"d".repeat(64)}e`, dée: `${"d".repeat(64)}é` };

const WITH_OPTIONS: Readonly<Record<string, object>> = {
  claimIfFree: { op: "claim", ifFree: true },
  claimBriefly: { op: "claim", ttlSeconds: 60 },
  claimForPerson: { op: "claim", human: true },
  heartbeatThrottled: { op: "heartbeat", throttleSeconds: 600 },
  supersede: { op: "supersede", graceMs: GRACE_MS },
  supersedeFromCy: { op: "supersede", graceMs: GRACE_MS, from: "cy" },
  publishFolder: { op: "publish", whole: true },
};

export function bind(command: string, { label }: Binding<Result>): Operation {
  if (command === "read" || command === "neighbour" || command === "twin") return { op: command };
  if (command === "edit" || command === "spoil") return { op: "edit", bundle: command === "edit" ? label : UNSOUND };
  const [name = "", verb = ""] = command.split(" ");
  return { op: verb, ...WITH_OPTIONS[verb], actor: LONG_KEYS[name] ?? name } as Operation;
}
