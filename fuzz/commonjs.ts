/** What `require("holdfast/check")` gives. Jest's own `require` cannot load an ES module, so Node's does. */
import type * as Checker from "./index.js";
import type { ModuleOptions } from "./module/options.js";
import { checkOutside, isSandboxed, outerChecker } from "./module/outer-realm.js";
import { placed } from "./module/test-place.js";

const checker: typeof Checker = {
  ...(outerChecker() as typeof Checker),
  ...(isSandboxed && { checkModule: (options: ModuleOptions) => checkOutside(placed(options)) }),
};
export default checker;
