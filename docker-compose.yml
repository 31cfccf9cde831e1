# docker compose up    searches Allen-Cahn; the dashboard is at http://127.0.0.1:8080
# docs/cluster.md lists the variables, and shows how to add workers and to search a problem or code of your own.

x-pinnsmith: &pinnsmith
  build:
    context: .
    args:
      PACKAGES: ${PINNSMITH_PACKAGES:-}
  pull_policy: build # so that `up` notices an edit of the source
  init: true
  shm_size: 512m
  environment: &environment
    PINNSMITH_STORAGE: postgresql://pinnsmith@postgres:5432/pinnsmith
    PGPASSFILE: /secrets/pgpass
    RAY_AUTH_TOKEN_PATH: /secrets/token
  volumes:
    - secrets:/secrets:ro

services:
  secrets:
    <<: *pinnsmith
    command: [cluster, secrets, /secrets]
    volumes:
      - secrets:/secrets

  postgres:
    image: postgres:15
    command: [postgres, -c, max_connections=300, -c, log_checkpoints=off]
    restart: unless-stopped
    environment:
      POSTGRES_USER: pinnsmith
      POSTGRES_DB: pinnsmith
      POSTGRES_PASSWORD_FILE: /secrets/password
    volumes:
      - secrets:/secrets:ro
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new database listens on a socket alone.
      test: [CMD, pg_isready, -h, postgres, -p, "5432", -U, pinnsmith]
      interval: 2s
      retries: 60
    depends_on:
      secrets: { condition: service_completed_successfully }

  schema:
    <<: *pinnsmith
    command: [cluster, schema]
    depends_on:
      postgres: { condition: service_healthy }

  head:
    <<: *pinnsmith
    command: [cluster, head, --host, head, --port, "6379"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/head/6379"]
      interval: 2s
      retries: 60
    depends_on:
      secrets: { condition: service_completed_successfully }

  worker:
    <<: *pinnsmith
    command: [cluster, join, "head:6379", --wait, --cpus, "${PINNSMITH_CPUS:-1}"]
    restart: unless-stopped
    deploy:
      replicas: 2
    depends_on:
      head: { condition: service_healthy }

  search:
    <<: *pinnsmith
    command: >-
      search "${PINNSMITH_PROBLEM:-allen-cahn}" "--space=${PINNSMITH_SPACE:-hybrid-newton}"
      "--trials=${PINNSMITH_TRIALS:-150}" "--budget=${PINNSMITH_BUDGET:-10}" "--study=${PINNSMITH_STUDY:-}"
      --new-if-changed --ray=head:6379 ${PINNSMITH_OPTIONS:-}
    environment:
      <<: *environment
      PINNSMITH_COMPOSE_DASHBOARD: &dashboard http://127.0.0.1:${PINNSMITH_PORT:-8080}/
      PINNSMITH_FOLDER: ${PINNSMITH_FOLDER:-.}
    restart: on-failure:3
    working_dir: /problems
    volumes:
      - secrets:/secrets:ro
      - cache:/cache
      # The short form would take a relative path for a volume's name.
      - type: bind
        source: ${PINNSMITH_FOLDER:-.}
        target: /problems
        read_only: true
        bind: { propagation: rprivate } # the default; naming it makes Compose refuse a missing folder, not create it
    depends_on:
      schema: { condition: service_completed_successfully }
      head: { condition: service_healthy }
      worker: { condition: service_started }

  dashboard:
    <<: *pinnsmith
    command: [dashboard, --host, 0.0.0.0, --port, "8080"]
    environment:
      <<: *environment
      PINNSMITH_COMPOSE_DASHBOARD: *dashboard
      PINNSMITH_ALLOW_HOST: ${PINNSMITH_ALLOW_HOST:-}
    restart: unless-stopped
    ports:
      - 127.0.0.1:${PINNSMITH_PORT:-8080}:8080
    depends_on:
      schema: { condition: service_completed_successfully }

volumes:
  secrets:
  database:
  cache:
