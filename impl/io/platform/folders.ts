/** Where a user's own files belong on this system. */
import { isAbsolute, join } from "node:path";

type Environment = Readonly<Record<string, string | undefined>>;

/** Windows' programs go by `USERPROFILE`, even where a Unix shell there has set `HOME`. */
export function homeFolder(env: Environment = process.env): string {
  return env[process.platform === "win32" ? "USERPROFILE" : "HOME"] || process.getBuiltinModule("node:os").homedir();
}

/** The folder under which programs keep their state. The XDG specification says to ignore a relative path. */
export function stateFolder(env: Environment = process.env): string {
  const chosen = env["XDG_STATE_HOME"];
  if (chosen && isAbsolute(chosen)) return chosen;
  if (process.platform !== "win32") return join(homeFolder(env), ".local", "state");
  return env["LOCALAPPDATA"] || join(homeFolder(env), "AppData", "Local");
}
