/** The logs that a protocol's code keeps through `node:fs`. No promise rests on them, so a suite drops their lines. */
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { devNull } from "node:os";
import { MEMORY_ROOT } from "../disk/memory-disk.js";

/** In the folder under test only the name tells a log from a protocol's own file. */
export const isLogName = (path: string): boolean => path.endsWith(".log");

/** A generator's own calls of `node:fs` go to the real system, where the folder of a run in memory does not exist. */
export function dropLogsInMemory(): void {
  const { appendFileSync, appendFile, promises } = fs;
  const appendLater = promises.appendFile;
  const pathOf = <Path>(path: Path): Path | string =>
    typeof path === "string" && path.startsWith(`${MEMORY_ROOT}/`) && isLogName(path) ? devNull : path;
  Object.assign(fs, {
    appendFileSync: (...[path, ...rest]: Parameters<typeof appendFileSync>) => appendFileSync(pathOf(path), ...rest),
    appendFile: (...[path, ...rest]: Parameters<typeof appendFile>) => appendFile(pathOf(path), ...rest),
  });
  promises.appendFile = (path, ...rest) => appendLater(pathOf(path), ...rest);
  syncBuiltinESMExports();
}
