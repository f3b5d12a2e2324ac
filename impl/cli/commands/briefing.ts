/** The start-up hook: at most one JSON line, and exit status 0 unless that line cannot be written. */
import { FILE_LIMIT_BYTES } from "../../../spec/briefing/limits.js";
import { sessionStart } from "../../briefing/hook.js";
import { decode } from "../../briefing/local-files.js";
import { printable } from "../../sys/terminal.js";
import { after } from "../../sys/timers.js";
import { jsonLine, write } from "../output.js";

/** With the deadline for the requests, this stays well within the host's 8 seconds. */
const INPUT_WAIT_MS = 1000;
const HELP = `Usage: holdfast briefing

The SessionStart hook. It reads the host's JSON from standard input, prints the briefing or the cold notice as one
JSON line, and exits 0 unless that line cannot be written. It prints nothing unless memoryOrientationEnabled is set.
Causes go to standard error.

Configuration: the Hindsight plugin's settings.json, then ~/.hindsight/claude-code.json, then HINDSIGHT_* variables.

Examples:
  echo '{}' | HINDSIGHT_ORIENTATION_ENABLED=1 HINDSIGHT_API_URL=https://memory.example holdfast briefing
`;

/** Whatever JSON has arrived in time. A host that never closes the pipe must not hold up its own start. */
async function hostInput(): Promise<unknown> {
  if (process.stdin.isTTY) return {};
  const chunks: Buffer[] = [];
  let size = 0;
  await new Promise<void>((resolve) => {
    after(INPUT_WAIT_MS, resolve);
    process.stdin.on("end", resolve).on("error", resolve);
    process.stdin.on("data", (chunk: Buffer) => (size += chunk.length) <= FILE_LIMIT_BYTES && chunks.push(chunk));
  });
  return JSON.parse(decode(Buffer.concat(chunks)));
}

export async function main(args: readonly string[]): Promise<void> {
  if (args.includes("--help") || args.includes("-h")) return write("stdout", HELP);
  try {
    const { context, problems } = await sessionStart(await hostInput().catch(() => ({})));
    const hookSpecificOutput = { hookEventName: "SessionStart", additionalContext: context };
    if (context !== null) write("stdout", jsonLine({ hookSpecificOutput }));
    for (const problem of problems) write("stderr", `holdfast briefing: ${printable(problem)}\n`);
  } catch (error) {
    write("stderr", `holdfast briefing: ${printable(String(error))}\n`);
  }
  // An open pipe or a connection that is still being made would keep the process, and the host, waiting.
  process.exit();
}
