/** What the checker's processes can be told to do: an actor and a verb, such as `ann publish`, or a word alone. */
import type { Binding } from "../../fuzz/suite/suite.js";
import { ANON } from "./actors.js";
import { GRACE_MS, UNSOUND, type Form, type Operation, type Result } from "./devices.js";

const WITH_OPTIONS: Readonly<Record<string, object>> = {
  claimIfFree: { op: "claim", ifFree: true },
  claimBriefly: { op: "claim", ttlSeconds: 60 },
  claimForPerson: { op: "claim", human: true },
  heartbeatThrottled: { op: "heartbeat", throttleSeconds: 600 },
  supersede: { op: "supersede", graceMs: GRACE_MS },
  supersedeFromCy: { op: "supersede", graceMs: GRACE_MS, from: "cy" },
  publishFolder: { op: "publish", whole: true },
  publishAdvisory: { op: "publish", advisory: true },
};

/** A command that ends in ` async` or ` sync` goes through that public function. */
export function bind(given: string, { label }: Binding<Result>): Operation {
  const [, command = given, form] = /^(.+) (a?sync)$/.exec(given) ?? [];
  return { ...operationOf(command, label), ...(form && { form: form as Form }) };
}

function operationOf(command: string, label: string): Operation {
  if (
    command === "read" ||
    command === "neighbour" ||
    command === "twin" ||
    command === "linked" ||
    command === "copyAccess"
  )
    return { op: command };
  if (command === "edit" || command === "spoil") return { op: "edit", bundle: command === "edit" ? label : UNSOUND };
  const [name = "", verb = ""] = command.split(" ");
  if (name === "visit" || name === "swap") return { op: name, path: verb };
  return { op: verb, ...WITH_OPTIONS[verb], actor: name, ...(name === ANON && { unstable: true }) } as Operation;
}
