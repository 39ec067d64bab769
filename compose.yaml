# docs/operator/server.md says what to put in .env. `--profile gpu` adds vLLM and a GPU worker.
name: sidewalk

x-environment: &environment
  SIDEWALK_URL: ${SIDEWALK_URL:?the address that users open}
  SIDEWALK_SECRET_KEY: ${SIDEWALK_SECRET_KEY:?50 random characters}
  DATABASE_URL: postgis://sidewalk:${POSTGRES_PASSWORD:?random letters and digits}@database/sidewalk
  CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?random letters and digits}@broker/0
  SIDEWALK_STORAGE: ${SIDEWALK_STORAGE:-/photos}
  SIDEWALK_PROXY:
  SIDEWALK_LOG:
  SIDEWALK_PHOTO_TIMEOUT:
  SIDEWALK_FETCH_CONCURRENCY:
  SIDEWALK_MAPILLARY_TOKEN:
  SIDEWALK_PANORAMAX_URL:
  SIDEWALK_OVERPASS_URL:
  SIDEWALK_VLLM_URL: ${SIDEWALK_VLLM_URL:-http://vllm:8100/v1}
  SIDEWALK_VLLM_JUDGE_URL:
  SIDEWALK_VLLM_KEY:
  SIDEWALK_VLLM_CONCURRENCY:
  SIDEWALK_VLLM_TIMEOUT:
  SIDEWALK_MAPILLARY_URL:
  SIDEWALK_DEVICE:
  AWS_ENDPOINT_URL:
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  HF_TOKEN:
  HTTPS_PROXY:
  NO_PROXY:

x-sidewalk: &sidewalk
  build: .
  init: true
  restart: unless-stopped
  environment: *environment
  volumes: [data:/data, photos:/photos, models:/models]
  depends_on:
    database: { condition: service_healthy }
    broker: { condition: service_started }

x-gpu: &gpu
  resources:
    reservations:
      devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

services:
  site:
    <<: *sidewalk
    # Put a proxy with TLS in front of this port.
    ports: ["${SIDEWALK_LISTEN:-127.0.0.1:8000}:8000"]

  worker:
    <<: *sidewalk
    command: [worker]
    healthcheck: { disable: true }

  database:
    # PostGIS's own image is for amd64 only, and PostgreSQL's is also for arm64. The major version
    # stays at 17, because a later one cannot open the files in an existing volume.
    build:
      dockerfile_inline: |
        FROM postgres:17-trixie
        RUN apt-get update \
            && apt-get install --yes --no-install-recommends postgresql-17-postgis-3 \
            && rm -rf /var/lib/apt/lists/*
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    shm_size: 512m
    environment:
      POSTGRES_USER: sidewalk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?random letters and digits}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sidewalk]
      interval: 5s
      retries: 30

  broker:
    image: redis:7.2
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?random letters and digits}"]

  gpu-worker:
    <<: *sidewalk
    profiles: [gpu]
    build:
      context: .
      args: { EXTRAS: gpu, TORCH_INDEX: https://pypi.org/simple }
    command: [worker, --queues, gpu]
    healthcheck: { disable: true }
    deploy: *gpu

  vllm:
    profiles: [gpu]
    image: vllm/vllm-openai:v0.36.0
    restart: unless-stopped
    ipc: host
    command:
      - ${VLLM_MODEL:-Qwen/Qwen3-VL-30B-A3B-Instruct}
      - --port=8100
      - --max-model-len=4096
      - --gpu-memory-utilization=0.85
      - '--limit-mm-per-prompt={"image": 1, "video": 0}'
      - '--structured-outputs-config={"backend": "xgrammar", "disable_any_whitespace": true}'
    environment:
      VLLM_API_KEY: ${SIDEWALK_VLLM_KEY:-}
      VLLM_NO_USAGE_STATS: "1"
      HF_HUB_DISABLE_TELEMETRY: "1"
      HF_TOKEN:
      HTTPS_PROXY:
      NO_PROXY:
    volumes: [vllm:/root/.cache/huggingface]
    deploy: *gpu

volumes:
  data:
  photos:
  models:
  database:
  vllm:
