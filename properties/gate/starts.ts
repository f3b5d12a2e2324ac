import { EPOCH_MS, type Start } from "../../fuzz/suite/suite.js";
import { NOTHING_EARLIER, type Event, type Hold, type State } from "../../model/gate.js";
import { UNINDEXED_LIMIT_BYTES } from "../../spec/gate/terms.js";
import {
  DELIVERY,
  eventLine,
  NEIGHBOUR,
  NEIGHBOUR_COPY,
  OLD,
  RECORD,
  recordText,
  setFiles,
  STREAM,
  SUBJECT,
} from "./files.js";

const claimed = (actor: string, minutesAgo: number): Event => ({
  type: "claim",
  actor,
  at: EPOCH_MS - minutesAgo * 60_000,
});
const heldBy = (holder: string | null, ...superseded: string[]): Hold => ({ holder, superseded, serial: 0 });

/** A root that has been in use. With a delivery of ours, there is one of another subject too. */
function used(hold: Hold, events: readonly Event[], delivery: string | null, tail = ""): Start<State> {
  return {
    state: { hold, events, bundle: "new", delivery, earlier: NOTHING_EARLIER },
    files: {
      [RECORD]: recordText(hold),
      [`assignment/.holdfast.${SUBJECT}.json.lock`]: "",
      [STREAM]: events.map((event) => eventLine(event)).join("") + tail,
      ...setFiles(SUBJECT, "new"),
      ...(delivery && {
        ...setFiles(DELIVERY, delivery),
        [NEIGHBOUR]: "theirs",
        [NEIGHBOUR_COPY]: "theirs",
        ".holdfast.staging/.git/": "",
      }),
    },
  };
}

/** Ann holds, and has been silent for twice her lease. */
export const lapsed = (delivery: string | null = OLD, tail = ""): Start<State> =>
  used(heldBy("ann"), [claimed("ann", 60)], delivery, tail);

export const takenOver: Start<State> = used(heldBy("bob", "ann"), [claimed("ann", 60), claimed("bob", 1)], null);

export const nothingYet: Start<State> = {
  state: { hold: heldBy(null), events: [], bundle: "new", delivery: null, earlier: NOTHING_EARLIER },
  files: setFiles(SUBJECT, "new"),
};

/** Other subjects' events and a torn line leave the stream so little short of being indexed that one more event does it. */
const longTail = eventLine(claimed("cy", 1), "other")
  .repeat(3)
  .padEnd(UNINDEXED_LIMIT_BYTES - eventLine(claimed("ann", 60)).length - 20, " ")
  .concat('\n{"type":"hea');

export const starts: Record<string, Start<State>> = {
  lapsed: { ...lapsed(), commands: ["ann publish", "ann heartbeat", "bob supersede", "read", "spoil"] },
  "taken over": {
    ...takenOver,
    commands: ["bob release", "ann publish"],
    closing: ["cy status", "ann status", "ann claim"],
  },
  "nothing yet": { ...nothingYet, commands: ["ann claim"], closing: ["cy status", "bob claim", "read"] },
  "long stream": { ...lapsed(null, longTail), commands: ["ann heartbeat"], closing: ["cy status"] },
};
