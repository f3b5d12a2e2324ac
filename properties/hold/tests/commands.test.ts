import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { holdfast } from "../../tests/support/index.js";
import { HELD, markOf, newRepo, plainSet } from "./repositories.js";

const commandsOn = (repo) => (line) => holdfast(["hold", ...line.split(" "), "--repo", repo]);

test("set, show and clear, with their fields and exit statuses", () => {
  const hold = commandsOn(newRepo());
  const held = { state: "held", mark: markOf("t1") };
  expect(hold("set a --call t1 --tool bash --reason why")).toMatchObject({
    status: 0,
    stdout: "held at t1 (bash): why\n",
  });
  expect(hold("show a --json")).toMatchObject({ status: 0, json: held });
  expect(hold("clear a --call t0 --json")).toMatchObject({ status: 1, json: { cleared: false, ...held } });
  expect(hold("clear a --call t1")).toMatchObject({ status: 0, stdout: "cleared\n" });
  expect(hold("clear a --call t1 --json")).toMatchObject({ status: 0, json: { cleared: false, state: "absent" } });
});

test("a list has one line per agent, whatever a reason holds", () => {
  const repo = newRepo();
  plainSet(repo, "b", markOf("t1", "one\nc\theld\u001b[2J"));
  writeFileSync(join(repo, HELD, "a"), "");
  expect(commandsOn(repo)("list").stdout.split("\n")).toEqual([
    expect.stringMatching(/^a\tcorrupt: its ref file/),
    "b\theld at t1 (bash): one\\nc\theld\\u001b[2J",
    "",
  ]);
});

test("bad usage exits 2 and a failure 1, each as JSON", () => {
  const repo = newRepo();
  expect(commandsOn(repo)("show a..b --json")).toMatchObject({ status: 2, json: { code: "bad-input" } });
  expect(commandsOn(repo)("clear a --json")).toMatchObject({ status: 2, json: { code: "usage" } });
  expect(commandsOn(join(repo, "refs"))("list --json")).toMatchObject({
    status: 1,
    json: { code: "not-a-repository" },
  });
});
