import { join } from "node:path";
import { driveSync, type Options } from "../../runtime/entry.js";
import { slotOf, type Slot } from "../../sentinel/layout.js";
import type { Hit, Miss } from "../../sentinel/look.js";
import { giveBack, take } from "../../sentinel/take.js";
import { homeFolder } from "../../sys/home.js";
import type { Output } from "../output.js";
import { shortcutFor } from "../shortcut.js";

export const defaultDir = (): string =>
  process.env["HINDSIGHT_PREFETCH_BUFFER_DIR"] || join(homeFolder(), ".hindsight", "prefetch-buffer");

export function outputOf(found: Hit | Miss): Output {
  if (found.context !== null) return { json: { ...found, token: String(found.token) }, text: found.context };
  const more = found.inProgress ? ", and a producer is in progress" : "";
  return { json: found, text: `miss: ${found.detail ?? found.reason}${more}` };
}

function undoTake(slot: Slot, token: bigint, options: Options): string {
  try {
    return driveSync(giveBack(slot, token), options)
      ? "the buffer can be taken again"
      : "the buffer has been replaced or invalidated since";
  } catch (error) {
    return `the buffer may be spent, since giving it back failed: ${(error as Error).message}`;
  }
}

/** The take comes before the output, so that a kill in between never serves the text twice. */
export function takeOutput(dir: string, key: string, waitMs: number, options: Options = {}): Output {
  const slot = slotOf(dir, key);
  const found = driveSync(take(slot, waitMs), options);
  return {
    ...outputOf(found),
    ifUnwritten: found.token === null ? undefined : () => undoTake(slot, found.token, options),
  };
}

export const shortcut = shortcutFor(
  { "--dir": /./, "--wait": /^\d{1,9}$/ },
  (key, { "--dir": dir = defaultDir(), "--wait": wait = "0" }) => takeOutput(dir, key, Number(wait)),
);
