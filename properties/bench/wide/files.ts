import { join } from "node:path";
import { growing, numbered, put, textOf, type Case, type Scene, type Site } from "./scene.js";

const pathAt = ({ folder }: Site): string => join(folder, "file");

function writes(kibAt: (site: Site) => number): Case[] {
  const rowsAt = (site: Site): object[] => numbered(kibAt(site) * 16, (id) => ({ id, name: `row ${id}` }));
  return [
    { call: "writeAtomic", prepare: (site) => ({ args: [pathAt(site), textOf(kibAt(site))] }) },
    {
      call: "updateText",
      prepare: (site) => ({ args: [put(site.folder, "file", textOf(kibAt(site))), (text: string) => `${text}!`] }),
    },
    {
      call: "updateJson",
      prepare: (site) => ({
        args: [put(site.folder, "file", { count: 0, rows: rowsAt(site) }), (old: object) => ({ ...old, count: 1 })],
      }),
    },
  ];
}

export const scenes: Scene[] = [
  { protocol: "files", unit: "KiB", size: 10, cases: growing(...writes(({ size }) => size)) },
  {
    protocol: "files",
    unit: "other files",
    size: 100,
    fill: ({ folder, size }) => numbered(size, (index) => put(folder, `other-${index}`, "")),
    cases: [
      ...writes(() => 1),
      { call: "withLock", prepare: (site) => ({ args: [pathAt(site), () => 0] }) },
      ...["lock", "isLocked"].map((call): Case => ({ call, prepare: (site) => ({ args: [pathAt(site)] }) })),
    ],
  },
];
