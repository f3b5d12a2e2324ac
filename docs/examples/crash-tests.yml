# Copy this to .github/workflows/. A crashTest that fails annotates the pull request at its culprit's line.
name: crash tests

on:
  push:
    branches: [main]
  pull_request:

# An annotation is a line of the log, so it needs no right to write, and works for a fork's pull request too.
permissions:
  contents: read

jobs:
  crash-tests:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      # If the project is in a subfolder, give both steps its working-directory.
      - run: npm ci
      - run: npx vitest run --reporter=default --reporter=github-actions
      # Download a trace, and run the command that the report prints.
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: holdfast-traces
          path: |
            **/holdfast-traces
            !**/node_modules
          if-no-files-found: ignore
