# A team server behind TLS. docs/self-hosting.md shows the .env file that it needs.
name: wellworn

x-wellworn: &wellworn
  build: .
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  environment:
    WELLWORN_PUBLIC_URL: https://${WELLWORN_DOMAIN:?Set WELLWORN_DOMAIN to the name that people will use}
    WELLWORN_DATABASE_URL: postgresql://wellworn:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}@postgres/wellworn
    WELLWORN_REDIS_URL: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD}@redis
    WELLWORN_SECRET_KEY: ${WELLWORN_SECRET_KEY:?Set WELLWORN_SECRET_KEY}
    # Only Caddy can reach the API, so its X-Forwarded-For is believed.
    FORWARDED_ALLOW_IPS: "*"
  volumes:
    - models:/home/wellworn/.cache
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  api:
    <<: *wellworn
    command: [serve, --host, 0.0.0.0]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8765/ready')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *wellworn
    command: [worker]

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    # A failed statement's text and its row would put memory text in the log.
    # Until a table that has just filled is analysed, its queries are planned as if it were empty.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse, -c, autovacuum_naptime=5s]
    environment:
      POSTGRES_USER: wellworn
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, wellworn]
      interval: 2s
      retries: 30

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    # It only wakes workers, so it keeps nothing.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set REDIS_PASSWORD}"]

  caddy:
    image: caddy:2-alpine
    restart: unless-stopped
    command: [caddy, reverse-proxy, --from, "${WELLWORN_DOMAIN:?Set WELLWORN_DOMAIN}", --to, "api:8765"]
    ports: ["80:80", "443:443"]
    volumes:
      - certificates:/data
    depends_on: [api]

volumes:
  certificates:
  database:
  models:
