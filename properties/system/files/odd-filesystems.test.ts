/** Filesystems that lack calls. Mounting needs root, FUSE and the programs named here; without them a test is skipped. */
import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { writeAtomic as writing } from "../../../impl/durable/write-atomic.js";
import { isLocked, updateJson, updateText, withLock, writeAtomic } from "../../../impl/files/index.js";
import { onPath, run, scratch } from "../../tests/support/index.js";
import { failsWith, isRoot, runUntil, textAt, updating } from "../../files/tests/support.js";

const succeeds = (program, ...args) => run(program, args).status === 0;

/** Each mounts on `${folder}/mount`, with the file `old` there, and says whether it could. */
const MOUNTS = {
  exFAT(folder, mount) {
    const image = join(folder, "image");
    fs.writeFileSync(image, "");
    fs.truncateSync(image, 8 * 2 ** 20);
    if (!onPath("mount.exfat-fuse") || !succeeds("mkfs.exfat", image)) return false;
    return (
      succeeds("mount", "-t", "exfat-fuse", "-o", "loop", image, mount) && !fs.writeFileSync(join(mount, "old"), "1")
    );
  },
  "a mount that refuses chmod": (folder, mount) =>
    succeeds("bindfs", "--perms=0755", "--chmod-deny", "--chown-deny", "--chgrp-deny", join(folder, "lower"), mount),
  "an overlay": (folder, mount) =>
    succeeds(
      "mount",
      "-t",
      "overlay",
      "overlay",
      "-o",
      `lowerdir=${folder}/lower,upperdir=${folder}/upper,workdir=${folder}/work`,
      mount,
    ),
};

function mounted(kind, skip) {
  const folder = scratch({ "lower/old": "1" });
  const mount = join(folder, "mount");
  for (const name of ["mount", "upper", "work"]) fs.mkdirSync(join(folder, name));
  if (!isRoot || !MOUNTS[kind](folder, mount)) skip(`${kind} cannot be mounted here`);
  onTestFinished(() => expect(succeeds("umount", "--lazy", mount)).toBe(true));
  return mount;
}

describe.each(Object.keys(MOUNTS))("%s", (kind) => {
  test("every function works, and leaves no litter", async ({ skip }) => {
    const mount = mounted(kind, skip);
    const [old, fresh] = [join(mount, "old"), join(mount, "below/new")];
    runUntil(writing(old, Buffer.from("dead")), ({ name }) => name === "fsync").die();
    runUntil(
      updating(old, () => "dead"),
      ({ name }) => name === "fsync",
    ).die();
    expect((await updateJson(old, (count) => count + 1)).value).toBe(2);
    await writeAtomic(old, fs.createReadStream(old));
    await updateText(fresh, () => "3");
    await withLock(fresh, async () => writeAtomic(fresh, `${textAt(fresh)} ${await isLocked(fresh)}`));
    expect([textAt(old), textAt(fresh)]).toEqual(["2", "3 true"]);
    expect(fs.readdirSync(mount, { recursive: true }).sort()).toEqual([
      ".holdfast.old.lock",
      "below",
      "below/.holdfast.new.lock",
      "below/new",
      "old",
    ]);
  });
});

test("where letter case is ignored, a write cleans up what was staged under another spelling", async ({ skip }) => {
  const mount = mounted("exFAT", skip);
  runUntil(writing(join(mount, "OLD"), Buffer.from("dead")), ({ name }) => name === "rename").die();
  await writeAtomic(join(mount, "old"), "0");
  expect(fs.readdirSync(mount)).toEqual(["old"]);
  expect((await updateJson(join(mount, "old"), (count) => count + 1)).guard).toBe("reread");
});

test("a private mode that the filesystem refuses is unsupported, and nothing is written", async ({ skip }) => {
  const mount = mounted("a mount that refuses chmod", skip);
  await expect(writeAtomic(join(mount, "secret"), "x", { mode: 0o600 })).rejects.toEqual(
    failsWith("unsupported", "0600"),
  );
  expect(fs.readdirSync(mount)).toEqual(["old"]);
});
