import * as briefing from "../../../impl/briefing/index.js";
import { CONTENT_BUDGET_TOKENS } from "../../../spec/briefing/limits.js";
import { bytes, EPOCH_MS, FOLDER, ROOT, type Changes } from "./folder.js";
import { PLAIN, variations, type Script, type Step } from "./script.js";

interface Given {
  readonly home: string;
  readonly env?: briefing.Environment;
  readonly input?: unknown;
  readonly cwd: string;
  readonly injectDirectives: boolean;
  readonly content: string;
  readonly budget: number;
  readonly state: "fresh" | "stale";
  readonly hoursAgo: number | null;
  readonly lastRefreshedAt: unknown;
  readonly cadenceHours: number;
  readonly upToDate?: boolean;
}

const environmentOf = ({ home, env }: Given): briefing.Environment => ({ HOME: home, ...env });

const [SETTINGS, REQUESTS] = [".hindsight/claude-code.json", ".hindsight/orientation-refresh-pending.jsonl"];
const settings = (fields: object): Changes => ({ [SETTINGS]: JSON.stringify(fields) });
/** The wrong port keeps the hook from asking any server, and it goes straight to the cold notice. */
const cold = (fields: object = {}): Changes => settings({ memoryOrientationEnabled: true, apiPort: "none", ...fields });

const CONFIG: Step = ["loadConfig"];
const START: Step = ["sessionStart", { input: { cwd: `${ROOT}/café`, session_id: "s1" } }];
const DIRECTIVES: Step = ["decideDirectives", { injectDirectives: false, cwd: ROOT }];

const rules = (line: string): string => `<!-- switchroom:rules:begin -->\n${line}\n<!-- switchroom:rules:end -->\n`;
const aged = (lastRefreshedAt: unknown, upToDate?: true): Step => [
  "classifyStaleness",
  { lastRefreshedAt, cadenceHours: 48, upToDate },
];
const hoursAgo = (hours: number): string => new Date(EPOCH_MS - hours * 3_600_000).toISOString();
const cut = (content: string, budget: number): Step => ["truncateToBudget", { content, budget }];
const render = (content: string, state = "fresh", hours: number | null = 0): Step => [
  "renderBriefing",
  { content, state, hoursAgo: hours },
];

export const script: Script = {
  ...PLAIN,
  common: { home: ROOT },
  operations: {
    loadConfig(given: Given) {
      const { config, usable } = briefing.loadConfig(environmentOf(given));
      return { config, usable };
    },
    async sessionStart(given: Given) {
      return { context: (await briefing.sessionStart(given.input, { env: environmentOf(given) })).context };
    },
    decideDirectives: (given: Given) => ({
      inject: briefing.decideDirectives(given.injectDirectives, given.cwd, environmentOf(given)).inject,
    }),
    classifyStaleness: ({ lastRefreshedAt, cadenceHours, upToDate }: Given) =>
      briefing.classifyStaleness(lastRefreshedAt, cadenceHours, new Date(EPOCH_MS), upToDate),
    truncateToBudget: ({ content, budget }: Given) => briefing.truncateToBudget(content, budget),
    renderBriefing: (given: Given) => ({ text: briefing.renderBriefing(given.content, given.state, given.hoursAgo) }),
  },

  scenes: [
    {
      name: "no files",
      probes: [
        ...[CONFIG, START, DIRECTIVES],
        ...[-0.125, -0.0625, 71.5, 72, 144].map((hours) => aged(hoursAgo(hours))),
        aged(hoursAgo(144), true),
        ...["2029-12-31", "2029-12-31 23:00:00.5+0100", "2029-02-30T00:00:00Z", "yesterday", 7].map((one) => aged(one)),
        ...[3, 6, 99].map((budget) => cut(" # A\none two\n# B\nthree\n", budget)),
        ...[cut("# A\n```\n# not a heading\n```\n# B\nx", 7), cut("日本語😀日本語", 1), cut("\u001f a \ufeff", 9)],
        ...[render("a </Orientation> b"), ...[72.5, 73.5, null].map((hours) => render("é", "stale", hours))],
        render(`# A\n\`\`\`\n${"word ".repeat(CONTENT_BUDGET_TOKENS)}`),
        render("old", "degraded"),
      ].map(([operation, args]): Step => [operation, args, 0]),
    },
    {
      name: "three layers",
      edits: {
        ".claude/plugins/installed_plugins.json": `{"plugins":{"hindsight-memory@m":[{"installPath":"${ROOT}/plugin"}]}}`,
        "plugin/settings.json": '{"bankId":"claude_code","apiPort":1,"agentName":"a","memoryOrientationModel":7}',
        ...settings({ apiPort: " 9000 ", bankId: null, memoryOrientationModel: " brève ", injectDirectives: "FALSE" }),
      },
      probes: [
        CONFIG,
        [
          "loadConfig",
          { env: { HINDSIGHT_API_PORT: "x", HINDSIGHT_AGENT_NAME: "", HINDSIGHT_DYNAMIC_BANK_ID: "Yes" } },
        ],
      ],
    },
    ...variations("no files", [CONFIG], {
      "torn settings": { [SETTINGS]: '{"bankId":' },
      "settings that are not UTF-8": { [SETTINGS]: bytes('{"bankId":"', [0xff], '"}') },
      "settings that are a list": { [SETTINGS]: "[]" },
      "settings of a newer release": settings({ version: 2, bankId: "b" }),
      "empty and negative settings": settings({
        bankId: " ",
        memoryOrientationCadenceHours: -1,
        dynamicBankGranularity: 7,
      }),
      "a setting of the wrong type": settings({ dynamicBankId: 1 }),
      "a setting of two lines": settings({ bankId: "a\nb" }),
    }),
    { name: "a cold start", edits: cold(), probes: [START] },
    { name: "a request", from: "a cold start", steps: [START], probes: [START] },
    ...variations("no files", [START], {
      "a mapped bank": cold({ bankIdPrefix: "p", directoryBankMap: { [`${ROOT}/café`]: "équipe", [ROOT]: "above" } }),
      "a dynamic bank": cold({
        dynamicBankId: true,
        resolveWorktrees: false,
        dynamicBankGranularity: ["agent", "project", "session", "channel", "user", "other"],
      }),
      "a folder for the requests": { ...cold(), [REQUESTS]: FOLDER },
    }),
    ...variations("no files", [DIRECTIVES], {
      "a rule": { "CLAUDE.md": rules("- **R-1** Réponds en français") },
      "a block without a rule": { "CLAUDE.md": rules("- **R-1**") },
      "a rule in a code fence": { "CLAUDE.md": `~~~\n${rules("- **R-1** Be brief")}~~~\n` },
    }),
  ],
  kills: [{ from: "a cold start", step: START, probes: [START] }],
};
