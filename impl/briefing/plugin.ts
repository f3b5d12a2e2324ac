/** Finding Hindsight's plugin, whose own settings name the bank that it uses by default. */
import { inside } from "../durable/names.js";
import { isObject } from "../durable/schema.js";
import { homeFolder } from "../sys/home.js";
import type { Environment } from "./local-files.js";

/** Claude Code's list of the plugins that it has installed. */
export const pluginListPath = (env: Environment): string =>
  inside(env["CLAUDE_CONFIG_DIR"] || inside(homeFolder(env), ".claude"), "plugins/installed_plugins.json");

/** Where that list says the plugin is, from whichever marketplace. An entry is one installation, or several. */
export function pluginFolderIn(list: unknown): string | undefined {
  const plugins = isObject(list) && isObject(list["plugins"]) ? list["plugins"] : {};
  return Object.entries(plugins)
    .flatMap(([name, entry]) => (name.startsWith("hindsight-memory@") ? entry : []))
    .map((installation) => (isObject(installation) ? installation["installPath"] : undefined))
    .find((path) => typeof path === "string");
}
