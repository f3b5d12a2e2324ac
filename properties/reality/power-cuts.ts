/** `npm run power-cuts`: cuts real filesystems in every operation, and holds the disk model and the suites to it. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { Option } from "commander";
import type { DiskProfile } from "../../fuzz/disk/profiles.js";
import { programsOf, Simulator } from "../../fuzz/engine/run.js";
import { counterexampleOf } from "../../fuzz/report/counterexample.js";
import { counterexampleLines } from "../../fuzz/report/text.js";
import { Reach } from "../../fuzz/search/reach.js";
import { commandsFrom } from "../../fuzz/scenario/commands.js";
import { changesDisk } from "../../fuzz/suite/faults.js";
import { task, type Scenario } from "../../fuzz/suite/scenario.js";
import { canCut, operationsFrom, withVariant, type Suite } from "../../fuzz/suite/suite.js";
import { newProgram, numberOption, runProgram } from "../../impl/cli/command-line.js";
import { HoldfastError } from "../../impl/sys/errors.js";
import { BUILT_IN, loadSuite, locateSuite, onRealDisk } from "../suites.js";
import { cutLitmus, describeRuns, litmusTests, type Litmus } from "./litmus.js";
import { cannotRun, FILESYSTEMS, Mount, type Filesystem } from "./mount.js";
import { CUTS, MountedDisk } from "./mounted-disk.js";

const WIDTH = 132;
const SCRIPTS = 300;

interface Flags {
  readonly fs?: Filesystem[];
  readonly variant?: string;
  readonly scripts?: number;
  readonly seed: number;
}

let interrupted = false;

async function letSignalsIn(): Promise<void> {
  await setImmediate();
  if (interrupted) throw new HoldfastError("aborted", "interrupted");
}

/** A cut after each step that changes or syncs the disk, and one after the result. Other steps leave the same state. */
function* cutScenarios(simulator: Simulator, start: string, command: string): Generator<Scenario> {
  const quiet = { start, actors: [[task(command)]], closing: [] };
  const { events } = simulator.run(quiet, simulator.quickest, { steer: (execution) => !execution.closing });
  const calls = events.flatMap((event) => (event.type === "call" ? [event.call] : []));
  if (!calls.some(changesDisk)) return;
  for (const choice of CUTS.keys()) {
    const fault = { kind: "power-cut", choice } as const;
    for (const [step, call] of calls.slice(0, -1).entries()) {
      if (changesDisk(call)) yield { ...quiet, actors: [[task(command, { at: step + 1, fault })]] };
    }
    yield { ...quiet, closing: [{ at: 0, fault }] };
  }
}

/** Each command from a start that lists them. Otherwise each that behaves in a new way, from where it was first seen to. */
function commandsOf(simulator: Simulator, listed: string): { start: string; command: string }[] {
  const { subject } = simulator;
  if (!operationsFrom(subject, listed))
    return commandsFrom(subject, listed).map((command) => ({ start: listed, command }));
  const reach = new Reach(simulator, listed, false);
  for (const run of reach.explore())
    if (run.breach) return [{ start: run.scenario.start, command: programsOf(run.scenario)[0]?.[0] ?? "" }];
  const leads = reach.leads.faults.flatMap((lead) => (lead.kind === "faults" ? lead : []));
  const effects = new Map(leads.toReversed().map((lead) => [`${lead.behaviour.op} ${lead.behaviour.effect}`, lead]));
  return [...effects.values()].map(({ sweep, behaviour }) => ({ start: sweep.start, command: behaviour.command }));
}

/** Returns what to print, and whether the suite passed. */
async function cutSuite(suite: Suite, mount: Mount): Promise<{ passed: boolean; lines: string[] }> {
  const simulator = new Simulator(suite, mount.path);
  let cuts = 0;
  for (const [listed, { faults }] of Object.entries(onRealDisk(suite).starts)) {
    if (faults && canCut(suite) && !faults.includes("power-cut")) continue;
    for (const scenario of commandsOf(simulator, listed).flatMap(({ start, command }) => [
      ...cutScenarios(simulator, start, command),
    ])) {
      await letSignalsIn();
      let disk: MountedDisk | undefined;
      const realDisk = (root: string): MountedDisk => (disk = new MountedDisk(root, canCut(suite), mount));
      const example = counterexampleOf(suite, simulator.run(scenario, "folder", { realDisk }));
      cuts++;
      if (example) return { passed: false, lines: ["violation", ...counterexampleLines(example, undefined, WIDTH)] };
      if (disk?.unforeseen) {
        const lines = [
          "a state that the disk model does not allow",
          JSON.stringify(scenario),
          JSON.stringify(disk.unforeseen),
        ];
        return { passed: false, lines };
      }
    }
  }
  const states = canCut(suite) ? ", and every state was one that the disk model allows" : "";
  return { passed: true, lines: [`pass: ${cuts} cuts lost nothing acknowledged${states}`] };
}

