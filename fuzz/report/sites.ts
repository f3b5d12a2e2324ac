/** Coverage of system-call sites: which places in the implementation made their call, and which never did. */
import fs from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";

/** Sites as `file:line`. */
export interface SitesSeen {
  ran: string[];
  /** A fault was injected into the call, or a kill came just before it. */
  faulted: string[];
}

export interface SiteReport {
  readonly total: number;
  readonly ran: number;
  readonly faulted: number;
  /** Each as `file:line call`. */
  readonly neverRan: readonly string[];
}

/** The functions of `sys` that make no step, or only wrap others. */
const NO_STEP = ["can", "user", "durable", "random", "invoke", "section", "retryingWhileOpen"];
const SITE = new RegExp(String.raw`^(?!\s*(?://|/?\*)).*?\bsys\.(?!(?:${NO_STEP.join("|")})\b)(\w+)\(`);
const PACKAGE = fileURLToPath(new URL("../../", import.meta.url));

const pathOf = (file: string | URL): string => (String(file).startsWith("file:") ? fileURLToPath(file) : String(file));

function filesUnder(path: string): string[] {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats && /(?<!\.d)\.[cm]?[jt]s$/.test(path) ? [path] : [];
  return fs.readdirSync(path).flatMap((name) => filesUnder(join(path, name)));
}

function sitesIn(file: string): { line: number; call: string }[] {
  const lines = fs.readFileSync(file, "utf8").split("\n");
  return lines.flatMap(
    (text, index) =>
      SITE.exec(text)
        ?.slice(1)
        .map((call) => ({ line: index + 1, call })) ?? [],
  );
}

/** A built file's sites are named by the lines of its TypeScript source, which has the same calls in the same order. */
function namesOf(file: string, sites: ReturnType<typeof sitesIn>): string[] {
  const source = join(PACKAGE, "..", relative(PACKAGE, file)).replace(/\.js$/, ".ts");
  const written = file.startsWith(PACKAGE) && fs.existsSync(source) ? sitesIn(source) : [];
  const [name, lines] =
    written.length === sites.length
      ? [relative(join(PACKAGE, ".."), source), written]
      : [relative(process.cwd(), file), sites];
  return lines.map(({ line, call }) => `${name}:${line} ${call}`);
}

function byPath(sites: readonly string[]): { file: string; line: string }[] {
  return sites.map((site) => {
    const colon = site.lastIndexOf(":");
    return { file: pathOf(site.slice(0, colon)), line: site.slice(colon + 1) };
  });
}

/** Counts the sites under `sources`, or else in each file that made a call, holdfast's own aside. Null if none ran. */
export function siteReport(seen: SitesSeen, sources: readonly (string | URL)[] | undefined): SiteReport | null {
  const [ran, faulted] = [seen.ran, seen.faulted].map(
    (sites) => new Set(byPath(sites).map(({ file, line }) => `${file}:${line}`)),
  ) as [Set<string>, Set<string>];
  const roots =
    sources?.map(pathOf) ??
    byPath(seen.ran).flatMap(({ file }) => (file.startsWith(join(PACKAGE, "impl/")) ? [] : file));
  const sites = [...new Set(roots.flatMap(filesUnder))].sort().flatMap((file) => {
    const inFile = sitesIn(file);
    const names = namesOf(file, inFile);
    return inFile.map(({ line }, index) => ({ key: `${file}:${line}`, name: names[index] as string }));
  });
  const neverRan = sites.filter(({ key }) => !ran.has(key)).map(({ name }) => name);
  if (neverRan.length === sites.length) return null;
  const hit = sites.filter(({ key }) => faulted.has(key));
  return { total: sites.length, ran: sites.length - neverRan.length, faulted: hit.length, neverRan };
}
