/**
 * Quick looks at a JSON text. Most files that are updated were written by `JSON.stringify`, and for those
 * these take the place of a slow scan and of a second `JSON.stringify`.
 */
import { DEPTH_LIMIT } from "../durable/json.js";

const [SPACE, QUOTE, MINUS, SLASH, ZERO, NINE, COLON, BACKSLASH, U] = [32, 34, 45, 47, 48, 57, 58, 92, 117];
const [OPEN_BRACKET, CLOSE_BRACKET, OPEN_BRACE, CLOSE_BRACE, COMMA] = [91, 93, 123, 125, 44];
/** A double holds every integer of so many digits. */
const EXACT_DIGITS = 15;

const isDigit = (code: number): boolean => code >= ZERO && code <= NINE;

function afterDigits(json: string, from: number): number {
  let at = from;
  while (isDigit(json.charCodeAt(at))) at++;
  return at;
}

function afterNumber(json: string, from: number): number {
  for (let at = from; ; at++) {
    const code = json.charCodeAt(at);
    if (at >= json.length || code <= SPACE || code === COMMA || code === CLOSE_BRACKET || code === CLOSE_BRACE)
      return at;
  }
}

/** Where the string that opens before `from` ends. -1 if it has an escape that `JSON.stringify` might not use. */
function afterString(json: string, from: number): number {
  for (let at = from; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) return at + 1;
    if (code === BACKSLASH && (json.charCodeAt(++at) === U || json.charCodeAt(at) === SLASH)) return -1;
  }
  return -1;
}

/**
 * How many keys the text has, if it is within the limit of depth and each token is surely spelt and placed as
 * `JSON.stringify` would. Otherwise null. It does not check the syntax.
 */
export function keysIfCanonical(json: string): number | null {
  let [keys, depth, isIndex, isEscaped, backslash] = [0, 0, false, false, json.indexOf("\\")];
  for (let at = 0; at < json.length;) {
    const start = at;
    const code = json.charCodeAt(at++);
    if (code <= SPACE) continue;
    if (code === QUOTE) {
      isIndex = isDigit(json.charCodeAt(at)) && json.charCodeAt(afterDigits(json, at)) === QUOTE;
      if ((at = afterString(json, at)) < 0) return null;
      isEscaped = backslash !== -1 && backslash < at;
      if (isEscaped) backslash = json.indexOf("\\", at);
    } else if (code === COLON) {
      // JavaScript moves an index to the front, and may misread an escape.
      if (isIndex || isEscaped) return null;
      keys++;
    } else if (code === MINUS || isDigit(code)) {
      const digitsEnd = afterDigits(json, at);
      at = afterNumber(json, digitsEnd);
      if (code !== MINUS && at === digitsEnd && at - start <= EXACT_DIGITS) continue;
      const spelling = json.slice(start, at);
      if (String(Number(spelling)) !== spelling) return null;
    } else if (code === OPEN_BRACKET || code === OPEN_BRACE) {
      if (++depth > DEPTH_LIMIT) return null;
    } else if (code === CLOSE_BRACKET || code === CLOSE_BRACE) depth--;
  }
  return keys;
}

function afterBlanks(json: string, from: number): number {
  let at = from;
  while (at < json.length && json.charCodeAt(at) <= SPACE) at++;
  return at;
}

const BLOCK = 65_536;

/** The start of a line before which two texts are equal. Blocks compare far quicker than characters, and no string spans lines. */
function endOfSameLines(one: string, other: string): number {
  let at = 0;
  while (at < one.length && one.slice(at, at + BLOCK) === other.slice(at, at + BLOCK)) at += BLOCK;
  return at === 0 ? 0 : one.lastIndexOf("\n", at - 1) + 1;
}

/** Whether two valid texts differ only in the blanks between their tokens. */
export function haveSameTokens(one: string, other: string): boolean {
  if (one === other) return true;
  let isInString = false;
  for (let at = endOfSameLines(one, other), otherAt = at; ; at++, otherAt++) {
    if (!isInString) {
      at = afterBlanks(one, at);
      otherAt = afterBlanks(other, otherAt);
    }
    if (at >= one.length || otherAt >= other.length) return at >= one.length && otherAt >= other.length;
    const code = one.charCodeAt(at);
    if (
      code !== other.charCodeAt(otherAt) ||
      (code === BACKSLASH && one.charCodeAt(++at) !== other.charCodeAt(++otherAt))
    )
      return false;
    if (code === QUOTE) isInString = !isInString;
  }
}
