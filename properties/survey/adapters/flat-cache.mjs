import { FlatCache } from "flat-cache";

function open(dir) {
  const cache = new FlatCache({ cacheId: "data", cacheDir: dir });
  // It reports a failed load or save as an event.
  cache.on("error", (error) => {
    throw error;
  });
  cache.load();
  return cache;
}

export function write(dir, word) {
  const cache = open(dir);
  cache.set(word, true);
  cache.save();
}

export const read = (dir) => open(dir).keys().sort();
