/** The language of a text file, by its name or its first line, and what a block has to know of it. */
import { basename } from "node:path";

export const LANGUAGES = [
  ...(["sh", "fish", "powershell", "cmd", "javascript", "python", "lua", "vim"] as const),
  ...(["gitconfig", "ini", "ssh", "toml", "yaml", "json", "dotenv", "gitignore", "markdown", "xml", "plain"] as const),
] as const;

export type Language = (typeof LANGUAGES)[number];

/** What opens a comment, and what closes it if the end of the line does not. */
export type CommentSyntax = readonly [open: string, close?: string];

export interface Dialect {
  readonly language: Language | undefined;
  readonly comment: CommentSyntax;
  /** It is run as a program, so its exit status counts. A shell's start-up file is only read. */
  readonly isScript: boolean;
  /** Git runs it, so it needs a first line and the mode of a program. */
  readonly isHook: boolean;
  /** Git gives it lines on its input, which only one reader would get. */
  readonly hasInput: boolean;
}

const START_UP =
  /\/\.?(?:(?:ba|z|k|mk)?shrc|[zx]?profile|zshenv|zlog(?:in|out)|bash[_.]\w+|envrc|aliases|exports|xinitrc)(?:\.\w+)?$|\/\.?(?:(?:ba|z)shrc|profile|zshenv)\.d\/[^/]+(?<!\.fish|\.csh)$/;
const HOOK =
  /\/(?:\.git\/hooks|\.husky|\.?githooks)\/[a-z-]+$|\/(?:(?:pre|post|prepare)-[a-z-]+|(?:commit|applypatch)-msg)$/;

const HOOK_WITH_INPUT = /\/(?:pre-push|pre-receive|post-receive|post-rewrite|reference-transaction)$/;

const BY_NAME: readonly (readonly [RegExp, Language])[] = [
  [/\.fish$/, "fish"],
  [/\.psm?1$/, "powershell"],
  [/\.(?:bat|cmd)$/, "cmd"],
  [/\.[cm]?[jt]sx?$/, "javascript"],
  [/\.py$/, "python"],
  [/\.lua$/, "lua"],
  [/\.vim$|\/[._]?(?:g|idea)?vimrc$/, "vim"],
  [/\.toml$/, "toml"],
  [/\.ya?ml$/, "yaml"],
  [/\.jsonc?$/, "json"],
  [/\.(?:md|mdc|markdown)$/, "markdown"],
  [/\.(?:html?|xml|plist)$/, "xml"],
  [/\.txt$|\/\.(?:cursor|windsurf|cline)rules$|\/\.goosehints$/, "plain"],
  [/[/.]gitconfig(?:[.-]\w+)?$|\/\.gitmodules$|\/\.?git\/config$/, "gitconfig"],
  [/\.(?:ini|cfg|service|desktop)$|\/\.(?:editorconfig|npmrc|pypirc|hgrc)$|\/pip\.conf$|\/\.aws\/\w+$/, "ini"],
  [/\/\.ssh\/config(?:\.d\/[^/]+)?$|\/sshd?_config$/, "ssh"],
  [/\/\.env(?:\.[\w.]+)?$|\.env$/, "dotenv"],
  [/\/\.\w*ignore$|\/git\/ignore$|\/info\/exclude$/, "gitignore"],
  [/\.(?:ba|z|k)?sh$/, "sh"],
  [START_UP, "sh"],
  [HOOK, "sh"],
];

const BY_PROGRAM: readonly (readonly [RegExp, Language])[] = [
  [/\b(?:ba|z|da|k|mk|a)?sh\b/, "sh"],
  [/\bfish\b/, "fish"],
  [/\bpwsh\b/, "powershell"],
  [/\b(?:node|deno|bun|tsx)\b/, "javascript"],
  [/\bpython[\d.]*\b/, "python"],
  [/\blua\b/, "lua"],
];

const COMMENTS: Partial<Record<Language, CommentSyntax>> = {
  ...{ markdown: ["<!--", "-->"], xml: ["<!--", "-->"], javascript: ["//"], json: ["//"] },
  ...{ lua: ["--"], vim: ['"'], cmd: ["REM"] },
};
const COMMENTS_BY_NAME: readonly (readonly [RegExp, CommentSyntax])[] = [
  [/\.(?:json5|go|rs|java|kt|swift|c|h|cpp|cs|scss|gradle|kdl)$/, ["//"]],
  [/\.css$/, ["/*", "*/"]],
  [/\.(?:sql|hs)$/, ["--"]],
  [/\.(?:el|lisp|clj|ini)$|^\.emacs$/, [";"]],
  [/^\.x(?:resources|defaults)$/, ["!"]],
];

const first = <T>(table: readonly (readonly [RegExp, T])[], text: string): T | undefined =>
  table.find(([pattern]) => pattern.test(text))?.[1];

/** What a target says of its file, in place of what the name and the first line show. */
export interface Declared {
  readonly language?: Language | undefined;
  readonly comment?: CommentSyntax | undefined;
}

/** Of `text` only the start is looked at. */
export function dialectOf(file: string, text: string, declared: Declared = {}): Dialect {
  const path = `/${file.replaceAll("\\", "/").toLowerCase()}`;
  const program = /^\uFEFF?#!.*/.exec(text.slice(0, 256))?.[0];
  const isHook = HOOK.test(path);
  const named = first(BY_NAME, path);
  const language =
    declared.language ?? (program ? (first(BY_PROGRAM, program) ?? (isHook ? undefined : named)) : named);
  const comment = declared.comment ?? (language && COMMENTS[language]) ?? first(COMMENTS_BY_NAME, basename(path));
  const isScript = isHook || (program !== undefined && !START_UP.test(path));
  return { language, comment: comment ?? ["#"], isScript, isHook, hasInput: HOOK_WITH_INPUT.test(path) };
}
