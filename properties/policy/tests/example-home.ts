/** The example installer in two versions, and a home folder with the hosts that it knows. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { filesIn, scratch } from "../../tests/support/index.js";
import { EXAMPLES } from "./support.js";

export const EXAMPLE = join(EXAMPLES, "installer.json");
export const V1 = JSON.parse(readFileSync(EXAMPLE, "utf8"));
export const V2 = JSON.parse(JSON.stringify(V1).replaceAll('["mcp"]', '["mcp","--v2"]').replaceAll("/bin", "/v2/bin"));
export const QUICK = { durability: "process" };
export const APP_DATA = process.platform === "darwin" ? "Library/Application Support" : ".config";

export const HOSTS = {
  ".claude.json": '{\n  "numStartups": 3\n}',
  ".claude/settings.json": '{\n  "model": "opus"\n}\n',
  ".claude/CLAUDE.md": "# Mine\n",
  [`${APP_DATA}/Claude/claude_desktop_config.json`]: '{"mcpServers": {}}',
  ".codex/config.toml": 'model = "o" # mine\n\n[mcp_servers.theirs]\ncommand = "t"\n',
  ".cursor/argv.json": "{}",
  [`${APP_DATA}/Code/User/mcp.json`]: '{\n\t// mine\n\t"servers": {},\n}\n',
  ".gemini/settings.json": '{\r\n  "theme": "x"\r\n}\r\n',
  ".config/goose/config.yaml": "extensions:\n  developer:\n    enabled: true\nGOOSE_MODE: auto\n",
  ".zshrc": "alias l=ls",
};

export function home(files = HOSTS) {
  const folder = scratch(files);
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("HOME", folder);
  for (const name of [
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "ZDOTDIR",
  ])
    vi.stubEnv(name, "");
  const read = (name) => readFileSync(join(folder, name), "utf8");
  return {
    ...{ folder, read },
    edit: (name, from, to) => writeFileSync(join(folder, name), read(name).replace(from, to)),
    /** Every file but our own. */
    theirs: () =>
      Object.fromEntries(Object.entries(filesIn(folder)).filter(([name]) => !/\.holdfast\.|^\.local|\/$/.test(name))),
    litter: () => Object.keys(filesIn(folder)).filter((name) => /\.holdfast\..*(?<!lock|ledger|kept\/.*)$/.test(name)),
  };
}
