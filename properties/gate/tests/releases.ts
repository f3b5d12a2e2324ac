/** Runs the operations of a built package, the first release or today's, and stops them at a chosen step. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { onTestFinished } from "vitest";

/** A module of the package built in `folder`. */
export const built = (folder, path) => createRequire(import.meta.url)(`${folder}/dist/impl/${path}.js`);

/** Makes `steps` calls of `op`, and then leaves what a kill would. False if it had ended by then. */
export function killedAfter(folder, op, steps) {
  const perform = (call) => built(folder, "io/sync-driver").performSync(call, { durable: false, timeoutMs: 0 });
  const open = new Set();
  let state = op.next();
  for (; !state.done && steps > 0; steps--) {
    const reply = perform(state.value);
    if (state.value.name === "open" && typeof reply === "number") open.add(reply);
    if (state.value.name === "close") open.delete(state.value.fd);
    state = op.next(reply);
  }
  for (const fd of open) perform({ name: "close", fd });
  return !state.done;
}

/**
 * Starts a process that runs the operation `source` until it has a lock, and stays there. `source` may call `load` for
 * a module of the package. Returns a way to kill it.
 */
export async function holder(folder, source, env = {}) {
  const program = `
    const load = (path) => require(${JSON.stringify(`${folder}/dist/impl/`)} + path + ".js");
    const op = ${source};
    for (let call = op.next().value; ; ) {
      const reply = load("io/sync-driver").performSync(call, { durable: false, timeoutMs: 0 });
      if (call.name === "flock") break;
      call = op.next(reply).value;
    }
    console.log("locked");
    process.stdin.resume();`;
  const child = spawn(process.execPath, ["--no-warnings", "--eval", program], {
    env: { ...process.env, ...env },
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  await once(child.stdout, "data");
  return () => (child.kill("SIGKILL"), once(child, "exit"));
}
