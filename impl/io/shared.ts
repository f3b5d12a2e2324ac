/**
 * State that every copy of holdfast in one thread shares, so that a vendored copy and an installed one order their
 * calls together and know each other's locks. Change the version whenever the shape of anything kept here changes.
 */
const KEY = Symbol.for("holdfast.shared.v1");

export function shared<T>(name: string, make: () => T): T {
  const all = ((globalThis as { [KEY]?: Record<string, unknown> })[KEY] ??= {});
  return (all[name] ??= make()) as T;
}
