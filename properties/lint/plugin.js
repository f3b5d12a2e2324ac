import { dirname, join, relative, resolve } from "node:path";

const ROOT = join(import.meta.dirname, "../..");

/** What each folder may import besides itself. Folders not named may import anything. */
const MAY_IMPORT = { spec: [], model: ["spec"], impl: ["spec"], fuzz: ["spec", "impl/io"] };
const PURE = ["spec", "model"];

const folderImports = {
  meta: { messages: { forbidden: "{{folder}}/ may not import {{source}}" } },
  create(context) {
    const folder = relative(ROOT, context.filename).split("/")[0];
    if (!(folder in MAY_IMPORT)) return {};
    const check = (node) => {
      const source = node.source?.value;
      if (typeof source !== "string") return;
      const target = relative(ROOT, resolve(dirname(context.filename), source));
      const allowed = source.startsWith(".")
        ? [folder, ...MAY_IMPORT[folder]].some((prefix) => target.startsWith(`${prefix}/`))
        : !PURE.includes(folder) && !/^holdfast(\/|$)/.test(source);
      if (!allowed) context.report({ node, messageId: "forbidden", data: { folder, source } });
    };
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportAllDeclaration: check,
      ExportNamedDeclaration: check,
    };
  },
};

/** Places where a generator's value is dropped or tested, so that it can never have been run. */
const IDLE = ["ExpressionStatement", "IfStatement", "UnaryExpression", "BinaryExpression", "AwaitExpression"];

const noFloatingOp = {
  meta: { messages: { floating: "This operation never runs: put yield* before it." } },
  create(context) {
    const services = context.sourceCode.parserServices;
    const isOp = (node) => services.getTypeAtLocation(node).getSymbol()?.getName() === "Generator";
    const inGenerator = (node) =>
      context.sourceCode.getAncestors(node).findLast((ancestor) => ancestor.type.includes("Function"))?.generator;
    return {
      CallExpression(node) {
        const { parent } = node;
        const idle =
          IDLE.includes(parent.type) ||
          (parent.type === "YieldExpression" && !parent.delegate) ||
          (parent.type === "ReturnStatement" && inGenerator(node));
        if (idle && isOp(node)) context.report({ node, messageId: "floating" });
      },
    };
  },
};

export const holdfast = { rules: { "folder-imports": folderImports, "no-floating-op": noFloatingOp } };
