/** Runs `flock` and `ls`, which stand in for the addon. `fd` becomes the tool's descriptor 3. */
import type { SpawnOptions, SpawnSyncReturns } from "node:child_process";
import { builtin } from "../builtins.js";

function optionsFor(fd: number | undefined, timeoutMs: number): SpawnOptions {
  // A hook or a service often runs with a PATH of its own.
  const PATH = [process.env["PATH"], "/usr/bin:/bin"].filter(Boolean).join(":");
  return { env: { PATH }, stdio: ["ignore", "pipe", "pipe", fd ?? "ignore"], timeout: Math.ceil(timeoutMs) };
}

export const runTool = (
  command: string,
  args: string[],
  fd?: number,
  timeoutMs = 0,
): SpawnSyncReturns<Buffer | string> =>
  builtin("node:child_process").spawnSync(command, args, optionsFor(fd, timeoutMs));

/** Calls `ended` when the tool ends, however it does. The returned function stops the tool, and that call. */
export function startTool(
  command: string,
  args: string[],
  fd: number,
  timeoutMs: number,
  ended: () => void,
): () => void {
  let isWanted = true;
  const end = (): void => void (isWanted && ended());
  const child = builtin("node:child_process").spawn(command, args, optionsFor(fd, timeoutMs));
  child.on("error", end).on("close", end);
  return () => void ((isWanted = false), child.kill());
}
