/** The machine on which a module's processes run: `dir`, a home, a temporary folder, and the real disk behind them. */
import type { Snapshot, SnapshotEntry, View } from "../disk/disk.js";
import { allAt } from "../disk/inodes.js";
import { HOME, isBelow, MEMORY_ROOT, SIMULATED, TEMPORARY, TEMPORARY_DEVICE, withRealFolders } from "../disk/layout.js";
import { MemoryDisk } from "../disk/memory-disk.js";
import type { DiskOptions } from "../disk/profiles.js";
import { EPOCH_MS } from "../suite/suite.js";
import { currentOverlay, withOverlay, type Overlay } from "./fs/overlay.js";

const folder = (path: string, mode: number, inode: string): [string, SnapshotEntry] => [
  path.slice(1),
  { kind: "folder", mode, inode, times: allAt(EPOCH_MS) },
];

const FOLDERS = [
  folder(SIMULATED, 0o755, "simulated"),
  folder(HOME, 0o700, "home"),
  folder(MEMORY_ROOT, 0o755, "root"),
  folder(TEMPORARY, 0o1777, `${TEMPORARY_DEVICE}root`),
];

/** A machine on which nothing has run. It is good until the overlay is outdated. */
export function emptyMachine(options: DiskOptions = {}): MemoryDisk {
  return MemoryDisk.machine(new Map([...FOLDERS, ...(currentOverlay()?.copies ?? [])]), options);
}

/** A copy with everything durable and nothing open, for `Start.image`. It tracks what is unsynced from then on. */
export const settled = (disk: MemoryDisk, options?: DiskOptions): MemoryDisk => disk.settled(options);

/** What `dir` holds, by relative path, and then what the home holds, as `~/…`. */
export const observedFiles = (view: View): Snapshot => view.snapshot();

/** Whether `call` names a path among those. */
export const isObserved = (call: object): boolean =>
  [Reflect.get(call, "path"), Reflect.get(call, "to")].some(
    (path) => typeof path === "string" && (isBelow(path, MEMORY_ROOT) || isBelow(path, HOME)),
  );

/** Runs `action` with the real disk behind the machine as `overlay` has it. */
export const onMachine = <T>(overlay: Overlay, action: () => T): T =>
  withOverlay(overlay, () => withRealFolders(overlay.real.named, action));

/** Variables that name a user's own folders. Without them, programs go to the home. */
const OWN_FOLDERS = /^(XDG_\w+|OLDPWD|HOMEDRIVE|HOMEPATH|APPDATA|LOCALAPPDATA|USERPROFILE)$/;

/** The changes to the real environment that every process gets. Undefined removes a variable. */
export function machineEnvironment(platform: NodeJS.Platform): Record<string, string | undefined> {
  const leadsHome = (name: string, value = ""): boolean =>
    !name.endsWith("PATH") && value.startsWith("/") && currentOverlay()?.real.isHidden(value) === true;
  const removed = Object.entries(process.env).filter(
    ([name, value]) => OWN_FOLDERS.test(name) || leadsHome(name, value),
  );
  const windows = { USERPROFILE: HOME, APPDATA: `${HOME}/AppData/Roaming`, LOCALAPPDATA: `${HOME}/AppData/Local` };
  return {
    ...Object.fromEntries(removed.map(([name]) => [name, undefined])),
    ...{ HOME, TMPDIR: TEMPORARY, TMP: TEMPORARY, TEMP: TEMPORARY, PWD: process.cwd() },
    ...(platform === "win32" && windows),
  };
}
