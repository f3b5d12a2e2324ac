import Configstore from "configstore";

export const open = (dir) => new Configstore("survey", undefined, { configPath: `${dir}/data.json` });

export const operations = {
  set: (store, word) => store.set(word, true),
  delete: (store, word) => store.delete(word),
};

export const read = (store) => Object.keys(store.all).sort();
