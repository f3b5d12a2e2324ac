import Conf from "conf";

const open = (dir) => new Conf({ cwd: dir });

export const write = (dir, word) => open(dir).set(word, true);
export const read = (dir) => Object.keys(open(dir).store).sort();
