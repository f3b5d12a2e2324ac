import { callExport } from "../../fuzz/module/in-process.js";
import type { WrongCalls } from "./careless-user.js";
import type { Example } from "./examples.js";
import { gives } from "./expect.js";

/** Shows that each public function of `module`, in both its forms, passes its options on: it refuses wrong ones. */
export function wrongOptions(invariant: string, module: string, calls: (root: string) => WrongCalls): Example {
  const script = import.meta.resolve("./careless-user.js");
  return {
    invariant,
    run: (root) => gives(callExport({ root, module, script, name: "accepted", args: [calls(root)] }), []),
  };
}
