/** What a permission rule of Claude Code's grants or denies, by its permissions reference. */
import { programName } from "../shell.js";

const DANGEROUS_PROGRAMS = [
  ..."rm sudo eval chmod chown curl wget nc ncat dd mkfs shutdown reboot sh bash zsh fish dash ksh".split(" "),
  ..."python python3 node deno bun perl ruby php osascript rscript pwsh powershell cmd".split(" "),
];
/** PowerShell's equals of those, with their aliases. */
const DANGEROUS_CMDLETS = [
  ..."remove-item ri del erase rd rmdir invoke-expression iex invoke-command icm invoke-webrequest iwr".split(" "),
  ..."invoke-restmethod irm start-process saps set-acl stop-computer restart-computer format-volume".split(" "),
];
const DANGEROUS_TEXT = [
  /\brm\s+(?:-[\w-]+\s+){0,8}(?:-[a-z]{0,8}r|--recursive)/i,
  /\b(?:sudo|eval)\b/,
  /\bchmod\s+(?:(?:-\w+\s+){0,8}0?777|-R\s+7)/,
  /\bgit\s+(?:push\s+(?:\S+\s+){0,4}?(?:--force|-f\b)|reset\s+--hard)/,
  /dangerously-skip-permissions/,
];
/** Words that only lead up to the program which is really run. */
const PRELUDE = /^(?:env|exec|command|builtin|nice|nohup|time|timeout|stdbuf|xargs|\w+=.*|-.*|\d+[smh]?)$/;
const SHELL_TOOLS = ["Bash", "PowerShell"];
const FILE_TOOLS = ["Read", "Write", "Edit", "MultiEdit", "NotebookEdit"];

/** Whether `later` matches somewhere after `first`. One pattern for both would take quadratic time. */
export function follows(text: string, first: RegExp, later: RegExp): boolean {
  const at = text.search(first);
  return at !== -1 && later.test(text.slice(at));
}

function partsOf(rule: string): [tool: string, specifier: string] {
  const [, tool = "", specifier = ""] = /^(\w+)(?:\((.*)\))?$/s.exec(rule) ?? [];
  return [tool, specifier.trim()];
}

/** Whether the rule covers every use of a shell, file or fetch tool. */
export function isUnscoped(rule: string): boolean {
  const [tool, specifier] = partsOf(rule);
  if (SHELL_TOOLS.includes(tool)) return /^[*:\s]*$/.test(specifier);
  const isAny = /^(?:|\*|:\*|\*:\*)$/.test(specifier);
  if (tool === "WebFetch") return isAny || /^domain:\s*\*+$/.test(specifier);
  return FILE_TOOLS.includes(tool) && (isAny || /^\/\/\*\*?(?:\/\*\*?)*\/?$/.test(specifier));
}

function startsDangerously(tool: string, specifier: string): boolean {
  // `env*` allows all that `env *` does.
  const words = specifier
    .replace(/:\*$/, " *")
    .replace(/^(env|exec|command|nohup|timeout|xargs)\*/, "$1 *")
    .split(/\s+/);
  const word =
    words.find((one) => !PRELUDE.test(one.replace(/^(?:\/usr)?\/bin\//, "")))?.replace(/["']|:.*/g, "") ?? "";
  const program = programName(word).toLowerCase();
  const known = tool === "Bash" ? DANGEROUS_PROGRAMS : [...DANGEROUS_PROGRAMS, ...DANGEROUS_CMDLETS];
  const star = program.indexOf("*");
  if (star === -1) return known.includes(program.replace(/(?<=^python3?)[\d.]+$|(?<=^mkfs)\..*/, ""));
  // A wildcard in the program's name covers every program that starts so. In a folder of scripts it covers only those.
  const mayBeAny = !/[\\/]/.test(word) || /^(?:\/usr)?\/(?:s?bin\/)?[^/]*$/.test(word) || star > 0;
  return mayBeAny && known.some((name) => name.startsWith(program.slice(0, star)));
}

/** Whether the rule covers an interpreter, or a command that destroys. */
export function isDangerous(rule: string): boolean {
  const [tool, specifier] = partsOf(rule);
  return (
    (SHELL_TOOLS.includes(tool) && startsDangerously(tool, specifier)) ||
    DANGEROUS_TEXT.some((pattern) => pattern.test(rule)) ||
    follows(rule, /\b(?:curl|wget)\b/, /\|\s*(?:ba|z|da|k|fi)?sh\b/)
  );
}

/** Only `Read` and `Edit` rules are matched against paths. The host accepts one for another file tool, and ignores it. */
export function isIgnored(rule: string): boolean {
  const [tool, specifier] = partsOf(rule);
  return (
    rule === "" ||
    (["Write", "MultiEdit", "NotebookEdit", "Glob"].includes(tool) && specifier !== "" && specifier !== "*")
  );
}
