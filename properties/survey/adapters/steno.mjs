import { Writer } from "steno";
import { readText } from "./whole-file.mjs";

export const open = (dir) => ({ path: `${dir}/data`, writer: new Writer(`${dir}/data`) });

export const operations = {
  write: ({ writer }, word) => writer.write(`the word is ${word}`),
};

export const read = ({ path }) => readText(path);
