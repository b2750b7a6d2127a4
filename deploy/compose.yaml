services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_DB: tercet
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres]
      interval: 2s
      retries: 30
    restart: unless-stopped
  redis:
    image: redis:7
    restart: unless-stopped
  worker:
    build: {context: .., dockerfile: deploy/Dockerfile}
    env_file:
      - aegra.env
      - {path: ../.env, required: false}  # TERCET_MODEL and the provider's key
    environment:
      DATABASE_URL: postgresql://postgres:${POSTGRES_PASSWORD}@postgres/tercet
      REDIS_URL: redis://redis:6379/0
      TERCET_TOKENS: ${TERCET_TOKENS:?set TERCET_TOKENS}
    # Docker's default profiles refuse the namespaces that the sandbox needs for servers, windows and pages.
    # See docs/deployment.md before you lift them:
    # security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    volumes: [data:/data]
    ports: ["127.0.0.1:2026-2027:2026"]
    deploy: {replicas: 2}
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}
    restart: unless-stopped
volumes:
  postgres:
  data:
