# Settings go in a file named .env beside this one. See docs/how-to/deployment.md.
name: awareness

x-app: &app
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  env_file:
    - path: .env
      required: false
  environment: &environment
    AWARENESS_DATABASE_URL: postgres://awareness:${POSTGRES_PASSWORD:?Set it in .env, using letters and digits}@postgres/awareness
    AWARENESS_REDIS_URL: redis://valkey
    AWARENESS_SECRET_KEY: ${AWARENESS_SECRET_KEY:?Set it in .env, from openssl rand -hex 32}
    AWARENESS_PUBLIC_URL: ${AWARENESS_PUBLIC_URL:?Set it in .env, as in https://memory.example.com}
    AWARENESS_TRUSTED_PROXIES: ${AWARENESS_TRUSTED_PROXIES:-1}
    AWARENESS_LOG_LEVEL: ${AWARENESS_LOG_LEVEL:-info}
  volumes:
    # Only the downloaded model, and any backup that is made here.
    - awareness:/data
    # Large requests and exports wait here, so it is on disk and not in memory.
    - /tmp
  depends_on:
    migrate:
      condition: service_completed_successfully
    valkey:
      condition: service_healthy
  logging: &logging
    driver: local
  stop_grace_period: 30s
  restart: unless-stopped

x-web: &web
  <<: *app
  command: [awareness, web, --host, 0.0.0.0, --port, "8000"]

x-celery: &celery
  <<: *app
  environment:
    <<: *environment
    AWARENESS_PULSE_FILE: /tmp/pulse
  healthcheck:
    test: [CMD-SHELL, 'find "$$AWARENESS_PULSE_FILE" -mmin -1 | grep -q .']
    start_period: 1m

services:
  proxy:
    image: caddy:2
    environment:
      AWARENESS_PUBLIC_URL: ${AWARENESS_PUBLIC_URL}
      WEB_ADDRESSES: ${WEB_ADDRESSES:-web-1:8000 web-2:8000}
      CADDY_OPTIONS: ${CADDY_OPTIONS:-}
    ports: ["80:80", "443:443"]
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "443"]
    depends_on:
      web-1:
        condition: service_healthy
    logging: *logging
    stop_grace_period: 20s
    restart: unless-stopped

  web-1: *web
  web-2: *web

  worker:
    <<: *celery
    command: [awareness, worker]

  beat:
    <<: *celery
    command: [awareness, beat]

  migrate:
    <<: *app
    command: [awareness, migrate]
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      disable: true
    restart: "no"

  postgres:
    image: pgvector/pgvector:0.8.1-pg18
    # Statements and error details quote users' text, which must stay out of logs.
    command: >-
      postgres -c jit=off -c random_page_cost=1.1
      -c shared_buffers=384MB -c maintenance_work_mem=192MB -c work_mem=16MB
      -c log_min_error_statement=panic -c log_error_verbosity=terse
    # A parallel index build keeps its working memory here.
    shm_size: 256mb
    environment:
      POSTGRES_USER: awareness
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the image's first-run setup already answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=awareness]
      interval: 2s
      retries: 30
    logging: *logging
    stop_grace_period: 1m
    restart: unless-stopped

  valkey:
    image: valkey/valkey:9
    command: [valkey-server, --save, "", --maxmemory-policy, noeviction]
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 2s
      retries: 30
    logging: *logging
    restart: unless-stopped

volumes:
  awareness:
  certificates:
  postgres:
