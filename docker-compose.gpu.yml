# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
# One container holds all GPUs, since several would each offer the same cards. Four trials share a card, and each
# needs a core: set PINNSMITH_CPUS to four times the number of cards.
services:
  worker:
    build:
      context: .
      args:
        TORCH_INDEX: "" # PyPI's torch, with CUDA
    command: [cluster, join, "head:6379", --wait, --cpus, "${PINNSMITH_CPUS:-4}"]
    deploy:
      replicas: 1
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
