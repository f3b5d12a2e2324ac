import { readFileSync } from "node:fs";
import { writeFile } from "atomically";

export const write = (dir, word) => writeFile(`${dir}/data`, `the word is ${word}`);
export const read = (dir) => readFileSync(`${dir}/data`, "utf8");
