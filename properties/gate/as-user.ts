/** A user's program. The checker runs it in a simulated process, with the gate's public module as `gate`. */
import { readFileSync } from "node:fs";

type Gate = Readonly<Record<string, (...args: unknown[]) => unknown>>;

const check = (copy: string): string[] =>
  readFileSync(`${copy}/trust.bundle`, "utf8").includes("unsound") ? ["the bundle is unsound"] : [];

/** Functions cannot be sent here, nor the gate's own errors back. So `from` brings a check, and a code is returned. */
export async function call(gate: Gate, name: string, first: string, second: object | string): Promise<unknown> {
  const options =
    name.startsWith("publish") && Object.hasOwn(Object(second) as object, "from")
      ? { ...(second as object), check }
      : second;
  try {
    return { result: await gate[name]?.(first, options) };
  } catch (error) {
    const { code = "" } = error as { code?: string };
    if (/^[A-Z_]+$/.test(code)) return { code };
    throw error;
  }
}
