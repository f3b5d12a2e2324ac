/** What the model of hold marks leaves out. */
import type { Examples } from "../../examples/examples.js";
import { wrongOptions } from "../../examples/wrong-options.js";
import { AGENT, markOf } from "../repository.js";
import { gitLocks } from "./git-locks.js";
import { harness } from "./harness.js";
import { marks } from "./marks.js";

export const examples: Examples = {
  "wrong options": wrongOptions("HOLD-7", import.meta.resolve("../../../impl/hold/index.js"), (root) => {
    const namespace = { namespace: "refs/heads" };
    const window = [root, AGENT, { harness: true }];
    return {
      set: [[root, AGENT, markOf("t1")], namespace],
      show: [[root, AGENT], namespace],
      list: [[root], namespace],
      clear: [[root, AGENT, "t1"], namespace],
      begin: [window, namespace],
      resume: [window, namespace],
      screenEntry: [[root, AGENT, { id: "t1", name: "bash" }], { role: 1 }, { control: { command: "" } }],
    };
  }),
  ...gitLocks,
  ...marks,
  ...harness,
};
