interface Table<Key, Value> {
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/** What `table` holds for `key`, which `make` supplies the first time. */
export function remembered<Key, Value>(table: Table<Key, Value>, key: Key, make: () => Value): Value {
  let value = table.get(key);
  if (value === undefined) table.set(key, (value = make()));
  return value;
}

/** Gives a test that is true the first time it gets the same parts. */
export function firstTimes(): (...parts: readonly unknown[]) => boolean {
  const known = new Set<string>();
  return (...parts) => known.size < known.add(parts.join("\n")).size;
}

/** A constructor that returns its argument makes a subclass put its private fields on that object. */
const Adopter = function (target: object): object {
  return target;
} as unknown as new (target: object) => object;

/**
 * Like a `WeakMap`, but each value lies in a private field of its key. A search has millions of keys, and in a
 * `WeakMap` the garbage collector would visit them all, again and again.
 */
export function attached<Key extends object, Value>(): Table<Key, Value> {
  class Holder extends Adopter {
    #value: Value | undefined;

    static get(key: Key): Value | undefined {
      return #value in key ? key.#value : undefined;
    }

    static set(key: Key, value: Value): void {
      (#value in key ? key : new Holder(key)).#value = value;
    }
  }
  return Holder;
}
