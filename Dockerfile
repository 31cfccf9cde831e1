FROM python:3.14-slim-bookworm
# A new volume takes the owner of the directory that it is mounted on. KubeRay uses login shells, which reset PATH.
RUN python -m venv /opt/pinnsmith \
    && echo "PATH=/opt/pinnsmith/bin:$PATH" >/etc/profile.d/pinnsmith.sh \
    && useradd --create-home --uid 1000 pinnsmith \
    && install -d -o pinnsmith -g pinnsmith /secrets /cache
ENV PATH=/opt/pinnsmith/bin:$PATH PYTHONUNBUFFERED=1 PINNSMITH_CACHE=/cache
WORKDIR /source

# The libraries come before the source, so that editing it does not install them again.
# Left empty, this gives PyPI's torch, which brings CUDA and several gigabytes.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY pyproject.toml constraints.txt ./
# hadolint ignore=DL3013,DL3042
RUN --mount=type=cache,target=/root/.cache/pip \
    python -c "import tomllib; stated = tomllib.load(open('pyproject.toml', 'rb')); \
print(*stated['build-system']['requires'], *stated['project']['dependencies'], sep='\n')" >requirements.txt \
    && pip install --constraint constraints.txt --no-deps ${TORCH_INDEX:+"--index-url=$TORCH_INDEX"} torch \
    && pip install --constraint constraints.txt --requirement requirements.txt

# What your own training code imports, such as "deepxde".
ARG PACKAGES=""
# hadolint ignore=DL3013,DL3042,SC2086
RUN --mount=type=cache,target=/root/.cache/pip \
    [ -z "$PACKAGES" ] || pip install --constraint constraints.txt $PACKAGES

COPY README.md ./
COPY dashboards dashboards
COPY pinnsmith pinnsmith
COPY solvers solvers
COPY study study
COPY worker worker
RUN pip install --no-cache-dir --no-deps --no-build-isolation .

USER 1000
WORKDIR /home/pinnsmith
ENTRYPOINT ["pinnsmith"]
CMD ["--help"]
