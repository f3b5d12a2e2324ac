/** The real disk as a module may see it: read-only, and with nothing in the real home but the project. */
import fs from "node:fs";
import os from "node:os";
import { posix } from "node:path";
import { remembered } from "../../base/remembered.js";
import { isBelow } from "../../disk/layout.js";

/** Taken now, since these are replaced while a check runs. */
const { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } = fs;
const { native: realpathSync } = fs.realpathSync;
const { homedir, tmpdir, userInfo } = os;

function orElse<T>(get: () => T, otherwise: T): T {
  try {
    return get();
  } catch {
    return otherwise;
  }
}

const canonical = (path: string): string => orElse(() => realpathSync(path), posix.resolve(path));

/** `path`, and each folder above it but `/`. The outermost is first. */
export function lineageOf(path: string): string[] {
  return path === "/" ? [] : [...lineageOf(posix.dirname(path)), path];
}

const isProject = (folder: string): boolean => ["package.json", ".git"].some((name) => existsSync(`${folder}/${name}`));

export class RealFiles {
  readonly homes: readonly string[];
  /** The project of the working folder, and that of the module. */
  readonly projects: readonly string[];
  /** What reports call the folders that differ between machines. */
  readonly named: (readonly [path: string, name: string])[];
  readonly #temporary = [tmpdir(), "/tmp"].map(canonical);
  /** What stays visible in a home. */
  readonly #shown: readonly string[];
  readonly #stats = new Map<string, fs.Stats | undefined>();

  constructor(module: string | undefined) {
    const homes = [homedir(), orElse(() => userInfo().homedir, "")].filter((home) => home.startsWith("/"));
    this.homes = [...new Set(homes.map(canonical))].filter((home) => home !== "/");
    const isShared = (folder: string): boolean =>
      [...this.homes, ...this.#temporary].some((other) => isBelow(other, folder));
    const starts = [process.cwd(), ...(module?.startsWith("/") ? [posix.dirname(canonical(module))] : [])];
    this.projects = starts.map((start) => lineageOf(start).find((one) => !isShared(one) && isProject(one)) ?? start);
    const [project = "/", ownProject = "/"] = this.projects;
    this.named = [
      [process.cwd(), "$PWD"],
      [project, "<project>"],
      [ownProject, "<module's project>"],
      ...this.homes.map((home) => [home, "<real home>"] as const),
      ...this.#temporary.filter((folder) => folder !== "/tmp").map((folder) => [folder, "<real tmp>"] as const),
    ];
    const node = posix.resolve(canonical(process.execPath), "../..");
    this.#shown = [
      ...this.projects.filter((folder) => !isShared(folder)),
      ...(isShared(node) || posix.basename(node).startsWith(".") ? [canonical(process.execPath)] : [node]),
      // A container's project is often its home too. What programs keep there begins with a dot.
      ...this.projects
        .filter((folder) => this.homes.includes(folder) && existsSync(`${folder}/package.json`))
        .flatMap((home) => readdirSync(home).flatMap((name) => (name.startsWith(".") ? [] : [`${home}/${name}`]))),
    ];
  }

  /** Whether `path`, which has no links, is private to the real home. The folders on the way to a project are not. */
  isHidden(path: string): boolean {
    if (!this.homes.some((home) => path !== home && isBelow(path, home))) return false;
    if (this.#shown.some((shown) => isBelow(path, shown) || isBelow(shown, path))) return false;
    return !/\/node_modules(\/|$)/.test(path) && !this.homes.some((home) => isBelow(home, path));
  }

  /** A project that lives in the real temporary folder is still on the filesystem of `dir`. */
  isTemporary(path: string): boolean {
    const folder = this.#temporary.find((one) => isBelow(path, one));
    const isOwn = (own: string): boolean => own !== folder && own !== "/" && isBelow(path, own);
    return folder !== undefined && ![...this.projects, ...this.homes].some(isOwn);
  }

  /** Undefined if there is nothing to see. */
  lstat(path: string): fs.Stats | undefined {
    return this.isHidden(path) ? undefined : this.#lstat(path);
  }

  #lstat(path: string): fs.Stats | undefined {
    return remembered(this.#stats, path, () => orElse(() => lstatSync(path, { throwIfNoEntry: false }), undefined));
  }

  /** The text of the link at `path`, if it is one. */
  link(path: string): string | undefined {
    return this.lstat(path)?.isSymbolicLink() ? readlinkSync(path) : undefined;
  }

  names(folder: string): string[] {
    return readdirSync(folder).filter((name) => !this.isHidden(posix.join(folder, name)));
  }

  content(path: string): string {
    return readFileSync(path, "latin1");
  }
}
