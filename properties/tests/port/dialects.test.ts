import { expect, test } from "vitest";
import { bindingOf } from "../../../fuzz/engine/actors.js";
import { loadDialect } from "../../../fuzz/port/dialect.js";
import { commandsFrom } from "../../../fuzz/scenario/commands.js";
import { bound } from "../../../fuzz/suite/suite.js";
import { CATALOG } from "../../suites.js";

test.each(Object.entries(CATALOG.ports!.dialects))("the %s's operations lead to just its verbs", async (_, url) => {
  const dialect = await loadDialect(url);
  const { suite } = dialect;
  const commands = Object.keys(suite.starts).flatMap((start) => commandsFrom(suite, start));
  const verbs = commands.flatMap(
    (one) => dialect.invocationOf(bound(suite, one, bindingOf("A", 0, [])), "")?.verb ?? [],
  );
  expect(new Set(verbs)).toEqual(new Set(Object.keys(dialect.verbs)));
});
