import { beginSync, invalidateSync, publishSync, writeSync } from "../../../impl/sentinel/index.js";
import { growing, numbered, put, textOf, UNSYNCED, verbsOf } from "./scene.js";
import type { Case, Scene, Site, Trial } from "./scene.js";

const KEY = "key";
const verb = verbsOf("sentinel");
const begin = ({ folder }: Site): string => String(beginSync(folder, KEY, UNSYNCED).ticket);

function onKey({ folder }: Site, ticket?: string, text?: string): Trial {
  const words = [KEY, "--dir", folder, ...(ticket ? ["--ticket", ticket] : [])];
  return { args: [folder, KEY, ticket, text].filter(Boolean), words, input: text ?? "" };
}

/** The calls on one key: those that handle its payload, and the others. */
function casesOf(textAt: (site: Site) => string): { handling: Case[]; others: Case[] } {
  function published(site: Site): Trial {
    publishSync(site.folder, KEY, begin(site), textAt(site), UNSYNCED);
    return onKey(site);
  }
  function written(site: Site): Trial {
    const ticket = begin(site);
    writeSync(site.folder, KEY, ticket, textAt(site), UNSYNCED);
    return onKey(site, ticket);
  }
  const handling = [
    ...["publish", "write"].map((name) => verb(name, (site) => onKey(site, begin(site), textAt(site)))),
    verb("seal", written),
    ...["peek", "take"].map((name) => verb(name, published)),
  ];
  const others = [
    ...["begin", "exists", "invalidate"].map((name) => verb(name, published)),
    verb("abandon", (site) => onKey(site, begin(site))),
  ];
  return { handling, others };
}

function retiring({ folder }: Site, keys: number): Trial {
  numbered(keys, (index) => invalidateSync(folder, `retired-${index}`, UNSYNCED));
  return { args: [folder], words: ["--dir", folder] };
}

/** Each other key has two names. */
export function addNames({ folder, size }: Site): void {
  for (let key = 0; key < size / 2; key++) {
    put(folder, `other-${key}.buffer.json`, '{"schema":1,"context":"text"}');
    put(folder, `other-${key}.buffer.done`, '{"schema":1,"token":1}');
  }
}

const [bySize, byCrowd] = [casesOf(({ size }) => textOf(size)), casesOf(() => textOf(1))];

export const scenes: Scene[] = [
  { protocol: "sentinel", unit: "KiB", size: 10, cases: [...growing(...bySize.handling), ...bySize.others] },
  {
    protocol: "sentinel",
    unit: "other names",
    size: 100,
    fill: addNames,
    cases: [...byCrowd.handling, ...byCrowd.others, ...growing(verb("prune", (site) => retiring(site, 1)))],
  },
  {
    protocol: "sentinel",
    unit: "invalidated keys",
    size: 1,
    cases: growing(verb("prune", (site) => retiring(site, site.size))),
  },
];
