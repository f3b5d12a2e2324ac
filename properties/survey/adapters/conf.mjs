import Conf from "conf";

export const open = (dir) => new Conf({ cwd: dir });

export const operations = {
  set: (conf, word) => conf.set(word, true),
  delete: (conf, word) => conf.delete(word),
};

export const read = (conf) => Object.keys(conf.store).sort();
