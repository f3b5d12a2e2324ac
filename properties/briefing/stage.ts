/** Plays a situation out for real: with files, git and a memory server on loopback. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { GIT_ENVIRONMENT } from "../../impl/sys/git-environment.js";
import { after } from "../../impl/sys/timers.js";
import type { Folder, Settings, Situation, Start } from "../../model/briefing.js";
import type { Implementation } from "./implementation.js";
import { FOLDERS } from "./situations.js";

export type Play = (implementation: Implementation, situation: Situation) => Promise<Start>;

export const REQUESTS = "orientation-refresh-pending.jsonl";
const CONTENT = "# Now\nShip it.";
/** Both timers are this process's, so the deadline comes first however slow the machine is. */
const [DEADLINE_MS, LATE_MS] = [20, 100];
const PATIENT_MS = 60_000;

function makeFolders(root: string): void {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !(name in GIT_ENVIRONMENT)));
  const git = (...args: string[]): unknown =>
    execFileSync("git", args, { cwd: join(root, "shop"), env: { ...env, HOME: root }, stdio: "pipe" });
  for (const path of ["shop/api", "notes é"]) mkdirSync(join(root, path), { recursive: true });
  symlinkSync("shop", join(root, "link"));
  git("init", "--template=");
  git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "Start");
  git("worktree", "add", "../worktree");
}

function reply(response: ServerResponse, isList: boolean, answer: Situation["answer"]): void {
  const send = (body: unknown): void => void response.end(JSON.stringify(body));
  if (answer === "error") return void response.writeHead(500).end();
  if (isList) return send({ items: answer === "missing" ? [] : [{ id: "m", name: "orientation" }] });
  const { ageMinutes, upToDate } = typeof answer === "object" ? answer : { ageMinutes: 0, upToDate: true };
  const body = {
    content: answer === "blank" ? " \n" : answer === "generating" ? "Generating content..." : CONTENT,
    last_refreshed_at: ageMinutes === null ? null : new Date(Date.now() - ageMinutes * 60_000),
    is_stale: !upToDate,
  };
  if (answer === "late") after(LATE_MS, () => send(body));
  else send(body);
}

const pathOf = (root: string, folder: Folder): string => join(root, FOLDERS.find((one) => one === folder)?.path ?? "");

/** Writes the settings of a situation into a new home, and returns the environment. */
function furnish(root: string, { settings, ids, canRequest }: Situation): Record<string, string> & { HOME: string } {
  const home = mkdtempSync(join(root, "home-"));
  const [plugin = {}, user = {}, variables = {}] = settings;
  const inFile = ({ directoryBankMap: map, ...rest }: Partial<Settings>): unknown => ({
    ...rest,
    directoryBankMap: map && Object.fromEntries(map.map(([folder, bank]) => [pathOf(root, folder), bank])),
  });
  const files = {
    ".claude/plugins/installed_plugins.json": {
      plugins: { "hindsight-memory@x": [{ installPath: `${home}/plugin` }] },
    },
    "plugin/settings.json": inFile(plugin),
    ".hindsight/claude-code.json": inFile(user),
    ...(!canRequest && { state: "a file, where a folder should be" }),
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), JSON.stringify(content));
  }
  const given = Object.entries({
    HINDSIGHT_ORIENTATION_ENABLED: variables.memoryOrientationEnabled,
    HINDSIGHT_ORIENTATION_CADENCE_HOURS: variables.memoryOrientationCadenceHours,
    HINDSIGHT_BANK_ID: variables.bankId,
    HINDSIGHT_AGENT_NAME: variables.agentName,
    HINDSIGHT_DYNAMIC_BANK_ID: variables.dynamicBankId,
    HINDSIGHT_CHANNEL_ID: ids.channel,
    HINDSIGHT_USER_ID: ids.user,
  }).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)] as const]));
  // The ceiling keeps git from finding a repository that holds the temporary folder.
  return {
    ...Object.fromEntries(given),
    HOME: home,
    HINDSIGHT_STATE_DIR: `${home}/state`,
    GIT_CEILING_DIRECTORIES: dirname(root),
  };
}

function seen(context: string | null, home: string): Omit<Start, "asks"> {
  const path = join(home, "state", REQUESTS);
  const requests = existsSync(path) ? (JSON.parse(readFileSync(path, "utf8")) as { bank_id: string }).bank_id : null;
  const summary = context?.includes("h ago") ? "summary with its age" : "summary";
  const shows = context === null ? "nothing" : context.includes(CONTENT) ? summary : "cold notice";
  return { shows, requests, claimsRequest: context?.includes("has been requested") === true };
}

export async function onStage<T>(use: (play: Play) => Promise<T>): Promise<T> {
  const root = mkdtempSync(join(tmpdir(), "holdfast-briefing-"));
  let scene: { answer: Situation["answer"]; asks: string | null } = { answer: "error", asks: null };
  const server = createServer(({ url = "" }, response) => {
    scene.asks = decodeURIComponent(url.split("/")[4] ?? "");
    reply(response, url.includes("mental-models?"), scene.answer);
  });
  try {
    makeFolders(root);
    await once(server.listen(0, "127.0.0.1"), "listening");
    const { port } = server.address() as AddressInfo;
    const reach = { HINDSIGHT_API_URL: `http://127.0.0.1:${port}`, HINDSIGHT_API_PORT: String(port) };
    return await use(async (implementation, situation) => {
      const { folder, ids, answer } = situation;
      const env = { ...furnish(root, situation), ...reach };
      const input = { cwd: folder && pathOf(root, folder), session_id: ids.session };
      scene = { answer, asks: null };
      const timeoutMs = answer === "late" ? DEADLINE_MS : PATIENT_MS;
      const { context } = await implementation.sessionStart(input, { env, timeoutMs });
      return { ...seen(context, env.HOME), asks: scene.asks };
    });
  } finally {
    server.close().closeAllConnections();
    rmSync(root, { recursive: true, force: true });
  }
}
