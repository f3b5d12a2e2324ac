import fs from "node:fs";
import { join } from "node:path";

function unseal(folder: string): void {
  fs.chmodSync(folder, 0o700);
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) unseal(join(folder, entry.name));
  }
}

/** Removes a scratch folder, even if a program has made parts of it read-only. */
export function removeTree(folder: string): void {
  try {
    fs.rmSync(folder, { recursive: true, force: true });
  } catch {
    unseal(folder);
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
