import fs from "node:fs";
import { join } from "node:path";
import { checkModule, formatReport } from "../../../fuzz/index.js";
import { ROOT, scratch } from "../support/index.js";

/** A project with these files, which can import holdfast and its development dependencies. */
export function project(files: Record<string, string>) {
  const folder = scratch({ "package.json": '{"type":"module"}', ...files });
  fs.mkdirSync(join(folder, "node_modules"), { recursive: true });
  fs.symlinkSync(ROOT, join(folder, "node_modules/holdfast"));
  for (const name of ["graceful-fs", "write-file-atomic", "proper-lockfile", "koffi", "vitest"]) {
    fs.symlinkSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name));
  }
  return folder;
}

/** Checks `source`, which has `fs` and `fsp` in scope. By default one actor calls its `act`, with no faults. */
export async function checked(source: string, options = {}, files = {}) {
  const prelude = 'import fs from "node:fs"; import fsp from "node:fs/promises";';
  const module = join(project({ "store.ts": prelude + source, ...files }), "store.ts");
  const report = await checkModule({
    module,
    ...("operations" in options || { actors: [act], faults: [] }),
    traces: false,
    ...options,
  });
  return { ...report, text: formatReport(report) };
}

export const act = (module, dir) => module.act(dir);
export const look = (module, dir) => module.look(dir);

/** Every distinct value that `recover` gives, or without it the first actor, over all runs. */
export async function outcomes(source: string, options = {}, files = {}) {
  const seen = new Set<string>();
  const verify = ({ results, recovered }) => void seen.add(JSON.stringify(recovered ?? results[0]) ?? "null");
  const report = await checked(source, { verify, accept: ["kill:unusable"], ...options }, files);
  if (report.verdict !== "pass") throw new Error(report.text);
  return [...seen].sort().map((text) => JSON.parse(text));
}
