/** The one place at which a suite meets the code behind a public function. It depends on no private name of that code. */
import type { Seam } from "../../impl/runtime/entry.js";
import { shared } from "../../impl/sys/builtins.js";
import { perform } from "../../impl/sys/perform.js";

export const seam = shared<Seam>("seam", () => ({}));

/** How a call is made in a real folder. Under `--impl`, the first public call brings the copy's way. */
export const system = { perform };
