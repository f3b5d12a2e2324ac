import { error, keepTraces, kill, LAST_POWER_CUT, powerCut, switchTo } from "../../tests/support/traces.js";
import suite from "../suite.js";

const UPGRADE = 'assert(version: "next", project: true)';

keepTraces(suite, {
  "a dropped file is forgotten before its note is gone": {
    start: "copied",
    actors: [['assert(version: "next", project: true, inCopy: true)']],
    decisions: [kill(/^unlink .*install$/)],
  },
  "a ledger outlives the save that it was planned on": {
    start: "present → assert",
    actors: [["save"], ["remove"]],
    decisions: [switchTo(1, /^rename /), powerCut(/^(unlink|rename) .*ledger$/, [1, 0])],
  },
  "an old journal returns beside a new staged file": {
    start: "present",
    actors: [["assert", "remove"]],
    decisions: [powerCut(/^open .*merged$/, [0, 1])],
  },
  "a conflict that a power cut leaves under both names is kept twice": {
    start: "in conflict",
    actors: [["assert(savedDuring: true)"]],
    decisions: [powerCut(/^rename .*conflict-1 → /)],
  },
  "a staged ledger outlives the recovery of its journal": {
    start: "present",
    actors: [['assert(owner: "beta", savedDuring: true)']],
    decisions: [powerCut(/^open .*record$/)],
  },
  "a staged manifest outlives a merge that writes none": {
    start: "present",
    actors: [["assert"]],
    decisions: [kill(/^open .*ownership\.json\.record$/)],
  },
  "a merge relies on the manifest that a killed one has not synced": {
    start: "two files",
    actors: [['assert(owner: "beta", files: "both")', 'assert(owner: "beta", files: "both")']],
    decisions: [kill(/^rename .*ownership\.json$/), LAST_POWER_CUT],
  },
  "a removal that races the first install leaves one of its files": {
    start: "two files",
    actors: [['remove(files: "both")'], ['assert(files: "both")']],
    decisions: [switchTo(1, /\.lock$/)],
  },
  "an upgrade that races the older version strands a dropped file": {
    start: "project at home",
    actors: [[UPGRADE], ["assert(project: true)"]],
    decisions: [switchTo(1, /\.(lock|ledger)$/)],
  },
  "zeros from a failed sync swallow the next line of the log": {
    start: "two files",
    actors: [['assert(files: "both")']],
    decisions: [error(/^fsync .*\.jsonl$/), LAST_POWER_CUT],
  },
});
