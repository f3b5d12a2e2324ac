/** The model's operations as `holdfast hold` commands, and their answers as its results. */
import * as v from "valibot";
import { defineDialect, optionWords, type CommandUse } from "../../fuzz/port/dialect.js";
import type { Suite } from "../../fuzz/suite/suite.js";
import { forRealProcesses } from "../dialects.js";
import { callIn, isBlocked, listingOf, performBare } from "./perform.js";
import { AGENT, markOf, REPO } from "./repository.js";
import suite from "./suite.js";
import type { Operation, Result } from "./surroundings.js";

const shown = {
  state: v.picklist(["held", "absent", "corrupt"]),
  mark: v.nullable(v.object({ tool_use_id: v.string(), tool: v.string(), reason: v.string() })),
};
const SHOWN = v.object(shown);
const CLEARED = v.object({ cleared: v.boolean(), ...shown });
const LISTED = v.object({ marks: v.array(v.object({ agent: v.string(), ...shown })) });

function invocationOf(operation: Operation, root: string): CommandUse<Result> | undefined {
  const command = (verb: string, words: string[], read: CommandUse<Result>["read"]): CommandUse<Result> => ({
    verb,
    words: [...words, ...optionWords({ repo: `${root}/${REPO}`, namespace: operation.namespace })],
    read,
    refusal: (failure) => (isBlocked(failure) ? { blocked: true } : undefined),
  });
  const showing: CommandUse<Result>["read"] = (json) => ({ result: { mark: callIn(v.parse(SHOWN, json)) } });
  switch (operation.op) {
    case "set": {
      const { tool_use_id: call, tool, reason } = markOf(operation.call);
      return command("set", [AGENT, ...optionWords({ call, tool, reason })], showing);
    }
    case "show":
      return command("show", [AGENT], showing);
    case "list":
      return command("list", [], (json) => ({ result: listingOf(v.parse(LISTED, json).marks) }));
    case "clear":
      return command("clear", [AGENT, "--call", operation.call], (json) => {
        const { cleared, ...found } = v.parse(CLEARED, json);
        return { result: { cleared, mark: callIn(found) }, refused: !cleared && found.state === "held" };
      });
    default:
      return undefined;
  }
}

export default defineDialect<Operation, Result>({
  suite: {
    ...forRealProcesses(suite, [
      "with a twin, or a stranger",
      "under every control",
      "planted links",
      "among many, held by lernie",
      "among many, in front of lernie's mark",
    ]),
    // Here git's own calls are traced, so power cuts take the place of the suite's audit of syncs.
    perform: performBare as Suite["perform"],
  },
  verbs: { set: "changes", clear: "changes", show: "looks", list: "looks" },
  invocationOf,
  // The specification trusts the filesystem with the order of what one git command does.
  disk: "ordered",
  notCovered: [
    "the program's own window (HOLD-1, HOLD-2, HOLD-3, HOLD-6): begin and resume have no command, so holdfast did them",
  ],
});
