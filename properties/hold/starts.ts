/** Every run spawns real git, so each start has only the commands that it is there to test. */
import type { Start } from "../../fuzz/suite/suite.js";
import { CORRUPT } from "../../model/hold.js";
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
const RESUMING = ["resume", "clear"];

const withNeighbour = repository(
  { ...marked("t1"), others: [NEIGHBOUR] },
  { ...HELD, [NEIGHBOUR_LOOSE]: pointingTo("t1") },
  ["t1"],
);

export const starts = {
  held: { ...repository(marked("t1"), HELD, ["t1"]), commands: ["clear", "plainSet"] },
  parked: { ...withNeighbour, commands: ["resume", "resumeBroken"], closing: RESUMING },
  "beside a neighbour": {
    ...withNeighbour,
    commands: [],
    closing: ["strangerSet", "twinSet", "show", "resumeUngranted", "list", "set", "list", "clear", "list"],
  },
  "about to be stopped": { ...withNeighbour, commands: [], closing: ["resumeStopped", "show", "resume", "show"] },
  "parked after a lost result": {
    ...repository(marked("t2"), { ...USED, [LOOSE]: pointingTo("t2") }, ["t2"]),
    commands: [],
    closing: ["resumeRefusing", "show", "resume", "show"],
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
    commands: [],
    closing: ["linkedSet", "linkedResume", "show"],
  },
  "new step": { ...repository(marked(null), USED, []), commands: ["begin"], closing: RESUMING },
  "stale mark": {
    ...repository(marked("t1", "t1 refused"), { ...USED, [PACKED]: packing("t1") }, ["t1"]),
    commands: ["resumeRefusing"],
    closing: RESUMING,
  },
  "only a tag of that name": {
    ...repository(marked(null), { [`${REPO}/refs/tags/${REF}`]: pointingTo("t1") }, ["t1"]),
    commands: ["show", "set"],
  },
  "emptied blob": {
    ...repository(marked(CORRUPT), { ...HELD, [objectFile(oidOf("t1"))]: "" }, []),
    commands: ["show"],
    closing: ["list", "resume", "setAgain", "clear"],
  },
  "emptied ref over a packed one": {
    ...repository(marked(CORRUPT), { ...USED, [LOOSE]: "", [PACKED]: packing("t1") }, ["t1"]),
    commands: ["show"],
    closing: ["clear", "show"],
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
    commands: ["clear"],
  },
  "we died before our git began": {
    ...repository(marked("t1"), { ...HELD, [JOURNAL]: journalOf(REF, ""), [OTHER_GIT]: "" }, ["t1"]),
    commands: ["clear", "gitLocks"],
  },
  "parked by lernie": {
    ...repository({ ...marked("t1"), lernie: true }, BY_LERNIE, ["t1"]),
    commands: [],
    closing: ["list", "resume", "show"],
  },
  "held by lernie": {
    ...repository({ ...marked("t1"), lernie: true }, BY_LERNIE, ["t1"]),
    commands: ["set"],
    closing: ["show", "clear", "show"],
  },
  "held in front of lernie's mark": {
    ...repository({ ...marked("t1"), lernie: true }, { ...HELD, [FORMER_LOOSE]: pointingTo("t2") }, ["t1", "t2"]),
    commands: ["clear"],
    closing: ["list", "clear", "show"],
  },
} satisfies Record<string, Start<State>>;
