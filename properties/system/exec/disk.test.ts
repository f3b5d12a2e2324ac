/** What a power cut or a short write may do to each way of writing. Each sound program has a twin that is not. */
import { expect, test } from "vitest";
import { check, checkByCommand, noting, python, seenIn, verdictOf } from "./support.js";

const BLOCKS = "head -c 16384 /dev/zero | tr '\\0' - > db";
const kept = (test) => `! grep -q saved "$HOLDFAST_RESULTS" || { ${test}; }`;
const STARTS_NEW = kept('[ "$(head -c 3 db)" = new ]');

const inPython = (body, fields) =>
  verdictOf(
    { setup: BLOCKS, actors: [python("a.py")], faults: ["power-cut"], verify: STARTS_NEW, ...fields },
    { "a.py": `import mmap, os\nfd = os.open("db", os.O_RDWR)\n${body}\nprint("saved")` },
  );

test.each([
  ["pass", "O_DSYNC", 'os.write(os.open("db", os.O_WRONLY | os.O_DSYNC), b"new")'],
  [
    "violation",
    "O_DSYNC elsewhere in the file",
    'os.write(fd, b"new"); os.pwrite(os.open("db", os.O_WRONLY | os.O_SYNC), b"x", 9000)',
  ],
  ["pass", "RWF_SYNC", 'os.pwritev(fd, [b"n", b"ew"], 0, os.RWF_SYNC)'],
  ["violation", "a mapping", 'mmap.mmap(fd, 0)[:3] = b"new"'],
  ["pass", "a mapping with msync", 'm = mmap.mmap(fd, 0); m[:3] = b"new"; m.flush()'],
  ["violation", "a mapping with msync of another page", 'm = mmap.mmap(fd, 0); m[:3] = b"new"; m.flush(4096, 4096)'],
  [
    "pass",
    "a file synced outside and moved in",
    't = os.open("../t", os.O_CREAT | os.O_WRONLY); os.write(t, b"new"); os.fsync(t); os.rename("../t", "db"); os.fsync(os.open(".", 0))',
  ],
  [
    "violation",
    "a file moved in unsynced",
    't = os.open("../t", os.O_CREAT | os.O_WRONLY); os.write(t, b"new"); os.rename("../t", "db"); os.fsync(os.open(".", 0))',
  ],
  [
    "violation",
    "a copy to the outside that is moved back unsynced",
    'os.write(fd, b"new"); t = os.open("../t", os.O_CREAT | os.O_WRONLY); os.sendfile(t, fd, 0, 3); os.rename("../t", "db"); os.fsync(os.open(".", 0))',
  ],
  ...["violation", "pass"].map((verdict) => [
    verdict,
    "a mapping of a file that is then moved in",
    `t = os.open("../t", os.O_CREAT | os.O_RDWR); os.write(t, b"old"); m = mmap.mmap(t, 0); os.fsync(t); m[:] = b"new"
${verdict === "pass" ? "m.flush()" : ""}
os.rename("../t", "db"); os.fsync(os.open(".", 0))`,
  ]),
])("%s: a write through %s", (verdict, _, body) => {
  expect(inPython(body)).toBe(verdict);
});

test("a pass with a mapping says that races in it were not searched", () => {
  const source = 'import mmap, os\nmmap.mmap(os.open("db", os.O_RDWR), 0)[0] = 1';
  const { status, suite } = check({ setup: BLOCKS, actors: [python("a.py")], verify: "true" }, { "a.py": source });
  expect(status).toBe(0);
  expect(suite.notCovered).toContainEqual(expect.stringContaining("mapped memory of db"));
});

test("a folder that is moved in comes with its files", () => {
  const actor = "mkdir ../d && echo new > ../d/f && sync ../d/f && mv ../d d && sync . && echo saved";
  expect(verdictOf({ actors: [actor], faults: ["power-cut"], verify: kept("grep -q new d/f") })).toBe("pass");
});

test.each([
  ["violation", "os.copy_file_range(source, fd, 3)"],
  ["violation", "os.sendfile(fd, source, None, 1 << 30)"],
  ["pass", "while os.copy_file_range(source, fd, 1 << 30): pass"],
])("%s: `%s` may copy less than it was asked to", (verdict, copy) => {
  const fields = { setup: `${BLOCKS}; printf new > source`, faults: ["short-write"] };
  expect(inPython(`source = os.open("source", 0)\n${copy}`, fields)).toBe(verdict);
});

test.each([
  ["pass", "fsync"],
  ["violation", "fdatasync"],
])("%s: on the ordered disk, a rename is followed by the file's %s", (verdict, sync) => {
  const save = `fd = os.open("t", os.O_CREAT | os.O_WRONLY); os.write(fd, b"new"); os.${sync}(fd); os.rename("t", "f"); os.${sync}(fd)`;
  const actors = [`python3 -S -c 'import os; ${save}' && echo saved`];
  expect(verdictOf({ actors, disk: "ordered", faults: ["power-cut"], verify: kept("grep -q new f") })).toBe(verdict);
});

