/** SENTINEL-4: names go by a fixed list of letters. By the Unicode of the Node that runs, two holdfasts could disagree. */
import { FIXED_LETTERS } from "../../spec/sentinel/letters.js";

let fixedLetter: RegExp | undefined;

export function isFixedLetter(character: string): boolean {
  // Spares most keys the pattern, which takes a while to compile.
  if (character < "\x80") return /[a-z\d]/i.test(character);
  fixedLetter ??= new RegExp(`[${FIXED_LETTERS.replace(/\w+/g, "\\u{$&}").replace(/\s/g, "")}]`, "u");
  return fixedLetter.test(character);
}

/**
 * Whether a program with a later Unicode may have kept in a name what we replace. Every Node says yes for a real letter,
 * which it either knows or has unassigned. Where Nodes differ there is no such name, so a yes only costs a search.
 */
export const hasNewerLetter = (key: string): boolean =>
  /[^ -~]/.test(key) &&
  [...key].some((character) => !isFixedLetter(character) && /[\p{L}\p{N}\p{Cn}]/u.test(character));
