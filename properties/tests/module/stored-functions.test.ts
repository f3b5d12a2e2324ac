// A test may take functions from `node:fs` before the check begins, as `const { rmSync } = require("fs")` does.
import children from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import threads from "node:worker_threads";
import { expect, test } from "vitest";
import { scratch } from "../support/index.js";
import { checked, outcomes } from "./support.js";

const [stored, promises] = [{ ...fs }, { ...fs.promises }];

const { Worker } = threads;

const SCRIPTS = {
  blocking(dir) {
    stored.mkdirSync(`${dir}/a/b`, { recursive: true, mode: 0o700 });
    stored.writeFileSync(`${dir}/a/f`, "é");
    const fd = stored.openSync(`${dir}/a/f`, "a+");
    const counts = [stored.writeSync(fd, "b"), stored.writeSync(fd, Buffer.from("cde"), 1, 2)];
    counts.push(stored.writevSync(fd, [Buffer.from("f")]), stored.readSync(fd, Buffer.alloc(9), 0, 9, 1));
    stored.fsyncSync(fd);
    stored.closeSync(fd);
    stored.symlinkSync("a/f", `${dir}/link`);
    stored.utimesSync(`${dir}/link`, 1, 2.5);
    const { mtimeMs, size } = stored.statSync(`${dir}/link`);
    const kinds = stored.readdirSync(dir, { withFileTypes: true }).map((one) => [one.name, one.isDirectory()]);
    const seen = [
      stored.readFileSync(`${dir}/link`, "utf8"),
      stored.realpathSync(`${dir}/link`).slice(-4),
      kinds.sort(),
    ];
    stored.rmSync(`${dir}/a`, { recursive: true });
    const gone = [stored.existsSync(`${dir}/a`), stored.lstatSync(`${dir}/a`, { throwIfNoEntry: false })];
    return [counts, mtimeMs, size, seen, gone];
  },
  async "with callbacks"(dir) {
    const fd = await promisify(stored.open)(`${dir}/f`, "w");
    const { bytesWritten } = await promisify(stored.write)(fd, "abc");
    await promisify(stored.close)(fd);
    await promisify(stored.rename)(`${dir}/f`, `${dir}/g`);
    const code = await promisify(stored.unlink)(`${dir}/f`).catch((error) => error.code);
    return [bytesWritten, code, (await promisify(stored.stat)(`${dir}/g`)).size, await promisify(stored.readdir)(dir)];
  },
  async "with promises"(dir) {
    await promises.writeFile(`${dir}/f`, "abc");
    const handle = await promises.open(`${dir}/f`, "a");
    await handle.write("d");
    await handle.sync();
    await handle.close();
    await promises.copyFile(`${dir}/f`, `${dir}/g`);
    const code = await promises.readFile(`${dir}/h`).catch((error) => error.code);
    const { size } = await promises.stat(`${dir}/g`, { bigint: true });
    return [await promises.readFile(`${dir}/g`, "utf8"), code, String(size), (await promises.readdir(dir)).sort()];
  },
};

test.each(Object.entries(SCRIPTS))("stored functions, %s, answer as the real ones do", async (_, script) => {
  const real = JSON.parse(JSON.stringify(await script(scratch({}))));
  expect(await outcomes("", { actors: [(_, dir) => script(dir)], faults: [] })).toEqual([real]);
});

test("their calls are steps, which a kill can part", async () => {
  const actors = [(_, dir) => promises.writeFile(`${dir}/f`, "new")];
  const setup = (_, dir) => stored.writeFileSync(`${dir}/f`, "old");
  const recover = (_, dir) => stored.readFileSync(`${dir}/f`, "utf8");
  expect(await outcomes("", { setup, actors, recover, faults: ["kill"] })).toEqual(["", "new", "old"]);
});

test.each([
  (from, to) => stored.writeFileSync(to, "new"),
  (from, to) => promises.writeFile(to, "new"),
  (from, to) => promisify(stored.writeFile)(to, "new"),
  (from, to) => stored.cpSync(from, to),
])("%s is simulated or refused, and never changes the real disk", async (write) => {
  const folder = scratch({ from: "new", to: "old" });
  const [from, to] = [join(folder, "from"), join(folder, "to")];
  const verify = ({ recovered }) => expect(recovered).toBe("new");
  const recover = () => fs.readFileSync(to, "utf8");
  const { verdict, doubts } = await checked("", { actors: [() => write(from, to)], recover, verify });
  expect(doubts[0] ?? verdict).toMatch(/^pass$|stored in a variable/);
  expect(recover()).toBe("old");
});

test.each(["spawnSync", "spawn"])("a stored %s starts no real process", async (name) => {
  const [start, made] = [children[name], join(scratch({}), "made")];
  const { doubts } = await checked("", { actors: [() => void start("touch", [made], { stdio: "ignore" })] });
  expect(doubts[0]).toContain("starts a child process");
  expect(fs.existsSync(made)).toBe(false);
});

test("a stored Worker is stopped, and is no pass", async () => {
  const workers = [];
  const { doubts } = await checked("", {
    actors: [() => void workers.push(new Worker("setInterval(() => {}, 9)", { eval: true }))],
  });
  expect(doubts[0]).toContain("starts a worker");
  await expect.poll(() => workers.filter(({ threadId }) => threadId !== -1)).toEqual([]);
});

test.runIf(stored.globSync)("glob is simulated, though the test has used it before", async () => {
  expect(stored.globSync("*", { cwd: scratch({ real: "" }) })).toEqual(["real"]);
  const source = `export const act = (dir) => (fs.writeFileSync(dir + "/f", ""), fs.globSync("*", { cwd: dir }));`;
  expect(await outcomes(source)).toEqual([["f"]]);
});
