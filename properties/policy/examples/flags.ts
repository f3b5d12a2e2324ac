/** A tool's own switches. */
import { flags as flagsOf } from "../../../impl/policy/flags.js";
import type { Op } from "../../../spec/syscalls.js";
import { put } from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { fails, gives, holds, lists } from "../../examples/expect.js";
import { logs, MANIFEST, own, POLICY, STATE } from "./support.js";

const CONFIG = `${STATE}/config.json`;
const FLAGGED = { ...POLICY, flags: { strict: "boolean" } } as const;
const set = (root: string, values = {}): Op<unknown> => flagsOf(FLAGGED, `${root}/${STATE}`, values);

export const flags: Examples = {
  "flags that are read and set": {
    invariant: "POLICY-3",
    *run(root) {
      yield* gives(set(root), { flags: { strict: null }, changed: false });
      yield* lists(root, []);
      yield* gives(set(root, { strict: "TRUE" }), { flags: { strict: true }, changed: true, pending: null });
      yield* logs(root, { action: "set", surface: "config:hooks.strict" });
      for (const record of [MANIFEST, own("ledger", CONFIG)]) yield* holds(`${root}/${record}`, null);
    },
  },
  "flags in a file that cannot hold them": {
    invariant: "POLICY-7",
    files: { [CONFIG]: "// none yet\n", "state/second name": { link: CONFIG } },
    *run(root) {
      const path = `${root}/${CONFIG}`;
      yield* gives(set(root), { flags: { strict: null } });
      yield* fails(set(root, { strict: true }), "invalid-json", /hard link/);
      yield* put(path, "{");
      yield* fails(set(root), "invalid-json", /line 1/);
      yield* put(path, '{"hooks": 1}');
      yield* fails(set(root), "invalid-json", /must hold an object/);
      yield* fails(set(root, { strict: true }), "invalid-json", /config.json: /);
    },
  },
};
