import { JSONFilePreset } from "lowdb/node";

// Under NODE_ENV=test the preset would keep its data in memory.
delete process.env.NODE_ENV;
const open = (dir) => JSONFilePreset(`${dir}/data.json`, { words: [] });

export const write = async (dir, word) => (await open(dir)).update(({ words }) => words.push(word));
export const read = async (dir) => (await open(dir)).data.words.sort();
