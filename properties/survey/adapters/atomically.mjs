import { writeFile, writeFileSync } from "atomically";

export { open, readText as read } from "./whole-file.mjs";

export const operations = {
  write: (path, word) => writeFile(path, `the word is ${word}`),
  writeSync: (path, word) => writeFileSync(path, `the word is ${word}`),
};
