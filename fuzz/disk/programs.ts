/**
 * Lets the simulated disk follow a program whose effect depends only on its arguments and on the folder in which it
 * runs. The first time, it really runs, in a copy of that folder. After that, what it did there is done again.
 */
import { hash } from "node:crypto";
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { runProgramSync } from "../../impl/sys/programs.js";
import type { Program } from "../../spec/syscalls.js";
import { Inconclusive } from "../base/errors.js";
import { remembered } from "../base/remembered.js";
import type { DiskCall } from "./disk-call.js";
import type { Disk, Snapshot, SnapshotEntry } from "./disk.js";
import { readSnapshot, withScratch, writeSnapshot } from "./folder.js";

interface Effect {
  readonly reply: unknown;
  /** Each folder comes after what it holds. */
  readonly removed: readonly (readonly [string, SnapshotEntry])[];
  readonly made: readonly (readonly [string, SnapshotEntry])[];
  readonly logged: string;
}

const NOBODY = -1;
const effects = new Map<string, Effect>();

const described = (entry: SnapshotEntry | undefined): string =>
  entry?.kind === "file"
    ? `file ${entry.content}`
    : entry?.kind === "symlink"
      ? `link ${entry.text}`
      : `${entry?.kind}`;

const lacking = (some: Snapshot, others: Snapshot): [string, SnapshotEntry][] =>
  [...some].filter(([name, entry]) => described(entry) !== described(others.get(name)));

function tryOut(program: Program, before: Snapshot): Effect {
  return withScratch((scratch) => {
    const [cwd, path] = [`${scratch}/folder`, `${scratch}/log`];
    mkdirSync(cwd);
    writeSnapshot(cwd, before);
    appendFileSync(path, "");
    const reply = runProgramSync({ ...program, cwd, inherit: [], log: program.log && { path, durable: false } });
    const after = readSnapshot(cwd);
    const logged = readFileSync(path, "latin1");
    return { reply, removed: lacking(before, after).reverse(), made: lacking(after, before), logged };
  });
}

export function runRemembered(disk: Disk, program: Program): unknown {
  const { cwd = "", command, args, env, stdin = [], log } = program;
  if (!cwd.startsWith(`${disk.root}/`)) throw new Inconclusive(`${command} runs outside the run's folder`);
  const prefix = `${cwd.slice(disk.root.length + 1)}/`;
  // No other program reads our own files, and they would tell most runs apart.
  const given = [...disk.snapshot()].filter(([path]) => path.startsWith(prefix) && !path.includes("/.holdfast"));
  const before = new Map(given.map(([path, entry]) => [path.slice(prefix.length), entry]));
  const input = [command, args, env, [...stdin], log !== undefined, given.map(([path, one]) => path + described(one))];
  const effect = remembered(effects, hash("sha1", JSON.stringify(input)), () => tryOut(program, before));

  const make = (call: DiskCall): unknown => disk.perform(NOBODY, call);
  const append = (path: string, content: string, mode: number): void => {
    const fd = make({ name: "open", path, how: "append", mode }) as number;
    make({ name: "write", fd, bytes: Buffer.from(content, "latin1") });
    make({ name: "close", fd });
  };
  for (const [name, { kind }] of effect.removed)
    make({ name: kind === "folder" ? "rmdir" : "unlink", path: `${cwd}/${name}` });
  for (const [name, entry] of effect.made) {
    const path = `${cwd}/${name}`;
    if (entry.kind === "file") append(path, entry.content, entry.mode);
    else
      make(
        entry.kind === "folder"
          ? { name: "mkdir", path, mode: entry.mode }
          : { name: "symlink", path, text: entry.text },
      );
  }
  if (log) append(log.path, effect.logged, 0o600);
  return effect.reply;
}
