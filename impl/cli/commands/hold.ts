import type { Command } from "commander";
import { DEFAULT_NAMESPACE } from "../../../spec/hold/limits.js";
import { clearSync, listSync, setSync, showSync, type ShowResult } from "../../hold/index.js";
import { print, verb, withLockTimeout, type CommonFlags } from "../command-line.js";

interface Flags extends CommonFlags {
  readonly repo: string;
  readonly namespace: string;
  readonly call: string;
  readonly tool: string;
  readonly reason: string;
}

const SET_EXAMPLE = 'holdfast hold set agent1 --call t1 --tool bash --reason "needs review" --repo repo.git';
const LIST_EXAMPLE = "holdfast hold list --repo repo.git";

/** One line, so that a reason cannot pass for another agent's row. */
function described(shown: ShowResult): string {
  if (shown.state === "absent") return "absent";
  if (shown.state === "corrupt") return `corrupt: ${shown.problem}; set or clear repairs it`;
  const { tool_use_id, tool, reason } = shown.mark;
  return `held at ${tool_use_id} (${tool}): ${reason}`.replace(/\r?\n/g, "\\n");
}

export function register(hold: Command): void {
  const add = (usage: string, description: string, example: string): Command =>
    verb(hold, usage, description, [example])
      .requiredOption("--repo <path>", "a bare repository, or a .git folder")
      .option("--namespace <refs>", "where the marks are kept", DEFAULT_NAMESPACE);
  hold.addHelpText("after", `\nExamples:\n  ${SET_EXAMPLE}\n  ${LIST_EXAMPLE}`);

  withLockTimeout(add("set <agent>", "mark a call as held, replacing any other mark of the agent", SET_EXAMPLE))
    .requiredOption("--call <id>", "the call that has not run")
    .requiredOption("--tool <name>", "its tool")
    .requiredOption("--reason <text>", "why it is held")
    .action((agent: string, flags: Flags) => {
      const result = setSync(
        flags.repo,
        agent,
        { tool_use_id: flags.call, tool: flags.tool, reason: flags.reason },
        flags,
      );
      print(flags, { json: result, text: described(result) });
    });

  add(
    "show <agent>",
    "say whether the agent's mark is held, absent or corrupt",
    "holdfast hold show agent1 --repo repo.git --json",
  ).action((agent: string, flags: Flags) => {
    const result = showSync(flags.repo, agent, flags);
    print(flags, { json: result, text: described(result) });
  });

  withLockTimeout(
    add(
      "clear <agent>",
      "remove the mark if it names this call, or is corrupt",
      "holdfast hold clear agent1 --call t1 --repo repo.git",
    ),
  )
    .requiredOption("--call <id>", "the call that you expect it to name")
    .action((agent: string, flags: Flags) => {
      const result = clearSync(flags.repo, agent, flags.call, flags);
      const refused = !result.cleared && result.state === "held";
      const text = refused ? `not cleared: ${agent} is ${described(result)}` : result.cleared ? "cleared" : "absent";
      print(flags, { json: result, text, refused });
    });

  add("list", "show every agent that has a mark", LIST_EXAMPLE).action((flags: Flags) => {
    const result = listSync(flags.repo, flags);
    const rows = result.marks.map((entry) => `${entry.agent}\t${described(entry)}`);
    print(flags, { json: result, text: rows.join("\n") || "no marks" });
  });
}
