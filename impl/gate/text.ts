/** Text from files and callers, made fit for a file name or a screen. */

export { isObject } from "../durable/schema.js";

export const hasText = (value: unknown): value is string => typeof value === "string" && value.trim() !== "";

/** The original's spelling of a name. It loses characters, so two names may share one. */
export function segment(value: unknown): string {
  const text = typeof value === "string" || typeof value === "number" ? String(value) : "";
  return text.replace(/[^\w.-]/g, "").slice(0, 64) || "unknown";
}

function display(text: string, length: number): string {
  // A cut between the halves of a surrogate pair would leave text that cannot be encoded.
  return text
    .replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "")
    .slice(0, length)
    .replace(/\p{Cs}$/u, "");
}

/** For an actor, a subject or a stamp. */
export const displayName = (text: string): string => display(text, 64);
/** For a branch or free text. */
export const displayText = (text: string): string => display(text, 240);
/** For a sentence of the caller's, which must not pass for a line of ours. */
export const oneLine = (text: string): string => display(text.replace(/\s+/g, " "), 1000);
