import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import ts from "typescript";

const ROOT = join(import.meta.dirname, "../..");

const inside = (folder, rooms) => rooms.split(" ").map((room) => `${folder}/${room}/`);

/** The rooms that every protocol and the checker are built on, lowest first. */
const BASE = ["spec/", ...inside("impl", "sys runtime durable")];
/** Stands for each other folder of `impl/`. */
const PROTOCOL = "impl/<protocol>/";
const IMPL = [...BASE, PROTOCOL, ...inside("impl", "vendor cli")];
const FUZZ = [
  ...BASE,
  ...inside("fuzz", "base disk suite scenario oracle engine search report campaign module"),
  ...inside("fuzz/exec", "tracing stage power-cuts run search scenario"),
  ...inside("fuzz", "exec port cli"),
  "fuzz/",
];

/** A room may import itself and those before it in its order. Files in no order may import anything. */
const ORDERS = [["spec/", "model/"], IMPL, FUZZ];
/** These may import no package either. */
const PURE = ["spec/", "model/"];

function roomOf(file) {
  const fitting = ORDERS.flat().filter((room) => file.startsWith(room));
  return fitting.sort((one, other) => other.length - one.length)[0] ?? /^impl\/[^/]+\//.exec(file)?.[0];
}

const rankIn = (order, room) => order.indexOf(room?.startsWith("impl/") && !IMPL.includes(room) ? PROTOCOL : room);

function mayImport(room, target) {
  // The checker's command is a program like `holdfast`, and shares its plumbing.
  if (room === target || (room === "fuzz/cli/" && target?.startsWith("impl/"))) return true;
  const order = ORDERS.find((one) => rankIn(one, room) !== -1);
  return rankIn(order, target) !== -1 && rankIn(order, target) < rankIn(order, room);
}

/** Calls `check` for each statement or expression that names another module. */
function onImports(check) {
  const visit = (node) => typeof node.source?.value === "string" && check(node, node.source.value);
  return {
    ImportDeclaration: visit,
    ImportExpression: visit,
    ExportAllDeclaration: visit,
    ExportNamedDeclaration: visit,
    TSImportType: visit,
  };
}

const folderImports = {
  meta: { messages: { forbidden: "{{room}} may not import {{source}}" } },
  create(context) {
    const room = roomOf(relative(ROOT, context.filename));
    if (room === undefined) return {};
    return onImports((node, source) => {
      const allowed = source.startsWith(".")
        ? mayImport(room, roomOf(relative(ROOT, resolve(dirname(context.filename), source))))
        : !PURE.includes(room) && !/^holdfast(\/|$)/.test(source);
      if (!allowed) context.report({ node, messageId: "forbidden", data: { room, source } });
    });
  },
};

/** The source file of ours that `source` names, if it names one. */
function fileOf(importer, source) {
  const path = resolve(dirname(importer), source).replace(/\.js$/, ".ts");
  return source.startsWith(".") && existsSync(path) ? path : undefined;
}

const importsByFile = new Map();

/** The files that `file` loads when it runs. An import of types alone loads nothing. */
function importsOf(file) {
  if (!importsByFile.has(file)) {
    const code = readFileSync(file, "utf8").replace(
      /^(import|export) type (\{[^}]*\}|\*[^"]*|\w+) from "[^"]*";/gm,
      "",
    );
    const sources = ts.preProcessFile(code).importedFiles;
    importsByFile.set(
      file,
      sources.flatMap(({ fileName }) => fileOf(file, fileName) ?? []),
    );
  }
  return importsByFile.get(file);
}

/** The shortest chain of imports from one file to another, if there is one. */
function chainOf(from, to) {
  const chains = new Map([[from, [from]]]);
  for (const [file, chain] of chains) {
    if (file === to) return chain;
    for (const next of importsOf(file)) if (!chains.has(next)) chains.set(next, [...chain, next]);
  }
  return undefined;
}

const noImportCircle = {
  meta: { messages: { circle: "This import leads back here: {{chain}}" } },
  create: (context) =>
    onImports((node, source) => {
      const target = node.importKind !== "type" && node.exportKind !== "type" && fileOf(context.filename, source);
      const chain = target && chainOf(target, context.filename)?.map((file) => relative(ROOT, file));
      if (chain) context.report({ node, messageId: "circle", data: { chain: chain.join(" → ") } });
    }),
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

export const holdfast = {
  rules: { "folder-imports": folderImports, "no-import-circle": noImportCircle, "no-floating-op": noFloatingOp },
};
