/**
 * Where versions of Node differ in what `node:fs` does. Many changes reach older lines in a minor release, so the
 * running Node's own JavaScript is asked wherever it can tell. Tests hold the outcome against the real calls.
 */
import { hasLibuv } from "../../disk/windows.js";
import { running } from "../guest.js";

const MAJOR = parseInt(process.versions.node, 10);
const NEWEST_KNOWN = 26;

function ownSources(): Readonly<Record<string, string>> | undefined {
  try {
    return (process as unknown as { binding(name: string): Record<string, string> }).binding("natives");
  } catch {
    // The permission model forbids it.
    return undefined;
  }
}

const sources = MAJOR > NEWEST_KNOWN ? undefined : ownSources();

/** `major` is the first line whose latest release has it. */
const since = (major: number, file: string, mark: RegExp): boolean =>
  sources?.[file] === undefined ? MAJOR >= major : mark.test(sources[file]);

const [CP, CP_SYNC] = ["internal/fs/cp/cp", "internal/fs/cp/cp-sync"];
const REFUSES_FOLDER = /function onDir\([^}]*errorOnExist/;

const TRAITS = {
  /** `copyFile` gives the copy the times and the owner of its source. */
  copiesTimes: hasLibuv(49),
  /** `readFileSync` of UTF-8 asks for more at a time once the file proves large. */
  growingReads: MAJOR >= 26,
  readsIntoBuffer: since(26, "fs", /validateReadFileBufferOptions/),
  /** The callback form of `writeFile` makes no empty write. */
  skipsEmptyWrite: since(26, "fs", /WriteFileJob/),
  /** Otherwise `writeFileSync` of a string ignores `flush` if it is told that the encoding is UTF-8. */
  alwaysFlushes: since(Infinity, "fs", /flush[^{};]*\{[^;]*;\s*\}\s*return binding\.writeFileUtf8/),
  asyncStatMayNotThrow: since(24, "fs", /binding\.stat\([^;]*req, options\.throwIfNoEntry/),
  truncateNeedsPath: since(24, "fs", /^(?![^]*showTruncateDeprecation)/),
  rmdirNeverRecurses: since(26, "fs", /'is no longer supported'/),
  nativeRm: since(24, "fs", /binding\.rmSync/),
  /** A recursive `readdir` with types enters links to folders, except in the form with promises. */
  entersLinks: since(22, "fs", /isDirectory\(\) \|\|\s+binding\.internalModuleStat|binding\.readdirRecursive/),
  nativeWalk: since(26, "fs", /binding\.readdirRecursive/),
  nativeCpFile: since(22, CP_SYNC, /cpSyncOverrideFile/),
  nativeCpSync: since(22, CP_SYNC, /cpSyncCopyDir/),
  nativeCp: since(26, CP, /CpDirJob/),
  /** `cp` gives folders their times too, and its native forms set every mode. */
  cpFinishesFolders: since(26, CP, /await copyDir\(src, dest, opts\);\s+if \(opts\.preserveTimestamps/),
  cpRefusesFolder: since(24, CP, REFUSES_FOLDER),
  cpSyncRefusesFolder: since(26, CP_SYNC, REFUSES_FOLDER),
};

/** A suite makes the same steps on every Node, so that its traces do not depend on one. */
export const nodeHas = (trait: keyof typeof TRAITS): boolean => TRAITS[trait] && !running().identity.inSuite;
