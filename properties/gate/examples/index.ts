/** What the gate's model leaves out. */
import type { Examples } from "../../examples/examples.js";
import { wrongOptions } from "../../examples/wrong-options.js";
import { MODULE } from "../calling.js";
import { SUBJECT } from "../files.js";
import { history } from "./history.js";
import { records } from "./records.js";
import { replacements } from "./replacing.js";
import { sources } from "./sources.js";

export const examples: Examples = {
  "wrong options": wrongOptions("GATE-10", MODULE, (root) => {
    const folder = [`${root}/${SUBJECT}`];
    const [blank, actor] = [{ actor: " " }, "ann"];
    return {
      resolveActor: [[], blank, { env: 1 }],
      claim: [folder, blank, { actor, ttlSeconds: 0 }, { actor, branch: " " }, { actor, human: " " }],
      heartbeat: [folder, blank, { actor, throttleSeconds: -1 }],
      release: [folder, blank, { actor, force: true }],
      supersede: [folder, blank, { actor, graceSeconds: -1 }, { actor, from: " " }],
      status: [folder, blank, { actor, now: "soon" }, { actor, assignee: " " }, { actor, precomputed: 1 }],
      verify: [folder, blank, { actor, now: "soon" }, { actor, provider: " " }],
      takeover: [folder, blank, { actor, now: "soon" }, { actor, graceSeconds: -1 }],
      publish: [folder, blank, { actor, manifest: 1 }, { actor, derived: 1 }],
      readDelivery: [[root, SUBJECT]],
      findDelivery: [[root, "HEAD"]],
    };
  }),
  ...sources,
  ...replacements,
  ...records,
  ...history,
};
