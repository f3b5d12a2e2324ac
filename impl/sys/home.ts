/** Where a user's own files belong on this system. */
import { builtin, IS_WINDOWS, isAbsolute, join } from "./builtins.js";

type Environment = Readonly<Record<string, string | undefined>>;

/** Windows' programs go by `USERPROFILE`, even where a Unix shell there has set `HOME`. */
export function homeFolder(env: Environment = process.env): string {
  return env[IS_WINDOWS ? "USERPROFILE" : "HOME"] || builtin("node:os").homedir();
}

/** The folder under which programs keep their state. The XDG specification says to ignore a relative path. */
export function stateFolder(env: Environment = process.env): string {
  const chosen = env["XDG_STATE_HOME"];
  if (chosen && isAbsolute(chosen)) return chosen;
  if (!IS_WINDOWS) return join(homeFolder(env), ".local", "state");
  return env["LOCALAPPDATA"] || join(homeFolder(env), "AppData", "Local");
}
