// The package only locks. What is done under its lock is a careful replace, so that every fault found is the lock's.
import fs from "node:fs";
import lockfile from "proper-lockfile";

function synced(path, flags, text) {
  const fd = fs.openSync(path, flags);
  if (text !== undefined) fs.writeFileSync(fd, text);
  fs.fsyncSync(fd);
  fs.closeSync(fd);
}

export const read = (dir) => JSON.parse(fs.readFileSync(`${dir}/data.json`, "utf8")).sort();

export async function write(dir, word) {
  const release = await lockfile.lock(`${dir}/data.json`, { realpath: false });
  synced(`${dir}/${word}.tmp`, "w", JSON.stringify([...read(dir), word]));
  fs.renameSync(`${dir}/${word}.tmp`, `${dir}/data.json`);
  synced(dir, "r");
  await release();
}

/** Leaves the lock of a holder that died long ago. */
export function setup(dir) {
  fs.writeFileSync(`${dir}/data.json`, '["old"]');
  fs.mkdirSync(`${dir}/data.json.lock`);
  fs.utimesSync(`${dir}/data.json.lock`, 0, 0);
}
