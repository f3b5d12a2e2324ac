import type { Start, Variant } from "../fuzz/suite/suite.js";

/**
 * Has each variant hunted from one listed start: the one that `table` gives it, or else the first. The search from one
 * start is the same as in the default check, so this only saves the time of the others.
 */
export function shownFrom<State, Operation, Result>(
  variants: Readonly<Record<string, Variant<State, Operation, Result>>>,
  starts: Readonly<Record<string, Start<State>>>,
  table: Readonly<Record<string, readonly string[]>>,
): Record<string, Variant<State, Operation, Result>> {
  return Object.fromEntries(
    Object.entries(variants).map(([name, variant]) => {
      const start = Object.keys(table).find((one) => table[one]?.includes(name)) ?? (Object.keys(starts)[0] as string);
      return [
        name,
        {
          ...variant,
          overrides: { starts: { [start]: starts[start] as Start<State> }, runs: 0, ...variant.overrides },
        },
      ];
    }),
  );
}
