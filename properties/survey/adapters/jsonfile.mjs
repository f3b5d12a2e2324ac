import jsonfile from "jsonfile";
import { readText } from "./whole-file.mjs";

export { open } from "./whole-file.mjs";

export const operations = {
  write: (path, word) => jsonfile.writeFile(path, { word }),
  writeSync: (path, word) => jsonfile.writeFileSync(path, { word }),
};

export const read = (path) => JSON.parse(readText(path));
