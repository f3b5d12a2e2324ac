import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { onPath, ROOT, run, scratch, script } from "../../tests/support/index.js";

/** For each yield, the calls on files that strace saw. `access` on a made-up path marks where one yield ends. */
function straced(driver, options) {
  const [folder, logs] = [scratch(), scratch()];
  const source = `import fs from "node:fs";
    import * as sys from "${ROOT}/dist/impl/sys/calls.js";
    import { drive, driveSync } from "${ROOT}/dist/impl/runtime/entry.js";
    import { drivePlainly } from "${ROOT}/dist/impl/sys/driver.js";
    import { tamper } from "${ROOT}/dist/properties/tamper.js";
    import { everyCall } from "${ROOT}/properties/tests/runtime/every-call.mjs";
    const marking = (call) => void fs.existsSync("/holdfast-yield/" + call.name);
    await ${driver}(tamper(everyCall(sys, "${folder}"), marking), ${JSON.stringify(options)});`;
  const log = join(logs, "strace");
  expect(
    run("strace", ["-f", "-y", "-o", log, process.execPath, ...script(source)], { env: { UV_USE_IO_URING: "0" } })
      .status,
  ).toBe(0);
  const yields = [];
  for (const line of readFileSync(log, "utf8").split("\n")) {
    const [, marker] = /^\d+ +f?access.*"\/holdfast-yield\/(\w+)"/.exec(line) ?? [];
    const [, syscall] = /^\d+ +(\w+)\(/.exec(line) ?? [];
    if (marker) yields.push({ name: marker, syscalls: [] });
    // A look at the line of waiters changes nothing that another process can see.
    else if (syscall && line.includes(folder) && !line.includes("F_OFD_GETLK")) yields.at(-1)?.syscalls.push(syscall);
  }
  return yields;
}

test.runIf(onPath("strace")).each(["drive", "driveSync", "drivePlainly"])(
  "with %s one yield is one system call, except readdir",
  (driver) => {
    const yields = straced(driver, undefined);
    expect(yields.filter(({ syscalls }) => syscalls.length !== 1).map(({ name }) => name)).toEqual(["readdir"]);
  },
);

test.runIf(onPath("strace"))('durability "process" makes no sync', () => {
  expect(straced("driveSync", { durability: "process" }).find(({ name }) => name === "fsync").syscalls).toEqual([]);
});
