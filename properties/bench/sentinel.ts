/** Each workload prepares `scale` times its usual size in `folder`, and returns the operation to time. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { renderBriefing, truncateToBudget } from "../../impl/briefing/index.js";
import { beginSync, invalidateSync, peekSync, publishSync, takeSync } from "../../impl/sentinel/index.js";

const KIB = 1024;
/** The time of a sync does not depend on the code, and would hide how the rest grows. */
const UNSYNCED = { durability: "process" } as const;

const filled = (phrase: string, length: number): string => phrase.repeat(Math.ceil(length / phrase.length));

function publish(folder: string, text: string): void {
  publishSync(folder, "key", beginSync(folder, "key", UNSYNCED).ticket, text, UNSYNCED);
}

function publishAndTake(folder: string, text: string): void {
  publish(folder, text);
  if (takeSync(folder, "key", UNSYNCED).context === null) throw new Error("the buffer was not served");
}

function addKeys(folder: string, count: number): void {
  for (let key = 0; key < count; key++) {
    writeFileSync(join(folder, `other-${key}.buffer.json`), '{"schema":1,"context":"text"}');
    writeFileSync(join(folder, `other-${key}.buffer.done`), '{"schema":1,"token":1}');
  }
}

export const workloads: Record<string, (folder: string, scale: number) => () => void> = {
  "publish and take a payload of 64 KiB": (folder, scale) => {
    const text = filled('A "recalled" line.\n', 64 * KIB * scale);
    return () => publishAndTake(folder, text);
  },
  "peek at a payload of 64 KiB": (folder, scale) => {
    publish(folder, filled('A "recalled" line.\n', 64 * KIB * scale));
    return () => void peekSync(folder, "key");
  },
  "publish and take among 100 keys": (folder, scale) => {
    addKeys(folder, 100 * scale);
    return () => publishAndTake(folder, "text");
  },
  "invalidate among 100 keys": (folder, scale) => {
    addKeys(folder, 100 * scale);
    return () => void invalidateSync(folder, "key", UNSYNCED);
  },
  "truncate a briefing of 100 KiB to half": (_, scale) => {
    const content = filled("# Title\nSome words.\n```\n# code\n```\n", 100 * KIB * scale);
    return () => void truncateToBudget(content, content.length / 8);
  },
  "render a briefing of 100 KiB": (_, scale) => {
    const content = filled("# Title\nSome words, and </orientation>.\n", 100 * KIB * scale);
    return () => void renderBriefing(content, "stale", 80);
  },
};
