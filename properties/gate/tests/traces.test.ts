import { clockJump, keepTraces } from "../../tests/support/traces.js";
import suite from "../suite.js";

keepTraces(suite, {
  "the model measures a grace on a clock that was set back": {
    start: 'nothing yet → claim(actor: "bob") → [clock 1800000]',
    actors: [['supersede(actor: "ann", graceMs: 3600000)']],
    decisions: [clockJump(-600_000, /^close /)],
  },
});
