/** The commands that hooks run, as whole processes. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { beginSync, publishSync } from "../../impl/sentinel/index.js";
import { race, timeRow, type Places, type Row } from "./measure.js";

const HOLDFAST = join(import.meta.dirname, "../../impl/cli/holdfast.cjs");

export async function* commandRows({ disk }: Places): AsyncGenerator<Row> {
  // Extra certificates double the time that a bare Node takes to start, which would flatter the ratio.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
  const node = (...args: string[]): string => execFileSync(process.execPath, args, { env, encoding: "utf8" });
  const dir = disk();
  const holdfast = (...args: string[]): string => node(HOLDFAST, ...args, "--dir", dir, "--json");
  const bare = (): string => node("-e", "0");

  holdfast("mailbox", "post", "job", "note");
  const read = await race({ ours: () => holdfast("mailbox", "read", "job"), "`node -e 0`": bare }, 300);
  yield timeRow("`holdfast mailbox read`", read, 1.6);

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
