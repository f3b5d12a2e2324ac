// What the default oracle compares, and what it says where its verdict may surprise.
import fs from "node:fs";
import { expect, test } from "vitest";
import { act, checked, look } from "./support.js";

const setup = (_, dir) => fs.writeFileSync(`${dir}/f`, "0");
const killed = { setup, faults: ["kill"] };
const IN_PLACE = 'export const act = (dir) => fs.writeFileSync(dir + "/f", "1");';
const REPLACE = 'fs.writeFileSync(dir + "/t", "1"); fs.renameSync(dir + "/t", dir + "/f");';

test("a recover that returns nothing passes only if the files are those of a serial run", async () => {
  const options = { ...killed, recover: (_, dir) => void fs.rmSync(`${dir}/t`, { force: true }) };
  expect((await checked(`export function act(dir) { ${REPLACE} }`, options)).verdict).toBe("pass");
  expect((await checked(IN_PLACE, options)).doubts).toEqual([expect.stringContaining("recover gives nothing")]);
  const asserting = (_, dir) => void JSON.parse(fs.readFileSync(`${dir}/f`, "utf8"));
  expect((await checked(IN_PLACE, { ...killed, recover: asserting })).violated).toBe("atomicity");
});

test("an instance with private fields is compared by its getters", async () => {
  const stored = (getter) => `${IN_PLACE} class Store { #text; constructor(text) { this.#text = text; } ${getter} }
    export const look = (dir) => new Store(fs.readFileSync(dir + "/f", "utf8"));`;
  const options = { ...killed, recover: look };
  expect((await checked(stored("get text() { return this.#text; }"), options)).violated).toBe("atomicity");
  expect((await checked(stored(""), options)).doubts).toEqual([expect.stringContaining("private field #text")]);
});

test("holdfast's own lock file is no difference, and another's comes with advice", async () => {
  const own =
    'import { updateJson } from "holdfast/files"; export const act = async (dir) => void (await updateJson(dir + "/f", (n) => n + 1));';
  expect((await checked(own, killed)).verdict).toBe("pass");
  const other = `export function act(dir) { fs.writeFileSync(dir + "/lock", ""); ${REPLACE} }`;
  expect((await checked(other, killed)).text).toContain("make it in setup");
  expect((await checked(IN_PLACE, killed)).text).not.toContain("make it in setup");
});

test("a write that an interval makes after the function has returned is checked", async () => {
  const source = `export function act(dir) { const timer = setInterval(() => { fs.writeFileSync(dir + "/f", "1"); clearInterval(timer); }, 100); }`;
  expect((await checked(source, killed)).verdict).toBe("violation");
});

test("after a power cut, no actor begins before recover has run", async () => {
  const idle = (_, dir) => fs.existsSync(dir);
  const endingsWith = async (recover) => {
    const seen = new Set();
    const verify = ({ endings }) => void seen.add(endings.join());
    await checked("", { actors: [idle, idle], recover, faults: ["power-cut"], verify });
    return seen;
  };
  // Each actor is one step, so a cut can only come before it.
  expect(await endingsWith(undefined)).toEqual(new Set(["returned,returned"]));
  expect(await endingsWith(idle)).toContain("interrupted,interrupted");
});

test("a strict verdict is explained: two claims are cut off, and only the later one survives", async () => {
  const source = `export function act(dir) {
    for (const name of fs.readdirSync(dir).filter((name) => !name.endsWith(".taken"))) {
      try { fs.renameSync(dir + "/" + name, dir + "/" + name + ".taken"); } catch { continue; }
      fs.fsyncSync(fs.openSync(dir));
      return name;
    }
  }`;
  const jobs = (_, dir) => ["a", "b"].forEach((name) => fs.writeFileSync(`${dir}/${name}`, name));
  const { counterexample } = await checked(source, { setup: jobs, actors: [act, act], faults: ["power-cut"] });
  expect(counterexample!.notes).toEqual([
    expect.stringContaining("needs the weakest disk"),
    expect.stringContaining("struck several actors"),
  ]);
});

test("a verify that fails at once is called wrong to begin with, also when it only resolves to false", async () => {
  const { counterexample } = await checked(IN_PLACE, { verify: async () => false });
  expect(counterexample!.notes).toEqual([expect.stringContaining("wrong to begin with")]);
});
