/** A thread that examines jobs. */
import { serve } from "../campaign/serve.js";
import { Simulator } from "../engine/run.js";
import { foldersIn } from "../exec/stage/workspace.js";
import { Casting } from "./casting.js";
import { loadDialect } from "./dialect.js";
import { Examiner } from "./examine.js";
import type { Port } from "./job.js";

serve<Port, { readonly method: keyof Examiner; readonly args: readonly unknown[] }>(
  async ({ data: port, scratch, cancelled }) => {
    const dialect = await loadDialect(port.dialect);
    const casting = new Casting(port, dialect, foldersIn(scratch));
    const bench = { port, casting, simulator: new Simulator(dialect.suite, scratch), processes: 0 };
    const examiner = new Examiner(bench, scratch, cancelled);
    return ({ method, args }) => Reflect.apply(examiner[method], examiner, args);
  },
);
