/** The hold suite without its limit of time: faults strike the repairs too, and there are more commands and rivals. */
import type { Suite } from "../../fuzz/suite/suite.js";
import { starts } from "./starts.js";
import suite from "./suite.js";

const COMMANDS: Readonly<Record<keyof typeof starts, readonly string[]>> = {
  held: ["set", "setAgain", "show", "clear", "plainSet"],
  parked: ["resume", "resumeRefusing", "resumeBroken", "plainSet"],
  "beside a neighbour": ["list"],
  "about to be stopped": ["resumeStopped", "resumeUngranted"],
  "parked after a lost result": ["resume", "resumeRefusing"],
  "planted links": [],
  "new step": ["begin", "resume"],
  "stale mark": ["resume", "resumeRefusing", "plainSet"],
  "only a tag of that name": ["show", "set", "clear"],
  "emptied blob": ["show", "set", "setAgain", "clear"],
  "emptied ref over a packed one": ["show", "set", "clear"],
  "our git died in another agent's clear": ["set", "clear"],
  "we died before our git began": ["clear", "gitLocks"],
  "parked by lernie": ["resume", "resumeRefusing"],
  "held by lernie": ["set", "setAgain", "show", "clear"],
  "held in front of lernie's mark": ["set", "clear", "resume"],
};

const thorough: Suite = {
  ...suite,
  starts: Object.fromEntries(
    Object.entries(starts).map(([name, start]) => [
      name,
      { ...start, commands: COMMANDS[name as keyof typeof starts] },
    ]),
  ),
  faults: ["kill", "error", "sticky-error"],
  sweep: { rivals: ["plainSet", "resume", "gitLocks", "show"], recovery: [] },
  actorLimit: 3,
  runs: 1000,
};

export default thorough;
