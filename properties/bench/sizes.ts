/** Each protocol at its usual size, and at ten times that. */
import { BUILT_IN } from "../suites.js";
import { duration, race, timeRow, type Places, type Row } from "./measure.js";

type Workloads = Record<string, (folder: string, scale: number) => () => void>;

export async function* sizeRows({ disk }: Places): AsyncGenerator<Row> {
  // `files` has its own groups.
  for (const protocol of BUILT_IN.filter((name) => name !== "files")) {
    const { workloads } = (await import(`./${protocol}.js`)) as { workloads: Workloads };
    for (const [name, prepare] of Object.entries(workloads)) {
      const times = await race({ ours: prepare(disk(), 10), "usual size": prepare(disk(), 1) }, 60);
      yield { ...timeRow(`${protocol}, ${name}`, times, 12), beside: duration(times["usual size"]) };
    }
  }
}
