/** The commands that hooks run, as whole processes. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { beginSync, publishSync } from "../../impl/sentinel/index.js";
import { fileIn } from "./files.js";
import { race, timeRow, type Places, type Row } from "./measure.js";

const HOLDFAST = join(import.meta.dirname, "../../impl/cli/holdfast.cjs");

const PACKAGE = join(import.meta.dirname, "../../..");

/** Extra certificates double the time that a bare Node takes to start, which would flatter the ratio. */
function node(...args: string[]): string {
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
  return execFileSync(process.execPath, args, { env, cwd: PACKAGE, encoding: "utf8" });
}

const bare = (): string => node("-e", "0");
const holdfastIn =
  (dir: string) =>
  (...args: string[]): string =>
    node(HOLDFAST, ...args, "--dir", dir, "--json");

async function* startUpRows({ disk }: Places): AsyncGenerator<Row> {
  const writing = (imported: string, from: string): (() => string) => {
    const source = `import ${imported} from "${from}"; await write(process.argv[1], "x".repeat(1024));`;
    const path = fileIn(disk());
    return () => node("--input-type=module", "-e", source, path);
  };
  const [ours, theirs] = [writing("{ writeAtomic as write }", "holdfast/files"), writing("write", "write-file-atomic")];
  yield timeRow("A process that imports and writes once", await race({ ours, "write-file-atomic": theirs }, 300));

  const holdfast = holdfastIn(disk());
  holdfast("mailbox", "post", "job", "note");
  const read = await race({ ours: () => holdfast("mailbox", "read", "job"), "`node -e 0`": bare }, 300);
  yield timeRow("`holdfast mailbox read`", read, 1.5);
}

export async function* commandRows(places: Places): AsyncGenerator<Row> {
  yield* startUpRows(places);
  const dir = places.disk();
  const holdfast = holdfastIn(dir);
  // Each take must find a buffer, so both rivals publish one first, without syncs.
  const quickly = { durability: "process" } as const;
  const afterPublishing = (command: () => string) => (): string => {
    publishSync(dir, "key", beginSync(dir, "key", quickly).ticket, { context: "text" }, quickly);
    return command();
  };
  const taking = afterPublishing(() => holdfast("sentinel", "take", "key"));
  const take = await race({ ours: taking, "`node -e 0`": afterPublishing(bare) }, 300);
  yield timeRow("`holdfast sentinel take`", take, 1.6);
}
