import { create } from "flat-cache";

const open = (dir) => create({ cacheId: "data", cacheDir: dir });

export function write(dir, word) {
  const cache = open(dir);
  // It reports a failed load or save as an event.
  cache.on("error", (error) => {
    throw error;
  });
  cache.set(word, true);
  cache.save();
}

export const read = (dir) => open(dir).keys().sort();
