/** Updates that one process calls together, so that they may share a commit. It runs in a simulated process. */
import type * as Library from "../../impl/files/index.js";
import type { Edit } from "../../model/files.js";

/** What an update returned, or that its callback threw. Errors do not survive the way out of a simulated process. */
export type Answer = Library.UpdateResult<string[]> | null;

const OWN_ERROR = new Error("the caller's own");

/** A failing edit first changes its value in place, which the next one must not see. */
const adding =
  (edit: Edit) =>
  (list: string[] = []): string[] => {
    if (edit !== null) list.push(edit || "spoiled");
    if (edit === false) throw OWN_ERROR;
    return list;
  };

export async function updateTogether(files: typeof Library, path: string, edits: Edit[]): Promise<Answer[]> {
  // To the model they are one operation. So once one has failed, those that are left are called off.
  const controller = new AbortController();
  const callingOff = (error: unknown): null => {
    if (error === OWN_ERROR) return null;
    controller.abort();
    throw error;
  };
  const calls = edits.map((edit) =>
    files.updateJson(path, adding(edit), { signal: controller.signal }).catch(callingOff),
  );
  const all = await Promise.allSettled(calls);
  return all.map((settled, at) => {
    if (settled.status === "fulfilled") return settled.value;
    const isPartial = all.slice(0, at).some((earlier) => earlier.status === "fulfilled" && earlier.value);
    throw isPartial ? new files.HoldfastError("unconfirmed", "an earlier group was committed") : settled.reason;
  });
}
