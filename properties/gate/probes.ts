/** What the model leaves out: the archive of a long audit trail. */
import type { Probe } from "../../fuzz/suite/suite.js";
import { TRAIL_BATCH, TRAIL_KEPT } from "../../spec/gate/terms.js";
import { callsOf } from "./calling.js";
import { RECORD, RECORD_LOCK, recordText, SUBJECT } from "./files.js";

const LONG_TRAIL = JSON.stringify({
  ...(JSON.parse(recordText({ holder: "ann", superseded: [], serial: 0 })) as object),
  audit_trail: Array(TRAIL_KEPT + TRAIL_BATCH).fill({}),
});

export const probes: Readonly<Record<string, Probe>> = {
  "a claim that archives": {
    invariant: "GATE-9",
    files: { [RECORD]: LONG_TRAIL, [RECORD_LOCK]: "" },
    run: (root) => callsOf(root, {}).claim(`${root}/${SUBJECT}`, { actor: "ann", env: {}, host: "box" }),
    kept: new RegExp(`^${RECORD}$`),
  },
};
