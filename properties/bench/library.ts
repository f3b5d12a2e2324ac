/** The library's main figures, with the addon and without it. A process has one back end, so each gets its own. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import type { Places, Row } from "./measure.js";

function measuredWith(places: Places, env: NodeJS.ProcessEnv): Row[] {
  const args = [join(import.meta.dirname, "library-process.js"), places.disk(), places.tmpfs()];
  return JSON.parse(
    execFileSync(process.execPath, args, { env: { ...process.env, ...env }, encoding: "utf8" }),
  ) as Row[];
}

export async function* libraryRows(places: Places): AsyncGenerator<Row> {
  const [rows, without] = [
    measuredWith(places, { HOLDFAST_ADDON: undefined }),
    measuredWith(places, { HOLDFAST_ADDON: "0" }),
  ];
  yield* rows.map((row, index) => ({ ...row, withoutAddon: without[index]?.ratio }));
}
