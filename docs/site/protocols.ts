/** Finds what there is to specify. A protocol is checked by a suite or, if it is made of pure functions, by laws. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Suite } from "../../fuzz/suite/suite.js";
import { PACKAGE_ROOT, protocolsOf } from "../../impl/vendor/upstream.js";
import { BUILT_IN, loadSuite } from "../../properties/suites.js";
import type { Specification } from "../../spec/specification.js";

export interface LawResult {
  readonly runs: number;
  /** How many of them put the law to the test. */
  readonly reached: number;
  /** The calls that break the law, in lines, or null. */
  readonly counterexample: string | null;
}

/** What `properties/<name>/laws.ts` exports. */
export interface Laws {
  readonly laws: Readonly<Record<string, (implementation: unknown) => LawResult | Promise<LawResult>>>;
  readonly shipped: unknown;
  readonly variants: Readonly<
    Record<string, { readonly flaw: string; readonly breaks: string; readonly implementation: unknown }>
  >;
}

export interface Protocol {
  readonly spec: Specification;
  readonly suite?: Suite;
  readonly laws?: Laws;
  /** By invariant, why no model can state it. */
  readonly unstated?: Readonly<Record<string, string>> | undefined;
}

export async function loadProtocol(name: string): Promise<Protocol> {
  const spec = ((await import(join(PACKAGE_ROOT, `spec/${name}.ts`))) as Record<string, Specification>)[name];
  if (spec === undefined) throw new Error(`spec/${name}.ts must export its specification as ${name}`);
  const { unstated } = (await import(join(PACKAGE_ROOT, `model/${name}/laws.ts`))) as Pick<Protocol, "unstated">;
  if (BUILT_IN.includes(name)) return { spec, unstated, suite: await loadSuite(name) };
  const laws = join(PACKAGE_ROOT, `properties/${name}/laws.ts`);
  return { spec, unstated, ...(existsSync(laws) && { laws: (await import(laws)) as Laws }) };
}

/** In the order of the package's entry points. */
export const PROTOCOLS: readonly string[] = protocolsOf();