/** btrfs logs each synced file apart, and so keeps no order among names. */
const profilesOf = (filesystem: Filesystem): DiskProfile[] =>
  filesystem === "btrfs" ? ["weakest"] : ["weakest", "ordered"];

async function cutModel(filesystem: Filesystem, mount: Mount, tests: readonly Litmus[]): Promise<void> {
  const profiles = profilesOf(filesystem);
  let [refutations, undecided] = [0, 0];
  for (const litmus of tests) {
    await letSignalsIn();
    const outcome = cutLitmus(litmus, mount, profiles);
    if (outcome.undecided) undecided++;
    if (outcome.refuted.length === 0) continue;
    refutations++;
    console.log(`${filesystem}: a state that ${outcome.refuted.join(" and ")} does not allow, after`);
    console.log([JSON.stringify(litmus), ...describeRuns(outcome.left)].join("\n  "));
  }
  const allowed = `${tests.length - refutations - undecided} of ${tests.length} scripts left a state that the model allows`;
  const rest = undecided > 0 ? `; ${undecided} had too many states to tell` : "";
  console.log(`${filesystem}, ${profiles.join(" and ")}: ${refutations > 0 ? "violation" : "pass"}: ${allowed}${rest}`);
  if (refutations > 0) process.exitCode = 1;
}

interface Work {
  readonly suites: readonly Suite[];
  readonly tests: readonly Litmus[];
}

async function cutFilesystem(filesystem: Filesystem, { suites, tests }: Work, scratch: string): Promise<void> {
  const mount = new Mount(filesystem, scratch);
  try {
    mount.mount();
    // Finds out at once whether this kernel can cut this filesystem.
    mount.cut(false);
    if (tests.length > 0) await cutModel(filesystem, mount, tests);
    for (const suite of suites) {
      const { passed, lines } = await cutSuite(suite, mount);
      console.log(`${filesystem}, ${suite.spec.name}: ${lines.join("\n")}`);
      if (!passed) process.exitCode = 1;
    }
  } finally {
    mount.unmount();
  }
}

async function main(names: string[], { fs, variant, scripts, seed }: Flags): Promise<void> {
  if (process.platform !== "linux" || process.getuid?.() !== 0) {
    throw cannotRun("it cannot run: mounting an image needs Linux and root");
  }
  const isAll = names.length === 0 && scripts === undefined;
  const tests = isAll || scripts !== undefined ? litmusTests(scripts ?? SCRIPTS, seed) : [];
  const loaded = await Promise.all((isAll ? BUILT_IN : names.map(locateSuite)).map(loadSuite));
  const suites = loaded.map((suite) => (variant === undefined ? suite : withVariant(suite, variant)));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => (interrupted = true));
  const scratch = mkdtempSync(join(tmpdir(), "holdfast-power-cuts-"));
  try {
    for (const filesystem of new Set(fs ?? (Object.keys(FILESYSTEMS) as Filesystem[]))) {
      await cutFilesystem(filesystem, { suites, tests }, scratch).catch((error: unknown) => {
        // Older kernels cannot shut btrfs down, so it is required only when asked for.
        const optional = filesystem === "btrfs" && fs === undefined;
        if (!(error instanceof HoldfastError) || error.code !== "unsupported") throw error;
        if (!optional) throw cannotRun(`it cannot run on ${filesystem}: ${error.message}`);
        console.log(`btrfs: not tried, since ${error.message}`);
      });
    }
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

process.umask(0o022);
const program = newProgram("power-cuts", "Exits 0 on a pass, 1 on a violation, and 3 when it cannot run.")
  .argument("[suite...]", "built-in suites or modules (default: all that are built in)")
  .addOption(new Option("--fs <name...>", "filesystems (default: all)").choices(Object.keys(FILESYSTEMS)))
  .option("--variant <name>", "a broken variant in place of the implementation")
  .option(
    "--scripts <n>",
    `random scripts for the disk model itself (default: ${SCRIPTS}, unless suites are named)`,
    numberOption(),
  )
  .option("--seed <n>", "decides the scripts", numberOption(), 1)
  .action(main);
await runProgram(program, process.argv.slice(2), 3);
