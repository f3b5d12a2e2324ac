import Configstore from "configstore";

const open = (dir) => new Configstore("survey", undefined, { configPath: `${dir}/data.json` });

export const write = (dir, word) => open(dir).set(word, true);
export const read = (dir) => Object.keys(open(dir).all).sort();
