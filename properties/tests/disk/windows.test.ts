import { constants, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { O_UNSHARED } from "../../../fuzz/disk/disk-call.js";
import { MemoryDisk } from "../../../fuzz/disk/memory-disk.js";
import { Failure } from "../../../spec/syscalls.js";
import { scratch } from "../support/index.js";
import { hasWine, windowsNode, windowsPath } from "../windows/wine.js";

const { O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY } = constants;
const FLAGS = {
  r: O_RDONLY,
  "r+": O_RDWR,
  w: O_WRONLY | O_CREAT | O_TRUNC,
  wx: O_WRONLY | O_CREAT | O_EXCL,
  a: O_WRONLY | O_CREAT | O_APPEND,
  alone: O_RDWR | O_UNSHARED,
};

/** Makes calls such as "open a w" on the windows disk. A descriptor is named by how many were opened after it. */
function caller(options) {
  const disk = new MemoryDisk(undefined, { profile: "windows", ...options });
  const open = [];
  const call = (line) => {
    const [name, first, second] = line.split(" ");
    const [path, to, fd] = [`${disk.root}/${first}`, `${disk.root}/${second}`, open.at(-1 - Number(first))];
    const args = /^\d/.test(first)
      ? { fd, bytes: Buffer.from("x"), size: 0, length: 4 }
      : { path, mode: 0o666, ...(name === "open" ? { flags: FLAGS[second] } : second && { to }) };
    const reply = disk.perform(0, { name, ...args });
    if (reply instanceof Failure) return reply.errno;
    if (name === "open") open.push(reply);
    if (name === "close") open.splice(open.indexOf(fd), 1);
    return name === "readdir" ? reply.join() : name === "stat" ? `${reply.kind} ${reply.size}` : "ok";
  };
  return { call, open, disk };
}

function last(script, options = { scanner: false }) {
  const { call } = caller(options);
  return script.split("; ").map(call).at(-1);
}

test.each([
  ["open Job w; close 0; open job wx", "EEXIST"],
  ["open job w; close 0; rename job JOB; readdir .", "JOB"],
  ["open a w; unlink a; readdir .", "a"],
  ["open a w; unlink a; open a wx", "EPERM"],
  ["open a w; unlink a; close 0; readdir .", ""],
  ["mkdir d; open d/a w; rename d e", "EPERM"],
  ["open a a; ftruncate 0", "EPERM"],
  ["open a w; close 0; open b w; close 0; exchange a b", "EINVAL"],
  ["symlink a", "EPERM"],
])("what Wine cannot show: %s gives %j", (script, reply) => expect(last(script)).toBe(reply));

test("the scanner refuses the first rename of a file just written, and not the second", () => {
  const written = "open t w; write 0; close 0; rename t a";
  expect([last(written, {}), last(`${written}; rename t a`, {}), last(written)]).toEqual(["EBUSY", "ok", "ok"]);
});

/** The same calls, for Windows' Node. */
const ON_WINDOWS = `
const fs = require("node:fs");
const [scripts, root] = [JSON.parse(fs.readFileSync(process.argv[2], "utf8")), process.argv[3]];
console.log(JSON.stringify(scripts.map((script, index) => {
  fs.mkdirSync(root + "/" + index);
  const open = [];
  const replies = script.map((line) => {
    const [name, first, second] = line.split(" ");
    const [path, to] = [first, second].map((one) => root + "/" + index + "/" + one);
    const fd = open.at(-1 - Number(first));
    try {
      if (name === "readdir") return fs.readdirSync(path).sort().join();
      if (name === "stat") return ((found) => (found.isFile() ? "file " : "folder ") + found.size)(fs.statSync(path));
      if (name === "open") open.push(fs.openSync(path, second === "alone" ? ${FLAGS.alone} : second));
      else if (name === "close") fs.closeSync(...open.splice(open.indexOf(fd), 1));
      else if (name === "write") fs.writeSync(fd, "x");
      else if (name === "read") fs.readSync(fd, Buffer.alloc(4));
      else if (name === "fsync") fs.fsyncSync(fd);
      else fs[name + "Sync"](path, ...(second ? [to] : []));
      return "ok";
    } catch (error) {
      return error.code;
    }
  });
  open.forEach((fd) => fs.closeSync(fd));
  return replies;
})));`;

/** Leaves out the calls where Wine is known to differ from Windows, as docs/disk-model.md lists them. */
function withinWine(lines) {
  const { call, open, disk } = caller({ scanner: false });
  const inodeAt = (path) => disk.perform(0, { name: "lstat", path: `${disk.root}/${path}` });
  const opened = () => open.map((fd) => disk.perform(0, { name: "fstat", fd }));
  const made = [];
  for (const line of lines) {
    const [name, first, second = ""] = line.split(" ");
    if (/^\d/.test(first) && Number(first) >= open.length) continue;
    const { inode, kind } = inodeAt(first);
    if (/^(unlink|rmdir)$/.test(name) && opened().some((one) => one.inode === inode)) continue;
    if (name === "open" && kind === "folder") continue;
    if (name === "rename" && kind === "folder" && open.length > 0) continue;
    if (name === "rename" && inode !== undefined && inode === inodeAt(second).inode) continue;
    made.push([line, call(line)]);
  }
  return made;
}

test.runIf(hasWine)("the windows disk answers as Windows' Node does under Wine, call by call", () => {
  const path = fc.constantFrom(..."a a A b b d d D d/a D/A d/e a/b x?y CON".split(" "));
  const words = (...parts) => fc.tuple(...parts).map((chosen) => chosen.join(" "));
  const line = fc.oneof(
    { weight: 4, arbitrary: words(fc.constant("open"), path, fc.constantFrom(...Object.keys(FLAGS))) },
    { weight: 4, arbitrary: words(fc.constantFrom("close", "close", "close", "write", "read", "fsync"), fc.nat(1)) },
    { weight: 3, arbitrary: words(fc.constantFrom("rename", "rename", "link"), path, path) },
    { weight: 3, arbitrary: words(fc.constantFrom("mkdir", "mkdir", "rmdir", "unlink", "stat", "readdir"), path) },
    fc.constant("readdir ."),
  );
  const scripts = fc
    .sample(fc.array(line, { minLength: 10, maxLength: 40 }), { seed: 1, numRuns: 300 })
    .map(withinWine);
  const folder = scratch({ "run.cjs": ON_WINDOWS });
  writeFileSync(join(folder, "scripts.json"), JSON.stringify(scripts.map((script) => script.map(([line]) => line))));
  const { stdout, stderr } = windowsNode(
    ["run.cjs", "scripts.json", ""].map((name) => windowsPath(join(folder, name))),
  );
  expect(stderr).toBe("");
  const differences = JSON.parse(stdout).flatMap((replies, index) => {
    const at = replies.findIndex((reply, step) => reply !== scripts[index][step][1]);
    return at === -1
      ? []
      : [
          `${scripts[index]
            .slice(0, at + 1)
            .map((pair) => pair.join(": "))
            .join("; ")}, not ${replies[at]}`,
        ];
  });
  expect(differences).toEqual([]);
  const replies = new Set(scripts.flat().map(([, reply]) => reply));
  expect([...replies]).toEqual(expect.arrayContaining(["EBADF", "EBUSY", "EEXIST", "ENOENT", "ENOTEMPTY", "EPERM"]));
});
