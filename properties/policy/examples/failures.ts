/** Each call of the merges that the sweep would take too long over is made to fail. */
import type { Op } from "../../../spec/syscalls.js";
import { failing, type Pattern } from "../../examples/arrange.js";
import { underEachFailure, type FailureExample } from "../../examples/each-failure.js";
import type { Example, Examples } from "../../examples/examples.js";
import { byBeta, committed, SAVED, savedBefore } from "./installs.js";
import { addedTo, ENTRY } from "./records.js";
import { assert, BOTH_THEIRS, FILE, FIRST, INSTALLER, installerOf, LOG, POLICY, purge, remove } from "./support.js";
import { save, SECOND, STATE, THEIRS, whole } from "./support.js";

/** A new lock file works without the mode of its folder, and a purge leaves what it cannot remove. */
const EXCUSED: Pattern[] = ["fchmod lock", "unlink lock", `unlink ${LOG}`, "rmdir"];

const merging = (example: Omit<FailureExample, "run">, run: (root: string) => ReturnType<typeof assert>): Example =>
  underEachFailure({
    kept: /^(?!state)[^.]+\.json$|\.(?:merged|record)$/,
    ...example,
    excused: [...EXCUSED, ...(example.excused ?? [])],
    run: (root) => whole(run(root)),
  });

const inTurn = (...steps: ((root: string) => Op<unknown>)[]) =>
  function* (root: string): Op<void> {
    for (const step of steps) yield* step(root);
  };

/** The install is committed already, so a merge that fails may still have finished it. */
const FINISHING = { invariant: "POLICY-11", files: BOTH_THEIRS, kept: /^$/ };

export const failures: Examples = {
  "each failure of a first install": merging({ invariant: "POLICY-11", excused: ["unlink install"] }, (root) =>
    assert(root, installerOf("p/f.json", "q/f.json")),
  ),
  "each failure of an install with one file to change": merging(
    {
      invariant: "POLICY-11",
      files: BOTH_THEIRS,
      setup: inTurn(
        (root) => assert(root, INSTALLER),
        (root) => save(`${root}/${FIRST}`, THEIRS),
      ),
    },
    (root) => assert(root, INSTALLER),
  ),
  "each failure of finishing an install": merging(
    { ...FINISHING, setup: inTurn(committed, (root) => save(`${root}/${SECOND}`, SAVED)) },
    byBeta,
  ),
  "each failure of putting off a broken file": merging(
    { ...FINISHING, setup: inTurn(committed, (root) => save(`${root}/${SECOND}`, "{")) },
    byBeta,
  ),
  "each failure of a claim": merging({ invariant: "POLICY-5", files: { [FILE]: '{"deny": ["x"]}' } }, (root) =>
    assert(root, POLICY, { claim: true }),
  ),
  "each failure of a removal that keeps a copy": merging(
    { invariant: "POLICY-2", files: { [FILE]: "{}" }, setup: addedTo },
    (root) => remove(root, ENTRY),
  ),
  "each failure of a purge of a file that we made": merging({ invariant: "POLICY-6", setup: assert }, purge),
  "each failure of completing the audit log": merging(
    {
      invariant: "POLICY-3",
      files: { [FILE]: THEIRS, [`${STATE}/`]: "" },
      setup: (root) => failing(assert(root), `fsync ${LOG}`),
    },
    assert,
  ),
  "each failure of a merge between two saves": merging(
    { invariant: "POLICY-2", files: { [FILE]: THEIRS }, kept: /\.ledger$/, excused: ["fsync f.json~"] },
    (root) => savedBefore(assert(root), `${root}/${FILE}`, SAVED, THEIRS),
  ),
};
