import { writeJsonFile, writeJsonFileSync } from "write-json-file";
import { readText } from "./whole-file.mjs";

export { open } from "./whole-file.mjs";

export const operations = {
  write: (path, word) => writeJsonFile(path, { word }),
  writeSync: (path, word) => writeJsonFileSync(path, { word }),
};

export const read = (path) => JSON.parse(readText(path));
