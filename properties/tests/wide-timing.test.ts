/** The wide timing must leave out nothing that users call. */
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Command } from "commander";
import { expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../impl/vendor/upstream.js";
import { formsOf } from "../bench/wide/forms.js";
import { SCENES } from "../bench/wide/scenes.js";

async function publicFunctions() {
  const { exports } = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8"));
  const names = [];
  for (const protocol of Object.keys(exports).map((path) => basename(path))) {
    if (["check", "vitest", "package.json"].includes(protocol)) continue;
    for (const [name, value] of Object.entries(await import(`../../impl/${protocol}/index.ts`))) {
      if (typeof value === "function" && !(value.prototype instanceof Error)) names.push(`${protocol}.${name}`);
    }
  }
  return names;
}

async function commands() {
  const names = [];
  for (const name of readdirSync(join(PACKAGE_ROOT, "impl/cli/commands")).map((file) => basename(file, ".ts"))) {
    const { register, main } = await import(`../../impl/cli/commands/${name}.ts`);
    const parent = new Command(name);
    register?.(parent);
    names.push(...(main ? [name] : parent.commands.map((verb) => `${name} ${verb.name()}`)));
  }
  return names.map((name) => `holdfast ${name}`);
}

test("each public function and each command has a case, and each case names one", async () => {
  const forms = await Promise.all(SCENES.flatMap((scene) => scene.cases.map((one) => formsOf(scene, one))));
  expect(forms.filter((ofCase) => ofCase.length === 0)).toEqual([]);
  const timed = new Set(forms.flat().map(({ name }) => name));
  expect([...timed].sort()).toEqual([...(await publicFunctions()), ...(await commands())].sort());
});
