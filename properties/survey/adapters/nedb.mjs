import { promisify } from "node:util";
import Datastore from "nedb";

async function open(dir) {
  const store = new Datastore({ filename: `${dir}/data.db` });
  await promisify(store.loadDatabase).call(store);
  return store;
}

export async function write(dir, word) {
  const store = await open(dir);
  await promisify(store.insert).call(store, { _id: word });
}

export const read = async (dir) =>
  (await open(dir))
    .getAllData()
    .map(({ _id }) => _id)
    .sort();
