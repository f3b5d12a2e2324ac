import { readFileSync } from "node:fs";
import writeFileAtomic from "write-file-atomic";

export const write = (dir, word) => writeFileAtomic(`${dir}/data`, `the word is ${word}`);
export const read = (dir) => readFileSync(`${dir}/data`, "utf8");
