import { promisify } from "node:util";
import Datastore from "nedb";

const call = (store, method, ...args) => promisify(store[method]).apply(store, args);

export async function open(dir) {
  const store = new Datastore({ filename: `${dir}/data.db` });
  await call(store, "loadDatabase");
  return store;
}

export const operations = {
  upsert: (store, word) => call(store, "update", { _id: word }, { _id: word }, { upsert: true }),
  remove: (store, word) => call(store, "remove", { _id: word }, {}),
};

export const read = (store) =>
  store
    .getAllData()
    .map(({ _id }) => _id)
    .sort();
