import { describe, expect, test } from "vitest";
import { readPages } from "../../../docs/site/committed.js";
import { keeperGaps, keepersFor, keepersOf } from "../../../docs/site/keepers.js";
import { isEvidence, isPromise, promisePagesOf } from "../../../docs/site/pages.js";
import { loadProtocol, PROTOCOLS } from "../../../docs/site/protocols.js";
import { sourceGaps, sourcesOf } from "../../../docs/site/sources.js";
import { lawGaps, statedLawsOf } from "../../../docs/site/stated-laws.js";
import { ROOT, scratch } from "../../tests/support/index.js";

const STORE = `/** BOX-4: all about boxes, in UTF-8. */
const name = "BOX-9 is no comment";

/** BOX-1: writes. */
export function put(file) {
  // It says why,
  // for BOX-2 and DISK-1.
  sync(file);
  rename(file); // Commit point (BOX-1, BOX-3).

  tidy(file);
}

class Lid {
  close() {
    if (this.isOpen) shut();
    // BOX-2: twice is harmless.
    else ignore();
  }
}
`;

const LAWS = `/** By its name. */
const isShut = (box) => box.shut;
export const laws = {
  /** In place. */
  "BOX-1": (before) =>
    before.full,
  "BOX-2": isShut,
};
export const pairs = [["BOX-2", () => true]];
export const unstated = { "BOX-3": "it has no lid" };
`;

const root = () =>
  scratch({ "impl/box/store.ts": STORE, "impl/all/sync.ts": "sync(); // BOX-2\r\n", "model/box/laws.ts": LAWS });
const places = (excerpts) => excerpts.map(({ path, first, last, name }) => [`${path}:${first}-${last}`, name]);
const specOf = (...ids) => ({
  ...{ name: "box", purpose: "", files: {}, operations: {} },
  ...{ crashes: [], assumptions: [], notPromised: [], limits: [], differences: [] },
  invariants: Object.fromEntries(ids.map((id) => [id, { sentence: `${id} holds.`, check: "We look." }])),
});

describe("the code that keeps an invariant", () => {
  test.each([
    ["a whole declaration, and nothing inside it again", "BOX-1", [["impl/box/store.ts:4-12", "put"]]],
    ["the line of a comment beside it", "BOX-3", [["impl/box/store.ts:9-9", "put"]]],
    [
      "the statements up to a blank line, with the protocol's own folder first",
      "BOX-2",
      [
        ["impl/box/store.ts:6-9", "put"],
        ["impl/box/store.ts:17-18", "Lid.close"],
        ["impl/all/sync.ts:1-1", undefined],
      ],
    ],
    ["nothing for a text", "BOX-9", []],
  ])("is %s", (_, id, expected) => {
    expect(places(keepersFor(keepersOf(root()), "box", id))).toEqual(expected);
  });

  test("is missing if only a file's first comment names it, and an unknown id is refused", () => {
    const keepers = keepersOf(root());
    expect(keeperGaps(keepers, ["BOX-1", "BOX-2", "BOX-4", "BOX-5"], ["DISK-1"])).toEqual([
      expect.stringMatching(/^no code keeps BOX-4:/),
      expect.stringMatching(/^no code keeps BOX-5:/),
      "impl/box/store.ts:9 names BOX-3, which no specification has",
    ]);
  });
});

test("a law is shown with its comment, and where it is declared", () => {
  expect(statedLawsOf(root()).map(({ id, first, last }) => [id, first, last])).toEqual([
    ["BOX-1", 4, 6],
    ["BOX-2", 1, 2],
    ["BOX-2", 9, 9],
  ]);
});

test.each([
  [["BOX-1", "BOX-2", "BOX-3"], { "BOX-3": "" }, []],
  [["BOX-1", "BOX-2", "BOX-3"], {}, [/^BOX-3 has no law/]],
  [["BOX-1", "BOX-2"], { "BOX-2": "" }, [/^BOX-2 has a law, and/]],
  [["BOX-1"], { "BOX-3": "" }, [/names BOX-2, which no/, /names BOX-3, which no/]],
])("%j with the unstated %j has the gaps %s", (ids, unstated, gaps) => {
  expect(lawGaps(statedLawsOf(root()), { spec: specOf(...ids), unstated })).toEqual(
    gaps.map((gap) => expect.stringMatching(gap)),
  );
});

test("the pages show and link a law and the lines, or say what stands in for the law", () => {
  const protocol = { spec: specOf("BOX-1", "BOX-3"), unstated: { "BOX-3": "it has no lid" } };
  const pages = promisePagesOf(protocol, sourcesOf(root()), new Map());
  expect(pages.get("box.md")).toContain("[`put`](../../impl/box/store.ts#L4-L12)");
  const [, first, third] = pages.get("box/code.md").split("\n## ");
  expect(first).toContain(
    '(../../../model/box/laws.ts#L4-L6):\n\n```ts\n/** In place. */\n"BOX-1": (before) =>\n  before',
  );
  expect(third).toContain("**No law**, since it has no lid. What checks it instead: We look.");
  expect(third).toContain("(../../../impl/box/store.ts#L9):\n\n```ts\nrename(file); // Commit point");
  expect([...pages.keys()].every(isPromise)).toBe(true);
});

describe("in this project", async () => {
  const [protocols, sources] = [await Promise.all(PROTOCOLS.map(loadProtocol)), sourcesOf()];
  const committed = readPages(`${ROOT}/docs/spec`);

  test("every invariant has its code, and a law or the reason for none", () => {
    expect(sourceGaps(sources, protocols)).toEqual([]);
  });

  test.each(protocols.filter(({ suite }) => suite))("the laws that $spec.name shows are those that run", (protocol) => {
    const file = `model/${protocol.spec.name}/laws.ts`;
    const shown = sources.laws.filter(({ path }) => path === file).map(({ id }) => id);
    expect(shown.toSorted()).toEqual(Object.keys(protocol.suite.laws).toSorted());
  });

  test.each(PROTOCOLS)("the promises of %s take about 200 lines", (name) => {
    expect(committed.get(`${name}.md`).split("\n").length).toBeLessThan(230);
  });

  test("no evidence names a line of the code, so moving one needs no hunt", () => {
    const evidence = [...committed].filter(([path]) => isEvidence(path));
    expect(evidence.length).toBeGreaterThan(PROTOCOLS.length);
    expect(evidence.filter(([, text]) => /\.ts(:|#L)\d/.test(text)).map(([path]) => path)).toEqual([]);
  });
});
