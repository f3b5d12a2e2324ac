/** An assert on a JSON file of 30 MB, beside the least that a rewrite of it costs. Each runs in a fresh process. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Row } from "./measure.js";

const ROUNDS = 3;
const WORK = {
  ours: `assertSync({ owner: "a", surfaces: [{ path: ["mcpServers", "a"], policy: "entry", value: { command: "a" } }] },
    { target, state: target + ".state", durability: "process" })`,
  plain: `fs.writeFileSync(target, JSON.stringify(JSON.parse(fs.readFileSync(target, "utf8")), null, 2))`,
};

/** CPU time and the growth of the peak resident set, from just before the work to just after it. */
function cost(work: string, folder: string, text: string): { ms: number; mb: number } {
  const scratch = mkdtempSync(join(folder, "large-"));
  const target = join(scratch, "large.json");
  writeFileSync(target, text);
  const script = `import fs from "node:fs";
    import { assertSync } from ${JSON.stringify(import.meta.resolve("../../impl/policy/index.js"))};
    const [target, cpu, rss] = [process.argv[1], process.cpuUsage(), process.memoryUsage.rss()];
    ${work};
    const { user, system } = process.cpuUsage(cpu);
    const peak = Number(/VmHWM:\\s*(\\d+)/.exec(fs.readFileSync("/proc/self/status", "utf8"))[1]) * 1024;
    console.log(JSON.stringify({ ms: (user + system) / 1000, mb: (peak - rss) / 1e6 }));`;
  const output = execFileSync(process.execPath, ["--input-type=module", "-e", script, target], { encoding: "utf8" });
  rmSync(scratch, { recursive: true });
  return JSON.parse(output) as { ms: number; mb: number };
}

export function* largeFileRows(places: { tmpfs(): string }): Generator<Row> {
  const history = (length: number, count: number): object[] =>
    Array.from({ length: count }, (_, index) => ({
      display: `${index} `.padEnd(length, "prompt "),
      pastedContents: {},
    }));
  for (const [shape, length, count] of [
    ["long strings", 1000, 280],
    ["short strings", 30, 2400],
  ] as const) {
    const projects = Object.fromEntries(
      Array.from({ length: 100 }, (_, index) => [`/p/${index}`, { history: history(length, count) }]),
    );
    const [text, folder] = [JSON.stringify({ projects }, null, 2), places.tmpfs()];
    const rounds = Array.from({ length: ROUNDS }, () => ({
      ours: cost(WORK.ours, folder, text),
      plain: cost(WORK.plain, folder, text),
    }));
    for (const [field, unit, what] of [
      ["ms", "CPU ms", "time"],
      ["mb", "MB", "memory"],
    ] as const) {
      const [ours = 0, plain = 0] = (["ours", "plain"] as const).map((side) =>
        Math.min(...rounds.map((round) => round[side][field])),
      );
      yield {
        work: `Policy assert, ${Math.round(text.length / 1e6)} MB of ${shape}, ${what}`,
        ours: `${ours.toFixed(0)} ${unit}`,
        beside: `Read, \`JSON.parse\`, \`JSON.stringify\` and write: ${plain.toFixed(0)} ${unit}`,
        ratio: ours / plain,
        target: { atMost: 3 },
      };
    }
  }
}
