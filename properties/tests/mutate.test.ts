import { readFileSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { describe, expect, test } from "vitest";
import { staleIn } from "../mutate/equivalent.js";
import { allMutants, mutantsIn, mutated } from "../mutate/mutants.js";
import { withSwitches } from "../mutate/schemata.js";
import { GLOBAL, Switches } from "../mutate/switches.js";
import { ROOT } from "./support/index.js";

const SOURCE = `
  function* step(name: string, options: object = {}) {
    if ((yield name + JSON.stringify(options)) === "fails") throw new Error(name);
    return name.length;
  }
  function* work(size: number, options: object): Op<number> {
    const { length } = [yield* step("open")];
    yield* step("write", options);
    if (size > 2) yield* step("grow");
    const synced = size < 1 ? 0 : yield* step("sync");
    yield* step("rename");
    return length + synced;
  }`;

/** What `work` does for each size, with each of its calls failing in turn. */
function behaviour(code, switches = undefined) {
  const work = new Function(GLOBAL, `${transformSync(code, { loader: "ts" }).code}; return work;`)(switches);
  return [0, 1, 2, 3].flatMap((size) =>
    [-1, 0, 1, 2, 3, 4].map((failing) => {
      const [op, calls] = [work(size, { mode: 1 }), []];
      try {
        let state = op.next();
        while (!state.done) state = op.next(calls.push(state.value) - 1 === failing ? "fails" : "works");
        return `${calls} gives ${state.value}`;
      } catch (error) {
        return `${calls} throws ${error.message}`;
      }
    }),
  );
}

describe("a build with switches", () => {
  const mutants = mutantsIn("impl/sample/index.ts", SOURCE);
  const switched = withSwitches(SOURCE, [...mutants.entries()]);

  test("is tried with every kind of mutant", () => {
    const operators = new Set(mutants.map(({ operator }) => operator));
    expect([...operators].sort()).toEqual(["bound", "condition", "drop", "option", "swallow", "swap"]);
  });

  test("acts as the source does while no mutant is on, and tells which would have differed", () => {
    const [switches, infected] = [new Switches(), new Set()];
    switches.onInfection = (mutant) => infected.add(mutant);
    expect(behaviour(switched, switches)).toEqual(behaviour(SOURCE));
    expect(infected.size).toBe(mutants.length);
  });

  test.each(mutants.map((mutant, index) => [mutant.id, index]))("acts as the planted code does: %s", (_, index) => {
    const planted = behaviour(mutated(SOURCE, mutants[index]));
    expect(planted).not.toEqual(behaviour(SOURCE));
    expect(behaviour(switched, Object.assign(new Switches(), { active: index }))).toEqual(planted);
  });
});

describe("the mutants of the shipped code", () => {
  const mutants = allMutants(ROOT, []);

  test("compile, all in one build", () => {
    for (const path of new Set(mutants.map((mutant) => mutant.path))) {
      const own = [...mutants.entries()].filter(([, mutant]) => mutant.path === path);
      const { code } = transformSync(withSwitches(readFileSync(join(ROOT, path), "utf8"), own), { loader: "ts" });
      for (const [index, { id }] of own)
        expect(code, id).toMatch(new RegExp(`${GLOBAL}\\.\\w+\\(${index}\\b|${index / 1000}e3`));
    }
  });

  test("come from the drivers, the durable steps and the protocols", () => {
    const rooms = mutants.map(({ path }) => path.split("/")[1]);
    expect(rooms).toEqual(expect.arrayContaining(["sys", "runtime", "durable", "mailbox"]));
  });
});

test("an entry of the list of equivalent mutants is stale once its code is edited", () => {
  const listed = new Map(mutantsIn("impl/sample/index.ts", SOURCE).map(({ id }) => [id, "a reason"]));
  const staleAfter = (source) => staleIn(listed, mutantsIn("impl/sample/index.ts", source));
  expect(staleAfter(`\n\n${SOURCE}`)).toEqual([]);
  expect(staleAfter(SOURCE.replace("size < 1", "size < 3"))).toContain("impl/sample/index.ts work: bound: size < 1");
});
