/** After a deliberate change of behaviour, `npm run docs:formats` records the vectors anew. */
import fs from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { commandOf } from "../../docs/site/formats/verbs.js";
import { inFolder } from "../../docs/site/vectors/folder.js";
import { caseOf, namesFor } from "../../docs/site/vectors/generate.js";
import { argumentsOf, kept } from "../../docs/site/vectors/play.js";
import { SCRIPTS } from "../../docs/site/vectors/scripts.js";
import { printFailure } from "../../impl/cli/output.js";
import { ROOT } from "./support/index.js";

afterEach(() => {
  vi.restoreAllMocks();
  process.exitCode = undefined;
});

/** The words of a case, by the rule that the page of formats gives. Null if the command has no such verb. */
function wordsOf(command, operation, args) {
  const verb = command.commands.find((one) => one.name() === operation);
  if (!verb) return null;
  const options = verb.options.flatMap((option) => {
    const value = args[option.attributeName()];
    if (value === undefined) return [];
    return value === true ? option.long : `${option.long}=${typeof value === "object" ? JSON.stringify(value) : value}`;
  });
  const operands = verb.registeredArguments.flatMap((one) => args[one.name().replace(/.*\//, "")] ?? []);
  return [operation, "--json", ...options, "--", ...operands];
}

/** Runs the command in this process, where its clock can be stopped. */
async function ask(command, words, now) {
  let printed = "";
  const { writeSync } = fs;
  vi.spyOn(Date, "now").mockReturnValue(now);
  vi.spyOn(fs, "writeSync").mockImplementation((fd, bytes, ...rest) => {
    if (fd === 1) printed += bytes;
    return fd <= 2 ? bytes.length : writeSync(fd, bytes, ...rest);
  });
  process.exitCode = 0;
  await command.parseAsync(words, { from: "user" }).catch((error) => printFailure("holdfast", error, true));
  vi.restoreAllMocks();
  return { printed: JSON.parse(printed), exit: process.exitCode };
}

describe.each(Object.entries(SCRIPTS))("the vectors of %s", (protocol, script) => {
  const vectors = JSON.parse(fs.readFileSync(join(ROOT, `docs/spec/${protocol}/vectors.json`), "utf8"));
  const cases = vectors.folders.flatMap(({ name, files, cases }) => cases.map((one) => ({ name, files, one })));

  test.runIf(script.ids.length > 0)("give each id the names that the code gives it", () => {
    expect(script.ids.map((id) => namesFor(script, id))).toEqual(vectors.names);
  });

  test("are what the public functions answer and leave", async () => {
    expect(new Set(cases.map(({ one }) => one.operation))).toEqual(new Set(Object.keys(script.operations)));
    for (const { name, files, one } of cases) expect(await caseOf(script, files, one), name).toEqual(one);
  });

  test("need no symbolic link, and no name that Windows refuses or takes for another", () => {
    for (const { name, files } of vectors.folders) {
      const paths = Object.keys(files);
      expect(new Set(paths.map((path) => path.toLowerCase())).size, name).toBe(paths.length);
      expect(paths.filter((path) => /[<>:"\\|?*]/.test(path) || Object.hasOwn(files[path], "link"))).toEqual([]);
    }
  });

  test.runIf(script.isCommand)("are what the command prints, for one case of each outcome", async () => {
    const outcomeOf = ({ operation, exit, answer }) => [operation, exit, answer.code, Object.keys(answer)].join();
    let asked = 0;
    for (const { name, files, one } of new Map(cases.map((each) => [outcomeOf(each.one), each])).values()) {
      await inFolder(files, async (root) => {
        const command = await commandOf(protocol);
        const words = wordsOf(command, one.operation, argumentsOf(script, one, root));
        if (words === null) return;
        const { printed, exit } = await ask(command, words, one.now);
        expect({ answer: kept(script, printed, root), exit }, name).toEqual({ answer: one.answer, exit: one.exit });
        asked++;
      });
    }
    expect(asked).toBeGreaterThan((await commandOf(protocol)).commands.length);
  });
});
