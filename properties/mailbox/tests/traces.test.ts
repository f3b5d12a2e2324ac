import { keepTraces, kill, powerCut } from "../../tests/support/traces.js";
import suite from "../suite.js";

const MERGE = 'post(ifPending: "merge")';
const RECEIPTED = /^rename .*consuming → .*receipts/;

keepTraces(suite, {
  "a link outlives its source after a power cut": {
    start: "links only",
    actors: [["post", MERGE]],
    decisions: [powerCut(/^link /, [0, 1])],
  },
  "a note keeps both names after a power cut": {
    start: "no folder",
    actors: [["post", "consume"]],
    decisions: [powerCut(RECEIPTED, [0, 1])],
  },
  "a post overtakes a killed consume in a power cut": {
    start: "no folder",
    actors: [["post", "consume"], [MERGE]],
    decisions: [kill(RECEIPTED, [0, 1]), powerCut(/^renameNoReplace .*post → /, [1, 0])],
  },
  "a replaced note's second name returns after a power cut": {
    start: "links only",
    actors: [["post", MERGE, 'post(ifPending: "replace")']],
    decisions: [kill(/^link /, [0, 1]), powerCut(/^rename /, [0, 2])],
  },
});
