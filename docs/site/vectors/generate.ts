/** Makes a protocol's vectors by running its script against the code. */
import type { Call } from "../../../spec/syscalls.js";
import { changed, changesBetween, EPOCH_MS, filesIn, inFolder, type Changes, type Files } from "./folder.js";
import { failureOf, play, type Move } from "./play.js";
import type { Answer, Args, Kill, Scene, Script, Step } from "./script.js";

export interface Case extends Move {
  readonly answer: Answer;
  readonly exit: number;
  readonly changes: Changes;
}

export interface Situation {
  readonly name: string;
  readonly files: Files;
  readonly cases: readonly Case[];
}

export interface Vectors {
  readonly version: 1;
  readonly protocol: string;
  readonly modified: number;
  readonly common: Args;
  readonly json: readonly string[];
  readonly ignored: readonly string[];
  readonly names: readonly ({ readonly id: string } & Answer)[];
  readonly folders: readonly Situation[];
}

/** The probes run after the steps that made their folder. */
const PROBE_LATER_MS = 1000;

const moveOf = ([operation, args = {}, laterMs]: Step, usualMs = 0): Move => ({
  operation,
  arguments: args,
  now: EPOCH_MS + (laterMs ?? usualMs),
});

export function namesFor(script: Script, id: string): Vectors["names"][number] {
  try {
    return { id, ...script.namesOf(id) };
  } catch (error) {
    return { id, ...failureOf(error) };
  }
}

export async function caseOf(script: Script, files: Files, move: Move): Promise<Case> {
  const { operation, arguments: args, now } = move;
  const { answer, exit, files: after } = await play(script, files, move);
  const changes = Object.entries(changesBetween(files, after));
  const compared = changes.filter(([path]) => !script.ignored.some((pattern) => new RegExp(pattern).test(path)));
  return { operation, arguments: args, now, answer, exit, changes: Object.fromEntries(compared) };
}

class Generator {
  readonly situations: Situation[] = [];
  readonly #script: Script;
  readonly #seen = new Set<string>();
  #steps = 0n;

  constructor(script: Script) {
    this.#script = script;
  }

  #filesOf(name: string | undefined): Files {
    const found = name === undefined ? { files: {} } : this.situations.find((one) => one.name === name);
    if (!found) throw new Error(`there is no earlier scene named ${name}`);
    return found.files;
  }

  /** So that no two steps draw the same name. */
  #freshRandom(): bigint {
    return ++this.#steps * 0x100n;
  }

  async #add(name: string, files: Files, probes: readonly Step[]): Promise<void> {
    const cases: Case[] = [];
    for (const probe of probes) cases.push(await caseOf(this.#script, files, moveOf(probe, PROBE_LATER_MS)));
    this.situations.push({ name, files, cases });
    if (cases.length > 0) this.#seen.add(JSON.stringify(files));
  }

  async addScene({ name, from, steps = [], edits = {}, probes }: Scene): Promise<void> {
    let files = this.#filesOf(from);
    for (const step of steps) {
      const played = await play(this.#script, files, moveOf(step), { random: this.#freshRandom() });
      if (played.exit !== 0) throw new Error(`in "${name}", ${step[0]} answered ${JSON.stringify(played.answer)}`);
      files = played.files;
    }
    const edited = changed(files, typeof edits === "function" ? edits(files) : edits);
    await this.#add(name, await inFolder(edited, filesIn), probes);
  }

  async addKill({ from, step, isCoarse, probes }: Kill): Promise<void> {
    const left: Files[] = [];
    const random = this.#freshRandom();
    for (const isPlain of [false, true]) {
      const stops: [Files, Call][] = [];
      const onKill = (files: Files, next: Call): void => void stops.push([files, next]);
      await play(this.#script, this.#filesOf(from), moveOf(step), { random, isPlain, onKill });
      for (const [files, next] of stops) {
        if (isCoarse && !/rename|exchange|unlink/.test(next.name)) continue;
        const within = next.name === "run" ? await this.#script.killing?.(next.program, files) : [];
        left.push(files, ...(within ?? []));
      }
    }
    const title = `${from}, then a killed ${step[0]}`;
    for (const files of left) {
      if (this.#seen.has(JSON.stringify(files))) continue;
      const count = this.situations.filter(({ name }) => name.startsWith(`${title} (`)).length;
      await this.#add(`${title} (${count + 1})`, files, probes);
    }
  }
}

export async function vectorsOf(protocol: string, script: Script): Promise<Vectors> {
  const generator = new Generator(script);
  for (const scene of script.scenes) await generator.addScene(scene);
  for (const kill of script.kills) await generator.addKill(kill);
  const { common, json, ignored, ids } = script;
  const names = ids.map((id) => namesFor(script, id));
  return { version: 1, protocol, modified: EPOCH_MS, common, json, ignored, names, folders: generator.situations };
}

/** One file or case to a line, so that a change of behaviour shows in a diff. */
export function spell({ names, folders, ...head }: Vectors): string {
  const lines = (items: readonly string[], indent: string): string =>
    items.map((item) => `\n${indent}${item}`).join(",");
  const json = (value: unknown): string => JSON.stringify(value);
  const fields = (object: object): string[] => Object.entries(object).map(([key, one]) => `${json(key)}:${json(one)}`);
  const situation = ({ name, files, cases }: Situation): string =>
    `{"name":${json(name)},\n  "files":{${lines(fields(files), "   ")}},\n  "cases":[${lines(cases.map(json), "   ")}]}`;
  const probed = folders.filter(({ cases }) => cases.length > 0);
  const lists = [`"names":[${lines(names.map(json), " ")}]`, `"folders":[${lines(probed.map(situation), " ")}]`];
  return `{${lines([...fields(head), ...lists], "")}\n}\n`;
}
