/** Tells a counterexample as the calls that it makes, which a reader can follow without knowing the generators. */
import type { Implementation } from "./implementation.js";

const TEXT_LIMIT = 120;

function outcomeOf(call: () => unknown): string {
  try {
    return `returns ${shown(call())}`;
  } catch (error) {
    return `throws ${shown((error as Error).message)}`;
  }
}

function shown(value: unknown): string {
  if (typeof value === "function") return `‹a reader that ${outcomeOf(() => value())}›`;
  return JSON.stringify(value, (_, part: unknown) => {
    const points = typeof part === "string" ? [...part] : [];
    return points.length > TEXT_LIMIT
      ? `${points.slice(0, TEXT_LIMIT / 2).join("")}… (${points.length} code points)`
      : part;
  });
}

/** The calls that `use` makes, and what each gives. */
export function callsOf(implementation: Implementation, use: (it: Implementation) => unknown): string {
  const lines: string[] = [];
  const watched = Object.entries(implementation as Record<string, (...args: unknown[]) => unknown>).map(
    ([name, call]) => [
      name,
      (...args: unknown[]): unknown => {
        lines.push(`${name}(${args.map(shown).join(", ")})`, `  ${outcomeOf(() => call(...args))}`);
        return call(...args);
      },
    ],
  );
  outcomeOf(() => use(Object.fromEntries(watched) as Implementation));
  return lines.join("\n");
}
