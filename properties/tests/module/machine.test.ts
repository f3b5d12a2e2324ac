// The machine around a module: its home, its temporary and working folders, and the real disk behind them.
import fs from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { readSnapshot } from "../../../fuzz/disk/folder.js";
import { checkModule, formatReport } from "../../../fuzz/index.js";
import { scratch } from "../support/index.js";
import { act, checked, look, outcomes } from "./support.js";

afterEach(() => void vi.unstubAllEnvs());

const QUIET = { faults: [] };
const TOOLS = `import os from "node:os"; import path from "node:path";
  const here = path.dirname(new URL(import.meta.url).pathname);
  const tried = (action) => { try { return action() ?? "done"; } catch (error) { return error.code; } };
  const text = (file) => tried(() => fs.readFileSync(file, "utf8"));`;

/** What `body` returns, in the one run that there is. */
async function result(body, files = {}) {
  const [only, ...others] = await outcomes(
    `${TOOLS} export async function act(dir) { fs.statSync(dir); ${body} }`,
    QUIET,
    files,
  );
  expect(others).toEqual([]);
  return only;
}

const storeAt = (file) => `${TOOLS} const FILE = ${file};
  export const put = (value) => fs.writeFileSync(FILE, value);
  export const look = () => text(FILE);`;
const PUTS = { setup: (m) => m.put("old"), actors: [(m) => m.put("new")], faults: ["kill"] };

test("the home is there before the module loads, is observed, and is shown as ~", async () => {
  const { verdict, text } = await checked(storeAt('os.homedir() + "/.apprc"'), PUTS);
  expect(verdict).toBe("violation");
  expect(text).toContain("open (truncate) ~/.apprc");
  expect(text).not.toContain("/holdfast/");
});

