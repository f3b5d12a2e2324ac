import writeFileAtomic from "write-file-atomic";

export { open, readText as read } from "./whole-file.mjs";

export const operations = {
  write: (path, word) => writeFileAtomic(path, `the word is ${word}`),
  writeSync: (path, word) => writeFileAtomic.sync(path, `the word is ${word}`),
};
