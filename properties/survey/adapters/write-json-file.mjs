import { readFileSync } from "node:fs";
import { writeJsonFile } from "write-json-file";

export const write = (dir, word) => writeJsonFile(`${dir}/data.json`, { word });
export const read = (dir) => JSON.parse(readFileSync(`${dir}/data.json`, "utf8"));
