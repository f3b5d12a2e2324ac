/** The sandbox that a test runner has put the test in, if any. Its globals and its imports need rerouting too. */
import { isBuiltin } from "node:module";
import vm from "node:vm";
import { loadedBuiltins, quietly, realHolder } from "./holders.js";
import { standInsOf } from "./simulated.js";

export interface Sandbox {
  readonly global: typeof globalThis;
  /** Its copies of built-in modules, which `syncBuiltinESMExports` does not know, and the name of each. */
  readonly copies: ReadonlyMap<vm.SyntheticModule, string>;
}

let adopted: Sandbox | undefined;

/** A runner gives a thread or a process one test file at a time. */
export const currentSandbox = (): Sandbox | undefined => adopted;

/** An `import` gives only a namespace. The module behind it shows itself when it is asked for that. */
async function copiesIn(load: (name: string) => Promise<unknown>): Promise<Sandbox["copies"]> {
  const copies = new Map<vm.SyntheticModule, string>();
  const isReplaced = (name: string): boolean =>
    /^[a-z]/.test(name) && name !== "module" && Object.keys(standInsOf(name)).length > 0;
  const names = [...new Set(["process", ...loadedBuiltins()])].filter(isReplaced);
  const { prototype } = vm.Module;
  const before = Object.getOwnPropertyDescriptor(prototype, "namespace") as PropertyDescriptor;
  const get = function (this: vm.Module): unknown {
    const name = this.identifier.replace(/^node:/, "");
    if (this instanceof vm.SyntheticModule && names.includes(name)) copies.set(this, name);
    return before.get?.call(this) as unknown;
  };
  Object.defineProperty(prototype, "namespace", { ...before, get });
  try {
    for (const spelling of names.flatMap((name) => [name, `node:${name}`]).filter(isBuiltin))
      await load(spelling).catch(() => undefined);
  } finally {
    Object.defineProperty(prototype, "namespace", before);
  }
  return copies;
}

let adopting: Promise<unknown> = Promise.resolve();

export function adopt(global: typeof globalThis, load?: (name: string) => Promise<unknown>): Promise<unknown> {
  // One at a time, since each replaces the same getter.
  return (adopting = adopting.then(
    async () => (adopted = { global, copies: load ? await copiesIn(load) : new Map() }),
  ));
}

/** Gives its named imports the values that the modules have now. */
export function syncCopies({ global, copies }: Sandbox): void {
  for (const [module, name] of copies) {
    const real = (name === "process" ? global.process : realHolder(name)) as Record<string, unknown>;
    const replaced = [...Object.keys(standInsOf(name)), ...(name === "process" ? ["env"] : [])];
    for (const key of replaced)
      if (key in module.namespace)
        module.setExport(
          key,
          quietly(() => real[key]),
        );
  }
}
