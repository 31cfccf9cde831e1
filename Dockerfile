FROM python:3.11-slim-bookworm AS build
# An index with CPU-only torch makes the image several gigabytes smaller, and unable to use a GPU.
ARG PIP_EXTRA_INDEX_URL
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY dashboards dashboards
COPY pinnsmith pinnsmith
COPY solvers solvers
COPY study study
COPY worker worker
# Versions are pinned in constraints.txt.
# hadolint ignore=DL3013,DL3042
RUN --mount=type=cache,target=/root/.cache/pip \
    python -m venv /opt/pinnsmith && /opt/pinnsmith/bin/pip install --constraint constraints.txt .

FROM python:3.11-slim-bookworm
COPY --from=build /opt/pinnsmith /opt/pinnsmith
# A new volume takes the owner of the directory that it is mounted on.
RUN useradd --create-home --uid 1000 pinnsmith && install -d -o pinnsmith -g pinnsmith /secrets /cache
USER 1000
WORKDIR /home/pinnsmith
ENV PATH=/opt/pinnsmith/bin:$PATH PYTHONUNBUFFERED=1 PINNSMITH_CACHE=/cache
ENTRYPOINT ["pinnsmith"]
CMD ["--help"]
