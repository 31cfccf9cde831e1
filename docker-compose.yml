# docker compose up                     the 150-trial Allen-Cahn search; the dashboard is at http://127.0.0.1:8080
# docker compose up --scale worker=8    with eight workers
# docs/cluster.md lists the variables, and shows how to search a problem file of your own.

x-pinnsmith: &pinnsmith
  build: .
  init: true
  shm_size: 512m
  environment:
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
    command: [postgres, -c, max_connections=300]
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
    command: [cluster, join, "head:6379", --cpus, "${PINNSMITH_CPUS:-1}"]
    restart: unless-stopped
    deploy:
      replicas: 2
    depends_on:
      head: { condition: service_healthy }

  search:
    <<: *pinnsmith
    command:
      - search
      - ${PINNSMITH_PROBLEM:-allen-cahn}
      - --space=${PINNSMITH_SPACE:-hybrid}
      - --trials=${PINNSMITH_TRIALS:-150}
      - --budget=${PINNSMITH_BUDGET:-60}
      - --ray=head:6379
    restart: on-failure:3
    working_dir: /problems
    volumes:
      - secrets:/secrets:ro
      - cache:/cache
      - ${PINNSMITH_FOLDER:-.}:/problems:ro
    depends_on:
      schema: { condition: service_completed_successfully }
      head: { condition: service_healthy }
      worker: { condition: service_started }

  dashboard:
    <<: *pinnsmith
    command: [dashboard, --host, 0.0.0.0, --port, "8080"]
    restart: unless-stopped
    ports:
      - 127.0.0.1:${PINNSMITH_PORT:-8080}:8080
    depends_on:
      schema: { condition: service_completed_successfully }

volumes:
  secrets:
  database:
  cache:
