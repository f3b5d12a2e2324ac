import { readFileSync } from "node:fs";
import { Writer } from "steno";

export const write = (dir, word) => new Writer(`${dir}/data`).write(`the word is ${word}`);
export const read = (dir) => readFileSync(`${dir}/data`, "utf8");
