name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

env:
  CGO_ENABLED: "0"

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      # Test data is compared byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v5
        with:
          node-version: 20

      - name: Allow the sandbox's user namespaces, which Ubuntu restricts
        if: runner.os == 'Linux'
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install micromamba, which installs llama-server
        if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
      - name: Install make
        if: runner.os == 'Windows'
        run: choco install make --no-progress

      - name: Run the sandbox's self-test
        run: make test-sandbox
      - name: Run every test and linter
        if: runner.os == 'Linux'
        run: .ci/run
      - name: Run the unit tests
        if: runner.os == 'macOS'
        run: make test-unit
      - name: Run the tests of the portable packages
        if: runner.os == 'Windows'
        run: make test-windows-native
