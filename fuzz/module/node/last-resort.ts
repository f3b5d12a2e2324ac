/**
 * A function that was taken from `node:fs` before the check began is the real one, and cannot be replaced. It is
 * stopped at the native call under it, if that would change the real disk or look for the simulated one there.
 */
import { constants } from "node:fs";
import { isBelow, SIMULATED } from "../../disk/layout.js";
import { running } from "../guest.js";
import { quietly } from "./holders.js";
import type { Members } from "./sorting.js";

type Native = (...args: unknown[]) => unknown;

const CHANGES = /^(writeFile|mkd|rename|unlink|rm|symlink|link|copyFile|cpSync|l?ch(mod|own)|l?utimes)/;
const LOOKS = /^(open|readFile|readdir|readlink|realpath|l?stat$|access|exists)/;
const WRITING = constants.O_WRONLY | constants.O_RDWR | constants.O_CREAT | constants.O_TRUNC;

const CAUSE =
  "a function of the test calls a part of node:fs that was stored in a variable before the check began, and would " +
  "reach the real disk: write `fs.readFileSync(…)`, or move the call into the module";

function isStray(name: string, [path, flags]: readonly unknown[]): boolean {
  if (CHANGES.test(name) || (name.startsWith("open") && typeof flags === "number" && (flags & WRITING) !== 0))
    return true;
  return (typeof path === "string" || Buffer.isBuffer(path)) && isBelow(String(path), SIMULATED);
}

export function lastResort(): readonly [object, Members] {
  const natives = quietly(() =>
    (process as unknown as { binding(name: string): Record<string, Native> }).binding("fs"),
  );
  const watched = Object.entries(natives).filter(([name]) => CHANGES.test(name) || LOOKS.test(name));
  const watching =
    (name: string, real: Native): Native =>
    (...args) =>
      isStray(name, args) ? running().stop({ inconclusive: CAUSE }) : real.apply(natives, args);
  return [natives, Object.fromEntries(watched.map(([name, real]) => [name, watching(name, real)]))];
}
