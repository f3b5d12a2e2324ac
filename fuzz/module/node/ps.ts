/** `ps -p PID -o …`, by which a lock learns whether its holder is still the process that took it. */
import { EPOCH_MS } from "../../suite/suite.js";
import { isAlive, parentOf, startOf } from "../fs/special.js";

interface Column {
  readonly title: string;
  /** Negative if it is aligned to the left. */
  readonly width: number;
  readonly text: (pid: number) => string;
}

/** The start of the clock, as is nearly true of most. Only a process that has a dead one's pid differs. */
function started(pid: number): string {
  const date = new Date(EPOCH_MS + (startOf(pid) - pid) * 1000);
  const [weekday, month, , year, time] = date.toString().split(" ");
  return [weekday, month, String(date.getDate()).padStart(2), time, year].join(" ");
}

const COMMAND: Column = { title: "COMMAND", width: -27, text: () => process.argv.join(" ") };

const COLUMNS = new Map<string, Column>([
  ["pid", { title: "PID", width: 5, text: String }],
  ["ppid", { title: "PPID", width: 5, text: (pid) => String(parentOf(pid)) }],
  ["stat", { title: "STAT", width: -4, text: () => "S" }],
  ["state", { title: "S", width: 1, text: () => "S" }],
  ["lstart", { title: "STARTED", width: 24, text: started }],
  ["comm", { title: "COMMAND", width: -15, text: () => "node" }],
  ["command", COMMAND],
  ["args", COMMAND],
]);

const OPTION = /-([po]) ?([^\s-]+)/g;

/** Its exit status and output. Undefined for any other use of `ps`. */
export function ps(args: readonly string[]): [status: number, output: string] | undefined {
  const line = args.join(" ");
  const given = (option: string): string[] =>
    [...line.matchAll(OPTION)].flatMap(([, name, list = ""]) => (name === option ? list.split(",") : []));
  const [pids, names] = [given("p"), given("o")];
  const columns = names.flatMap((name) => {
    const column = COLUMNS.get(name.replace(/=$/, ""));
    return column ? { ...column, ...(name.endsWith("=") && { title: "" }) } : [];
  });
  const isKnown = line.replace(OPTION, "").trim() === "" && names.length > 0 && columns.length === names.length;
  if (!isKnown || !/^[1-9]\d*$/.test(pids.join())) return undefined;

  const row = (textOf: (column: Column) => string): string => {
    const cells = columns.map((one) => textOf(one).padStart(one.width).padEnd(-one.width));
    return `${cells.join(" ").trimEnd()}\n`;
  };
  const header = columns.some(({ title }) => title) ? row(({ title }) => title) : "";
  const pid = Number(pids[0]);
  return isAlive(pid) ? [0, header + row(({ text }) => text(pid))] : [1, header];
}
