/** Times an update in a process of its own, which `library.ts` starts without the addon, and prints the times as JSON. */
import { mkdtempSync } from "node:fs";
import { raceUpdates } from "./library.js";

console.log(JSON.stringify(await raceUpdates(() => mkdtempSync(`${process.argv[2]}/`))));
