// Holds the steps of the simulated `node:fs` against the system calls that strace sees this Node make.
import fs from "node:fs";
import { join, posix } from "node:path";
import { transformSync } from "esbuild";
import fc from "fast-check";
import { expect, test } from "vitest";
import { flagsOf } from "../../../fuzz/disk/disk-call.js";
import { MEMORY_ROOT } from "../../../fuzz/disk/layout.js";
import { onPath, run, scratch } from "../support/index.js";
import { FORMS, KNOWN, line, SCRIPT, simulated, START } from "./scripts.js";

const OPEN_FLAGS = ["O_WRONLY", "O_RDWR", "O_CREAT", "O_EXCL", "O_TRUNC", "O_APPEND"];
/** By the name of a step, the system calls that are one. */
const NAMES = {
  look: /stat|access|readlink/,
  read: /^p?read/,
  write: /^p?write/,
  chmod: /chmod/,
  chown: /chown/,
  utimes: /utime/,
  rmdir: /^rmdir/,
  ...Object.fromEntries(
    ["mkdir", "unlink", "rename", "link", "symlink", "ftruncate", "fsync", "fdatasync", "close"].map((name) => [
      name,
      new RegExp(`^${name}`),
    ]),
  ),
};
const nameOf = (syscall) => Object.keys(NAMES).find((name) => NAMES[name].test(syscall));

function simulatedSteps(steps) {
  const opened = new Map();
  return steps.map(({ call, reply }) => {
    const path = call.path ?? opened.get(call.fd);
    if (call.name === "readdir") return ["list", path];
    if (call.name === "open") {
      opened.set(reply, path);
      return ["open", path, OPEN_FLAGS.filter((flag) => flagsOf(call) & fs.constants[flag]).join()];
    }
    return [call.dataOnly ? "fdatasync" : nameOf(call.name), path, call.length ?? call.bytes?.length];
  });
}

/** Each call whole, at the place where it ended. Threads' calls may overlap. */
function* callsIn(log) {
  const unfinished = new Map();
  for (const [, thread, text] of log.matchAll(/^(\d+) +(.*)$/gm)) {
    if (text.endsWith("<unfinished ...>")) unfinished.set(thread, text.slice(0, -" <unfinished ...>".length));
    else {
      const whole = text.replace(/^<\.\.\. \w+ resumed>/, () => unfinished.get(thread));
      const [, syscall, args, result] = /^(\w+)\((.*)\) += (-?\d+)/.exec(whole) ?? [];
      if (syscall) yield { syscall, args, result };
    }
  }
}

