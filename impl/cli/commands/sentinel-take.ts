import { homedir } from "node:os";
import { driveSync } from "../../io/sync-driver.js";
import { slotOf } from "../../sentinel/layout.js";
import type { Hit, Miss } from "../../sentinel/look.js";
import { take } from "../../sentinel/take.js";
import type { Output } from "../output.js";
import { shortcutFor } from "../shortcut.js";

export const defaultDir = (): string =>
  process.env["HINDSIGHT_PREFETCH_BUFFER_DIR"] || `${homedir()}/.hindsight/prefetch-buffer`;

export function outputOf(found: Hit | Miss): Output {
  if (found.context !== null) return { json: { ...found, token: String(found.token) }, text: found.context };
  const more = found.inProgress ? ", and a producer is in progress" : "";
  return { json: found, text: `miss: ${found.detail ?? found.reason}${more}` };
}

export const shortcut = shortcutFor(
  { "--dir": /./, "--wait": /^\d{1,9}$/ },
  (key, { "--dir": dir = defaultDir(), "--wait": wait = "0" }) =>
    outputOf(driveSync(take(slotOf(dir, key), Number(wait)))),
);
