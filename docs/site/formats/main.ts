/** `npm run docs:formats`. */
import { join } from "node:path";
import { Argument } from "commander";
import { newProgram, runProgram } from "../../../impl/cli/command-line.js";
import { PACKAGE_ROOT } from "../../../impl/vendor/upstream.js";
import { readPages, writePages } from "../committed.js";
import { PROTOCOLS } from "../protocols.js";
import { formatPages } from "./pages.js";

const SPEC_FOLDER = join(PACKAGE_ROOT, "docs/spec");

const program = newProgram("docs:formats", "Rewrites the formats and the vectors in docs/spec, and nothing else.")
  .addArgument(new Argument("[protocol...]", "only these").choices(PROTOCOLS))
  .action(async (names: readonly string[]) => {
    const pages = await formatPages(names.length > 0 ? names : PROTOCOLS);
    writePages(SPEC_FOLDER, new Map([...readPages(SPEC_FOLDER), ...pages]));
    for (const path of pages.keys()) console.log(`wrote docs/spec/${path}`);
  });

await runProgram(program, process.argv.slice(2));
