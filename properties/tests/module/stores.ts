// Small stores for checks of operations. Each is source text, with one flaw or none.
import fc from "fast-check";

const SYNC = `const sync = (path) => { const fd = fs.openSync(path); try { fs.fsyncSync(fd); } finally { fs.closeSync(fd); } };`;

/** `read` gives a file's text, or nothing if it is absent. `replace` is atomic and durable. */
export const FILES = `${SYNC}
  const read = (path) => { try { return fs.readFileSync(path, "utf8"); } catch (error) { if (error.code === "ENOENT") return ""; throw error; } };
  function replace(dir, name, text) {
    const staged = dir + "/" + crypto.randomUUID() + ".tmp";
    fs.writeFileSync(staged, text, { flush: true });
    fs.renameSync(staged, dir + "/" + name);
    sync(dir);
  }`;

/** One file for each key. It is sound under every condition. */
export const SOUND = `${FILES}
  export const put = (dir, key, value) => replace(dir, key + ".json", JSON.stringify(value));
  export const all = (dir) => Object.fromEntries(fs.readdirSync(dir).filter((name) => name.endsWith(".json")).map((name) => [name.slice(0, -5), JSON.parse(read(dir + "/" + name))]));`;

/** One file for all keys, written by `save`. */
export const oneFile = (save: string) => `${FILES}
  export const all = (dir) => JSON.parse(read(dir + "/all") || "{}");
  export function put(dir, key, value) { const text = JSON.stringify({ ...all(dir), [key]: value }); ${save}; }`;

export const entries = fc.record({ key: fc.constantFrom("a", "b"), value: fc.nat(99) });

export const keyValue = {
  operations: { put: { args: entries, run: (store, dir, { key, value }) => store.put(dir, key, value) } },
  recover: (store, dir) => store.all(dir),
  runs: 0,
};

export const keyValueModel = {
  initial: {},
  step: (state, { op, args }) => [
    op === "put" ? { next: { ...state, [args.key]: args.value }, result: undefined } : { next: state, result: state },
  ],
};

export const idsOf = ({ findings }) => findings.map(({ id }) => id);
