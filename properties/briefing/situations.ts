/** Generates the situations in which a session starts. */
import fc from "fast-check";
import type { Folder, Settings, Situation } from "../../model/briefing.js";

/** The stage makes each of these, at `path`. */
export const FOLDERS: readonly (Folder & { readonly path: string })[] = [
  { path: "shop", name: "shop", is: "shop", repository: "shop" },
  { path: "shop/api", name: "api", is: "api", repository: "shop" },
  { path: "worktree", name: "worktree", is: "worktree", repository: "shop" },
  { path: "link", name: "link", is: "shop", repository: "shop" },
  { path: "notes é", name: "notes é", is: "notes" },
  { path: "shop/gone", name: "gone", is: "gone" },
  { path: "link/gone", name: "gone", is: "gone" },
];

const folder = fc.constantFrom(...FOLDERS);
const bank = fc.constantFrom("team", "client/a", "é b");
const some = <T>(fields: { [Key in keyof T]: fc.Arbitrary<T[Key]> }): fc.Arbitrary<Partial<T>> =>
  fc.record(fields, { requiredKeys: [], noNullPrototype: true }) as fc.Arbitrary<Partial<T>>;
const mostly = <T>(usual: fc.Arbitrary<T>, ...rare: T[]): fc.Arbitrary<T> =>
  fc.oneof({ arbitrary: usual, weight: 4 }, fc.constantFrom(...rare));

const CADENCES = [1, 24, 48];
const inVariables = {
  memoryOrientationEnabled: mostly(fc.constant(true), false),
  memoryOrientationCadenceHours: fc.constantFrom<number | string>(...CADENCES),
  bankId: bank,
  agentName: fc.constantFrom("ann", "bot"),
  dynamicBankId: mostly(fc.constant(true), false),
};
const inFiles = some<Settings>({
  ...inVariables,
  memoryOrientationCadenceHours: mostly(inVariables.memoryOrientationCadenceHours, "2d"),
  bankIdPrefix: fc.constantFrom("", "prod"),
  dynamicBankGranularity: fc.array(
    mostly(fc.constantFrom("project", "agent", "project"), "session", "channel", "user", "team"),
    { minLength: 1, maxLength: 4 },
  ),
  resolveWorktrees: mostly(fc.constant(true), false),
  directoryBankMap: fc.uniqueArray(fc.tuple(folder, bank), { maxLength: 3, selector: ([{ path }]) => path }),
});

/** On both sides of each age at which something changes, and far from any. */
const EDGES = [-5, ...CADENCES.flatMap((hours) => [90 * hours, 180 * hours])];
const ageMinutes: fc.Arbitrary<number> = fc.oneof(
  fc.constantFrom(...EDGES.flatMap((edge) => [edge - 1, edge])),
  fc.integer({ min: -2000, max: 30_000 }),
);

export const situations: fc.Arbitrary<Situation> = fc.record({
  settings: fc
    .tuple(inFiles, inFiles, some(inVariables))
    .map(([plugin, ...later]) => [{ memoryOrientationEnabled: true, ...plugin }, ...later]),
  folder: fc.option(folder),
  ids: some({ session: fc.constant("s1"), channel: fc.constant("c1"), user: fc.constant("u1") }),
  answer: mostly<Situation["answer"]>(
    fc.record({ ageMinutes: fc.option<number, null>(ageMinutes), upToDate: fc.boolean() }),
    ...(["missing", "blank", "generating", "error"] as const),
  ),
  canRequest: mostly(fc.constant(true), false),
});
