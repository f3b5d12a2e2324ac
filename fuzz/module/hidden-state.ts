/**
 * Tells whether an object's properties show all that it holds. Its class may keep more in private fields, in a WeakMap,
 * in a closure or in a file, and its source says so: such a member uses a private name, or a variable from outside.
 */
import { parseExpressionAt, type AnyNode, type Identifier } from "acorn";
import { full } from "acorn-walk";
import { remembered } from "../base/remembered.js";
import { isPure } from "./node/sorting.js";

interface Reach {
  /** The private fields that it declares, and the private names that it uses. */
  readonly declared: readonly string[];
  readonly used: readonly string[];
  /** It uses a variable that is neither its own nor a standard global, or its source cannot be read. */
  readonly isOpen: boolean;
  /** It hands `this` to such a variable, as to a WeakMap. */
  readonly givesItself: boolean;
}

const NATIVE: Reach = { declared: [], used: [], isOpen: true, givesItself: false };

function parsed(source: string): AnyNode | undefined {
  // A method's source is no expression on its own.
  for (const text of [`(${source})`, `({${source}})`]) {
    try {
      return parseExpressionAt(text, 0, {
        ecmaVersion: "latest",
        checkPrivateFields: false,
        allowSuperOutsideMethod: true,
      });
    } catch {
      continue;
    }
  }
  return undefined;
}

const isStandard = (name: string): boolean =>
  name === "arguments" || name === "__holdfast" || (isPure("globalThis", name) && !/^(global|process)/.test(name));

function reachOfSource(source: string): Reach {
  const tree = parsed(source);
  if (tree === undefined) return NATIVE;
  const [declared, used, own, read] = [[] as string[], [] as string[], new Set<string>(), new Set<string>()];
  const takers: string[] = [];
  full(tree, (node: AnyNode, _, kind) => {
    if (node.type === "PropertyDefinition" && node.key.type === "PrivateIdentifier" && !node.static)
      declared.push(node.key.name);
    if (node.type === "MemberExpression" && node.property.type === "PrivateIdentifier") used.push(node.property.name);
    if (node.type === "Identifier") (kind === "VariablePattern" ? own : read).add(node.name);
    if (node.type === "CallExpression" && node.arguments.some(({ type }) => type === "ThisExpression")) {
      const callee = node.callee.type === "MemberExpression" ? node.callee.object : node.callee;
      // What compilers write for a public field.
      if (!/publicField|defineProperty|^Object$/.test((callee as Identifier).name ?? "")) takers.push(callee.type);
    }
  });
  const isOpen = [...read].some((name) => !own.has(name) && !isStandard(name));
  return { declared, used, isOpen, givesItself: takers.some((type) => type !== "ThisExpression") };
}

const reaches = new Map<string, Reach>();

function reachOf(code: unknown): Reach {
  const source = typeof code === "function" ? Function.prototype.toString.call(code) : "";
  return remembered(reaches, source, () => reachOfSource(source));
}

/** What it gives depends only on its arguments and on the properties of `this`. */
export const isTransparent = (code: unknown): boolean => !reachOf(code).isOpen && reachOf(code).used.length === 0;

/** The standard prototypes of any realm. What they hold is read in other ways. */
function isStandardPrototype(prototype: object): boolean {
  const { value } = (Object.getOwnPropertyDescriptor(prototype, "constructor") ?? {}) as { value?: { name: string } };
  return /^(Object|Array|Map|Set)$/.test(value?.name ?? "") && reachOf(value) === NATIVE;
}

function classesOf(value: object): object[] {
  const prototype = Object.getPrototypeOf(value) as object | null;
  return prototype === null || isStandardPrototype(prototype) ? [] : [prototype, ...classesOf(prototype)];
}

export interface Inherited {
  /** The getters of its classes that show more than its own properties do. */
  readonly getters: readonly string[];
  /** What kind of thing it is, if even those do not show everything. */
  readonly hidden: string | undefined;
}

export function inheritedBy(value: object): Inherited {
  const members = classesOf(value).flatMap((prototype) =>
    Reflect.ownKeys(prototype).map((key) => {
      const { get, value } = Object.getOwnPropertyDescriptor(prototype, key) as { get?: unknown; value?: unknown };
      return { name: String(key), isNamed: typeof key === "string", get, value };
    }),
  );
  const getters = members.filter(({ get, isNamed }) => isNamed && get && !isTransparent(get));
  const shown = getters.flatMap(({ get }) => reachOf(get).used);
  const classes = members.filter(({ name }) => name === "constructor").map((member) => reachOf(member.value));
  const field = classes.flatMap(({ declared }) => declared).find((name) => !shown.includes(name));
  const method = members.find(
    ({ name, value }) => name !== "constructor" && typeof value === "function" && !isTransparent(value),
  );
  const hidden =
    (field && `an object with the private field #${field}`) ??
    (method && `an object whose method ${method.name} can read more than its fields`) ??
    (getters.length === 0 && classes.some(({ givesItself }) => givesItself)
      ? "an object that may keep its data elsewhere"
      : undefined);
  return { getters: getters.map(({ name }) => name), hidden };
}
