# yaml-language-server: $schema=https://render.com/schema/render.yaml.json
# A Render Blueprint. See docs/deployment.md. Paths count from the repository's root.
services:
  - type: web
    name: crawl-mcp
    runtime: docker
    dockerfilePath: ./Dockerfile
    dockerContext: .
    # 2 cores and 4 GB. One rendered page may take 1.5 GB before it is ended.
    plan: 2c-4g
    # Not /readyz, which waits for a worker: Render restarts an instance whose check keeps failing.
    healthCheckPath: /healthz
    # Jobs, saved sites, indexes and downloads. Render refuses maxShutdownDelaySeconds beside a disk.
    disk:
      name: data
      mountPath: /data
      sizeGB: 10
    envVars:
      - key: CRAWL_MCP_AUTH_TOKEN
        generateValue: true
      # The default counts the host's cores, not the plan's.
      - key: CRAWL_MCP_EXTRACT_WORKERS
        value: "2"
