import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { growing, KIB, numbered, put, textOf, type Case, type Scene, type Site, type Trial } from "./scene.js";

const MODEL = "orientation";
const markdownOf = (kib: number): string => textOf(kib, "# Title\nSome words, and </orientation>.\n```\n# code\n```\n");

/** A memory server whose last model is the briefing. Its answers are kept, so that it takes little of the time. */
async function serve(kib: number, models: number): Promise<string> {
  const items = numbered(models, (index) => ({ id: `m${index}`, name: index === models - 1 ? MODEL : `m${index}` }));
  const model = Buffer.from(JSON.stringify({ content: markdownOf(kib), last_refreshed_at: new Date().toISOString() }));
  const server = createServer((request, response) => {
    const query = new URLSearchParams(request.url?.split("?")[1]);
    const [offset, limit] = [Number(query.get("offset")), Number(query.get("limit"))];
    response.end(limit ? JSON.stringify({ items: items.slice(offset, offset + limit), total: models }) : model);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function fetching(start: (size: number) => Promise<string>): Case[] {
  const urls = new Map<number, Promise<string>>();
  const urlAt = ({ size }: Site): Promise<string> =>
    urls.set(size, urls.get(size) ?? start(size)).get(size) as Promise<string>;
  async function hook(site: Site): Promise<Trial> {
    const env = { HOME: site.folder, HINDSIGHT_ORIENTATION_ENABLED: "1", HINDSIGHT_API_URL: await urlAt(site) };
    return { args: [{}, { env }], input: "{}", env };
  }
  return [
    {
      call: "fetchBriefing",
      prepare: async (site) => ({ args: [{ url: await urlAt(site), bank: "b", model: MODEL }] }),
    },
    { call: "sessionStart", command: "briefing", prepare: hook },
  ];
}

const called = (call: string, argsAt: (site: Site) => unknown[]): Case => ({
  call,
  prepare: (site) => ({ args: argsAt(site) }),
});

function configured({ folder, size }: Site): unknown[] {
  const directoryBankMap = Object.fromEntries(numbered(size, (index) => [`/src/project-${index}`, `bank-${index}`]));
  put(folder, ".hindsight/claude-code.json", { directoryBankMap });
  return [{ HOME: folder }];
}

export const scenes: Scene[] = [
  {
    protocol: "briefing",
    unit: "KiB",
    size: 10,
    cases: [
      ...growing(
        ...fetching((kib) => serve(kib, 1)),
        called("estimateTokens", ({ size }) => [markdownOf(size)]),
        called("truncateToBudget", ({ size }) => [markdownOf(size), (size * KIB) / 8]),
        called("renderBriefing", ({ size }) => [markdownOf(size), "stale", 80]),
        called(
          "decideDirectives",
          ({ folder, size }) => (put(folder, "CLAUDE.md", markdownOf(size)), [false, folder, {}]),
        ),
      ),
      // These two take nothing that has a size.
      called("classifyStaleness", () => ["2030-03-10T12:00:00Z", 24, new Date("2030-03-11T12:00:00Z")]),
      called("coldNotice", () => [true]),
    ],
  },
  { protocol: "briefing", unit: "models", size: 10, cases: growing(...fetching((models) => serve(1, models))) },
  { protocol: "briefing", unit: "mapped folders", size: 10, cases: growing(called("loadConfig", configured)) },
];
