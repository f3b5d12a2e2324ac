name: check

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    if: github.event_name == 'push' || github.event_name == 'pull_request'
    strategy:
      fail-fast: false
      matrix:
        # The oldest that the package supports, and a current one. `.ci/run` adds the quick tier on the newest.
        node: [20, 24]
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v7
        with:
          # Some tests build earlier releases from the history.
          fetch-depth: 0
      # It stays on PATH behind the next one, where `.ci/run` finds it.
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      # The tests that mount filesystems or act as other users are skipped for anyone but root.
      # git refuses a repository that belongs to another user, unless it is told to trust it.
      - run: sudo git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: sudo --set-home env "PATH=$PATH" CI=true .ci/run

  systems:
    if: github.event_name == 'push' || github.event_name == 'pull_request'
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, addon: "0" }
          - { os: macos-latest, addon: "1" }
          - { os: macos-latest, addon: "0" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 24
          cache: npm
      - run: npm ci
      - run: node properties/tests/windows/public.mjs
        env:
          HOLDFAST_ADDON: ${{ matrix.addon }}

  nightly:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 24
          cache: npm
      - run: npm ci
      # Every shard must get the same seed, and every night a new one.
      - run: npm start -- --exhaustive --time 1800 --seed "$GITHUB_RUN_NUMBER" --shard "$SHARD" --junit report.xml
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: |
            report.xml
            holdfast-traces

  mutants:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v7
        with:
          node-version: 24
          cache: npm
      - run: npm ci
      - run: npm run mutate -- --tests --seed "$GITHUB_RUN_NUMBER" --shard "$SHARD"
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}

  reality:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 24
          cache: npm
      - run: sudo apt-get update && sudo apt-get install -y xfsprogs btrfs-progs
      - run: npm ci
      - run: npm run real-processes -- --seed "$GITHUB_RUN_NUMBER"
      - run: sudo env "PATH=$PATH" npm run power-cuts
      - run: sudo env "PATH=$PATH" npm run drop-syncs
