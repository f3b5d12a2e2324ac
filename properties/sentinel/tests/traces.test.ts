import { keepTraces, switchTo } from "../../tests/support/traces.js";
import suite from "../suite.js";

keepTraces(suite, {
  "the scheduler lets seconds of one actor's retries pass during another's pause of a millisecond": {
    start: "no folder @ windows → invalidate",
    actors: [["prune"], ["invalidate"], ["publish"]],
    decisions: [switchTo(2, /^lstat .*\.new-ledger$/), switchTo(1, /^lstat .*\.ledger$/, [2, 0])],
  },
});
