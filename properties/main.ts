#!/usr/bin/env node
/** The `holdfast-check` command, with the built-in suites. */
import { runChecker } from "../fuzz/cli/command.js";
import { CATALOG } from "./suites.js";

await runChecker(CATALOG);
