/** POLICY-16: hides all of a line that is not ours. Nothing is guessed: a word is shown only if the policy has it. */
import { FRAME_LINES } from "./blocks/frame.js";
import { isMarker } from "./blocks/markers.js";
import { withoutSecrets } from "./secrets.js";
import { isList, type Json } from "./values.js";

const HIDDEN = "…";
/** A quoted string, or a run of anything but blanks and the signs that give JSON, TOML and YAML their shape. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|'[^']*'|[^\s{}[\],:=]+/g;
/** What the formats write around our values. */
const SYNTAX = ["-", "hooks", "type", "command", "matcher", "args"];

function wordsIn(value: Json | undefined, words: Set<string>): Set<string> {
  if (typeof value !== "object" || value === null) return value === undefined ? words : words.add(String(value));
  for (const [key, part] of Object.entries(value)) wordsIn(part, isList(value) ? words : words.add(key));
  return words;
}

function meaningOf(token: string): string {
  try {
    return token.startsWith('"') ? (JSON.parse(token) as string) : token.replace(/^'(.*)'$/, "$1");
  } catch {
    return token;
  }
}

/** POLICY-16: gives what may be shown of a line. `ours` has the paths and values of this policy in all its versions. */
export function maskFor(ours: Json, isText: boolean): (line: string) => string {
  const words = wordsIn(ours, new Set(SYNTAX));
  if (isText) {
    const isOurs = (line: string): boolean =>
      words.has(line) || isMarker(line) || [...FRAME_LINES, "#!/bin/sh", ""].includes(line);
    return (line) => (isOurs(line.replace(/^\uFEFF/, "")) ? withoutSecrets(line) : HIDDEN);
  }
  // YAML writes a text of several words without quotes.
  const bare = new Set([...words].flatMap((word) => word.match(TOKEN) ?? []));
  const isOurs = (token: string): boolean =>
    words.has(meaningOf(token)) || bare.has(token) || token.split(".").every((key) => words.has(meaningOf(key)));
  return (line) => {
    let [shown, at, isHiding] = ["", 0, false];
    for (const { 0: token, index } of line.matchAll(TOKEN)) {
      const mayShow = isOurs(token);
      // The signs between two hidden tokens may be part of a secret.
      if (mayShow || !isHiding) shown += line.slice(at, index) + (mayShow ? token : HIDDEN);
      [at, isHiding] = [index + token.length, !mayShow];
    }
    return withoutSecrets(shown + line.slice(at));
  };
}
