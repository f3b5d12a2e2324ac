/**
 * Runs a user's program in a simulated process, on a disk of its own, under one schedule that the program can steer.
 * A search replays such a process for each new reply. This runs it once, so a long program costs next to nothing.
 */
import { Guest } from "../../fuzz/module/guest.js";
import { factoryOf } from "../../fuzz/module/in-process.js";
import { load } from "../../fuzz/module/loader.js";
import { withMethodsRerouted } from "../../fuzz/module/node/host.js";
import { EPOCH_MS } from "../../fuzz/suite/suite.js";
import * as sys from "../../impl/sys/calls.js";
import { Bench, PROGRAM } from "./bench.js";
import type { Example } from "./examples.js";
import { expect, Unexpected } from "./expect.js";

type Environment = Readonly<Record<string, string>>;
type Programs = Readonly<Record<string, (library: unknown, bench: Bench) => unknown>>;

function simulate(module: string, script: string, name: string, env: Environment): void {
  const [library, programs] = [factoryOf(module), factoryOf(script)];
  const bench = new Bench();
  bench.disk.stopTracking();
  const identity = { root: bench.disk.root, pid: 4000, seed: 1, platform: "linux", env, inSuite: true } as const;
  const guest = new Guest({ ...identity, peers: new Map(), modes: { restricted: false } }, EPOCH_MS, bench);
  // A search lets a timer fire once it has been overtaken a few times. Here all that is ready comes first.
  guest.immediates.add = (callback) => (guest.soon(callback), guest.immediates);
  const action = (): unknown =>
    load(library, (loaded) => load(programs, (all) => (all as Programs)[name]?.(loaded, bench)));
  const ending = withMethodsRerouted(() => guest.run(() => guest.perform(action, () => null)));
  if (ending === undefined) throw new Unexpected(`the program ${name} does not end`);
  if (!("result" in ending)) {
    throw new Unexpected(
      `the program ${name} failed: ${"error" in ending ? ending.error.message : Object.values(ending)[0]}`,
    );
  }
  expect(`the number of descriptors that ${name} leaves open`, bench.disk.openCount(PROGRAM), 0);
  expect(`how long timers keep ${name} alive`, bench.elapsed - (bench.returnedAt ?? bench.elapsed), 0);
}

/** Makes examples of the exports of the URL `script`. Each is given the library at the URL `module`. */
export const programsIn =
  <Name extends string>(script: string) =>
  (invariant: string, module: string, name: Name, env: Environment = {}): Example => ({
    invariant,
    run: () => sys.invoke(() => simulate(module, script, name, env)),
  });
