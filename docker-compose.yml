services:
  crawl-mcp:
    build: .
    image: crawl-mcp
    # The name is not ours on any registry, so the image is always built here and never pulled.
    pull_policy: build
    restart: unless-stopped
    # Calls in flight may take their whole deadline.
    stop_grace_period: 60s
    ports:
      # Loopback only, which is why no token is needed. Set CRAWL_MCP_AUTH_TOKEN before widening this.
      - "127.0.0.1:${CRAWL_MCP_PORT:-8001}:8001"
    env_file:
      - path: .env
        required: false
    environment:
      CRAWL_MCP_PORT: "8001"
      CRAWL_MCP_AUTH: ${CRAWL_MCP_AUTH:-none}
      # Other services in this project reach the server as http://crawl-mcp:8001/mcp.
      CRAWL_MCP_SERVER_NAMES: crawl-mcp${CRAWL_MCP_SERVER_NAMES:+,${CRAWL_MCP_SERVER_NAMES}}
      # These are taken from the shell as well as from .env.
      CRAWL_MCP_AUTH_TOKEN: ${CRAWL_MCP_AUTH_TOKEN:-}
      CRAWL_MCP_ALLOW_HOSTS: ${CRAWL_MCP_ALLOW_HOSTS:-}
      CRAWL_MCP_SEARXNG_URL: ${CRAWL_MCP_SEARXNG_URL:-}
    volumes:
      # Jobs, saved sites, indexes and downloads.
      - data:/data
    read_only: true
    tmpfs:
      - /tmp:size=1g,mode=1777
    shm_size: 1gb
    security_opt:
      - no-new-privileges:true
      # Chromium's sandbox needs user namespaces, which Docker's default profile refuses.
      - seccomp=./deploy/seccomp.json
    cap_drop:
      - ALL

  # CRAWL_MCP_SEARXNG_URL=http://searxng:8080 docker compose --profile searxng up
  searxng:
    profiles: [searxng]
    image: searxng/searxng:${SEARXNG_VERSION:-latest}
    restart: unless-stopped
    environment:
      # SearXNG needs one to start. Set your own before publishing its port.
      SEARXNG_SECRET: ${SEARXNG_SECRET:-reachable-only-inside-this-project}
      # Otherwise it tries to take over the settings file.
      FORCE_OWNERSHIP: "false"
    volumes:
      - ./deploy/searxng/settings.yml:/etc/searxng/settings.yml:ro
    security_opt:
      - no-new-privileges:true

  # docker compose --profile replicas up balancer
  # Two replicas that share their state, at http://127.0.0.1:8002/mcp. See docs/scaling.md.
  balancer:
    profiles: [replicas]
    image: haproxy:3.2-alpine
    restart: unless-stopped
    depends_on: [replica]
    ports:
      - "127.0.0.1:${CRAWL_MCP_REPLICAS_PORT:-8002}:8001"
    volumes:
      - ./deploy/haproxy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    security_opt:
      - no-new-privileges:true
    cap_drop:
      - ALL

  replica:
    profiles: [replicas]
    extends: crawl-mcp
    image: crawl-mcp-replica
    scale: 2
    ports: !reset []
    depends_on:
      valkey: {condition: service_started}
      volume-init: {condition: service_completed_successfully}
    networks: [default, state]
    environment:
      CRAWL_MCP_REDIS_URL: redis://valkey:6379/0
      CRAWL_MCP_SERVER_NAMES: balancer${CRAWL_MCP_SERVER_NAMES:+,${CRAWL_MCP_SERVER_NAMES}}
      CRAWL_MCP_DOWNLOAD_DIR: /shared/downloads
    volumes:
      # Each replica has an unnamed volume of its own, for indexes that it can rebuild from Valkey.
      - /data
      # Downloads are shared, so that any replica serves any of them.
      - data:/shared:nocopy

  # Docker fills a new volume from the first image that mounts it, and two replicas doing so at once can fail.
  volume-init:
    profiles: [replicas]
    build: .
    image: crawl-mcp-volume-init
    pull_policy: build
    command: ["true"]
    network_mode: none
    volumes:
      - data:/data

  valkey:
    profiles: [replicas]
    image: valkey/valkey:9-alpine
    restart: unless-stopped
    # Every write reaches the disk before it is confirmed, so a job reported as done survives a crash.
    # With the snapshot's file name, Valkey takes over a snapshot in the volume. It would otherwise start empty.
    command:
      [valkey-server, --appendonly, "yes", --appendfsync, always, --appendfilename, dump.rdb, --save, "", --maxmemory, 3gb]
    # Only the replicas can reach it, which is why it has no password.
    networks: [state]
    volumes:
      - valkey:/data
    security_opt:
      - no-new-privileges:true

networks:
  state:
    internal: true

volumes:
  data:
  valkey:
