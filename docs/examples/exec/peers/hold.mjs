// Takes the lock of `log` with the library that is named, and records its stay.
import { appendFileSync } from "node:fs";

const libraries = {
  async "proper-lockfile"(path, body) {
    const release = await (await import("proper-lockfile")).default.lock(path);
    body();
    await release();
  },
  holdfast: async (path, body) => (await import("holdfast/files")).withLock(path, body),
};

const [library, name] = process.argv.slice(2);
await libraries[library]("log", () => {
  appendFileSync("log", `${name} enters\n`);
  appendFileSync("log", `${name} leaves\n`);
});
