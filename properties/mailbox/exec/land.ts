/** A program that lands the note named by its argument, as the rival of a reader under `holdfast-check exec`. */
import { driveSync } from "../../../impl/runtime/entry.js";
import { land } from "../land.js";

process.stdout.write(`${JSON.stringify(driveSync(land(process.cwd(), process.argv[2] ?? "")))}\n`);
