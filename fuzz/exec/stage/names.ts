import type { Snapshot } from "../../disk/disk.js";

/**
 * Numbers the names that a run brings in, in the order of their first use. A temporary name holds a pid or random
 * letters, so only its number is the same in the next run.
 */
export class Names {
  readonly #aliases = new Map<string, string>();
  readonly #names = new Map<string, string>();

  constructor(start: Snapshot) {
    for (const name of [".", ...[...start.keys()].flatMap((path) => path.split("/"))]) this.#aliases.set(name, name);
  }

  alias(path: string): string {
    return path.replace(/[^/]+/g, (name) => {
      const alias = this.#aliases.get(name) ?? `<name ${this.#names.size + 1}>`;
      if (!this.#aliases.has(name)) this.#names.set(alias, name);
      this.#aliases.set(name, alias);
      return alias;
    });
  }

  reveal(text: string): string {
    return reveal(text, this.#names);
  }

  /** The real name of each alias. */
  get real(): ReadonlyMap<string, string> {
    return this.#names;
  }
}

const ALIAS = /<name \d+>/g;

/** Puts the real names back into any text. */
export const reveal = (text: string, real: ReadonlyMap<string, string>): string =>
  text.replace(ALIAS, (alias) => real.get(alias) ?? alias);

/** Makes the aliases in a text alike, since another order of the same steps numbers them differently. */
export const unnumbered = (text: string): string => text.replace(ALIAS, "<name>");
