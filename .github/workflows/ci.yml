name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements*.lock
      - run: bash .ci/run

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      CRAWL_MCP_ALLOW_HOSTS: 127.0.0.1
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build, start and wait for the health check
        run: docker compose up --wait --wait-timeout 120
      - name: Reach the published port
        run: curl --fail-with-body --silent --show-error http://127.0.0.1:8001/readyz
      - name: Render pages through tools/call
        run: docker compose exec -T crawl-mcp python - < scripts/smoke.py
      - name: Check that Chromium ran in its sandbox
        run: "! docker compose logs | grep browser_sandbox_off"
      - name: Show the server's log
        if: always()
        run: docker compose logs