test("no later sync brings back what a failed one dropped", () => {
  const retry = 'os.write(fd, b"new")\ntry: os.fsync(fd)\nexcept OSError: os.sync()';
  const fields = { faults: ["error", "power-cut"], faultLimit: 2 };
  expect(inPython(retry, fields)).toBe("violation");
});

const put = (text, block, flags = "") =>
  `printf ${text} | dd of=db bs=4096 seek=${block} conv=notrunc${flags} status=none`;

test("blocks written in place survive on their own, and no other block changes", () => {
  const blocks = "for at in 1 4097 8193; do tail -c +$at db | head -c 1; done";
  const scenario = { setup: BLOCKS, actors: [`${put("a", 0)}; ${put("c", 2)}`], faults: ["power-cut"] };
  expect(seenIn(check({ ...scenario, verify: noting(blocks) }).folder)).toEqual(["---", "--c", "a--", "a-c"]);
});

test("a move between folders can keep both names until its source is synced", () => {
  const moved = (folders) => ({
    setup: "mkdir in out; : > in/job",
    actors: [`mv in/job out/job && sync ${folders} && echo saved`],
    faults: ["power-cut"],
    verify: kept("[ ! -e in/job ]"),
  });
  expect([verdictOf(moved("out")), verdictOf(moved("out in"))]).toEqual(["violation", "pass"]);
});

test("a report says whether its violation needs the weakest disk", () => {
  const names = { actors: [": > data; : > mark"], faults: ["power-cut"], verify: "[ ! -e mark ] || [ -e data ]" };
  expect(check(names).suite.counterexample.notes).toEqual([expect.stringContaining("This needs the weakest disk")]);
  const { status, suite } = check({ ...names, disk: "ordered" });
  expect(status).toBe(0);
  expect(suite.notCovered).toContainEqual(expect.stringContaining('"weakest" disk'));

  const unsynced = { ...names, actors: [": > data; echo saved"], verify: kept("[ -e data ]") };
  expect(check(unsynced).suite.counterexample.notes).toEqual([expect.stringContaining("does not need the weakest")]);
});

test("the power can go when either of two independent actors is ahead", () => {
  const actors = ["mkdir a; sync .", "mkdir b; echo saved"];
  const verify = noting(`printf '<%s %s>' "$(ls | tr -d '\\n')" "$(grep -c saved "$HOLDFAST_RESULTS")"`);
  expect(seenIn(check({ actors, faults: ["power-cut"], verify }).folder)).toContain("< 1>");
  const apart = {
    setup: "mkdir a b",
    actors: [": > a/f; sync a", ": > b/f; sync b; echo saved"],
    faults: ["power-cut"],
  };
  expect(verdictOf({ ...apart, verify: kept("[ -e a/f ]") })).toBe("violation");
});

test("a schedule runs once, and each distinct state is verified once", () => {
  const log = (word) => `echo ${word} >> "$HOLDFAST_SCENARIO_DIR/seen"`;
  const scenario = { setup: log("setup$$"), actors: [": > a; : > b; : > c"], faults: ["power-cut"] };
  const { status, folder } = check({
    ...scenario,
    verify: log(`"$$ $(ls | tr -d '\\n')$(grep -c null "$HOLDFAST_RESULTS")"`),
  });
  const [setups, states] = [true, false].map((is) => seenIn(folder).filter((line) => line.startsWith("setup") === is));
  expect([status, setups.length]).toEqual([0, 1]);
  // Eight sets of names, each with the actor cut off or finished, and the run without a cut.
  expect(states).toHaveLength(17);
});

test("too many states end in representative ones, which the report names", () => {
  const actor = "for name in 1 2 3 4 5 6 7 8; do : > $name; done";
  const { status, suite } = check({ actors: [actor], faults: ["power-cut"], verify: ":" });
  expect(status).toBe(0);
  expect(suite.notCovered).toContainEqual(expect.stringMatching(/prefixes, all \d+ single losses/));
  expect(suite.races[0].complete).toBe(false);
});

test("files that hold the folder's own path are verified in that folder", () => {
  const scenario = { setup: 'ln -s "$PWD/data" link; : > data', actors: [": > a; : > b"], faults: ["power-cut"] };
  const verify = '[ "$(readlink link)" = "$PWD/data" ]';
  expect(checkByCommand({ ...scenario, verify }, {}, ["--workers", "2"]).status).toBe(0);
});

test("binary data is shown as a length and an offset", () => {
  const actor = "head -c 100 /dev/zero | dd of=db bs=100 seek=2 conv=notrunc status=none";
  expect(check({ setup: BLOCKS, actors: [actor], verify: "false" }).rows).toContain(
    "A: write db 100 bytes at offset 200",
  );
});
