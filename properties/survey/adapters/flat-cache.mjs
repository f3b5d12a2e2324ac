import { FlatCache } from "flat-cache";

export function open(dir) {
  const cache = new FlatCache({ cacheId: "data", cacheDir: dir });
  // It reports a failed load or save as an event.
  cache.on("error", (error) => {
    throw error;
  });
  cache.load();
  return cache;
}

export const operations = {
  set(cache, word) {
    cache.set(word, true);
    cache.save();
  },
  delete(cache, word) {
    cache.delete(word);
    cache.save();
  },
};

export const read = (cache) => cache.keys().sort();
