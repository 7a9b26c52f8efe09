# Memspace on PostgreSQL and Redis:
#
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 16)" > .env
#   docker compose up --build
#
# The log of `web` prints a one-time link for choosing the admin's password.
name: memspace

x-memspace: &memspace
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 35s
  environment:
    MEMSPACE_DATABASE_URL: postgres://memspace:${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}@postgres/memspace
    MEMSPACE_REDIS_URL: redis://redis
    MEMSPACE_PUBLIC_URL: ${MEMSPACE_PUBLIC_URL:-}
    MEMSPACE_ALLOWED_HOSTS: ${MEMSPACE_ALLOWED_HOSTS:-localhost}
    MEMSPACE_ADMIN_PASSWORD: ${MEMSPACE_ADMIN_PASSWORD:-}
    MEMSPACE_ADMIN_KEY: ${MEMSPACE_ADMIN_KEY:-}
  volumes:
    - files:/data # generated secrets and local artifacts, shared by web and worker
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *memspace
    command: [serve, --only, web]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *memspace
    command: [serve, --only, worker, scheduler]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: memspace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the server opens only once its first set-up is done.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, memspace]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s

volumes:
  database:
  files:
