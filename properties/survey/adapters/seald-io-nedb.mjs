import Datastore from "@seald-io/nedb";

export async function open(dir) {
  const store = new Datastore({ filename: `${dir}/data.db` });
  await store.loadDatabaseAsync();
  return store;
}

export const operations = {
  upsert: (store, word) => store.updateAsync({ _id: word }, { _id: word }, { upsert: true }),
  remove: (store, word) => store.removeAsync({ _id: word }, {}),
};

export const read = (store) =>
  store
    .getAllData()
    .map(({ _id }) => _id)
    .sort();
