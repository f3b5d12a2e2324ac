/** `npm run docs`. */
import { join } from "node:path";
import { Argument } from "commander";
import { newProgram, runProgram } from "../../impl/cli/command-line.js";
import { PACKAGE_ROOT } from "../../impl/vendor/upstream.js";
import { readPages, staleIn, writePages } from "./committed.js";
import { culpritGaps, culpritShare, gapsOf, huntVariants, withCounts, type Evidence } from "./evidence.js";
import { formatPages } from "./formats/pages.js";
import { indexOf, pagesOf, type Pages } from "./pages.js";
import { loadProtocol, PROTOCOLS } from "./protocols.js";

const SPEC_FOLDER = join(PACKAGE_ROOT, "docs/spec");
const SITE_FOLDER = join(PACKAGE_ROOT, "site");

function requireNone(problems: readonly string[]): void {
  if (problems.length > 0) throw new Error(["the specification is not in order:", ...problems].join("\n  "));
}

async function generate(names: readonly string[], flags: { check?: boolean; counts: boolean }): Promise<void> {
  const protocols = await Promise.all(PROTOCOLS.map(loadProtocol));
  const others = names.length > 0 ? PROTOCOLS.filter((name) => !names.includes(name)) : [];
  const committed = readPages(SPEC_FOLDER);
  const formats = await formatPages(names.length > 0 ? names : PROTOCOLS);
  const allPages = (evidence: readonly Evidence[]): Pages =>
    new Map([
      ["README.md", indexOf(protocols.map(({ spec }) => spec))],
      ...[...committed].filter(([path]) => others.includes(path.replace(/[./].*/, ""))),
      ...evidence.flatMap((one) => [...pagesOf(one)]),
      ...formats,
    ]);

  const evidence = await huntVariants(protocols.filter(({ spec }) => !others.includes(spec.name)));
  const pages = allPages(evidence);
  if (flags.check) {
    const stale = staleIn(committed, pages).map((problem) => `docs/spec/${problem}`);
    const advice = stale.length > 0 ? ["To regenerate the pages, run: npm run docs -- --no-counts"] : [];
    requireNone([...evidence.flatMap(gapsOf), ...culpritGaps(evidence), ...stale, ...advice]);
    return console.log("docs/spec is current, and every invariant has a check, a witness and a caught variant");
  }
  writePages(SPEC_FOLDER, pages);
  console.log(`wrote docs/spec; ${culpritShare(evidence)}`);
  requireNone([...evidence.flatMap(gapsOf), ...culpritGaps(evidence)]);

  const counted = flags.counts ? await withCounts(evidence) : evidence;
  const { buildSite } = await import("./build.js");
  await buildSite(allPages(counted), SITE_FOLDER);
  console.log("wrote site/index.html");
  requireNone(counted.flatMap(gapsOf));
}

// The umask decides which calls a protocol makes.
process.umask(0o022);

const program = newProgram("docs", "Generates docs/spec, and builds the site from it, the manual and the API.")
  .addArgument(new Argument("[protocol...]", "generate only these pages").choices(PROTOCOLS))
  .option("--check", "write nothing, and fail if docs/spec is out of date")
  .option("--no-counts", "skip the exhaustive check whose counts the site shows")
  .action(generate);

await runProgram(program, process.argv.slice(2));
