# Put POSTGRES_PASSWORD, and any AWARENESS_* settings, in a file named .env beside this one.
name: awareness

services:
  awareness:
    build:
      context: .
      dockerfile: deploy/Dockerfile
    init: true
    env_file:
      - path: .env
        required: false
    environment:
      AWARENESS_DATABASE_URL: postgres://awareness:${POSTGRES_PASSWORD:?Set it in .env, using letters and digits}@postgres/awareness
      AWARENESS_REDIS_URL: redis://valkey
      AWARENESS_PUBLIC_URL: ${AWARENESS_PUBLIC_URL:-http://localhost:8000}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - awareness:/data
    depends_on:
      postgres:
        condition: service_healthy
      valkey:
        condition: service_healthy
    stop_grace_period: 30s
    restart: unless-stopped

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
    restart: unless-stopped

  valkey:
    image: valkey/valkey:9
    command: [valkey-server, --save, "", --maxmemory-policy, noeviction]
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  awareness:
  postgres:
