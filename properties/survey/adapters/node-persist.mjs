import storage from "node-persist";

export async function open(dir) {
  const store = storage.create({ dir, expiredInterval: false, writeQueue: false });
  await store.init();
  return store;
}

export const operations = {
  set: (store, word) => store.setItem(word, true),
  remove: (store, word) => store.removeItem(word),
};

export const read = async (store) => (await store.keys()).sort();
