/** The listed starts: a new step, and what no history can make. The checker reaches all others from these. */
import { commandOf } from "../../fuzz/suite/commands.js";
import type { Start } from "../../fuzz/suite/suite.js";
import { CORRUPT } from "../../model/hold.js";
import { some } from "../public-calls.js";
import { CONTROLS, PUBLIC } from "./operations.js";
import {
  BEHIND,
  FORMER_LOOSE,
  FORMER_REF,
  JOURNAL,
  journalOf,
  LOOSE,
  NEIGHBOUR,
  NEIGHBOUR_LOOSE,
  objectFile,
  oidOf,
  OTHER_GIT,
  PACKED,
  packing,
  pointingTo,
  REF,
  REPO,
  repository,
} from "./repository.js";
import type { State } from "./surroundings.js";

const marked = (mark: string | null, ...log: string[]): State => ({ mark, log });
const USED = { [JOURNAL]: "", [`${REPO}/.holdfast.leases/.holdfast.${encodeURIComponent(FORMER_REF)}.lock`]: "" };
const HELD = { ...USED, [LOOSE]: pointingTo("t1") };
const BY_LERNIE = { ...USED, [FORMER_LOOSE]: pointingTo("t1") };
const withNeighbour = { ...HELD, [NEIGHBOUR_LOOSE]: pointingTo("t1") };

/** The two forms of a function share their steps, so one is enough away from the main start. */
const MARKS = some({}, ["set", "show", "list", "clear"]);
const OURS = { ...MARKS, resume: {} };
const only = (operations: Start<State>["operations"] & object = OURS): Partial<Start<State>> => ({
  operations,
  reach: 0,
});
const AMONG_MANY: Partial<Start<State>> = {
  ...only(some({}, ["set", "show", "clear"], { crowded: true })),
  closing: [commandOf("show", { crowded: true })],
  faults: ["error"],
};
const byLernie = repository({ ...marked("t1"), lernie: true }, BY_LERNIE, ["t1"]);
const inFrontOfLernie = repository({ ...marked("t1"), lernie: true }, { ...HELD, [FORMER_LOOSE]: pointingTo("t2") }, [
  "t1",
  "t2",
]);
const ELSEWHERE = { namespace: "refs/ours/held", ownLease: true };

export const starts = {
  "new step": { ...repository(marked(null), {}, []), reach: 8 },
  "beside a neighbour": {
    ...repository({ ...marked("t1"), others: [NEIGHBOUR] }, withNeighbour, ["t1"]),
    ...only(),
    faults: [],
  },
  "with a twin, or a stranger": {
    ...repository(marked("t1"), HELD, ["t1"]),
    ...only({ strangerSet: {}, twinSet: {} }),
    faults: [],
  },
  "under every control": {
    ...repository(marked("t1"), HELD, ["t1"]),
    ...only(some(CONTROLS, Object.keys(CONTROLS), { programs: true })),
    faults: [],
    alone: 10,
  },
  "in another namespace": {
    ...repository({ ...marked(null), others: [] }, { [NEIGHBOUR_LOOSE]: pointingTo("t1") }, ["t1"]),
    operations: some({}, Object.keys(OURS), ELSEWHERE),
    closing: ["list", "resume", "clear"].map((name) => commandOf(name, ELSEWHERE)),
    faults: [],
    reach: 0,
  },
  "parked after a lost result": {
    ...repository(marked("t2"), { ...USED, [LOOSE]: pointingTo("t2") }, ["t2"]),
    ...only(some(PUBLIC, ["resume"])),
    faults: ["kill"],
  },
  "planted links": {
    ...repository(
      marked("t1"),
      {
        [LOOSE]: pointingTo("t1"),
        [`${BEHIND}/file`]: BEHIND,
        [JOURNAL]: { symlink: `../${BEHIND}/file` },
        [`${REPO}/.holdfast.leases`]: { symlink: `../${BEHIND}` },
      },
      ["t1"],
    ),
    ...only({ linkedSet: {}, linkedResume: {} }),
    closing: ["show"],
    faults: [],
  },
  "a packed, stale mark": {
    ...repository(marked("t1", "t1 refused"), { ...USED, [PACKED]: packing("t1") }, ["t1"]),
    ...only(),
  },
  "only a tag of that name": {
    ...repository(marked(null), { [`${REPO}/refs/tags/${REF}`]: pointingTo("t1") }, ["t1"]),
    ...only(),
    faults: [],
  },
  "emptied blob": {
    ...repository(marked(CORRUPT), { ...HELD, [objectFile(oidOf("t1"))]: "" }, []),
    ...only({ ...MARKS, ...some({}, ["setSync"], { again: true }) }),
    closing: ["list", "clear", "resume"],
    faults: ["kill"],
  },
  "emptied ref over a packed one": {
    ...repository(marked(CORRUPT), { ...USED, [LOOSE]: "", [PACKED]: packing("t1") }, ["t1"]),
    ...only(),
    faults: ["kill"],
  },
  "our git died in another agent's clear": {
    ...repository(
      marked("t1"),
      {
        ...HELD,
        [JOURNAL]: journalOf("refs/litany/held/b", "start: ok\n"),
        [`${REPO}/refs/litany/held/b.lock`]: "",
        [`${PACKED}.lock`]: "",
      },
      ["t1"],
    ),
    ...only(),
  },
  "we died before our git began": {
    ...repository(marked("t1"), { ...HELD, [JOURNAL]: journalOf(REF, ""), [OTHER_GIT]: "" }, ["t1"]),
    ...only({ clear: {}, gitLocks: {} }),
    closing: ["clear"],
  },
  "held by lernie": { ...byLernie, ...only() },
  "held in front of lernie's mark": { ...inFrontOfLernie, ...only() },
  "among many, held by lernie": { ...byLernie, ...AMONG_MANY },
  "among many, in front of lernie's mark": { ...inFrontOfLernie, ...AMONG_MANY },
} satisfies Record<string, Start<State>>;
