/** One process of `mixed-writers.ts`. It works until its input ends, and prints a line for each acknowledgement. */
import { readFileSync, writeSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { HoldfastError, updateText, updateTextSync, writeAtomic, writeAtomicSync } from "../../impl/files/index.js";

const [role, path = "", name] = process.argv.slice(2);
const headOf = (text: string): string => text.slice(0, text.indexOf("\n"));

/** It is the only writer, so what it reads afterwards must be built on what it wrote. */
async function write(turn: number): Promise<string> {
  const head = `write ${turn}`;
  await (turn % 2 ? writeAtomic : writeAtomicSync)(path, `${head}\n`);
  await pause(turn % 20);
  return `${head},${headOf(readFileSync(path, "utf8"))}`;
}

async function update(turn: number): Promise<string> {
  const line = `update ${name} ${turn}`;
  const { value } = await (turn % 2 ? updateText : updateTextSync)(path, (text = "") => `${text}${line}\n`);
  return `${line},${headOf(value)}`;
}

let isWanted = true;
process.stdin.on("end", () => (isWanted = false)).resume();
for (let turn = 1; isWanted; turn++) {
  try {
    writeSync(1, `${await (role === "write" ? write : update)(turn)}\n`);
  } catch (error) {
    // The shell can save more often than an update tries.
    if (!(error instanceof HoldfastError) || error.code !== "busy") throw error;
  }
  await pause(1);
}
