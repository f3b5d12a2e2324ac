/** The wide timing: every scene on each filesystem and back end, and the worst of what it finds. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { duration, type Places } from "../measure.js";
import type { Overlay } from "../overlay.js";
import { head, line } from "../table.js";
import type { Timing } from "./process.js";
import { SCALE, type Scene } from "./scene.js";
import { SCENES } from "./scenes.js";

const WORST = 10;
const HOLD_LIMIT_MS = 50;
const COLUMNS = ["Call", "Large size", "Where", "Small", "Large", "Growth over need", "Longest hold"];

export interface WideFlags {
  readonly all?: boolean;
  /** A part of `<protocol> <unit>`. */
  readonly scenes?: string;
}

interface Found extends Timing {
  readonly scene: Scene;
  readonly where: string;
}

/** Like an {@link Overlay}, on the disk. */
const onDisk =
  ({ disk }: Places): Overlay =>
  (fill) => {
    const folder = disk();
    fill?.(folder);
    return folder;
  };

function* measure(scene: Scene, places: Places, all = false): Generator<Found> {
  for (const [filesystem, make] of Object.entries({ disk: onDisk(places), overlay: places.overlay })) {
    if (make === undefined) continue;
    const folders = [scene.size, scene.size * SCALE].map((size) => make((folder) => scene.fill?.({ folder, size })));
    for (const HOLDFAST_ADDON of [undefined, "0"]) {
      // A case's forms make the same system calls, so one of them shows what another place changes.
      const forms = all || (filesystem === "disk" && !HOLDFAST_ADDON) ? "every-form" : "first-form";
      const args = [join(import.meta.dirname, "process.js"), String(SCENES.indexOf(scene)), ...folders, forms];
      // No other variable, so that no call can reach the user's own settings or servers.
      const env = { PATH: process.env["PATH"], HOME: places.disk(), HOLDFAST_ADDON };
      const timings = JSON.parse(execFileSync(process.execPath, args, { env, encoding: "utf8" })) as Timing[];
      const where = HOLDFAST_ADDON ? `${filesystem}, no addon` : filesystem;
      yield* timings.map((timing) => ({ ...timing, scene, where }));
    }
  }
}

function lineOf({ name, how, scene, where, smallMs, largeMs, growth, heldMs }: Found): string {
  const held = heldMs === null ? "" : duration(heldMs) + (heldMs < HOLD_LIMIT_MS ? "" : ", **missed**");
  const size = `${(scene.size * SCALE).toLocaleString("en-US")} ${scene.unit}`;
  const call = how ? `\`${name}\` ${how}` : `\`${name}\``;
  return line([call, size, where, duration(smallMs), duration(largeMs), growth.toFixed(2), held]);
}

/** Each case appears once, in its worst form and place, or one fault would fill the table. */
function* worst(found: readonly Found[], title: string, figure: (one: Found) => number): Generator<string> {
  const sorted = found.toSorted((one, other) => figure(other) - figure(one));
  const firsts = sorted.filter((one, index) => sorted.findIndex(({ of }) => of === one.of) === index);
  yield `The worst ten of ${found.length.toLocaleString("en-US")} timings, by ${title}:\n`;
  yield head(COLUMNS);
  yield* firsts.slice(0, WORST).map(lineOf);
}

export function* wideLines(places: Places, { all, scenes = "" }: WideFlags): Generator<string> {
  const found: Found[] = [];
  if (all) yield head(COLUMNS);
  for (const scene of SCENES.filter(({ protocol, unit }) => `${protocol} ${unit}`.includes(scenes))) {
    for (const one of measure(scene, places, all)) {
      found.push(one);
      if (all) yield lineOf(one);
    }
  }
  if (all) yield "";
  yield* worst(found, "growth over what the job needs", ({ growth }) => growth);
  yield "";
  const asynchronous = found.filter(({ heldMs }) => heldMs !== null);
  yield* worst(
    asynchronous,
    `the longest hold of the event loop (target: under ${HOLD_LIMIT_MS} ms)`,
    ({ heldMs }) => heldMs ?? 0,
  );
}
