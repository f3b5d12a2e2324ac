/** The calls that the examples of hold marks make. */
import * as hold from "../../../impl/hold/operations.js";
import type { Op } from "../../../spec/syscalls.js";
import type { Example } from "../../examples/examples.js";
import { opOf } from "../perform.js";
import { AGENT, markOf, REPO, repository } from "../repository.js";

/** An example in a repository that has `files`, and sound blobs for both calls. */
export function inRepository(invariant: string, files: Record<string, string>, run: Example["run"]): Example {
  const { state: _, ...start } = repository({ mark: null, log: [] }, files, ["t1", "t2"]);
  return { ...start, invariant, run };
}

export const repoIn = (root: string): string => `${root}/${REPO}`;
export const show = (root: string, repo = repoIn(root)): Op<unknown> => opOf(hold.show(repo, AGENT, {}));
export const set = (root: string, call = "t1", repo = repoIn(root)): Op<unknown> =>
  opOf(hold.set(repo, AGENT, markOf(call), {}));
export const clear = (root: string): Op<unknown> => opOf(hold.clear(repoIn(root), AGENT, "t1", {}));
