/** Runs the operations of a built release, and stops them at a chosen step. */
import { createRequire } from "node:module";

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
