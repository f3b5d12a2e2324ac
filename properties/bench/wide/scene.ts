/** The shape of the wide timing's table of cases. */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const SCALE = 100;
export const KIB = 1024;
/** For what a case prepares, which is not timed. */
export const UNSYNCED = { durability: "process" } as const;

export interface Site {
  readonly folder: string;
  readonly size: number;
}

/** One call: the function's arguments, and the command's. */
export interface Trial {
  readonly args?: readonly unknown[];
  readonly words?: readonly string[];
  readonly input?: string;
  readonly env?: NodeJS.ProcessEnv;
}

export interface Case {
  /** A public function of the scene's protocol. Its Sync form is timed too, if it has one. */
  readonly call?: string;
  /** What follows `holdfast`. */
  readonly command?: string;
  /** Tells two cases of one call apart. */
  readonly how?: string;
  /** The job itself grows with the scene's size. Otherwise it should cost the same at any size. */
  readonly grows?: boolean;
  /** Runs before each call, and is not timed. It must work after any other case of its scene. */
  prepare(site: Site): Trial | Promise<Trial>;
}

/** One dimension of a protocol, and the cases that meet it. */
export interface Scene {
  readonly protocol: string;
  /** What the size counts. */
  readonly unit: string;
  /** The small size. The large one is {@link SCALE} times that. */
  readonly size: number;
  /** Writes what is there before the first call. On an overlay, that lies in the lower layer. */
  readonly fill?: (site: Site) => void;
  readonly cases: readonly Case[];
}

/** Makes cases for the functions of `protocol` that have a verb of the same name. */
export const verbsOf =
  (protocol: string) =>
  (call: string, prepare: Case["prepare"], how?: string): Case => ({
    call,
    command: `${protocol} ${call}`,
    prepare,
    ...(how && { how }),
  });

export const growing = (...cases: Case[]): Case[] => cases.map((one) => ({ ...one, grows: true }));

export const numbered = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));

export const textOf = (kib: number, phrase = 'A "recalled" line.\n'): string => "".padEnd(kib * KIB, phrase);

/** Returns the file's path. */
export function put(folder: string, name: string, content: string | object): string {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  return path;
}
