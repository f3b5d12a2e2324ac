// The package only locks. What is done under its lock is a careful replace, so that every harm found is the lock's.
import fs from "node:fs";
import { dirname } from "node:path";
import lockfile from "proper-lockfile";
import { readText } from "./whole-file.mjs";

export { open } from "./whole-file.mjs";

function synced(path, flags, text) {
  const fd = fs.openSync(path, flags);
  try {
    if (text !== undefined) fs.writeFileSync(fd, text);
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

export const read = (path) => JSON.parse(readText(path) ?? "[]").sort();

export const operations = {
  async add(path, word) {
    // By default it does not wait for a lock at all.
    const release = await lockfile.lock(path, { realpath: false, retries: { retries: 5, minTimeout: 20 } });
    try {
      const staged = `${path}.${process.pid}.${word}`;
      synced(staged, "w", JSON.stringify([...read(path), word]));
      fs.renameSync(staged, path);
      synced(dirname(path), "r");
    } finally {
      await release();
    }
  },
};
