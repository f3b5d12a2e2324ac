import Datastore from "@seald-io/nedb";

async function open(dir) {
  const store = new Datastore({ filename: `${dir}/data.db` });
  await store.loadDatabaseAsync();
  return store;
}

export const write = async (dir, word) => void (await (await open(dir)).insertAsync({ _id: word }));
export const read = async (dir) =>
  (await open(dir))
    .getAllData()
    .map(({ _id }) => _id)
    .sort();
