/** `npm run docs`. */
import { join } from "node:path";
import { Argument } from "commander";
import { newProgram, runProgram } from "../../impl/cli/command-line.js";
import { PACKAGE_ROOT } from "../../impl/vendor/upstream.js";
import { readPages, staleIn, writePages } from "./committed.js";
import { culpritGaps, culpritShare, gapsOf, huntVariants, withCounts, type Evidence } from "./evidence.js";
import { formatPages } from "./formats/pages.js";
import {
  behaviourPagesOf,
  evidencePagesOf,
  indexOf,
  isEvidence,
  isPromise,
  promisePagesOf,
  type Pages,
} from "./pages.js";
import { loadProtocol, PROTOCOLS } from "./protocols.js";
import { sourceGaps, sourcesOf } from "./sources.js";

const SPEC_FOLDER = join(PACKAGE_ROOT, "docs/spec");
const SITE_FOLDER = join(PACKAGE_ROOT, "site");

function requireNone(problems: readonly string[]): void {
  if (problems.length > 0) throw new Error(["the specification is not in order:", ...problems].join("\n  "));
}

interface Flags {
  readonly check?: boolean;
  readonly counts: boolean;
  readonly hunt: boolean;
  readonly run: boolean;
}

const protocolOf = (path: string): string => path.replace(/[./].*/, "");

/** The option that regenerates the files of these problems in the least time. Each begins with its file. */
function quickestFor(problems: readonly string[]): string {
  const paths = problems.map((problem) => problem.replace(/ .*/s, ""));
  if (paths.some(isEvidence)) return "--no-counts";
  return paths.every(isPromise) ? "--no-run" : "--no-hunt";
}

async function generate(names: readonly string[], flags: Flags): Promise<void> {
  const [protocols, sources] = [await Promise.all(PROTOCOLS.map(loadProtocol)), sourcesOf()];
  requireNone(sourceGaps(sources, protocols));

  const others = names.length > 0 ? PROTOCOLS.filter((name) => !names.includes(name)) : [];
  const chosen = protocols.filter(({ spec }) => !others.includes(spec.name));
  const committed = readPages(SPEC_FOLDER);
  const hunts = flags.run && flags.hunt;
  const isKept = (path: string): boolean =>
    !flags.run || others.includes(protocolOf(path)) || (!hunts && isEvidence(path));
  const unhunted = [
    ...[...committed].filter(([path]) => isKept(path)),
    ...(flags.run ? await formatPages(chosen.map(({ spec }) => spec.name)) : []),
    ...(flags.run ? chosen.flatMap((one) => [...behaviourPagesOf(one)]) : []),
  ];
  function allPages(evidence: readonly Evidence[]): Pages {
    const rest = new Map([...unhunted, ...evidence.flatMap((one) => [...evidencePagesOf(one)])]);
    const promises = chosen.flatMap((one) => [...promisePagesOf(one, sources, rest)]);
    return new Map([...rest, ...promises, ["README.md", indexOf(protocols)]]);
  }

  const evidence = hunts ? await huntVariants(chosen) : [];
  const pages = allPages(evidence);
  const gaps = [...evidence.flatMap(gapsOf), ...culpritGaps(evidence)];
  const part = flags.run ? "all of docs/spec but the evidence" : "the promises, tables, laws and code in docs/spec";
  if (flags.check) {
    const stale = staleIn(committed, pages);
    const advice = stale.length > 0 ? [`To regenerate the pages, run: npm run docs -- ${quickestFor(stale)}`] : [];
    requireNone([...gaps, ...stale.map((problem) => `docs/spec/${problem}`), ...advice]);
    return console.log(
      hunts
        ? "docs/spec is current, and every invariant has its code, a check, a witness and a caught variant"
        : `checked ${part}: nothing is out of date, and every invariant has its code`,
    );
  }
  writePages(SPEC_FOLDER, pages);
  if (!hunts) return console.log(`wrote ${part}`);
  console.log(`wrote docs/spec; ${culpritShare(evidence)}`);
  requireNone(gaps);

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
  .option("--no-hunt", "skip the hunt for broken variants: keep the committed evidence, and build no site")
  .option("--no-run", "run no code at all: only read the specifications, laws and comments")
  .action(generate);

await runProgram(program, process.argv.slice(2));
