/** What an agent is shown at the start of a session, and whether a turn gets directives. */
import { CLOCK_SKEW_MINUTES } from "../spec/briefing/limits.js";

const DEFAULTS = {
  memoryOrientationEnabled: false,
  /** Text stands for a value that cannot be understood. */
  memoryOrientationCadenceHours: 48 as number | string,
  bankId: "claude-code",
  bankIdPrefix: "",
  agentName: "claude-code",
  dynamicBankId: false,
  dynamicBankGranularity: ["agent", "project"] as readonly string[],
  resolveWorktrees: true,
  directoryBankMap: [] as readonly (readonly [Folder, string])[],
};
export type Settings = typeof DEFAULTS;

/** One way to name a folder. `is` is the same for all of them, and `repository` is the name of its main repository. */
export interface Folder {
  readonly name: string;
  readonly is: string;
  readonly repository?: string;
}

/** `ageMinutes` is null without a date. `upToDate`: the server says that it has learnt nothing since. */
export interface Summary {
  readonly ageMinutes: number | null;
  readonly upToDate: boolean;
}

export interface Situation {
  /** The plugin's, the user's and the environment's. */
  readonly settings: readonly Partial<Settings>[];
  readonly folder: Folder | null;
  readonly ids: { readonly session?: string; readonly channel?: string; readonly user?: string };
  readonly answer: Summary | "missing" | "blank" | "generating" | "error" | "late";
  /** Whether a request for a refresh can be recorded. */
  readonly canRequest: boolean;
}

export interface Start {
  readonly shows: "nothing" | "summary" | "summary with its age" | "cold notice";
  /** The bank that the server is asked about, and the one for which a refresh is requested. */
  readonly asks: string | null;
  readonly requests: string | null;
  readonly claimsRequest: boolean;
}

export const settingsOf = ({ settings }: Situation): Settings => Object.assign({}, DEFAULTS, ...settings) as Settings;

function bankOf(settings: Settings, { folder, ids }: Situation): string {
  const project = (settings.resolveWorktrees && folder?.repository) || folder?.name;
  const known: Record<string, string | undefined> = {
    channel: "default",
    user: "anonymous",
    ...ids,
    project,
    agent: settings.agentName,
  };
  const [id] = [
    ...settings.directoryBankMap.filter(([{ is }]) => is === folder?.is).map(([, bank]) => bank),
    ...(settings.dynamicBankId
      ? [settings.dynamicBankGranularity.map((field) => known[field] ?? "unknown").join("::")]
      : []),
    settings.bankId,
  ];
  return [settings.bankIdPrefix, id].filter(Boolean).join("-");
}

export function showing({ ageMinutes, upToDate }: Summary, cadenceHours: number): Start["shows"] {
  if (ageMinutes === null || ageMinutes < -CLOCK_SKEW_MINUTES) return "cold notice";
  if (ageMinutes < 90 * cadenceHours) return "summary";
  return ageMinutes < 180 * cadenceHours || upToDate ? "summary with its age" : "cold notice";
}

export function start(situation: Situation): Start {
  const { answer, canRequest } = situation;
  const settings = settingsOf(situation);
  if (!settings.memoryOrientationEnabled) return { shows: "nothing", asks: null, requests: null, claimsRequest: false };
  const [bank, cadence] = [bankOf(settings, situation), settings.memoryOrientationCadenceHours];
  const isUnderstood = typeof cadence === "number";
  const shows = isUnderstood && typeof answer === "object" ? showing(answer, cadence) : "cold notice";
  const claimsRequest = shows === "cold notice" && canRequest;
  return { shows, asks: isUnderstood ? bank : null, requests: claimsRequest ? bank : null, claimsRequest };
}

export function turn(wantsDirectives: boolean, hasRules: boolean): { inject: boolean; warns: boolean } {
  return { inject: wantsDirectives || !hasRules, warns: !wantsDirectives && !hasRules };
}