test("advice for a file in the home names its folder so too", async () => {
  const source = `${TOOLS} export function put(value) {
    fs.writeFileSync(os.homedir() + "/t", value, { flush: true }); fs.renameSync(os.homedir() + "/t", os.homedir() + "/f"); }`;
  const { text } = await checked(source, { ...PUTS, faults: ["power-cut"] });
  expect(text).toContain("rename ~/t → ~/f");
  expect(text).toMatch(/Culprit:[^]*sync[^]*~/);
  expect(text).not.toMatch(/\.\.\/home|\/holdfast\//);
});

test("a log in the temporary folder is not observed", async () => {
  const source = `${TOOLS} export function put(value, dir) {
    fs.appendFileSync(os.tmpdir() + "/log", value); fs.writeFileSync(dir + "/t", value); fs.renameSync(dir + "/t", dir + "/f"); }`;
  const options = { setup: (m, dir) => m.put("old", dir), actors: [(m, dir) => m.put("new", dir)], faults: ["kill"] };
  expect((await checked(source, options)).verdict).toBe("pass");
});

test.each(["os.tmpdir()", '"/tmp"'])("%s is another filesystem", async (folder) => {
  const body = `const staged = fs.mkdtempSync(${folder} + "/app-"), file = staged + "/f";
    fs.writeFileSync(file, "x");
    const sameDevice = (other) => fs.statSync(other).dev === fs.statSync(dir).dev;
    return [tried(() => fs.renameSync(file, dir + "/f")), tried(() => fs.linkSync(file, os.homedir() + "/f")),
      tried(() => fs.renameSync(file, file + "2")), sameDevice(staged), sameDevice(os.homedir()), sameDevice(here)];`;
  expect(await result(body)).toEqual(["EXDEV", "EXDEV", "done", false, true, true]);
});

test("real files can be changed, renamed and removed, and stay as they were", async () => {
  const real = scratch({ log: "a", moved: "m", gone: "g", kept: "k", "tree/inner/leaf": "l", "old/x": "x" });
  fs.symlinkSync("kept", join(real, "link"));
  const before = readSnapshot(real);
  const body = `process.chdir(${JSON.stringify(real)});
    const first = fs.readdirSync(".");
    fs.appendFileSync("log", "b"); fs.renameSync("moved", "here"); fs.unlinkSync("gone"); fs.renameSync("old", "new");
    fs.rmSync("tree", { recursive: true }); fs.mkdirSync("made/deep", { recursive: true }); fs.writeFileSync("link", "K");
    fs.fchmodSync(fs.openSync("."), 0o711);
    return [first, fs.readdirSync("."), ["log", "here", "gone", "kept", "new/x", "tree/inner/leaf"].map(text), fs.statSync(".").mode & 0o777];`;
  expect(await result(body)).toEqual([
    ["gone", "kept", "link", "log", "moved", "old", "tree"],
    ["here", "kept", "link", "log", "made", "new"],
    ["ab", "m", "ENOENT", "K", "x", "ENOENT"],
    0o711,
  ]);
  expect(readSnapshot(real)).toEqual(before);
});

test("a race on a real file is found, though each actor reads it before any has written it", async () => {
  const source = `${TOOLS} export const look = () => text(here + "/count");
    export function act() { fs.writeFileSync(here + "/t" + process.pid, String(Number(look()) + 1)); fs.renameSync(here + "/t" + process.pid, here + "/count"); }`;
  const { verdict, text } = await checked(source, { actors: [act, act], recover: look, ...QUIET }, { count: "0" });
  expect(verdict).toBe("violation");
  expect(text).toContain("<module's project>/count");
});

test("a real file that only a fault makes the code write is simulated too", async () => {
  const source = `${TOOLS} export const look = () => text(here + "/errors");
    export function act(dir) { try { fs.mkdirSync(dir + "/d"); } catch (error) { fs.appendFileSync(here + "/errors", "!"); throw error; } }`;
  expect(await outcomes(source, { recover: look, faults: ["error"] }, { errors: "." })).toEqual([".!", "."]);
});

test("a trace of a write in the working folder replays from a checkout at another depth", async () => {
  const source = `import fs from "node:fs"; ${storeAt('path.resolve("state.json")')}
    fs.realpathSync("."); fs.readFileSync("package.json");`;
  const files = (prefix) => ({ [`${prefix}package.json`]: "{}", [`${prefix}store.mjs`]: source });
  const [first, second, traces] = [scratch(files("")), join(scratch(files("a/b/")), "a/b"), scratch()];
  const from = async (folder, options) => {
    const cwd = vi.spyOn(process, "cwd").mockReturnValue(fs.realpathSync(folder));
    const module = join(folder, "store.mjs");
    return checkModule({ module, recover: look, ...PUTS, ...options }).finally(() => cwd.mockRestore());
  };
  expect(formatReport(await from(first, { traces }))).toContain("open (truncate) $PWD/state.json");
  const replay = join(traces, fs.readdirSync(traces)[0]);
  expect(fs.readFileSync(replay, "utf8")).not.toContain(first);
  expect((await from(second, { replay, traces: false })).verdict).toBe("violation");
  expect(fs.readdirSync(first)).toEqual(["package.json", "store.mjs"]);
});

test("of the real home only the project can be read, and no variable leads there", async () => {
  const source = `import fs from "node:fs"; ${TOOLS} export function act(dir) {
    const home = path.resolve(here, "../../..");
    fs.statSync(dir); fs.writeFileSync(home + "/.made", "made");
    return [["../package.json", "../assets/a", "../../other/notes", "../../../.secret"].map((name) => text(here + "/" + name)),
      text(os.homedir() + "/.secret"), text(os.homedir() + "/.made"), fs.readdirSync(home), fs.realpathSync(here) === here,
      process.env.XDG_CONFIG_HOME ?? "unset", process.env.APP_DATA ?? "unset"]; }`;
  const project = { "code/app/package.json": "{}", "code/app/assets/a": "a", "code/app/src/store.mjs": source };
  const home = fs.realpathSync(scratch({ ".secret": "s", "code/other/notes": "n", ...project }));
  vi.stubEnv("HOME", home).stubEnv("XDG_CONFIG_HOME", "/etc/xdg").stubEnv("APP_DATA", `${home}/.app`);
  let seen;
  const verify = ({ results }) => void ([seen] = results);
  await checkModule({ module: join(home, "code/app/src/store.mjs"), actors: [act], verify, traces: false, ...QUIET });
  expect(seen).toEqual([["{}", "a", "ENOENT", "ENOENT"], "ENOENT", "made", ["code"], true, "unset", "unset"]);
  expect(fs.readdirSync(home)).toEqual([".secret", "code"]);
});

test("links lead out of dir: to the home, to real files, and to devices", async () => {
  const body = `fs.symlinkSync(os.homedir() + "/rc", dir + "/rc"); fs.symlinkSync(here, dir + "/project");
    fs.symlinkSync("../../dev/null", dir + "/null"); fs.symlinkSync(here + "/loop", dir + "/loop"); fs.symlinkSync(dir + "/loop", here + "/loop");
    for (const name of ["rc", "project/out", "null"]) fs.writeFileSync(dir + "/" + name, name);
    fs.renameSync(dir + "/rc", dir + "/project/rc");
    return [os.homedir() + "/rc", here + "/out", here + "/rc", dir + "/project/asset", dir + "/null", dir + "/loop"].map(text);`;
  expect(await result(body, { asset: "real" })).toEqual(["rc", "project/out", "rc", "real", "", "ELOOP"]);
});

test("dir itself can be removed and made again", async () => {
  const body = `fs.writeFileSync(dir + "/f", ""); fs.rmSync(dir, { recursive: true }); const was = fs.existsSync(dir);
    fs.mkdirSync(dir); return [was, fs.readdirSync(dir)];`;
  expect(await result(body)).toEqual([false, []]);
});

test("a change of a real tree that is too large to copy is refused by name", async () => {
  const real = scratch({ "big/file": "" });
  fs.truncateSync(join(real, "big/file"), 2 ** 27);
  const { verdict, text } = await checked(
    `export const act = () => fs.renameSync("${real}/big", "${real}/other");`,
    QUIET,
  );
  expect([verdict, text]).toEqual(["inconclusive", expect.stringMatching(/too\s+large\s+to\s+copy/)]);
});

test("/proc has the simulated processes, for as long as they live", async () => {
  const source = `${TOOLS} const stat = (pid) => text("/proc/" + pid + "/stat");
    export function act(dir) { fs.symlinkSync(process.pid + " " + stat("self").split(" ")[21], dir + "/owner"); fs.statSync(dir); }
    export function look(dir) {
      const [pid, started] = tried(() => fs.readlinkSync(dir + "/owner")).split(" ");
      return started ? (stat(pid).split(" ")[21] === started ? "alive" : stat(pid)) : "none"; }`;
  expect(await outcomes(source, { actors: [look, act], ...QUIET })).toEqual(["ENOENT", "alive", "none"]);
});

test("a process's own descriptors in /proc lead to the simulated disk", async () => {
  const body = `fs.mkdirSync(dir + "/d"); const fd = fs.openSync(dir + "/d"), link = "/proc/self/fd/" + fd;
    const named = fs.readlinkSync(link) === dir + "/d";
    fs.renameSync(dir + "/d", dir + "/e"); fs.writeFileSync(link + "/f", "x");
    return [named, text(dir + "/e/f"), text("/proc/self/fd/99"), fs.readlinkSync("/proc/self") === String(process.pid)];`;
  expect(await result(body)).toEqual([true, "x", "ENOENT", true]);
});

test("what setup leaves is dated by the clock, also after a power cut", async () => {
  const source = `export async function make(dir) { fs.writeFileSync(dir + "/lock", ""); await new Promise((done) => setTimeout(done, 5000)); }
    export const act = (dir) => fs.mkdirSync(dir + "/d");
    export const look = (dir) => ["mtimeMs", "birthtimeMs"].map((time) => Math.round((Date.now() - fs.statSync(dir + "/lock")[time]) / 1000));`;
  expect(await outcomes(source, { setup: (m, dir) => m.make(dir), recover: look, faults: ["power-cut"] })).toEqual([
    [5, 5],
  ]);
});

test("statfs gives the same on every machine", async () => {
  const body = `const { bavail, bsize } = await fsp.statfs(dir);
    return [bavail * bsize, Object.keys(fs.statfsSync(here)), typeof fs.statfsSync(dir, { bigint: true }).type, tried(() => fs.statfsSync(dir + "/no"))];`;
  expect(await result(body)).toEqual([2 ** 39, Object.keys(fs.statfsSync(".")), "bigint", "ENOENT"]);
});

test.runIf(fs.globSync)("glob walks the simulated disk, in each form", async () => {
  const body = `fs.mkdirSync(dir + "/d"); for (const name of ["a.json", "d/b.json", "d/c.txt"]) fs.writeFileSync(dir + "/" + name, "");
    const args = ["**/*.json", { cwd: dir }];
    return [fs.globSync(...args), await Array.fromAsync(fsp.glob(...args)), await new Promise((done) => fs.glob(...args, (_, all) => done(all)))].map((all) => all.sort());`;
  expect(await result(body)).toEqual(Array(3).fill(["a.json", "d/b.json"]));
});

test.runIf(fs.mkdtempDisposableSync)("a disposable folder is removed", async () => {
  const body = `const made = [fs.mkdtempDisposableSync(dir + "/a"), await fsp.mkdtempDisposable(dir + "/b")], count = fs.readdirSync(dir).length;
    made[0][Symbol.dispose](); await made[1].remove(); await (await fsp.opendir(dir))[Symbol.asyncDispose](); return [count, fs.readdirSync(dir)];`;
  expect(await result(body)).toEqual([2, []]);
});

test("a file's blob cannot be read once the file has changed", async () => {
  const body = `fs.writeFileSync(dir + "/f", "abc"); const blob = await fs.openAsBlob(dir + "/f"), first = await blob.text();
    fs.appendFileSync(dir + "/f", "d"); return [blob.size, first, await blob.text().catch((error) => error.name)];`;
  expect(await result(body)).toEqual([3, "abc", "NotReadableError"]);
});

test.each([
  [
    "watch of its folder",
    "const watcher = fs.watch(dir, (event, name) => name === 'f' && check()); stop = () => watcher.close();",
  ],
  ["watch", "const watcher = fs.watch(dir + '/f', check); stop = () => watcher.close();"],
  [
    "watchFile",
    "fs.watchFile(dir + '/f', { interval: 50 }, check); stop = () => fs.unwatchFile(dir + '/f'); await fsp.stat(dir + '/f');",
  ],
  [
    "promises.watch",
    "const aborter = new AbortController(), events = fsp.watch(dir, { signal: aborter.signal }); events.next().then(check, () => {}); stop = () => aborter.abort();",
  ],
])("%s tells one process what another has written", async (_, watching) => {
  const source = `export const act = async (dir) => { fs.statSync(dir); await new Promise((done) => setTimeout(done, 1000)); fs.writeFileSync(dir + "/f", "new", { flag: "r+" }); };
    export const look = (dir) => new Promise(async (done) => {
      const began = Date.now(), isMissed = ({ mtimeMs }) => mtimeMs > began && mtimeMs < began + 1400;
      let stop; const deadline = setTimeout(() => { stop(); done(isMissed(fs.statSync(dir + "/f")) ? "missed" : "none"); }, 1500);
      const check = () => { stop(); clearTimeout(deadline); done(fs.readFileSync(dir + "/f", "latin1")); };
      ${watching} });`;
  const setup = (_, dir) => fs.writeFileSync(`${dir}/f`, "old");
  expect(await outcomes(source, { setup, actors: [look, act], ...QUIET })).toEqual(["new", "none"]);
});

test("a watcher that nobody closes does not keep a fault from being found", async () => {
  const source = `export function act(dir) { fs.watch(dir, () => {}); fs.writeFileSync(dir + "/t", "x"); fs.renameSync(dir + "/t", dir + "/f"); }`;
  expect((await checked(source, { faults: ["kill"] })).verdict).toBe("pass");
  expect((await checked(source, { faults: ["power-cut"] })).verdict).toBe("violation");
});

test("readFileSync of UTF-8 can give half of one write and half of another", async () => {
  const source = `export const put = (dir, letter, flag) => fs.writeFileSync(dir + "/f", letter.repeat(16384), { flag });
    export function look(dir) { const text = fs.readFileSync(dir + "/f", "utf8"); return text[0] + text.at(-1); }`;
  const options = {
    setup: (m, dir) => m.put(dir, "a", "w"),
    actors: [look, (m, dir) => m.put(dir, "b", "r+")],
    ...QUIET,
  };
  expect(await outcomes(source, options)).toEqual(["aa", "ab", "bb"]);
});

test("an asynchronous rm that is killed may have removed either name first", async () => {
  const source = `export function make(dir) { fs.mkdirSync(dir + "/d"); for (const name of "ab") fs.writeFileSync(dir + "/d/" + name, ""); }
    export const act = (dir) => fsp.rm(dir + "/d", { recursive: true });
    export const look = (dir) => fs.readdirSync(dir, { recursive: true }).join();`;
  const left = await outcomes(source, { setup: (m, dir) => m.make(dir), recover: look, faults: ["kill"] });
  expect(left).toEqual(["", "d", "d,d/a", "d,d/a,d/b", "d,d/b"]);
});

test.each([
  ["pass", "fsync"],
  ["violation", "fdatasync"],
])("%s: on the ordered disk, a rename is followed by the file's %s", async (verdict, sync) => {
  const source = `export function act(dir) { const fd = fs.openSync(dir + "/t", "w"); fs.writeSync(fd, "x");
    fs.${sync}Sync(fd); fs.renameSync(dir + "/t", dir + "/f"); fs.${sync}Sync(fd); }`;
  const report = await checked(source, { disk: "ordered", faults: ["power-cut"] });
  expect([report.verdict, report.text.includes("fdatasync t")]).toEqual([verdict, sync === "fdatasync"]);
});

test("on the windows disk, the name of an open file goes when this Node's libuv removes it", async () => {
  const source = `export function act(dir) { fs.openSync(dir + "/f", "w"); fs.unlinkSync(dir + "/f"); return fs.readdirSync(dir); }`;
  const atOnce = Number(process.versions.uv.split(".")[1]) >= 49;
  expect(await outcomes(source, { disk: "windows", ...QUIET })).toEqual([atOnce ? [] : ["f"]]);
});

test("a read into a large buffer allocates and copies no more than the file has", async () => {
  const sizes = ["alloc", "allocUnsafe", "concat", "from"].map((name) => vi.spyOn(Buffer, name));
  const body = `fs.writeFileSync(dir + "/f", "abc"); const buffer = new Uint8Array(2 ** 24);
    return [dir + "/f", here + "/asset"].flatMap((file) => [fs.readSync(fs.openSync(file), buffer), fs.readvSync(fs.openSync(file), [buffer])]);`;
  const counts = await result(body, { asset: "real" });
  // A view of the caller's own memory costs nothing.
  const made = sizes.flatMap(({ mock }) => mock.results.filter((_, at) => !(mock.calls[at][0] instanceof ArrayBuffer)));
  for (const spy of sizes) spy.mockRestore();
  expect(counts).toEqual([3, 3, 4, 4]);
  expect(made.filter(({ value }) => value?.length >= 2 ** 24)).toHaveLength(0);
});

test("a large buffer is used again by later executions, and comes back as zeros", async () => {
  const source = `export function act(dir, use) {
    const [one, other] = [Buffer.alloc(2 ** 24), Buffer.alloc(2 ** 24)], clean = one[5] + one.at(-1) === 0;
    use(one.buffer); one[5] = one[2 ** 24 - 1] = 1; fs.mkdirSync(dir + "/" + process.pid); fs.readdirSync(dir);
    return [clean, other[5], one.subarray(5, 6)]; }`;
  const used = [];
  const actor = (m, dir) => m.act(dir, (memory) => used.push(memory));
  const seen = await outcomes(source, { actors: [actor, actor], ...QUIET });
  expect(seen).toEqual([[true, 0, { type: "Buffer", data: [1] }]]);
  expect([used.length > 4, new Set(used).size]).toEqual([true, expect.toBeOneOf([1, 2])]);
});

test.each(["os.homedir()", "here"])(
  "a require of a file that is written in %s reads the simulated disk",
  async (folder) => {
    const source = `${TOOLS} import { createRequire } from "node:module"; export function act() {
    const file = ${folder} + "/settings.json";
    fs.writeFileSync(file, "2"); return createRequire(import.meta.url)(file); }`;
    expect(await outcomes(source, QUIET, { "settings.json": "1" })).toEqual([2]);
  },
);

test("a process that gets a dead one's pid has another start time in /proc", async () => {
  const source = `${TOOLS} const started = (pid) => text("/proc/" + pid + "/stat").split(" ")[21];
    export function act(dir) { fs.symlinkSync(process.pid + " " + started("self"), dir + "/owner"); fs.unlinkSync(dir + "/owner"); }
    export function look(dir) { const [pid, then] = tried(() => fs.readlinkSync(dir + "/owner")).split(" ");
      tried(() => fs.unlinkSync(dir + "/owner"));
      return then !== undefined && started(pid) === then ? "held" : "free"; }`;
  expect(await outcomes(source, { recover: look, faults: ["kill"] })).toEqual(["free"]);
});

const PS = `${TOOLS} import child from "child_process"; import { promisify } from "util";`;

test.each([
  `child.spawnSync("ps", ["-p", pid, "-o", "lstart"], { encoding: "utf8" }).stdout.split("\\n")[1]`,
  `(await (async () => child.execSync("ps -o lstart= -p " + pid + " 2>/dev/null"))().catch((error) => error.stdout)).toString()`,
  `(await promisify(child.execFile)("/bin/ps", ["-p" + pid, "-o", "lstart="]).catch((error) => error)).stdout`,
])("ps tells a lock's holder from a dead one, and from one that has its pid: %s", async (asking) => {
  const source = `${PS} const started = async (pid) => (${asking}).trim();
    export async function act(dir) { fs.symlinkSync(process.pid + "," + (await started(process.pid)), dir + "/owner"); fs.statSync(dir); }
    export async function look(dir) { const [pid, then] = tried(() => fs.readlinkSync(dir + "/owner")).split(",");
      const now = then && (await started(pid));
      return now === undefined ? "none" : now === "" ? "dead" : now === then ? then : "other"; }`;
  const env = { TZ: "UTC" };
  const racing = await outcomes(source, { actors: [look, act], env, ...QUIET });
  expect(racing).toEqual(["Tue Jan  1 00:00:00 2030", "dead", "none"]);
  expect(await outcomes(source, { recover: look, env, faults: ["kill"] })).toContain("other");
});

test.each(["ps aux", "ps -p 1 -o rss=", "ps -p 1 -o comm= | cat"])("%s is not simulated", async (line) => {
  const { doubts } = await checked(`${PS} export const act = () => child.execSync("${line}");`);
  expect(doubts[0]).toContain("starts the child process ps");
});

test("without recover, code that uses no observed place is no pass", async () => {
  const source = storeAt('here + "/state"');
  expect((await checked(source, PUTS)).verdict).toBe("inconclusive");
  expect((await checked(source, { ...PUTS, recover: look })).verdict).toBe("violation");
});
