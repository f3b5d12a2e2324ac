import storage from "node-persist";

async function open(dir) {
  const store = storage.create({ dir, expiredInterval: false, writeQueue: false });
  await store.init();
  return store;
}

export const write = async (dir, word) => void (await (await open(dir)).setItem(word, true));
export const read = async (dir) => (await (await open(dir)).keys()).sort();
