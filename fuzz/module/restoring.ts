/** Puts an object back as it was. */
const { defineProperty, deleteProperty, getOwnPropertyDescriptor, getPrototypeOf, ownKeys, setPrototypeOf } = Reflect;

export const isObject = (value: unknown): value is object => Object(value) === value;

const isSame = (one: PropertyDescriptor, other: PropertyDescriptor | undefined): boolean =>
  other !== undefined && Object.is(one.value, other.value) && one.get === other.get && one.set === other.set;

/** Returns what puts `holder` back as it is now, and says whether that changed it. */
export function restorerOf(holder: object): () => boolean {
  const prototype = getPrototypeOf(holder);
  const before = new Map(ownKeys(holder).map((key) => [key, getOwnPropertyDescriptor(holder, key) ?? {}]));
  return () => {
    let changed = getPrototypeOf(holder) !== prototype && setPrototypeOf(holder, prototype);
    for (const key of ownKeys(holder)) if (!before.has(key) && deleteProperty(holder, key)) changed = true;
    for (const [key, descriptor] of before)
      if (!isSame(descriptor, getOwnPropertyDescriptor(holder, key)) && defineProperty(holder, key, descriptor))
        changed = true;
    return changed;
  };
}
