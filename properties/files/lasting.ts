/** A process that lives on after a write, and so remembers a listing of the folder. It is a simulated one. */
import fs from "node:fs";
import { basename, dirname } from "node:path";
import type * as Library from "../../impl/files/index.js";

export interface Lasting {
  readonly path: string;
  readonly text: string;
  /** Names the staged file of a writer that dies after the first write. */
  readonly digits: string;
  readonly waitMs: number;
  /** For a broken variant: its listings never grow old. */
  readonly isClockStopped: boolean;
}

export async function writeLater(files: typeof Library, lasting: Lasting): Promise<void> {
  const { path, text, digits, waitMs, isClockStopped } = lasting;
  if (isClockStopped) process.uptime = () => 0;
  files.writeAtomicSync(`${dirname(path)}/other-${digits}`, "another file", { durability: "process" });
  fs.closeSync(fs.openSync(`${dirname(path)}/.holdfast.${basename(path)}.tmp-${digits}`, "wx"));
  await new Promise((resolve) => setTimeout(resolve, waitMs));
  await files.writeAtomic(path, text);
}