function* realSteps(log) {
  const [opened, listings] = [new Map(), new Set()];
  for (const { syscall, args, result } of callsIn(log)) {
    const [first, second, third] = args.split(", ");
    const isData = /^p?(read|write)(v|64|v2)?$/.test(syscall);
    const texts = isData ? [] : Array.from(args.matchAll(/"([^"]*)"/g), ([, text]) => text);
    const text = decodeURIComponent(
      (texts[syscall.startsWith("symlink") ? 1 : 0] ?? "")
        .replace(/%/g, "%25")
        .replace(/\\([0-7]{3})/g, (_, code) => `%${parseInt(code, 8).toString(16)}`),
    );
    const path = text.startsWith("/") ? text : `${opened.get(first)}${text && "/"}${text}`;
    if (syscall.startsWith("open")) {
      opened.set(result, path);
      listings[args.includes("O_DIRECTORY") ? "add" : "delete"](result);
      yield listings.has(result)
        ? ["list", path]
        : ["open", path, OPEN_FLAGS.filter((flag) => args.includes(flag)).join()];
    } else if (listings.has(first) && text === "") continue;
    else if (syscall === "copy_file_range" || syscall === "sendfile") {
      // The model reads and then writes.
      const [from, to] = syscall === "sendfile" ? [second, first] : [first, third];
      yield ["read", opened.get(from), "all"];
      if (Number(result) > 0) yield ["write", opened.get(to), Number(result)];
    } else if (isData) {
      const parts = Array.from(args.matchAll(/iov_len=(\d+)/g), ([, length]) => Number(length));
      const length =
        parts.length > 0
          ? parts.reduce((sum, one) => sum + one)
          : Number(/(?:"|\.\.\.|0x\w+|NULL), (\d+)(, \d+)?$/.exec(args)[1]);
      yield [nameOf(syscall), path, length];
    } else if (nameOf(syscall)) yield [args.includes("AT_REMOVEDIR") ? "rmdir" : nameOf(syscall), path];
    if (syscall === "close") opened.delete(first);
  }
}

/**
 * The steps of each line, in words. A look or a listing that only repeats the one before is left out. A walk has the
 * order of the filesystem's listing, so its steps are compared path by path, and those of `cp` without its many looks.
 */
function byLine(steps, dir, lines) {
  const groups = [];
  for (const [name, path, detail] of steps) {
    if (path === `${dir}/mark`) groups.push([]);
    else if (`${path}/`.startsWith(`${dir}/`)) groups.at(-1)?.push([posix.relative(dir, path), name, detail]);
  }
  return lines.map(({ name, args }, index) => {
    const copies = name === "cp" || name === "copyFile";
    let own = groups[index].filter(([, step]) => name !== "cp" || step !== "look");
    if (copies || /^(rm|rmdir|readdir)$/.test(name)) own = own.toSorted(([one], [other]) => one.localeCompare(other));
    const words = own.map(([path, step, detail]) => `${step} ${path} ${(copies && step === "read") || (detail ?? "")}`);
    // The C++ library tries to list a file, and to unlink a folder, before it does the right thing.
    const without = (all, wrong, right) =>
      all.filter(
        (word, at) => !name.startsWith("rm") || !word.startsWith(wrong) || all[at + 1] !== word.replace(wrong, right),
      );
    const needed = without(without(words, "unlink", "rmdir"), "list", "unlink");
    return [
      name,
      JSON.stringify(args),
      needed.filter((word, at) => word !== needed[at - 1] || !/^(look|list)/.test(word)),
    ];
  });
}

function straced(form, scripts) {
  const folder = fs.realpathSync(scratch());
  const dirs = scripts.map((_, index) => join(folder, `run-${index}`));
  const main = `for (const [dir, lines] of ${JSON.stringify(scripts.map((lines, index) => [dirs[index], lines]))}) {
    fs.mkdirSync(dir);
    await perform(dir, "${form}", lines);
  }`;
  const [program, log] = [join(folder, "main.mjs"), join(folder, "log")];
  fs.writeFileSync(program, transformSync(fs.readFileSync(SCRIPT, "utf8"), { loader: "ts" }).code + main);
  const args = ["-f", "-qq", "-s2", "-e", "trace=%file,%desc", "-o", log, process.execPath, program];
  expect(run("strace", args, { env: { UV_USE_IO_URING: "0" } }).status).toBe(0);
  const steps = [...realSteps(fs.readFileSync(log, "utf8"))];
  return scripts.map((lines, index) => byLine(steps, dirs[index], lines));
}

const numRuns = Number(process.env.HOLDFAST_DIFFERENTIAL_RUNS ?? 10);

test.runIf(onPath("strace")).each(FORMS)("the %s form makes the steps that Node makes", async (form) => {
  // An asynchronous `cp` that fails may leave a look pending, which would count for the next line.
  const settled = line.filter(({ name }) => name !== "cp" || form === "sync");
  const drawn = fc.sample(fc.array(settled, { minLength: 20, maxLength: 20 }), { seed: 27, numRuns });
  // A date does not survive JSON, and both sides must get the same.
  const scripts = JSON.parse(
    JSON.stringify([...Object.values(KNOWN), ...drawn].map((middle) => [...START, ...middle])),
  );
  const real = straced(form, scripts);
  expect(real[0][1][2]).toEqual(["open a O_WRONLY,O_CREAT,O_TRUNC", "write a 5", "close a "]);
  for (const [index, lines] of scripts.entries()) {
    const { steps } = await simulated(form, lines);
    const ours = byLine(simulatedSteps(steps), MEMORY_ROOT, lines);
    for (const [at, one] of ours.entries()) expect.soft(JSON.stringify(one)).toBe(JSON.stringify(real[index][at]));
  }
});
