import { JSONFilePreset } from "lowdb/node";

// Under NODE_ENV=test the preset would keep its data in memory.
delete process.env.NODE_ENV;

export const open = (dir) => JSONFilePreset(`${dir}/data.json`, {});

export const operations = {
  set: (db, word) => db.update((data) => (data[word] = true)),
  delete: (db, word) => db.update((data) => Reflect.deleteProperty(data, word)),
};

export const read = (db) => Object.keys(db.data).sort();
