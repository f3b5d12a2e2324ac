/** Files has no vectors. These folders only give its page its examples. */
import { updateJsonSync } from "../../../impl/files/index.js";
import { ROOT } from "./folder.js";
import { PLAIN, type Script } from "./script.js";

export const script: Script = {
  ...PLAIN,
  common: { path: `${ROOT}/count.json` },
  operations: { update: ({ path }: { path: string }) => updateJsonSync(path, () => 2) },

  scenes: [{ name: "a file", edits: { "count.json": "1\n" }, probes: [] }],
  kills: [{ from: "a file", step: ["update"], probes: [] }],
};
