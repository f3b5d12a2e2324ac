import { clearSync, consumeSync, postSync } from "../../../impl/mailbox/index.js";
import { growing, numbered, put, textOf, UNSYNCED, verbsOf } from "./scene.js";
import type { Case, Scene, Site, Trial } from "./scene.js";

const ID = "job";
const verb = verbsOf("mailbox");
const onId = ({ folder }: Site): Required<Pick<Trial, "args" | "words">> => ({
  args: [folder, ID],
  words: [ID, "--dir", folder],
});
const onAll = ({ folder }: Site): Trial => ({ args: [folder], words: ["--dir", folder] });

/** Returns the note's hash. */
function post({ folder }: Site, note: string): string {
  const result = postSync(folder, ID, note, { ...UNSYNCED, ifPending: "replace" });
  return result.posted ? result.sha : "";
}

/** The calls on one id: those that handle its note, and those that only remove it. */
function casesOf(noteAt: (site: Site) => string): { handling: Case[]; removing: Case[] } {
  const pending = (site: Site): string => post(site, noteAt(site));
  const consumed = (site: Site): unknown => consumeSync(site.folder, ID, pending(site), UNSYNCED);
  const steering = (site: Site, ...words: string[]): Trial => ({ words, env: { CAMUS_HOME: site.folder } });
  const handling: Case[] = [
    verb("post", (site) => {
      clearSync(site.folder, ID, UNSYNCED);
      return { ...onId(site), args: [site.folder, ID, noteAt(site)], input: noteAt(site) };
    }),
    verb("read", (site) => (pending(site), onId(site))),
    verb("consume", (site) => {
      const sha = pending(site);
      return { args: [site.folder, ID, sha], words: [...onId(site).words, "--expect-sha", sha] };
    }),
    verb("receipt", (site) => (consumed(site), onId(site))),
    { command: "steer-read", prepare: (site) => steering(site, ID, "--consume", "--expect-sha", pending(site)) },
  ];
  const removing = [
    verb("clear", (site) => (pending(site), onId(site))),
    verb("prune", (site) => (consumed(site), { ...onId(site), args: [site.folder, { id: ID }] }), "of one id"),
  ];
  return { handling, removing };
}

function merging(site: Site): Trial {
  post(site, JSON.stringify({ answers: Object.fromEntries(numbered(site.size, (task) => [`t${task}`, "yes"])) }));
  const part = '{"answers":{"new":"no"}}';
  return { args: [site.folder, ID, part, { ifPending: "merge" }], words: [ID, part, "--merge", "--dir", site.folder] };
}

const [bySize, byCrowd] = [casesOf(({ size }) => textOf(size)), casesOf(() => textOf(1))];

export const addNotes = ({ folder, size }: Site): unknown =>
  numbered(size, (index) => put(folder, `steer/other-${index}.json`, "{}"));

const amongNotes: Scene = {
  protocol: "mailbox",
  unit: "other notes",
  size: 50,
  fill: addNotes,
  cases: [...byCrowd.handling, ...byCrowd.removing, ...growing(verb("list", onAll), verb("prune", onAll, "of all"))],
};

export const scenes: Scene[] = [
  { protocol: "mailbox", unit: "KiB", size: 10, cases: [...growing(...bySize.handling), ...bySize.removing] },
  amongNotes,
  { protocol: "mailbox", unit: "answers", size: 100, cases: growing(verb("post", merging, "that merges")) },
];
